# Variables, and which scope sees which.

#== a class sees the node and the top scope, but not its declarer
$top = 1
class inner { notice($top, $in_node, defined('$in_outer')) }
class outer { $in_outer = 3 include inner }
node default { $in_node = 2 include outer }
#> notice: 1 2 false
#> Node[default]
#> Class[Outer]
#> Class[Inner]

#== a qualified name follows inheritance, and stops short of the top scope
$top = 1
class base { $x = 'base' }
class child inherits base { $y = "${x} and child" }
include child
notice($child::x, $child::y, defined('$child::top'))
notice($child::top)
#> notice: base base and child true
#> error: line 6: unknown variable $child::top

#== a variable cannot be reassigned
$a = 1
$a = 2
#> error: line 2: $a already has a value in this scope, and variables cannot be reassigned

#== a fact cannot be reassigned in the top scope, but can be hidden in a class
class a { $kernel = 'mine' notice($kernel, $::kernel) }
include a
$kernel = 'x'
#> notice: mine Linux
#> error: line 3: $kernel already has a value in this scope, and variables cannot be reassigned

#== classifier parameters beat facts, which beat server facts
#! parameters {"kernel": "from enc", "environment": "other"}
#! facts {"kernel": "Linux", "servername": "fact", "nothing": null, "list": [null]}
notice($kernel, $facts['kernel'], $servername, $server_facts['servername'], $environment, $nothing == '', $list == [''])
#> notice: from enc Linux fact localhost production true true

#== trusted data
notice($trusted, $server_facts)
#> notice: {authenticated => remote, certname => web01.example.com, extensions => {}, hostname => web01, domain => example.com, external => {}} {servername => localhost, serverip => 127.0.0.1, serverversion => 8.10.0, environment => production}

#== a lambda's variables end with it, and may hide others
$x = 'outer'
[1, 2].each |$i| { $before = $x $x = "inner ${i}" notice($before, $x) }
notice($x, defined('$i'))
#> notice: outer inner 1
#> notice: outer inner 2
#> notice: outer false

#== an assignment that did not run leaves the outer variable visible
$x = 'outer'
[true, false].each |$hide| { if $hide { $x = 'inner' } notice($x) }
#> notice: inner
#> notice: outer

#== several variables at once
class a { $p = 1 $q = 2 }
include a
[$a, [$b, $c]] = [1, [2, 3]]
[$k, $l] = { 'l' => 'L', 'k' => 'K', 'm' => 'M' }
[$p, $q] = Class['a']
notice($a, $b, $c, $k, $l, $p, $q)
[$y, $z] = [1]
#> notice: 1 2 3 K L 1 2
#> error: line 7: cannot assign 1 value(s) to 2 variable(s)

#== match variables last until the conditional ends
'outer' =~ /(o)(x)?/
if 'inner' =~ /(i)/ { notice($0, $1) if 'z' =~ /(y)/ { } else { notice($1) } }
notice($1, $2 == undef, $9 == undef)
case 'abc' { /(b)/: { [1].each |$x| { notice($1) } } }
notice('k' ? { /(k)/ => $1 }, $1)
#> notice: i i
#> notice: i
#> notice: o true true
#> notice: b
#> notice: k o

#== a function sees neither its caller's variables nor its matches
function f() { [defined('$local'), $1, $top] }
$top = 1
class a { $local = 1 if 'a' =~ /(a)/ { notice(f()) } }
include a
#> notice: [false, , 1]
#> Class[A]

#== an unknown variable suggests a near one
class a { $version = 1 }
include a
notice($a::versoin)
#> error: line 3: unknown variable $a::versoin (did you mean $a::version?)

#== a variable of a class that has not been evaluated
class a { $x = 1 }
notice($a::x)
#> error: line 2: unknown variable $a::x: class a has not been evaluated

#== without strict variables, an unknown one is undef
#! strict warning
#! strict_variables false
notice($nope == undef, '1' + 1)
#> notice: true 2
#> warning: line 1: unknown variable $nope
#> warning: line 1: the string "1" is used as a number; convert it with Integer() or Float()

#== with strict off, nothing is said
#! strict off
#! strict_variables false
notice($nope == undef, '0x10' + 1)
#> notice: true 17

#== module names
include m
class local { notice("local: '${module_name}' from '${caller_module_name}'") }
notice("top: '${module_name}' ${title} ${name}", $caller_module_name == undef)
#-- modules/m/manifests/init.pp
class m { notice("${title} ${name}: '${module_name}' from '${caller_module_name}'") include local m::d { 'x': } }
#-- modules/m/manifests/d.pp
define m::d { notice("${title}: '${module_name}' from '${caller_module_name}'") }
#> notice: m m: 'm' from ''
#> notice: local: '' from 'm'
#> notice: top: '' main main true
#> notice: x: 'm' from 'm'
#> Class[M]
#> Class[Local]
#> M::D[x]

#== settings
notice($settings::strict, $::settings::strict_variables, $settings::all_local['ca_port'], defined(Class['settings']))
include settings
#> notice: error true 8140 true

#== metaparameters are variables of a defined resource
define d { notice("${require}", $tag, defined('$before')) }
notify { 'n': }
d { 'x': require => Notify['n'], tag => 't' }
#> notice: Notify[n] t false
#> Notify[n]
#> D[x] {"require":"Notify[n]","tag":"t"}

#== large floats take an exponent unless they have a fraction
notice(1e14, 1e15, 1234567890123456.5, 1e-4, 1e-5)
#> notice: 100000000000000.0 1.0e+15 1234567890123456.5 0.0001 1.0e-05
