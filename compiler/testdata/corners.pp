# Corners of the language, where Puppet does what few would guess.

#== a class that is passed as a parameter is a resource
class c::d {} include c::d
define d ($r) { notice("${r}", $r =~ Type[Class], defined($r)) include $r }
d { 'x': r => Class['c::d'] }
#> notice: Class[C::D] false false
#> Class[C::D]
#> D[x] {"r":"Class[C::D]"}

#== a node can stand at an arrow
node default { notify { 'a': } Node['default'] -> Notify['a'] }
#> Node[default] {"before":["Notify[a]"]}
#> Notify[a]

#== a query cannot call a function
@notify { 'a': } Notify <| title == downcase('A') |>
#> error: line 1: a collector's query can compare only with a string, number, boolean, reference or variable

#== title is no parameter
define d {} d { 'a': title => 'b' }
#> error: line 1: D[a] has no parameter named 'title'

#== an undef key reads no parameter
file { '/a': } notice(File['/a'][undef])
#> notice:
#> File[/a]

#== which titles become tags
#! show tags
notify { ['É', 'a::', '::b', 'a::::c', '_x', '-x', 'a.b:c', 'a:::b', '1', 'İ', '²', 'é']: }
#> Notify[É] tags=[class notify é]
#> Notify[a::] tags=[a a:: class notify]
#> Notify[::b] tags=[class notify]
#> Notify[a::::c] tags=[ a a::::c c class notify]
#> Notify[_x] tags=[_x class notify]
#> Notify[-x] tags=[class notify]
#> Notify[a.b:c] tags=[a.b:c class notify]
#> Notify[a:::b] tags=[:b a a:::b class notify]
#> Notify[1] tags=[1 class notify]
#> Notify[İ] tags=[class i̇ notify]
#> Notify[²] tags=[class notify]
#> Notify[é] tags=[class notify é]

#== create_resources keeps a title that is a number
#! show tags
create_resources('notify', { 1 => {} })
#> Notify[1] {"name":"1"} tags=[class notify]

#== create_resources spells some values as text
create_resources('notify', { 'a' => { message => [/a/, SemVer('1.0.0'), Binary('YQ=='), Timespan(1), Timestamp(1), SemVerRange('1.x'), URI('http://a'), File['/a']] } })
#> Notify[a] {"message":["/a/","1.0.0","YQ==","0-00:00:01.0","1970-01-01T00:00:01.000000000 UTC","1.x",{"__ptype":"URI","__pvalue":"http://a"},"File[/a]"]}

#== name beats the namevar
file { 'a': name => '/x', path => '/y' } file { 'b': path => '/y2', name => '/x2' }
#> File[a] {"path":"/x"}
#> File[b] {"path":"/x2"}

#== return leaves a template
function f() { inline_epp('a<% return(5) %>b') 6 } notice(f())
#> notice: 6

#== a required parameter cannot follow an optional one
notice(with(1, 2) |$a = 1, $b| { $a })
#> error: line 1: $b needs a default value, as a parameter before it has one

#== a built-in type cannot be defined again
type String = Integer notice(1 =~ String)
#> error: line 1: String is a built-in type, and cannot be defined again

#== nested targets take arrays as keys
[$a, [$b]] = { a => 1, [b] => [2] } notice($a, $b)
#> notice: 1 2

#== the main manifest and a module cannot define one class
class m { notice('site') } include m::a
#-- modules/m/manifests/init.pp
class m { notice('module') }
#-- modules/m/manifests/a.pp
class m::a { }
#> error: modules/m/manifests/init.pp:1: m is defined twice; first defined at line 1

#== a reference in text must be fully capitalised or not at all
class a::b {} include a::b
notify { 'a': require => ['Class[a::b]', 'class[A::B]', 'Class[A::b]', 'Class[::a::b]'] }
#> error: line 2: 'require' of Notify[a]: 'Class[A::b]' must be spelled Class[A::B]

#== the defaults of a collector's scope override too
class a { file { '/a': mode => '0755' } } include a
class b { File { mode => '0644' } File <| |> { owner => x } } include b
#> Class[A]
#> File[/a] {"mode":"0644","owner":"x"}
#> Class[B]

#== the defaults of a collector's scope fill in
class a { file { '/a': } } include a
class b { File { mode => '0600' } File <| |> { owner => x } } include b
#> Class[A]
#> File[/a] {"owner":"x","mode":"0600"}
#> Class[B]

