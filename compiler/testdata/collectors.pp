# Virtual and exported resources, collectors and relationships.

#== realize, before or after the declaration
define d { @notify { 'inner': } }
realize(Notify['a'], [D['x']], 'Notify[inner]')
@notify { ['a', 'never']: }
@d { ['x', 'never']: }
#> Notify[a]
#> D[x]
#> Notify[inner]

#== realize needs its resource
realize(Notify['nope'])
#> error: line 1: Notify[nope] is realized, but never declared

#== queries
@user { 'a': groups => ['adm', 'web'], uid => 1; 'b': groups => 'WEB', uid => 2; 'c': uid => 3; 'd': uid => '1' }
User <| groups == 'web' and (uid == 1 or title == 'B') |>
User <| groups == undef and uid != '1' |>
#> User[a] {"groups":["adm","web"],"uid":1}
#> User[b] {"groups":"WEB","uid":2}
#> User[c] {"uid":3}

#== a tag query sees the tags of containers
class a { @notify { 'in a': } }
include a
@notify { 'outside': }
Notify <| tag == 'A' |>
#> Class[A]
#> Notify[in a]

#== a collector overrides any resource
class a { file { '/a': owner => 'a', tag => 'one' } }
include a
File <| |> { owner => 'b', tag +> 'two' }
#> Class[A]
#> File[/a] {"owner":"b","tag":["one","two"]}

#== a collector overrides a defined resource before it is evaluated
define d ($p) { notice($p) }
d { 'x': p => 1 }
D <| |> { p => 2 }
#> notice: 2
#> D[x] {"p":2}

#== an override of an evaluated resource comes too late
define d ($p) { }
define later { D <| |> { p => 2 } }
d { 'x': p => 1 }
later { 'y': }
#> error: line 2: D[x] is already evaluated, so this override comes too late; it is declared at line 3

#== arrows
class c { }
include c
notify { ['a', 'b', 'c', 'd']: }
Notify['a'] -> [Notify['b'], Notify['b']] ~> Class['c']
Notify['d'] <- Notify['c'] <~ notify { 'e': }
Notify['a'] -> [] -> 'Notify["d"]'
#> Class[C]
#> Notify[a] {"before":["Notify[b]","Notify[d]"]}
#> Notify[b] {"notify":["Class[C]"]}
#> Notify[c] {"before":["Notify[d]"]}
#> Notify[d]
#> Notify[e] {"notify":["Notify[c]"]}

#== an empty collector passes a chain on
notify { ['a', 'b']: }
Notify['a'] -> File <| |> -> Notify['b']
#> Notify[a] {"before":["Notify[b]"]}
#> Notify[b]

#== resources from one body share an array of relationships
notify { ['a', 'b']: before => [Notify['c']]; ['c', 'd']: ; ['e', 'f']: before => Notify['c'] }
Notify['a', 'e'] -> Notify['d']
#> Notify[a] {"before":["Notify[c]","Notify[d]"]}
#> Notify[b] {"before":["Notify[c]","Notify[d]"]}
#> Notify[c]
#> Notify[d]
#> Notify[e] {"before":["Notify[c]","Notify[d]"]}
#> Notify[f] {"before":"Notify[c]"}

#== an arrow needs both ends
notify { 'alpha': }
Notify['alpha'] -> Notify['alpah']
#> error: line 2: an arrow names Notify[alpah], which is not declared (did you mean Notify[alpha]?)

#== a relationship needs its target
notify { 'a':
  require => File['/nope'],
}
#> error: line 2: 'require' of Notify[a] names File[/nope], which is not declared

#== a node collects its own exports first, with tags in any case
#! peers a.example.com b.example.com
@@notify { $trusted['certname']: tag => 'hcdV.conf-a-b' }
@@notify { "other ${trusted['certname']}": }
Notify <<| tag == 'hcdV.conf-a-b' |>>
#> Notify[web01.example.com] {"tag":"hcdV.conf-a-b"}
#> Notify[a.example.com] {"tag":"hcdV.conf-a-b"}
#> Notify[b.example.com] {"tag":"hcdV.conf-a-b"}
#> @@Notify[web01.example.com] {"tag":"hcdV.conf-a-b"}
#> @@Notify[other web01.example.com]

#== exports arrive as declared
#! peers a.example.com
@@file { "/${trusted['hostname']}": content => Sensitive('s'), mode => Deferred('f', [Binary('YQ==')]), owner => { 'z' => 1, 'a' => 2 } }
File <<| |>> { group => 'collector' }
#> File[/web01] {"content":"s","mode":{"__ptype":"Deferred","name":"f","arguments":[{"__ptype":"Binary","__pvalue":"YQ=="}]},"owner":{"z":1,"a":2},"group":"collector"} sensitive=[content]
#> File[/a] {"content":"s","mode":{"__ptype":"Deferred","name":"f","arguments":[{"__ptype":"Binary","__pvalue":"YQ=="}]},"owner":{"z":1,"a":2},"group":"collector"} sensitive=[content]
#> @@File[/web01] {"content":"s","mode":{"__ptype":"Deferred","name":"f","arguments":[{"__ptype":"Binary","__pvalue":"YQ=="}]},"owner":{"z":1,"a":2}} sensitive=[content]

#== tag != means the same for own exports and for others'
#! peers a.example.com
@@notify { "both ${trusted['hostname']}": tag => ['x', 'y'] }
@@notify { "y ${trusted['hostname']}": tag => 'y' }
Notify <<| tag != 'x' |>>
#> Notify[y web01] {"tag":"y"}
#> Notify[y a] {"tag":"y"}
#> @@Notify[both web01] {"tag":["x","y"]}
#> @@Notify[y web01] {"tag":"y"}

#== a collected defined resource is evaluated here
#! peers a.example.com
define d ($from, $here = $trusted['hostname']) { notify { $title: message => "${from} to ${here}" } }
@@d { "d ${trusted['hostname']}": from => $trusted['hostname'] }
if $trusted['hostname'] == 'web01' { D <<| from == 'a' |>> D <<| title == 'd a' |>> }
#> D[d a] {"from":"a","here":"web01"}
#> Notify[d a] {"message":"a to web01"}
#> @@D[d web01] {"from":"web01"}

#== a duplicate export names both nodes
#! peers a.example.com b.example.com
if $trusted['hostname'] == 'web01' { Notify <<| |>> } else {
  @@notify { 'same': }
}
#> error: line 1: Notify[same] is declared twice; exported by a.example.com at line 2; exported by b.example.com at line 2

#== an export that clashes with this node's
#! peers a.example.com
@@notify { 'same': }
if $trusted['hostname'] == 'web01' { Notify <<| |>> }
#> error: line 2: Notify[same] is declared twice; exported by this node, web01.example.com, at line 1; exported by a.example.com at line 1
