# How source text is read: tokens, strings, heredocs, templates, precedence.

#== numbers
notify { 'r': message => [0x1F, 017, 0, 1.5, 1e3, 1.5e-2, 0.5, -9223372036854775807] }
#> Notify[r] {"message":[31,15,0,1.5,1000.0,0.015,0.5,-9223372036854775807]}

#== octal with a nine
$a = 09
#> error: line 1: 09 starts with 0, but is not an octal number

#== letters after digits
$a = 1
$b = 1.5x
#> error: line 2: 5x is not a number; if it is meant as text, quote it

#== plus in an exponent
$a = 1e+3
#> error: line 1: 1e is not a number; if it is meant as text, quote it

#== integer too large
$a = 9223372036854775808
#> error: line 1: 9223372036854775808 is too large for an Integer, which has 64 bits

#== bare words
notify { 'r': message => [a-b, a--b, _x, a::b, ::a::b, a1_B, type, function] }
#> Notify[r] {"message":["a-b","a--b","_x","a::b","::a::b","a1_B","type","function"]}

#== lower-case part of a type name
$a = Foo::bar
#> error: line 1: each part of the type name Foo::bar must start with a capital letter

#== slash divides after an operand
$a = 8
notify { 'r': message => [$a / 2 / 2, (8) /2/ 1, [8][0] / 4, "a/b" =~ /a\/b/] }
#> Notify[r] {"message":[2,4,2,true]}

#== slash after a brace opens a regexp
case 'b' {
  /a/: { notify { 'a': } }
  /b/: { notify { 'b': } }
}
#> Notify[b]

#== a bracket after a space starts an array
$a = [1]
[$b] = [2]
notify { 'r': message => [$a[0], $b] }
#> Notify[r] {"message":[1,2]}

#== a parenthesis that starts a line is no call
$a = 1
(notify { 'x': })
notify { 'y': message => upcase ('a') }
#> Notify[x]
#> Notify[y] {"message":"A"}

#== single quotes
notify { 'r': message => ['a\\b', 'a\'b', 'a\nb', '\\', '$x'] }
#> Notify[r] {"message":["a\\b","a'b","a\\nb","\\","$x"]}

#== double-quoted escapes
notify { 'r': message => ["\s\t\"\$x\\", "\u00e9\u{1F600}", "a\qb", "\u12", "\\u0041", "\u005cn", "a\
b"] }
#> warning: line 1: \q is no escape here and stays as it is; write \\ for a backslash
#> warning: line 1: \u is no escape here and stays as it is; write \\ for a backslash
#> Notify[r] {"message":[" \t\"$x\\","é😀","a\\qb","\\u12","\\u0041","\n","ab"]}

#== a lone dollar is text
notify { 'r': message => ["$", "a$ b", "$-", "$$"] }
#> Notify[r] {"message":["$","a$ b","$-","$$"]}

#== a doubled quote after an interpolation
$a = 1
notify { 'r': message => "${a}"" }
#> Notify[r] {"message":"1\""}

#== names in interpolation
$a = [1, 2]
$type = 't'
$h = {'k' => 'v'}
notify { 'r': message => ["${a[0]}", "${a.length}", "${type}", "${ a }", "$a[0]", "${h[k]}", "${upcase(type_)}", "${::kernel}$::kernel", "${1 + 1}", "${$a[1] + 1}", "${a[0] + 1}"] }
#> Notify[r] {"message":["1","2","t","[1, 2]","[1, 2][0]","v","TYPE_","LinuxLinux","2","3","2"]}

#== a bare word in a longer interpolation is text
$a = 1
notify { 'r': message => "${a == 1} ${[a]}" }
#> Notify[r] {"message":"false [a]"}

#== nested interpolation
$a = 'x'
notify { 'r': message => "1${"2${"3$a"}"}${ {k => "}"}[k] }" }
#> Notify[r] {"message":"123x}"}

#== true in an interpolation
notify { 'r': message => "${true}" }
#> error: line 1: unknown variable $true

#== empty interpolation
$a = 1
$b = "${}"
#> error: line 2: expected an expression, found the end of the interpolation

#== unclosed string
$a = 1
$b = "x
#> error: line 2: this string is never closed with "

#== unclosed comment
$a = 1
/* x
#> error: line 2: this comment is never closed with */

#== heredoc margin and chomp
$a = @(END)
    one
  two
      three
    | END
$b = @(END)
  x
  |- END
$c = @(END)
  y
  -END
notify { 'r': message => [$a, $b, $c] }
#> Notify[r] {"message":["one\n  two\n  three\n","x","  y"]}

#== two heredocs on a line
$a = [@(A), @("B")] # comment
  a $kernel
  | A
  b $kernel
  | B
notify { 'r': message => $a }
#> Notify[r] {"message":["a $kernel\n","b Linux\n"]}

#== heredoc escapes
$a = @("E"/$L)
  \$x \t $kernel \
  z \\
  | E
$b = @(E/)
  \t\s\u0041\q
  | E
$c = @("E")
  \$kernel \\
  | E
notify { 'r': message => [$a, $b, $c] }
#> Notify[r] {"message":["$x \\t Linux z \\\n","\t A\\q\n","\\Linux \\\\\n"]}

#== any line that ends in the tag closes a heredoc
$a = @(END)
one
THE END
notify { 'r': message => $a }
#> Notify[r] {"message":"one\n"}

#== a line within a heredoc
$a = @("E")
    one
    two ${fail(x)}
    | E
#> error: line 3: x

