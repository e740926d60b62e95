# Lookups: layers, merges, interpolation, configuration and backends.

#== first found, also when undef
notify { 'r': message => [lookup('a', undef, undef, none), lookup('b', undef, undef, none), lookup('c', undef, undef, none), lookup('d', undef, undef, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
a: 1
b: ~
#-- data/low.yaml
a: 2
b: 2
c: 3
#> Notify[r] {"message":[1,null,3,"none"]}

#== dotted keys
notify { 'r': message => [lookup('h.a.1', undef, undef, none), lookup('h."b.c"', undef, undef, none), lookup('h.x', undef, undef, none), lookup('h.a.9', undef, undef, none), lookup('h.1', undef, undef, none), lookup('h.n.x', undef, undef, none), lookup('"p.q"', undef, undef, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
h: {a: [x, y], b.c: 1, 1: one, n: ~}
p.q: 2
#> Notify[r] {"message":["y",1,"none","none","one","none",2]}

#== digging into a string
$a = 1
notify { 'r': message => [lookup('a.b', undef, undef, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
a: text
#> error: line 2: a.b asks for "b" in a String

#== a key with two dots
$a = 1
notify { 'r': message => [lookup('a..b', undef, undef, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
a: 1
#> error: line 2: "a..b" is not a valid key: its parts are separated by single dots, and any quotes enclose a whole part

#== unique
notify { 'r': message => [lookup('a', undef, unique, none), lookup('b', undef, unique, none), lookup('c', undef, unique, none), lookup('d', undef, unique, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
a: [x, [y, x]]
b: 1
c: [p, [p], p]
d: {k: v}
#-- data/low.yaml
a: z
b: [1, 1.0]
#> Notify[r] {"message":[["x","y","z"],[1,1.0],["p","p"],[{"k":"v"}]]}

#== unique with a hash below
$a = 1
notify { 'r': message => [lookup('a', undef, unique, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
a: [x]
#-- data/low.yaml
a: {k: v}
#> Notify[r] {"message":[["x",{"k":"v"}]]}

#== hash
notify { 'r': message => [lookup('a', undef, hash, none), lookup('b', undef, hash, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
a: {z: 1, n: {x: 1}}
b: text
#-- data/low.yaml
a: {y: 2, n: {y: 2}, z: 2}
#> Notify[r] {"message":[{"y":2,"n":{"x":1},"z":1},"text"]}

#== hash with numeric keys
$a = 1
notify { 'r': message => [lookup('a', undef, hash, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
a: {1: x}
#-- data/low.yaml
a: {2: y}
#> error: line 2: merging a: a hash merge takes hashes of plain data with string keys, and found a Hash that is not one

#== deep
notify { 'r': message => [lookup('a', undef, deep, none), lookup('b', undef, deep, none), lookup('c', undef, deep, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
a: {n: {x: 1, l: [b, a]}, u: ~, f: false, e: {}, new: {l: [d, d]}, v: ~}
b: [1]
c: text
#-- data/low.yaml
a: {n: {l: [c, a], y: 2}, u: 1, f: {k: 1}, e: 1}
b: [2]
c: {k: 1}
#> Notify[r] {"message":[{"n":{"l":["c","a","b"],"y":2,"x":1},"u":1,"f":false,"e":1,"new":{"l":["d"]},"v":null},[2,1],"text"]}

#== deep with sorted arrays and hashes in arrays
notify { 'r': message => [lookup('a', undef, {strategy => deep, sort_merged_arrays => true}, none)] }
notify { 's': message => [lookup('b', undef, {strategy => deep, merge_hash_arrays => true}, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
a: {l: [z, b], own: [2, 1]}
b: [{x: 1}, {y: 1}, {z: 1}]
#-- data/low.yaml
a: {l: [m]}
b: [{x: 2, w: 2}, {}]
#> Notify[r] {"message":[{"l":["b","m","z"],"own":[1,2]}]}
#> Notify[s] {"message":[[{"x":1,"w":2},{"y":1},{"z":1}]]}

#== knockout
notify { 'r': message => [lookup('a', undef, {strategy => deep, knockout_prefix => '--'}, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
a: {l: [--x, n], all: [--, q], s: --, t: --gone, own: [--p, r], over: [--a, b], --k: 1}
#-- data/low.yaml
a: {l: [x, y], all: [x], s: 1, t: keep, over: text, k: 1}
#> Notify[r] {"message":[{"l":["y","n"],"all":["q"],"s":"","t":"","over":["b"],"k":1,"own":["r"],"--k":1}]}

#== knockout with nothing below
notify { 'r': message => [lookup('a', undef, {strategy => deep, knockout_prefix => '--'}, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
a: {n: {l: [--x, b, c], m: [a, --x, b], o: [x, a, b, --x], s: --v, deeper: {l: [a, --]}}}
#-- data/low.yaml
a: {other: 1}
#> Notify[r] {"message":[{"other":1,"n":{"l":["c"],"m":["a"],"o":["a","b"],"s":"","deeper":{"l":[]}}}]}

#== knockout across three files
notify { 'r': message => [lookup('a', undef, {strategy => deep, knockout_prefix => '--'}, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
a: [--x, --y]
#-- data/mid.yaml
a: [x, w]
#-- data/low.yaml
a: [x, y, z]
#> Notify[r] {"message":[["z","w"]]}

#== an unknown merge option
$a = 1
notify { 'r': message => [lookup('a', undef, {strategy => deep, sort => true}, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
a: 1
#> error: line 2: looking up a: the deep merge has no option sort

#== lookup_options
notify { 'r': message => [lookup('a', undef, undef, none), lookup('pb', undef, undef, none), lookup('pc', undef, undef, none), lookup('pa', undef, undef, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
lookup_options: {a: {merge: unique}, pc: {merge: first}}
a: [1]
pb: {x: 1}
pc: {x: 1}
pa: {x: 1}
#-- data/low.yaml
lookup_options: {a: {merge: first}, ^p: {merge: hash}, ^pa: {merge: first}}
a: [2]
pb: {y: 1}
pc: {y: 1}
pa: {y: 1}
#> Notify[r] {"message":[[1,2],{"y":1,"x":1},{"x":1},{"y":1,"x":1}]}

#== convert_to
#! show secrets
notify { 'r': message => [lookup('a', undef, undef, none), lookup('b', undef, undef, none), lookup('c', undef, undef, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
lookup_options: {a: {convert_to: Sensitive}, b: {convert_to: [Integer, 16]}, c: {convert_to: [Array, true]}}
a: hunter2
b: "0xff"
c: x
#> secrets: ["hunter2"]
#> Notify[r] {"message":[{"__ptype":"Sensitive","__pvalue":"hunter2"},255,["x"]]}

#== interpolation
$top = 't'
notify { 'r': message => [lookup('a', undef, undef, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
a:
  - "%{facts.os.family} %{::kernel} %{ top } %{scope('top')} %{trusted.certname} %{facts.nope.x}"
  - "%{lookup('n')} %{hiera('l')} %{lookup('h')} %{lookup('h.k')} %{lookup('none')}|%{lookup('u')}|"
  - "%{literal('%')}{top} %{}%{::} 100% %{open"
  - "%{alias('l')}"
  - "%{alias('none')}"
  - {"%{top}": 1}
n: 1.5
l: [x, 1, ~]
h: {k: "%{top}"}
u: ~
#> Notify[r] {"message":[["Debian Linux t t web01.example.com ","1.5 [\"x\", 1, nil] {\"k\"=>\"t\"} t ||","%{top}  100% %{open",["x",1,null],"",{"t":1}]]}

#== an unknown variable in data
$a = 1
notify { 'r': message => [lookup('a', undef, undef, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
a: "%{nope}"
#> error: line 2: the value of a in data/high.yaml: %{nope} names an unknown variable

#== an unknown variable in data under strict warning
#! strict warning
notify { 'r': message => [lookup('a', undef, undef, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
a: "<%{nope}>"
#> warning: Hiera interpolates the unknown variable $nope as empty text
#> Notify[r] {"message":["<>"]}

#== alias within text
$a = 1
notify { 'r': message => [lookup('a', undef, undef, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
a: "x%{alias('b')}"
#> error: line 2: the value of a in data/high.yaml: %{alias('b')} must be the whole string

#== an unknown function
$a = 1
notify { 'r': message => [lookup('a', undef, undef, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
a: "%{nope('b')}"
#> error: line 2: the value of a in data/high.yaml: nope() is not one of the functions that Hiera interpolates: alias, hiera, literal, lookup, scope

#== a key that needs itself
$a = 1
notify { 'r': message => [lookup('a', undef, undef, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
a: "%{lookup('b')}"
b: "%{lookup('a')}"
#> error: line 2: the value of b in data/high.yaml: a lookup needs its own answer: a -> b -> a

#== a variable's value is interpolated in turn
$v = '%{kernel}'
notify { 'r': message => [lookup('a', undef, undef, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
a: "%{v}"
#> Notify[r] {"message":["Linux"]}

#== overrides and defaults
notify { 'r': message => [lookup(a, {override => {x => o}, default_values_hash => {y => d}}), lookup([no, b], {default_values_hash => {no => 1}}), lookup({name => no, default_value => undef}), lookup([p, q]) |$k| { $k }] }
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
a: "%{x}%{y}"
b: 2
#> Notify[r] {"message":["od",2,null,["p","q"]]}

#== a missing key
$a = 1
$b = lookup('ntp_server')
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
ntp_servers: []
#> error: line 2: Hiera has no value for ntp_server (did you mean ntp_servers?)

#== a missing key in a parameter's default
class c (
  $a = lookup(nope),
) {}
include c
#> error: line 1: Hiera has no value for nope; the lookup is at line 2

#== a value of the wrong type
$a = 1
$b = lookup('a', String)
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
a: 1
#> error: line 2: the value of a in data/high.yaml has the wrong type: the lookup expects a String value, got Integer

#== class parameters
class c($a = d, $b = d, $c, $e = d) {}
class { 'c': e => undef }
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
c::a: 1
c::b: ~
c::c: ~
c::e: 5
#> Class[C] {"e":5,"a":1,"b":"d"}

#== module data and its default_hierarchy
notify { 'r': message => [lookup('m::a', undef, undef, none), lookup('m::b', undef, undef, none), lookup('m::c', undef, undef, none), lookup('other', undef, undef, none)] }
notify { 's': message => [lookup('m::l', undef, unique, none)] }
#-- modules/m/hiera.yaml
version: 5
default_hierarchy: [{name: d, paths: [d1.yaml, d2.yaml]}]
#-- modules/m/data/common.yaml
lookup_options: {m::a: {merge: hash}}
m::a: {y: 2}
m::l: [2]
other: 1
#-- modules/m/data/d1.yaml
lookup_options: {m::c: {merge: unique}}
m::b: 1
m::c: 1
m::l: [3]
#-- modules/m/data/d2.yaml
m::c: 2
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
m::a: {x: 1}
m::l: [1]
#> warning: modules/m/data/common.yaml: the key other is never used: a module's keys start with m::
#> Notify[r] {"message":[{"y":2,"x":1},1,[1,2],"none"]}
#> Notify[s] {"message":[[1,2]]}

#== a module's options for another's key
$a = 1
notify { 'r': message => [lookup('m::a', undef, undef, none)] }
#-- modules/m/hiera.yaml
version: 5
#-- modules/m/data/common.yaml
lookup_options: {n::a: {merge: hash}}
#> error: line 2: the module m has lookup_options for n::a, which is not a key of its own

#== globs and mapped paths
$roles = [web, db]
notify { 'r': message => [lookup('a', undef, unique, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - {name: m, mapped_paths: [roles, r, 'r/%{r}.yaml']}
  - {name: g, globs: ['g/**/*.yaml', 'g/{z,y}.txt']}
  - {name: e, path: '%{nope}/x.yaml'}
#-- data/r/web.yaml
a: web
#-- data/r/db.yaml
a: db
#-- data/g/b.yaml
a: b
#-- data/g/a/c.yaml
a: c
#-- data/g/c/a.yaml
a: ca
#-- data/g/a.yaml
a: a
#-- data/g/d.yaml
a: d
#-- data/g/y.txt
a: y
#-- data/g/z.txt
a: z
#-- data/g/.h.yaml
a: hidden
#> warning: Hiera interpolates the unknown variable $nope as empty text
#> Notify[r] {"message":[["web","db","c","a","b","ca","d","z","y"]]}

#== a hierarchy follows its variables
$before = lookup(a)
$role = web
class c { $role = db notify { 'c': message => lookup(a) } }
include c
notify { 'r': message => [$before, lookup(a)] }
#-- hiera.yaml
version: 5
hierarchy: [{name: r, paths: ['%{role}.yaml', common.yaml]}]
#-- data/web.yaml
a: web
#-- data/db.yaml
a: db
#-- data/common.yaml
a: common
#> warning: Hiera interpolates the unknown variable $role as empty text
#> Class[C]
#> Notify[c] {"message":"db"}
#> Notify[r] {"message":["common","web"]}

#== an unknown variable in a datadir
$a = 1
notify { 'r': message => [lookup('a', undef, undef, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - name: a
    path: a.yaml
    datadir: '%{nope}'
#> error: hiera.yaml:5:5: %{nope} names an unknown variable; met by the lookup at line 2

#== a function in a path
$a = 1
notify { 'r': message => [lookup('a', undef, undef, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - name: a
    path: "%{lookup('x')}"
#> error: hiera.yaml:3:5: hiera.yaml can interpolate variables, but not lookup(); met by the lookup at line 2

#== two levels of one name
$a = 1
notify { 'r': message => [lookup('a', undef, undef, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - name: a
    path: a.yaml
  - name: a
    path: b.yaml
#> error: hiera.yaml:5:5: there is already a level named "a"; the first is at hiera.yaml:3:5; met by the lookup at line 2

#== a misspelt setting
$a = 1
notify { 'r': message => [lookup('a', undef, undef, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - name: a
    pathes: [a.yaml]
#> error: line 2: an entry of hierarchy has no setting pathes (did you mean paths?); the mistake is at hiera.yaml:4:5

#== a misspelt setting met by a class
$a = 1
class c($p = 1) {}
include c
#-- hiera.yaml
version: 5


hierarchie: []
#> error: line 3: hiera.yaml has no setting hierarchie (did you mean hierarchy?); the mistake is at hiera.yaml:4:1

#== path and glob together
$a = 1
notify { 'r': message => [lookup('a', undef, undef, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - name: a
    path: a.yaml
    glob: b
#> error: hiera.yaml:5:5: path and glob cannot be used together; met by the lookup at line 2

#== defaults without a function
$a = 1
notify { 'r': message => [lookup('a', undef, undef, none)] }
#-- hiera.yaml
version: 5
defaults: {datadir: d}
hierarchy:
  - name: a
    path: a.yaml
#> error: hiera.yaml:4:5: this level needs a data_hash, lookup_key or data_dig function, here or in defaults; met by the lookup at line 2

#== default_hierarchy in an environment
$a = 1
notify { 'r': message => [lookup('a', undef, undef, none)] }
#-- hiera.yaml
version: 5
hierarchy: []

default_hierarchy:
  - {name: a, path: a.yaml}
#> error: hiera.yaml:4:1: only a module can have a default_hierarchy; met by the lookup at line 2

#== options for yaml_data
$a = 1
notify { 'r': message => [lookup('a', undef, undef, none)] }
#-- hiera.yaml
version: 5
hierarchy: [{name: a, path: a.yaml, options: {x: 1}}]
#-- data/a.yaml
a: 1
#> error: line 2: yaml_data takes no options, but its level of hiera.yaml has or inherits some

#== an unknown backend
$a = 1
notify { 'r': message => [lookup('a', undef, undef, none)] }
#-- hiera.yaml
version: 5
hierarchy: [{name: a, data_hash: nope}]
#> error: line 2: unknown function nope

#== version 4
notify { 'r': message => [lookup('a', undef, undef, none), lookup('b', undef, undef, none)] }
#-- hiera.yaml
version: 4
datadir: d
hierarchy:
  - {name: one, backend: json}
  - {name: x, backend: yaml, paths: [two]}
#-- d/one.json
{"a": 1}
#-- d/two.yaml
b: 2
#> warning: hiera.yaml: version 4 of hiera.yaml is deprecated; convert it to version 5
#> Notify[r] {"message":[1,2]}

#== version 3 in an environment
$a = 1
notify { 'r': message => [lookup('a', undef, undef, none)] }
#-- hiera.yaml
:backends: [yaml]
#> error: hiera.yaml: a hiera.yaml without "version: 5" is version 3, which only the global layer can use; met by the lookup at line 2

#== the hiera functions
class c { notify { 'c': } }
hiera_include(classes)
notify { 'r': message => [hiera(a), hiera(no, d), hiera_array(a), hiera_hash(h), hiera(no) |$k| { $k }] }
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
a: 1
h: {x: 1}
classes: c
#-- data/low.yaml
a: 2
h: {y: 1}
#> warning: hiera_include() is deprecated; use lookup()
#> warning: hiera() is deprecated; use lookup()
#> warning: hiera_array() is deprecated; use lookup()
#> warning: hiera_hash() is deprecated; use lookup()
#> Class[C]
#> Notify[c]
#> Notify[r] {"message":[1,"d",[1,2],{"y":1,"x":1},"no"]}

#== a list in place of a hash
$a = 1
notify { 'r': message => [lookup('a', undef, undef, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
- a
#> error: data/high.yaml: a file of data must hold a hash, not an Array; met by the lookup at line 2

#== an empty file
notify { 'r': message => [lookup('a', undef, undef, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
# nothing
#-- data/low.yaml
a: 1
#> warning: data/high.yaml: this file of data is empty
#> Notify[r] {"message":[1]}

#== invalid YAML
$a = 1
notify { 'r': message => [lookup('a', undef, undef, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
a: 1
b:
  - x
  y: 1
#> error: data/high.yaml:3:3: invalid YAML: did not find expected '-' indicator while parsing a block collection; reading stopped at data/high.yaml:4:3; met by the lookup at line 2

#== a tab in YAML
$a = 1
notify { 'r': message => [lookup('a', undef, undef, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
a:


	b: 1
#> error: data/high.yaml:4:1: invalid YAML: found character that cannot start any token while scanning for the next token; met by the lookup at line 2

#== YAML scalars
notify { 'r': message => [lookup('a', undef, undef, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
a: [yes, oFF, ~, Null, 0755, 089, 0o17, 0x1F, 0b11, 1_000, '1', 1e3, 1.0e+3, .5, 1., +1, 1:30, -1:30:15, 1.2.3, y, !!str 1, !!float 1, !!int '2', 1__0]
#> Notify[r] {"message":[[true,false,null,null,493,"089","0o17",31,3,1000,"1","1e3",1000.0,0.5,1.0,1,5400,-1785,"1.2.3","y","1",1.0,2,"1__0"]]}

#== YAML numbers with commas
notify { 'r': message => [lookup('a', undef, undef, none), lookup('b', undef, undef, none), lookup('c', undef, undef, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
a: 1,000
b: 80,443
c: 1, 2
#> Notify[r] {"message":[1000,80443,"1, 2"]}

#== YAML merge keys
notify { 'r': message => [lookup('b', undef, undef, none), lookup('c', undef, undef, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
a: &a {x: 1, y: 1}
d: &d {x: 3, z: 3}
b: {x: 2, <<: *a, y: 2}
c:
  <<: [*a, *d]
  :sym: 1
#> Notify[r] {"message":[{"x":1,"y":2},{"x":1,"z":3,"y":1,"sym":1}]}

#== YAML with a repeated key and a second document
notify { 'r': message => [lookup('a', undef, undef, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
a: 1
a: 2
---
a: 3
#> Notify[r] {"message":[2]}

#== a YAML date
$a = 1
notify { 'r': message => [lookup('a', undef, undef, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
a: 1
b: 2024-01-02
#> error: data/high.yaml:2:4: YAML reads this as a date or time, which Puppet refuses; put it in quotes; met by the lookup at line 2

#== a YAML symbol
$a = 1
notify { 'r': message => [lookup('b', undef, undef, none), lookup('a', undef, undef, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
a: ::1
b: 1
#> error: line 2: the value of a in data/high.yaml: YAML reads text that starts with a colon as a Ruby symbol; put it in quotes

#== a boolean key
$a = 1
notify { 'r': message => [lookup('a', undef, undef, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - {name: high, path: high.yaml}
  - {name: rest, paths: [mid.yaml, low.yaml]}
#-- data/high.yaml
a: {on: 1}
#> error: line 2: the value of a in data/high.yaml: a hash's key must be a string or a number, not a Boolean; put keys such as on, no and true in quotes

#== JSON with comments
notify { 'r': message => [lookup('a', undef, undef, none)] }
#-- hiera.yaml
version: 5
hierarchy: [{name: a, data_hash: json_data, path: a.json}]
#-- data/a.json
/* c */ {"a": [1.0, "\q//"] // d
}
#> Notify[r] {"message":[[1.0,"q//"]]}

#== HOCON
notify { 'r': message => [lookup('a', undef, undef, none), lookup('t', undef, undef, none), lookup('m::k', undef, undef, none)] }
#-- hiera.yaml
version: 5
hierarchy: [{name: a, data_hash: hocon_data, path: a.conf}]
#-- data/a.conf
// comment
a { b = 1, c: [1, 2.5, 2.0, true, null, "x\n", 10s,] # comment
  d.e."f.g" = two words  }
t = """raw "\n"
"""
"m::k" : 0755
#> Notify[r] {"message":[{"b":1,"c":[1,2.5,2,true,null,"x\n","10s"],"d":{"e":{"f.g":"two words"}}},"raw \"\\n\"\n",493]}

#== HOCON merges
notify { 'r': message => [lookup('a', undef, undef, none), lookup('b', undef, undef, none), lookup('c', undef, undef, none), lookup('d', undef, undef, none)] }
#-- hiera.yaml
version: 5
hierarchy: [{name: a, data_hash: hocon_data, path: a.conf}]
#-- data/a.conf
a { x = 1, y { p = 1 } }
a { z = 2, y { q = 2 }, x = 3 }
a.w = 4
b { x = 1 }
b = 2
b { y = 1 }
c = {x = 1} {y = 2}
d = [1] [2]
#> Notify[r] {"message":[{"w":4,"z":2,"y":{"q":2,"p":1},"x":3},{"y":1},{"y":2,"x":1},[1,2]]}

#== HOCON substitutions
notify { 'r': message => [lookup('a', undef, undef, none), lookup('b', undef, undef, none), lookup('c', undef, undef, none), lookup('d', undef, undef, none), lookup('p', undef, undef, none)] }
#-- hiera.yaml
version: 5
hierarchy: [{name: a, data_hash: hocon_data, path: a.conf}]
#-- data/a.conf
base { x = 1, y = 2 }
a = ${base} { y = 3, z = ${base.x} }
b = ${base.x}"/"${later} ${?none}
later = l
c = [1]
c += 2
d = ${?none}
p = a
p = ${p}":b"
#> Notify[r] {"message":[{"y":3,"z":1,"x":1},"1/l ",[1,2],"none","a:b"]}

#== HOCON with a missing substitution
$a = 1
notify { 'r': message => [lookup('a', undef, undef, none)] }
#-- hiera.yaml
version: 5
hierarchy: [{name: a, data_hash: hocon_data, path: a.conf}]
#-- data/a.conf
a = 1


b = ${nope}
#> error: data/a.conf:4:5: invalid HOCON: ${nope} is not set in this file, or depends on itself; met by the lookup at line 2

#== backends in the Puppet language
notify { 'r': message => [lookup('k', undef, undef, none), lookup('no', undef, undef, none), lookup('h.a.1', undef, undef, none), lookup('e'), lookup('d', undef, undef, none)] }
#-- hiera.yaml
version: 5
hierarchy:
  - {name: a, lookup_key: 'environment::key', uri: 'x://%{kernel}', options: {o: '%{kernel}'}}
  - {name: b, data_dig: 'environment::dig'}
  - {name: c, data_hash: 'environment::all', path: a.yaml}
#-- functions/environment/key.pp
function environment::key($key, $options, Puppet::LookupContext $context) {
  $context.explain() || { 'asked' }
  unless $key == k { $context.not_found }
  $context.cache(x, 1)
  [$options, $context.interpolate('%{kernel}'), '%{kernel}', $context.cached_value(x), $context.cache_has_key(y), $context.module_name]
}
#-- functions/environment/dig.pp
function environment::dig($path, $options, $context) {
  if $path[0] == h { $path } else { $context.not_found() }
}
#-- functions/environment/all.pp
function environment::all($options, $context) {
  yaml_data($options, $context) + { d => $context.cached_file_data("${options[path]}.txt") |$text| { $text.length } }
}
#-- data/a.yaml
e: 1
#-- data/a.yaml.txt
text
#> Notify[r] {"message":[[{"o":"Linux","uri":"x://Linux"},"Linux","%{kernel}",1,false,null],"none",["h","a",1],1,5]}

#== a backend in Ruby
notify { 'r': message => [lookup('k', undef, undef, none), lookup('no', undef, undef, none)] }
#-- hiera.yaml
version: 5
hierarchy: [{name: a, lookup_key: from_ruby, options: {o: 1}}]
#-- lib/puppet/functions/from_ruby.rb
Puppet::Functions.create_function(:from_ruby) do
  def from_ruby(key, options, context)
    context.not_found unless key == 'k'
    [options, context.interpolate('%{kernel}')]
  end
end
#> Notify[r] {"message":[[{"o":1},"Linux"],"none"]}

#== a legacy data function
notify { 'r': message => [lookup('m::a', undef, undef, none)] }
#-- modules/m/metadata.json
{"name": "a-m", "source": "", "author": "", "version": "1.0.0", "license": "", "dependencies": [], "data_provider": "function"}
#-- modules/m/functions/data.pp
function m::data() { { "m::a" => 1 } }
#> Notify[r] {"message":[1]}

#== !!binary is a string to code, and a Binary in the catalog
class keys (String $tab) { file { '/keytab': content => $tab } }
include keys
notify { 'a': message => [lookup('word'), lookup('word') == 'hi', 'hi', "${lookup('word')}!"] }
#-- hiera.yaml
version: 5
#-- data/common.yaml
word: !!binary aGk=
keys::tab: !binary |-
  BQL/
#> Class[Keys] {"tab":{"__ptype":"Binary","__pvalue":"BQL/"}}
#> File[/keytab] {"content":{"__ptype":"Binary","__pvalue":"BQL/"}}
#> Notify[a] {"message":[{"__ptype":"Binary","__pvalue":"aGk="},true,"hi","hi!"]}

#== a missing key in a defined type is reported at its resource
define d { lookup('absent') }
d { 'a': }
#> error: line 2: Hiera has no value for absent; the lookup is at line 1

#== a deep merge of a hash over a string still knocks out and sorts, after the first key
notice(lookup('k', Hash, { strategy => deep, knockout_prefix => '--', sort_merged_arrays => true }))
#-- hiera.yaml
version: 5
hierarchy: [{ name: all, paths: [high.yaml, low.yaml] }]
#-- data/high.yaml
k: { a: [2, 1], b: [2, 1], c: --x }
#-- data/low.yaml
k: text
#> notice: {a => [2, 1], b => [1, 2], c => }
