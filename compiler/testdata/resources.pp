# Declaring resources, their names, defaults and overrides.

#== several bodies, several titles and a default body
#! show lines
file {
  default: mode => '0644', owner => 'root';
  ['/a', ['/b']]: mode => '0600';
  '/c': * => { 'owner' => undef, 'group' => 'adm' };
}
#> File[/a] {"mode":"0600","owner":"root"} line=1
#> File[/b] {"mode":"0600","owner":"root"} line=1
#> File[/c] {"mode":"0644","group":"adm"} line=1

#== the type may be an expression
$type = 'notify'
Resource[$type] { 'a': }
Notify { 'b': }
notice(notify { ['c', 'd']: })
#> notice: [Notify['c'], Notify['d']]
#> Notify[a]
#> Notify[b]
#> Notify[c]
#> Notify[d]

#== a duplicate shows both places
file { '/a': }
file { '/a': }
#> error: line 2: File[/a] is declared twice; first declared at line 1

#== a namevar makes a duplicate
file { '/a/': }
file { 'other': path => '/a' }
#> error: line 2: File[other] has the same name or alias as File[/a/], so it is declared twice; first declared at line 1

#== exec and package are told apart by more than a name
exec { 'a': command => 'x'; 'b': command => 'x' }
package { 'deb': name => 'p'; 'gem': name => 'p', provider => gem }
notify { 'n': require => Package['p'] }
package { 'again': name => 'p' }
#> error: line 4: Package[again] has the same name or alias as Package[deb], so it is declared twice; first declared at line 2

#== name stands for the namevar
file { 'a': name => '/x'; '/y/': ; '/z': path => '/z' }
exec { 'e': name => 'ls' }
#> File[a] {"path":"/x"}
#> File[/y/] {"path":"/y"}
#> File[/z]
#> Exec[e] {"command":"ls"}

#== a resource is found by alias and namevar
file { 'a': path => '/x', alias => ['b'] }
notify { 'n': require => [File['b'], File['/x'], File['/x/'], 'file[a]'] }
#> File[a] {"alias":["b"],"path":"/x"}
#> Notify[n] {"require":["File[b]","File[/x]","File[/x/]","file[a]"]}

#== a defined type's name is an alias
define d { notice($title, $name) }
d { 'a': name => 'x' }
notify { 'n': require => D['x'] }
#> notice: a x
#> D[a] {"name":"x"}
#> Notify[n] {"require":"D[x]"}

#== an unknown parameter suggests a near one
file { '/a': onwer => 'root' }
#> error: line 1: File[/a] has no parameter named 'onwer' (did you mean owner?)

#== an unknown type suggests a near one
pakage { 'a': }
#> error: line 1: unknown resource type pakage (did you mean package?)

#== a title must be a string
notify { 1: }
#> error: line 1: a resource's title must be a String, not an Integer

#== an attribute cannot be set twice
notify { 'a': message => 1, * => { 'message' => 2 } }
#> error: line 1: the attribute 'message' is set twice

#== defaults reach what the scope goes on to declare
class inner { File { owner => 'inner' } file { '/inner': } }
file { '/early': }
File { mode => '0644', owner => 'root', tag => 'default' }
include inner
file { '/late': mode => undef }
#> File[/early]
#> Class[Inner]
#> File[/inner] {"owner":"inner","mode":"0644","tag":"default"}
#> File[/late] {"owner":"root","tag":"default"}

#== a default cannot be set twice
File { mode => '0644' }
File { mode => '0600' }
#> error: line 2: this scope already has a default for File { mode }; first set at line 1

#== an override adds a parameter, before or after the declaration
File['/b'] { owner => 'b' }
file { ['/a', '/b']: }
File['/a'] { owner => 'a' }
#> File[/a] {"owner":"a"}
#> File[/b] {"owner":"b"}

#== an override cannot change a parameter
file { '/a': owner => 'a' }
File['/a'] { owner => 'b' }
#> error: line 2: File[/a] already has a value for 'owner'; only a class that inherits, or a collector, can change it; first set at line 1

#== only an heir overrides another class's resource
class a { file { '/a': } }
include a
File['/a'] { owner => 'b' }
#> error: line 3: File[/a] can be overridden only where it is declared, by a class that inherits that one, or by a collector; it is declared at line 1

#== an heir changes, extends and removes parameters
class a { notify { ['x', 'y']: } file { '/a': owner => 'a', group => 'a', require => Notify['x'] } }
class b inherits a { File['/a'] { owner => 'b', group => undef, require +> Notify['y'] } }
include b
#> Class[A]
#> Class[B]
#> Notify[x]
#> Notify[y]
#> File[/a] {"owner":"b","require":["Notify[x]","Notify[y]"]}