#== heredoc that never ends
$a = 1
$b = @(END)
text
#> error: line 3: the heredoc that starts here never ends with END

#== heredoc syntax
$a = @(E:json)
  {"a": 1}
  | E
$b = @(E:x+base64)
  aGk=
  | E
$c = @(E:other)
  {
  | E
notify { 'r': message => [$a, $b, $c] }
#> Notify[r] {"message":["{\"a\": 1}\n","aGk=\n","{\n"]}

#== heredoc with invalid JSON
$a = @(E:json)
  {a}
  | E
#> error: line 2: the heredoc is not valid json: line 1: invalid JSON: invalid character 'a' at start of value

#== precedence
notify { 'r': message => [1 + 2 * 3, 2 << 1 + 1, !true and false, true or false and false, 1 + 1 == 2, 'a' in ['a'] == true, -2.abs, 7 - 2 - 1, !('a' in ['b'])] }
#> Notify[r] {"message":[7,8,false,true,true,true,-2,4,true]}

#== a selector binds looser than a comparison and tighter than and
notify { 'r': message => [1 == 1 ? { true => a, default => b }, true and 1 ? { 1 => false }, 1 ? { 1 => 2 } + 3, 1 ? 1 => x] }
#> Notify[r] {"message":["a",false,5,"x"]}

#== pairs among arguments and items
notify { 'r': message => [[a => 1, b => 2, 3, c => 4], length(a => 1), {type => 1, function => type}] }
#> Notify[r] {"message":[[{"a":1,"b":2},3,{"c":4}],1,{"type":1,"function":"type"}]}

#== calls without parentheses
class a {}
class b {}
include a, b
function f() { return { x => 1 } }
notify { 'r': message => f() }
#> Class[A]
#> Class[B]
#> Notify[r] {"message":{"x":1}}

#== a list after another word
$a = 1
foo 1,
  2
#> error: line 2: the arguments of foo need parentheses

#== semicolons separate statements
$a = 1; $b = 2
notify { 'r': message => [$a, $b] }
#> Notify[r] {"message":[1,2]}

#== a semicolon cannot end a block
if true {
  $a = 1;
}
#> error: line 3: expected an expression, found '}'

#== a method call takes no trailing comma
$a = [1].join(
  ',',
)
#> error: line 3: expected an expression, found ')'

#== resource bodies
notify {
  default: message => m;
  'a': ,;
  'b': , message => n, ;
}
Notify { , }
#> Notify[a] {"message":"m"}
#> Notify[b] {"message":"n"}

#== keywords as attribute names
define d($if, $class) { notify { $if: message => $class } }
d { 'x': if => a, class => b }
#> D[x] {"if":"a","class":"b"}
#> Notify[a] {"message":"b"}

#== a missing comma
notify { 'a':
  message => 1
  name => 2
}
#> error: line 3: expected ',' or '}', found 'name'

#== node names
node 10.0.0.1, a-b, 'c', /^x/, web01.example.com, { notify { 'here': } }
#> Node[web01.example.com]
#> Notify[here]

#== nested classes
class a { class b { notify { $name: } } define d { notify { $title: } } }
include a::b
a::d { 'x': }
#> Class[A::B]
#> Notify[a::b]
#> A::D[x]
#> Notify[x]

#== the line of a method call
$a = 1
  .fail
$b = 2
#> error: line 2: 1

#== the line of an operator
$a = 1
  <
  []
#> error: line 2: cannot compare an Integer with an Array

#== the line of a virtual resource
#! show lines
@
notify {
  'a': ;
  'b': ;
}
Notify <| |>
#> Notify[a] line=1
#> Notify[b] line=1

#== template trimming
notify { 'r': message => epp('m/t.epp') }
#-- modules/m/templates/t.epp
a  <%- $x = 1 -%>  
b <%= $x -%>

  <%# c -%>
c  <%#- d %>e <%% f %%> g
#> Notify[r] {"message":"ab 1\n  ce <% f %> g\n"}

#== template ending in a comment
notify { 'r': message => [inline_epp('a<%# b %>'), inline_epp('a<%%'), inline_epp('<%= 1 %>x<%# b %>')] }
#> Notify[r] {"message":["","","1"]}

#== template blocks and hashes
notify { 'r': message => epp('m/t.epp') }
#-- modules/m/templates/t.epp
<%= { a => 1 } %> <%= { $x = 2 $x + 1 } %> <%= {} %> <% [1, 2].each |$i| { %>(<%= $i %>)<% } %>
#> Notify[r] {"message":"{a => 1} 3 {} (1)(2)\n"}

#== template parameters
notify { 'r': message => epp('m/t.epp', {a => 1}) }
#-- modules/m/templates/t.epp
<%# note -%>
<%- | $a, Integer $b = 2, | -%>
<%= $a %><%= $b %>
#> Notify[r] {"message":"12\n"}

#== template parameters after text
notify { 'r': message => epp('m/t.epp') }
#-- modules/m/templates/t.epp
text
<% | $a | %>
#> error: modules/m/templates/t.epp:2: expected an expression, found '|'

#== unclosed template tag
notify { 'r': message => epp('m/t.epp') }
#-- modules/m/templates/t.epp
text
<% $a = 1
#> error: modules/m/templates/t.epp:3: the template ends inside a tag: %> is missing

#== a line comment hides the end of a tag
notify { 'r': message => epp('m/t.epp') }
#-- modules/m/templates/t.epp
a<% # note %>b
%>c
#> Notify[r] {"message":"ac\n"}