#== an override to a default's value is dropped
File { mode => '1' } file { '/a': mode => '2' } File['/a'] { mode => '1' }
#> File[/a] {"mode":"2"}

#== resources share the array of a default
notify { 'z': } File { before => [Notify['z']] } file { ['/a']: } file { '/b': } File['/a'] -> File['/b']
#> Notify[z]
#> File[/a] {"before":["Notify[z]","File[/b]"]}
#> File[/b] {"before":["Notify[z]","File[/b]"]}

#== a class sees the variables of the top scope's lambdas
class a { notice($x) } [1].each |$x| { include a }
#> notice: 1
#> Class[A]

#== a stage passes down to contained resources
#! show tags
stage { 's': } class a { notify { 'n': } contain b } class b { notify { 'm': } } class { 'a': stage => 's' } node default { contain a }
#> Stage[s] tags=[class s stage]
#> Class[A] {"stage":"s"} tags=[a class default node]
#> Notify[n] {"stage":"s"} tags=[a class default n node notify]
#> Class[B] {"stage":"s"} tags=[a b class default node]
#> Notify[m] {"stage":"s"} tags=[a b class default m node notify]
#> Node[default] tags=[class default node]

#== an heir can be included by its parent
class p { $v = 1 include c } class c inherits p { notice($v) } include c
#> notice: 1
#> Class[P]
#> Class[C]

#== a default can use a later parameter that was given
define d ($a = $b, $b = 1) { notice($a) } d { 'x': b => 2 }
#> notice: 2
#> D[x] {"b":2,"a":2}

#== a namevar can be sensitive
file { 'a': path => Sensitive('/a') } exec { 'b': command => Sensitive('b') } exec { 'c': name => Sensitive('x') }
#> File[a] {"path":"/a"} sensitive=[path]
#> Exec[b] sensitive=[command]
#> Exec[c] {"command":"x"} sensitive=[name]

#== titles with brackets
notify { 'a[1]': } notify { 'b]': require => Notify['a[1]'] } notify { '[c': require => ['Notify[a[1]]', Notify['b]']] } file { 'x[': path => '/a' } file { '/a': }
#> Notify[a[1]]
#> Notify[b]] {"require":"Notify[a[1]]"}
#> Notify[[c] {"require":["Notify[a[1]]","Notify[b]]"]}
#> File[x[] {"path":"/a"}
#> File[/a]

#== a package with an array of names
package { 'a': name => ['p', 'q'] } package { 'b': name => ['p'] } package { 'c': name => 'q' }
#> Package[a] {"name":["p","q"]}
#> Package[b] {"name":["p"]}
#> Package[c] {"name":"q"}

#== undef takes a template's default
notice(inline_epp('<% |$a, $b = 2| %><%= [$a, $b] %>', { a => undef, b => undef, c => undef }))
#> notice: [, 2]

#== the default of a rest parameter
notice(with() |*$a = 1| { $a }, with(undef) |*$a = [2]| { $a })
#> notice: [1] [2]

#== keys are flattened for an array, and not for a hash
notice([1,2,3][[0,2]], [1,2,3][*[0,2]], {a=>1,b=>2}[*[a,b]], {a=>1,b=>2}[a,b,c], {[a]=>1}[[a]])
#> notice: [1, 2] [1, 2]  [1, 2] 1

#== a failed match keeps the earlier one
if 'a' =~ /(a)/ { if 'b' !~ /(b)/ { } else { notice($1) } $x = 'c' =~ /(d)/ notice($1) if /(e)/ in ['e'] { notice($1) } }
#> notice: b
#> notice: a
#> notice: e

#== an assigned class in capitals loses its parameters
#! classes {"A": {"p": 1}}
class a ($p = 0) {}
#> warning: the parameters of the assigned class 'A' are ignored: spell it 'a'
#> Class[A] {"p":0}

#== functions and types beside a class
include m
#-- modules/m/manifests/init.pp
function m::f() { 1 } type M::T = Integer
class m (M::T $x = m::f()) { }
#> Class[M] {"x":1}

#== a realized resource keeps the tags of its declaration
#! show tags
define d { notify { $title: } } class a { @d { 'x': tag => 't' } } include a class b { realize D['x'] } include b
#> Class[A] tags=[a class]
#> D[x] {"tag":"t"} tags=[a class d t x]
#> Class[B] tags=[b class]
#> Notify[x] tags=[a class d notify t x]

