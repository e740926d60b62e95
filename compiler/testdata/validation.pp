# Rules that are checked before any code runs.

#== assigning a match variable
$first = 1
if false {
  $1 = 2
}
#> error: line 3: $1 holds part of a match and cannot be assigned

#== assigning in another scope
$first = 1
if false {
  $a::b = 2
}
#> error: line 3: $a::b belongs to another scope and cannot be assigned here

#== assigning an element
$first = 1
if false {
  $a[0] = 2
}
#> error: line 3: arrays and hashes cannot be changed; make a new one with +

#== assigning a word
$first = 1
if false {
  a = 2
}
#> error: line 3: only a variable can be assigned, such as $a

#== appending
$first = 1
if false {
  $a += [2]
}
#> error: line 3: += is no longer part of the language; assign to a new variable with +

#== a capital in a variable
$first = 1
if false {
  $Foo = 2
}
#> error: line 3: $Foo is no variable: a name starts with a lower-case letter or _, and goes on with letters, digits and _

#== a leading zero in a variable
$first = 1
if false {
  notice($01)
}
#> error: line 3: $01 is no variable: a name that starts with a digit must be a decimal number

#== underscore in a namespace
$first = 1
if false {
  notice($_a::b)
}
#> error: line 3: $_a::b is no variable: a name starts with a lower-case letter or _, and goes on with letters, digits and _

#== hyphen in an interpolated name
$first = 1
if false {
  notice("${a-b}")
}
#> error: line 3: $a-b is no variable: a name starts with a lower-case letter or _, and goes on with letters, digits and _

#== reserved word
$first = 1
if false {
  $a = private
}
#> error: line 3: private is a reserved word; if it is meant as text, quote it

#== a collector as a value
$first = 1
if false {
  $a = File <| |>
}
#> error: line 3: a collector has no value

#== a collector in parentheses
$first = 1
if false {
  (File <| |>) -> File['a']
}
#> error: line 3: a collector has no value

#== a collector of a word
$first = 1
if false {
  file <| |>
}
#> error: line 3: a collector starts with a resource type, written with a capital

#== an ordering in a query
$first = 1
if false {
  File <| a > 1 |>
}
#> error: line 3: a collector's query can use only ==, !=, and, or and parentheses

#== a call as a query
$first = 1
if false {
  File <| f() |>
}
#> error: line 3: a collector's query can use only ==, !=, and, or and parentheses

#== appending in a declaration
$first = 1
if false {
  file { 'a': tag +> b }
}
#> error: line 3: +> adds to tag only in an override or a collector; use => here

#== appending in defaults
$first = 1
if false {
  File { tag +> b }
}
#> error: line 3: +> adds to tag only in an override or a collector; use => here

#== two splats
$first = 1
if false {
  file { 'a': * => {}, * => {} }
}
#> error: line 3: a resource takes one * =>; join the hashes with +

#== a virtual class
$first = 1
if false {
  @class { 'a': }
}
#> error: line 3: a class cannot be virtual or exported

#== virtual defaults
$first = 1
if false {
  @File { a => 1 }
}
#> error: line 3: defaults and overrides cannot be virtual or exported

#== an exported override
$first = 1
if false {
  @@File['a'] { a => 1 }
}
#> error: line 3: defaults and overrides cannot be virtual or exported

#== a virtual value
$first = 1
if false {
  @1
}
#> error: line 3: '@' must come before a resource declaration

#== no title
$first = 1
if false {
  file { mode => 1 }
}
#> error: line 3: this resource has no title; to set defaults for the type, write its name with a capital

#== attributes of a variable
$first = 1
if false {
  $a { mode => 1 }
}
#> error: line 3: only a resource type or a reference to a resource can have attributes

#== two defaults in a case
$first = 1
if false {
  case 1 { default: { notice(1) } 2, default: { notice(1) } }
}
#> error: line 3: there is already a default; the first is at line 3

#== two defaults in a selector
$first = 1
if false {
  $a = 1 ? { default => 1, default => 2 }
}
#> error: line 3: there is already a default; the first is at line 3

#== a repeated key
$first = 1
if false {
  $a = { a => 1, 'a' => 2 }
}
#> error: line 3: this key is already in the hash

#== keys that differ in kind
$first = 1
if false {
  $a = { 1 => 1, '1' => 2, 1.0 => 3, $b => 1, $b => 2 }
}
notice(accepted)
#> notice: accepted

#== keys that are the same index
$first = 1
if false {
  $a = { $b['x'] => 1, $c['x'] => 2 }
}
#> error: line 3: this key is already in the hash

#== calling a variable
$first = 1
if false {
  $a(1)
}
#> error: line 3: only a function's name or a type can be called

#== an unused value
$first = 1
if false {
  1 + f()
  notice(1)
}
#> error: line 3: this expression does nothing: its value is never used

#== an unused conditional
$first = 1
if false {
  if $a { 1 } else { }
  notice(1)
}
#> error: line 3: this expression does nothing: its value is never used

#== a match is used
$first = 1
if false {
  'a' =~ /a/
  notice(1)
}
notice(accepted)
#> notice: accepted

#== a class in a conditional
$first = 1
if false {
  class a {}
}
#> error: line 3: this cannot be defined here: functions and types belong at the top of a manifest, and classes, defines and nodes there or directly in a class