#== an override needs its resource
File['/nope'] { owner => 'a' }
#> error: line 1: File[/nope] is overridden, but never declared

#== parameters can be read back
define d ($p = 'default') { }
file { '/a': mode => '0644' }
File { owner => 'root' }
d { 'x': }
notice(File['/a']['mode'], File['/a']['owner', 'group'], D['x']['p'] == undef)
#> notice: 0644 [root, ] true
#> File[/a] {"mode":"0644"}
#> D[x] {"p":"default"}

#== rich values
notify { 'n': message => [default, /a/, Sensitive('s'), Binary('YQ=='), { 1 => 2 }, Deferred('f', [1]), Integer[1, 2], 1.0] }
notify { 'refs': message => { 'k' => [Notify['n'], [Class['settings']]] }, withpath => [[Notify['n']], 'x'] }
notify { 'secret': message => Sensitive(['a']) }
#> Notify[n] {"message":[{"__ptype":"Default"},{"__ptype":"Regexp","__pvalue":"a"},{"__ptype":"Sensitive","__pvalue":"s"},{"__ptype":"Binary","__pvalue":"YQ=="},{"__ptype":"Hash","__pvalue":[1,2]},{"__ptype":"Deferred","name":"f","arguments":[1]},{"__ptype":"Pcore::IntegerType","from":1,"to":2},1.0]}
#> Notify[refs] {"message":{"k":["Notify[n]",["Class[Settings]"]]},"withpath":["Notify[n]","x"]}
#> Notify[secret] {"message":["a"]} sensitive=[message]

#== tags come from the type, the title, the parameter and the containers
#! show tags
define m::d { tag 'Late' notify { 'Not a tag': tag => ['X::y', undef] } notice(tagged('a::b', 'late'), tagged('nope')) }
class a::b { m::d { 'Title': } }
node default { include a::b }
#> notice: true false
#> Node[default] tags=[class default node]
#> Class[A::B] tags=[a a::b b class default node]
#> M::D[Title] tags=[a a::b b class d default late m m::d node title]
#> Notify[Not a tag] {"tag":["X::y",null]} tags=[a a::b b class d default late m m::d node notify title x x::y y]

#== a tag must be valid
notify { 'a': tag => 'not valid' }
#> error: line 1: 'not valid' is not a valid tag: it takes letters, digits and underscores, and after the first character also ':', '.' and '-'

#== metaparameters pass down from the top scope
#! show tags
define d { notify { $title: } notify { "${title} own": noop => false } }
d { 'x': noop => true, loglevel => 'debug', tag => 't' }
class a { d { 'y': noop => true } }
include a
#> D[x] {"noop":true,"loglevel":"debug","tag":"t"} tags=[class d t x]
#> Class[A] tags=[a class]
#> D[y] {"noop":true} tags=[a class d y]
#> Notify[x] {"noop":true,"loglevel":"debug","tag":"t"} tags=[class d notify t x]
#> Notify[x own] {"noop":false,"loglevel":"debug","tag":"t"} tags=[class d notify t x]
#> Notify[y] tags=[a class d notify y]
#> Notify[y own] {"noop":false} tags=[a class d notify y]

#== create_resources
class c ($p) { }
create_resources('file', { '/a' => { 'mode' => '0600' }, ['/b', '/c'] => { 'mode' => undef } }, { 'mode' => '0644', 'owner' => 'root' })
create_resources('@notify', { 'virtual' => {} })
create_resources('@@notify', { 'exported' => {} })
create_resources('class', { 'c' => { 'p' => 1 } })
#> File[/a] {"mode":"0600","owner":"root"}
#> File[/b] {"owner":"root"}
#> File[/c] {"owner":"root"}
#> Class[C] {"p":1}
#> @@Notify[exported]

#== a virtual defined resource is checked too
define d (Integer $p) { }
@d { 'x': p => 'a' }
#> error: line 2: D[x]: parameter 'p' expects an Integer value, got String

#== all wrong parameters are reported at once
define d (Integer $a, String $b, $c) { }
d { 'x': a => 'a', b => 1 }
#> error: line 2: D[x]: parameter 'a' expects an Integer value, got String; parameter 'b' expects a String value, got Integer; parameter 'c' needs a value

#== a deferred value passes for its function's result
function f() >> Integer { 1 }
define d (Integer $p) { }
d { 'x': p => Deferred('f', []) }
#> D[x] {"p":{"__ptype":"Deferred","name":"f","arguments":[]}}

#== a deferred value of the wrong type
function f() >> String { 'a' }
define d (Integer $p) { }
d { 'x': p => Deferred('f', []) }
#> error: line 3: D[x]: parameter 'p' expects Integer, but the deferred function f returns String