#== a late tag reaches resources, and not classes
#! show tags
class b { notify { 'b': } } class a { notify { 'a': } include b tag 'late' } include a
#> Class[A] tags=[a class late]
#> Notify[a] tags=[a class late notify]
#> Class[B] tags=[a b class]
#> Notify[b] tags=[a b class notify]

#== splats and structures as options
notice(case 'b' { *['a','b']: { 1 } default: { 2 } }, 'c' ? { *['c'] => 3, default => 4 }, case [1,2] { [1, default]: { 'x' } }, case {a=>1,b=>2} { {a=>Integer}: { 'h' } })
#> notice: 1 3 x h

#== a class and a node statement cannot share a name
class web { }
node 'web' { }
#> error: line 2: web is the name of both a class and a node statement; the other is at line 1

#== a bare Optional takes any argument by name, though it matches only undef
define d (Optional $a, Hash[String, Array[Optional]] $b, Struct[{ k => Tuple[Optional] }] $c, Array[Any, 2] $d) { notice($a =~ Optional) }
d { 'x': a => 1, b => { k => [1] }, c => { k => [1] }, d => [1] }
#> notice: false
#> D[x] {"a":1,"b":{"k":[1]},"c":{"k":[1]},"d":[1]}

#== what a bare Optional stands in must still match
define d (Struct[{ k => Optional }] $a) { }
d { 'x': a => { other => 1 } }
#> error: line 2: D[x]: parameter 'a' has the unknown key 'other'

#== a file may define a name that only starts with its own
include m::a, m::a_more
m::ab::c { 'x': }
#-- modules/m/manifests/a.pp
class m::a { }
class m::a_more { }
define m::ab::c { }
#> Class[M::A]
#> Class[M::A_more]
#> M::Ab::C[x]

#== an operand that is no number is blamed on its own line
notice(1 +
  [])
#> error: line 2: the operator + does not apply to an Integer and an Array

#== a module prefers its own plain function, then a dependency's
include b, c
#-- modules/a/lib/puppet/parser/functions/whose.rb
Puppet::Parser::Functions.newfunction(:whose, type: :rvalue) { |_| 'a' }
#-- modules/b/lib/puppet/functions/whose.rb
Puppet::Functions.create_function(:whose) { def whose; 'b'; end }
#-- modules/b/manifests/init.pp
class b { notice(whose()) }
#-- modules/c/metadata.json
{"name": "x-c", "version": "1.0.0", "author": "x", "license": "x", "source": "x", "dependencies": [{"name": "x/b"}]}
#-- modules/c/manifests/init.pp
class c { notice(whose()) }
#> notice: b
#> notice: b
#> Class[B]
#> Class[C]

#== text that is not UTF-8 cannot be a parameter
file { '/a': content => generate('/usr/bin/printf', '\377') }
#> error: line 1: File[/a]: parameter 'content': the text is not valid UTF-8; read other bytes with binary_file()

#== a title in a query matches in any case, also when it comes late
define d { @notify { ['Late', 'other']: } }
d { 'x': }
Notify <| message == undef and title == 'LATE' |>
#> D[x]
#> Notify[Late]

#== aliases in a module's manifest, under any name
class { 'm::a': share => { 'mounts' => ['x', ['y']] } }
include m::b
#-- modules/m/manifests/a.pp
type Mount = Variant[String, Array[Mount]]
type Share = Struct[{ 'mounts' => Array[Mount] }]
class m::a (Share $share) { }
#-- modules/m/manifests/b.pp
class m::b { notice(1 =~ Share, { 'mounts' => [] } =~ Share) }
#-- modules/mount/manifests/init.pp
define mount { }
#-- modules/m/manifests/broken.pp
class {
#> notice: false true
#> Class[M::A] {"share":{"mounts":["x",["y"]]}}
#> Class[M::B]

#== file() passes over undef
notice(file(undef, 'm/a'))
#-- modules/m/files/a
text
#> notice: text\n

#== defined() checks all of its arguments
notice(defined('notify', undef))
#> error: line 1: defined(): argument 2 must be a name or a reference, not an Undef

#== a function in a manifest whose name it only starts with
include m::a
notice(m::a_helper())
#-- modules/m/manifests/a.pp
class m::a { }
function m::a_helper() { 1 }
#> notice: 1
#> Class[M::A]