#== a rest parameter that is not last
$first = 1
if false {
  f() |*$a, $b| { }
}
#> error: line 3: *$a collects the rest, so it must come last

#== a lambda may repeat a parameter
$first = 1
if false {
  f() |$a, $a| { }
}
notice(accepted)
#> notice: accepted

#== a value ends a class
$first = 1
class a {
  1
}
#> error: line 3: this expression does nothing: its value is never used

#== a value ends a node
$first = 1
node default {
  $a
}
#> error: line 3: this expression does nothing: its value is never used

#== a function in a class
$first = 1
class a {
  function f() {}
}
#> error: line 3: this cannot be defined here: functions and types belong at the top of a manifest, and classes, defines and nodes there or directly in a class

#== a type in a class
$first = 1
class a {
  type T = Any
}
#> error: line 3: this cannot be defined here: functions and types belong at the top of a manifest, and classes, defines and nodes there or directly in a class

#== a define in a define
$first = 1
define a {
  define b {}
}
#> error: line 3: this cannot be defined here: functions and types belong at the top of a manifest, and classes, defines and nodes there or directly in a class

#== a node in a class
$first = 1
class a {
  node b {}
}
#> error: no node statement matches 'web01.example.com', and there is no 'node default'

#== a class named with a capital
$first = 1
class A {}
#> error: line 2: A is not a valid name: each part starts with a lower-case letter, and goes on with letters, digits and _

#== a class named from the top
$first = 1
class ::a {}
#> error: line 2: ::a is not a valid name: each part starts with a lower-case letter, and goes on with letters, digits and _

#== a class named with a hyphen
$first = 1
class a-b {}
#> error: line 2: a-b is not a valid name: each part starts with a lower-case letter, and goes on with letters, digits and _

#== a class named as a type
$first = 1
class hash {}
#> error: line 2: hash is the name of a data type, and cannot be defined again

#== a quoted class name
$first = 1
class 'a' {}
#> error: line 2: expected a name without quotes, found a string

#== title as a parameter
$first = 1
define a($title) {}
#> error: line 2: $title is always set in a define and cannot be a parameter

#== a repeated parameter
$first = 1
function f($a,
  $a) {}
#> error: line 3: there is already a parameter $a; the first is at line 2

#== a rest parameter of a class
$first = 1
class a(*$b) {}
#> error: line 2: a class takes its parameters by name, so *$b cannot collect the rest

#== a numeric parameter
$first = 1
class a($1) {}
#> error: line 2: $1 cannot be a parameter: a name starts with a lower-case letter or _, and has no ::

#== a qualified parameter
$first = 1
class a($b::c) {}
#> error: line 2: $b::c cannot be a parameter: a name starts with a lower-case letter or _, and has no ::

#== an assignment in a default
$first = 1
class a($b = ($c = 1)) {}
#> error: line 2: a parameter's default cannot assign a variable

#== an assignment in a lambda in a default
$first = 1
class a($b = [1].map |$x| { $c = 1 }) {}
notice(accepted)
#> notice: accepted

#== a computed parameter type
$first = 1
class a(Enum[upcase(b)] $c) {}
#> warning: line 2: the type of $c is not a literal, which Puppet has deprecated

#== a trailing comma in a parameter type
$first = 1
class a(Enum[b,] $c) {}
#> error: line 2: expected an expression, found ']'

#== a space in a node name
$first = 1
node 'a b' {}
#> error: line 2: a node's name has only letters, digits, _, - and dots; to match a pattern, use a regular expression

#== an interpolated node name
$first = 1
node "a$b" {}
#> error: line 2: a node's name is plain text, without interpolation

#== node inheritance
$first = 1
node a {}
node b inherits a {}
#> error: line 3: nodes no longer inherit; put what they share in a class

#== an alias of an array
$first = 1
type T = [1]
#> error: line 2: the right side of a type alias must be a type

#== an alias with parameters
$first = 1
type T[1] = Any
#> error: line 2: a type alias takes no parameters

#== a type with a body
$first = 1
type T { }
#> error: line 2: a type is defined as an alias: type T = ...

#== a repeated key under strict warning
#! strict warning
notify { 'r': message => { a => 1, a => 2 } }
#> warning: line 1: this key is already in the hash
#> Notify[r] {"message":{"a":2}}

#== code at the top of a module
include m
#-- modules/m/manifests/init.pp
class m {}
$a = 1
#> error: modules/m/manifests/init.pp:2: a module's manifest holds only classes, defines, functions and types; move this into a class

#== a class in the wrong file
include m::a
#-- modules/m/manifests/a.pp
class m::a {}
class m::b {}
#> error: modules/m/manifests/a.pp:2: m::b does not belong in this file, which is for m::a

#== a longer name in the same file
include m::a
#-- modules/m/manifests/a.pp
class m::a { include m::a::b }
class m::a::b {}
class m::ab {}
#> Class[M::A]
#> Class[M::A::B]

#== a module with faulty metadata is not there
include m
#-- modules/m/manifests/init.pp
class m {}
#-- modules/m/metadata.json
{"name": "a-m"}
#> error: line 1: unknown class m; modules/m/metadata.json: the module m is ignored, as its metadata lacks a valid "source"

#== a function file with more in it
m::f()
#-- modules/m/functions/f.pp
function m::f() {}
function m::f2() {}
#> error: line 1: modules/m/functions/f.pp must define the function m::f and nothing else
