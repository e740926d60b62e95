# Classes, stages, node statements and the classifier's classes.

#== classes are evaluated at once, and defined resources later
#! show classes edges
define d { notify { "in ${title}": } include late }
class late { }
class a { d { 'x': } contain b notify { 'a': } }
class b { require c }
class c { }
include a, c
#> Class[A]
#> Class[C]
#> D[x]
#> Class[B] {"require":["Class[C]"]}
#> Notify[a]
#> Notify[in x]
#> Class[Late]
#> Stage[main] contains Class[A]
#> Stage[main] contains Class[C]
#> Class[A] contains D[x]
#> Stage[main] contains Class[B]
#> Class[A] contains Class[B]
#> Class[A] contains Notify[a]
#> D[x] contains Notify[in x]
#> Stage[main] contains Class[Late]
#> classes: [settings a b c late]

#== a parent comes first
#! show classes tags
class base { Notify { message => 'from base' } $v = 1 }
class child ($p = $base::v) inherits base { notify { 'n': } }
class { '::Child': }
#> Class[Base] tags=[base class]
#> Class[Child] {"p":1} tags=[child class]
#> Notify[n] {"message":"from base"} tags=[child class n notify]
#> classes: [settings base child]

#== a class cannot be declared after it is included
class a ($p = 1) { }
include a
class { 'a': p => 2 }
#> error: line 3: Class[A] is declared twice; declare a class with parameters before anything includes it; first declared at line 2

#== a class cannot inherit itself
class a inherits b { }
class b inherits a { }
include a
#> error: line 3: class b inherits itself

#== an unknown class suggests a near one
include m::sever
#-- modules/m/manifests/server.pp
class m::server { }
#> error: line 1: unknown class m::sever (did you mean m::server?)

#== a class may be defined in a file above its own
include m::a::b, m::inner
#-- modules/m/manifests/init.pp
class m { class inner { } }
#-- modules/m/manifests/a.pp
class m::a { }
class m::a::b { }
#> Class[M::A::B]
#> Class[M::Inner]

#== a class cannot be defined twice
class a { }
define a { }
#> error: line 2: a is defined twice; first defined at line 1

#== undef takes the default
class a ($p = 'default', $q = "${p}!") { }
class { 'a': p => undef }
#> Class[A] {"p":"default","q":"default!"}

#== a metaparameter cannot be a required parameter
define d ($tag) { }
d { 'x': tag => 'a' }
#> error: line 1: $tag is a metaparameter, so d cannot require it: choose another name

#== stages
#! show edges
stage { 'first': before => Stage['main'] }
class a { include b }
class b { }
class { 'a': stage => 'first' }
#> Stage[first] {"before":"Stage[main]"}
#> Class[A] {"stage":"first"}
#> Class[B] {"stage":"first"}
#> Stage[first] contains Class[A]
#> Stage[first] contains Class[B]

#== a stage must be declared
class a { }
class { 'a': stage => 'nope' }
#> error: line 2: Class[A] is in the stage 'nope', which is not declared

#== only a class has a stage
notify { 'a': stage => 'main' }
#> error: line 1: Notify[a] sets 'stage', which only a class can

#== the main class can be referred to
notice(defined(Class['main']), defined(Class['Main']))
notify { 'a': require => Class['main'] }
#> notice: false false
#> error: line 2: 'require' of Notify[a] names Class[Main], which is not declared

#== a name beats a pattern
node /web/ { notice('pattern') }
node 'other', 'WEB01.example.com' { notice($title) }
node default { }
#> notice: web01.example.com
#> Node[web01.example.com]

#== a pattern's captures reach the node and its classes
#! show classes
class a { notice($1) }
node /^web(\d+)\./ { notice($1) include a }
#> notice: 01
#> notice: 01
#> Node[__node_regexp__webd.]
#> Class[A]
#> classes: [settings __node_regexp__webd. a]

#== some node statement must match
node 'other' { }
#> error: no node statement matches 'web01.example.com', and there is no 'node default'

#== assigned classes with parameters come first, by name
#! show classes
#! classes {"d": null, "c": {"p": 1}, "b": {}, "a": {"p": 2}}
class a ($p) { }
class b { }
class c ($p) { }
class d { }
#> Class[A] {"p":2}
#> Class[C] {"p":1}
#> Class[B]
#> Class[D]
#> classes: [a b c d settings a c b d]

#== an assigned parent comes before its heir
#! show classes
#! classes {"a": {"p": 1}, "z": {"q": 2}}
class z ($q) { }
class a ($p) inherits z { notice($q) }
#> notice: 2
#> Class[Z] {"q":2}
#> Class[A] {"p":1}
#> classes: [z a settings z a]

#== a list of classes keeps its order, and sees the node's variables
#! show classes
#! classes ["b", "a"]
class a { notice($v) }
class b { }
node default { $v = 1 }
#> notice: 1
#> Node[default]
#> Class[B]
#> Class[A]
#> classes: [b a settings default b a]
