# Lambdas, functions in the Puppet language, and EPP.

#== defaults, rest parameters and splats
function f($a, $b = $a + 1, *$rest) { [$a, $b, $rest] }
notice(f(1), f(1, 5), f(*[1, 2, 3, 4]), f(1, undef))
notice(with(1, 2) |$a, Integer *$more| { $more })
#> notice: [1, 2, []] [1, 5, []] [1, 2, [3, 4]] [1, , []]
#> notice: [2]

#== a default cannot use a later parameter
function f($a = $b, $b = 1) { $a }
notice(f())
#> error: line 2: a default value uses $b before that parameter has a value

#== the number of arguments is checked
function f($a) { $a }
f(1, 2)
#> error: line 2: f() takes 1 argument(s), and got 2

#== the types of arguments are checked
function f(Integer $a) { $a }
f('1')
#> error: line 2: f(): parameter $a expects an Integer value, got String

#== the type of a result is checked
function f() >> Integer { 'a' }
f()
#> error: line 2: the value that f() returns expects an Integer value, got String

#== return leaves the function from within a lambda
function first_even($list) { $list.each |$x| { if $x % 2 == 0 { return($x) } } 'none' }
notice(first_even([1, 2, 3, 4]), first_even([1]))
#> notice: 2 none

#== return and the result's type
function f() >> Integer { return('a') }
notice(f())
#> notice: a

#== next and break
notice([1, 2, 3, 4].map |$x| { if $x == 2 { next('two') } if $x == 4 { break() } $x })
#> notice: [1, two, 3]

#== return leaves a class
class a { notify { 'before': } return() notify { 'after': } }
include a
#> Class[A]
#> Notify[before]

#== a jump with nowhere to go
notice(1)
next()
#> notice: 1
#> error: line 2: next(), return() and break() cannot be used here

#== a resource declared in a function belongs to the top scope
#! show edges
function f() { notify { 'n': } }
class a { Notify { message => 'class default' } f() }
include a
#> Class[A]
#> Notify[n]
#> Stage[main] contains Class[A]
#> Class[main] contains Notify[n]

#== an unknown function suggests a near one
notice(joyn([1], ','))
#> error: line 1: unknown function joyn (did you mean join?)

#== functions and types from a module
notice(m::twice(2), m::deep::name(), 80 =~ M::Port, [[1]] =~ M::Tree)
#-- modules/m/functions/twice.pp
function m::twice(M::Port $n) { $n * 2 }
#-- modules/m/functions/deep/name.pp
function m::deep::name() { 'deep' }
#-- modules/m/types/port.pp
type M::Port = Integer[0, 65535]
#-- modules/m/types/tree.pp
type M::Tree = Array[Variant[M::Port, M::Tree]]
#> notice: 4 deep true true

#== a function's file must define that function
m::f()
#-- modules/m/functions/f.pp
function m::f() { 1 }
function m::f::g() { 1 }
#> error: line 1: modules/m/functions/f.pp must define the function m::f and nothing else

#== aliases may refer to each other
type A = Variant[Integer, Array[B]]
type B = Hash[String, A]
notice([{ 'k' => 1 }] =~ A, [{ 'k' => 'v' }] =~ A)
#> notice: true false

#== a template sees the node's variables, and not its caller's
node default { $in_node = 'node' include m }
#-- modules/m/manifests/init.pp
class m { $local = 1 notice(epp('m/t', { 'name' => 'x', 'count' => undef })) }
#-- modules/m/templates/t.epp
<%- | String $name, Integer $count = 2 | -%>
<% Integer[1, $count].each |$i| { -%>
<%= $name %><%= $i %> <%= $in_node %> <%= defined('$local') %> <%= $m::local %>
<% } -%>
#> notice: x1 node false 1\nx2 node false 1\n
#> Node[default]
#> Class[M]

#== a template checks its arguments
inline_epp('<% | $port | %>', { 'prot' => 1 })
#> error: line 1: the template inlined-epp-text has no parameter named 'prot' (did you mean port?)

#== a template needs its arguments
inline_epp('<% | $port | %>')
#> error: line 1: the template inlined-epp-text: parameter 'port' needs a value

#== an inline template sees its caller's variables
[1].each |$x| { notice(inline_epp('<%= $x %> <%= $y %> <%= inline_epp("(<%= \$y %\u003e)") %>', { 'y' => 2 })) }
#> notice: 1 2 (2)

#== a template that renders a secret is one
notify { 'n': message => inline_epp('password=<%= $p %>', { 'p' => Sensitive('hunter2') }) }
notify { 'plain': message => inline_epp('<%= 1 %>') }
#> Notify[n] {"message":"password=hunter2"} sensitive=[message]
#> Notify[plain] {"message":"1"}

#== a failure within a template names the way there
#! show chain
include m
#-- modules/m/manifests/init.pp
class m { m::d { 'x': } }
#-- modules/m/manifests/d.pp
define m::d { epp('m/t.epp') }
#-- modules/m/templates/t.epp
text
<%= fail('no') %>
#> error: modules/m/templates/t.epp:2: no
#> in: the template modules/m/templates/t.epp at modules/m/manifests/d.pp:1
#> in: M::D[x] at modules/m/manifests/init.pp:1
#> in: Class[M] at line 1

#== files of modules
notice(file('m/missing', 'm/a.txt'), binary_file('m/a.txt'), find_file('m/missing') == undef, find_template(['m/t.epp']) =~ String)
notice(module_directory('nope', 'm') =~ /modules\/m$/)
file('m/missing')
#-- modules/m/files/a.txt
text
#-- modules/m/templates/t.epp
x
#> notice: text\n dGV4dAo= true true
#> notice: true
#> error: line 3: file(): there is no file at any of [m/missing]

#== what is defined
class c { }
define d { }
@notify { 'virtual': }
notice(defined('c'), defined('d'), defined('file'), defined('nope'), defined('main'), defined(''))
notice(defined(Class['c']), defined(Type[Class['c']]), defined(D), defined(D['x']), defined(Notify['virtual']), defined('$nope', '$kernel'))
#> notice: true true true false true false
#> notice: false true true false true true

#== secrets, and what functions make of them
#! show secrets
$password = Sensitive('correct horse')
file { '/a': content => "x=${password.unwrap}", owner => upcase('root'), group => md5($password.unwrap), mode => ['a', $password.unwrap].join }
#> secrets: ["correct horse" "3cb4e732631f47e6eb961f34554b7cde"]
#> File[/a] {"content":"x=correct horse","owner":"ROOT","group":"3cb4e732631f47e6eb961f34554b7cde","mode":"acorrect horse"}
