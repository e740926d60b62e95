# ERB templates.

#== variables, undef and odd fact names
#! facts {"with-dash": 1}
$a = ['x', undef] $u = undef
notice(inline_template('<%= @a %> <%= defined?(@u).inspect %> <%= @with_dash %> <%= has_variable?("u") %> <%= scope.exist?("u") %>'))
#> notice: ["x", nil] nil 1 false true

#== several templates, trim mode and line endings
$v = 'é'
notice(template('m/a.erb', 'm/a.erb'), inline_template("a\r\n  <%- 1 -%>\r\nb<%% c"))
#-- modules/m/templates/a.erb
<%= @v.bytesize %>:<%= __LINE__ -%>
#> notice: 2:12:1 a\nb<% c

#== rich values
$s = Sensitive('x') $r = /a/ $t = File['/a'] $d = default $v = SemVer('1.2.3') $b = Binary('YQ==') $i = Array[Integer[1, 2]]
notice(inline_template('<%= @s.unwrap %> <%= @r.source %> <%= @t %> <%= @d.inspect %> <%= @v.major %> <%= @b.binary_buffer %> <%= @i.instance?([1]) %>'))
#> notice: [redacted] a File['/a'] :default 1 a true

#== functions and blocks from a template
$n = 10
notice(inline_template('<%= scope.function_sprintf(["%02d", 1]) %> <%= scope.call_function("map", [[1, 2]]) { |x| x + scope["n"] } %>'))
#> notice: 01 [11, 12]

#== a template hands a value to another through a variable
class c { notice(template('m/outer.erb')) }
include c
#-- modules/m/templates/outer.erb
<% scope.setvar('shared', {}) -%>
<% %w[a b].each do |item| -%>
<% scope.lookupvar('shared')[:item] = item -%>
<%= scope.function_template(['m/inner.erb']) -%>
<% end -%>
#-- modules/m/templates/inner.erb
<%= scope.lookupvar('shared')[:item] -%>
#> notice: ab
#> Class[C]

#== a method that another template defined
notice(inline_template('<% def twice(x) x * 2 end %>'), inline_template('<%= twice("a") %>'))
#> notice:  aa

#== a change in place reaches the variable and its parameter
define d($options) {
  $inner = $options['sshd']
  $empty = []
  notice(inline_template('<%= @inner.delete("Port") %><% @empty << 1 %>'), $inner, $empty)
}
d { 'a': options => { 'sshd' => { 'Port' => 22, 'X' => 1 } } }
#> notice: 22 {X => 1} [1]
#> D[a] {"options":{"sshd":{"X":1}}}

#== a change in place reaches the classes that read the variable
$global = [2, 1]
class owner { $list = [4, 3] }
class reader { $copy = { 'list' => $owner::list, 'global' => $global } }
class changer { $own = $owner::list notice(inline_template('<%= @own.sort! + @global.sort! %>')) }
include owner, reader, changer
notice($owner::list, $reader::copy)
#> notice: [3, 4, 1, 2]
#> notice: [3, 4] {list => [3, 4], global => [1, 2]}
#> Class[Owner]
#> Class[Reader]
#> Class[Changer]

#== a change in place does not reach another evaluation of the same literal
function literal() { [6, 5] }
class first { $list = literal() }
class second { $list = literal() include first notice(inline_template('<%= @list.sort! %>')) }
include second
notice($first::list, $second::list)
#> notice: [5, 6]
#> notice: [6, 5] [5, 6]
#> Class[Second]
#> Class[First]

#== a string that is changed in place is changed in the resources that have it
define d($text) { $_ = inline_template('<% @text << "x" %>') }
$shared = "${kernel}!"
notify { 'same': message => [$shared] }
notify { 'equal': message => "${kernel}!" }
d { 'a': text => $shared }
#> Notify[same] {"message":["Linux!x"]}
#> Notify[equal] {"message":"Linux!"}
#> D[a] {"text":"Linux!x"}

#== an array that a class got as an argument is a copy
class c($list) { $_ = inline_template('<% @list.sort! %>') }
$original = [2, 1]
class { 'c': list => $original }
notify { 'n': message => $original }
#> Class[C] {"list":[1,2]}
#> Notify[n] {"message":[2,1]}

#== an unknown variable
inline_template('<%= scope["nope"] %>')
#> error: line 1: unknown variable $nope; raised at (erb):1

#== an unknown variable without strict
#! strict warning
#! strict_variables false
notice(inline_template('<%= scope["nope"].inspect %>'))
#> notice: nil
#> warning: line 1: unknown variable $nope

#== a missing template
template('m/none.erb')
#> error: line 1: there is no template m/none.erb
