# Functions, resource types and data types in modules' Ruby.

#== dispatch, aliases and blocks
type Local = Integer[1]
notice(m::f('ab'), m::f(Local, 0), m::f([1, 2]) |$i, $v| { $i + $v })
m::f('a')
#-- modules/m/types/word.pp
type M::Word = String[2]
#-- modules/m/lib/puppet/functions/m/f.rb
Puppet::Functions.create_function(:'m::f') do
  dispatch(:word) { param 'M::Word', :word }
  dispatch(:check) { param 'Type', :type; param 'Any', :value }
  dispatch(:walk) { param 'Array', :list; block_param 'Callable[2, 2]', :block }
  def word(word) word.upcase end
  def check(type, value) type.instance?(value) end
  def walk(list) list.each_with_index.map { |value, i| yield(i, value) } end
end
#> notice: AB false [1, 3]
#> error: line 3: The function 'm::f' was called with arguments it does not accept. It expects one of:\n  (M::Word = String[2] word)\n    rejected: parameter 'word' expects a M::Word = String[2] value, got String\n  (Type type, Any value)\n    rejected: expects 2 arguments, got 1\n  (Array list, Callable[2, 2] block)\n    rejected: parameter 'list' expects an Array value, got String

#== return and break pass through Ruby
function first() { m::each([1, 2]) |$v| { return($v) } 'end' }
notice(first(), m::each([1, 2]) |$v| { break() })
#-- modules/m/lib/puppet/functions/m/each.rb
Puppet::Functions.create_function(:'m::each') do
  dispatch(:each) { param 'Array', :list; block_param }
  def each(list, &block)
    list.each(&block)
  rescue StopIteration
    'stopped'
  rescue StandardError
    'rescued'
  end
end
#> notice: 1 stopped

#== values that come back
$values = m::f()
notice($values.map |$v| { type($v, generalized) }, m::f($values[-1]))
#-- modules/m/lib/puppet/functions/m/f.rb
Puppet::Functions.create_function(:'m::f') do
  def f(path = nil)
    return path.basename.to_s if path

    types = Puppet::Pops::Types
    [:undef, :default, /a/, types::PSensitiveType::Sensitive.new('s'), { 1 => 2.5 }, { '^t' => 1 }, "\xff",
     Puppet::Pops::Time::Timespan.new(1), types::TypeFactory.integer, call_function('new', call_function('type', 'a'), 'a'), :other, Pathname.new('/a/b')]
  end
end
#> notice: [Undef, Default, Regexp[/a/], [redacted], Hash[Integer, Float], Hash[String, Integer], String, Timespan, Type[Integer], String, Runtime[ruby, 'Symbol'], Runtime[ruby, 'Pathname']] b

#== strings in Ruby's binary encoding
$text = m::decode('YQ==')
notice($text == 'a', inline_template('<%= @text.encoding == Encoding::BINARY %>'))
notify { 'a': message => [$text, m::decode('/w==')] }
file { '/keytab': content => m::decode('BQL/') }
#-- modules/m/lib/puppet/functions/m/decode.rb
Puppet::Functions.create_function(:'m::decode') do
  def decode(text) text.unpack1('m') end
end
#> notice: true true
#> Notify[a] {"message":[{"__ptype":"Binary","__pvalue":"YQ=="},{"__ptype":"Binary","__pvalue":"/w=="}]}
#> File[/keytab] {"content":{"__ptype":"Binary","__pvalue":"BQL/"}}

#== equal calls give separate values
$a = m::list() $b = m::list()
notice(inline_template('<% @a << 2 %>'), $a, $b)
#-- modules/m/lib/puppet/functions/m/list.rb
Puppet::Functions.create_function(:'m::list') { define_method(:list) { [1] } }
#> notice:  [1, 2] [1]

#== the legacy API
class c { $v = 'local' notice(old(undef, [undef], /x/, File['/a']), old(), count_calls(), count_calls()) }
include c
#-- modules/m/lib/puppet/parser/functions/old.rb
module Puppet::Parser::Functions
  newfunction(:old, type: :rvalue) do |args|
    Puppet::Parser::Functions.function(:count_calls)
    args.empty? ? [lookupvar('v'), resource.ref, source.name, function_sha1(['a'])[0, 4]] : args.map { |arg| [arg.class, arg.to_s].join(' ') }
  end
end
#-- modules/m/lib/puppet/parser/functions/count_calls.rb
Puppet::Parser::Functions.newfunction(:count_calls, type: :rvalue) { |_| @calls = (@calls || 0) + 1 }
#> notice: [String , Array [nil], String /x/, Puppet::Resource File[/a]] [local, Class[C], c, 86f7] 1 2
#> Class[C]

#== a function that sets a top-scope variable and includes classes
class web($port = 80) { notice($::role, m::caller()) }
node default { role('web') }
#-- modules/m/lib/puppet/parser/functions/role.rb
Puppet::Parser::Functions.newfunction(:role, arity: 1) do |(name)|
  raise Puppet::ParseError, 'role() belongs in a node' unless is_nodescope?

  compiler.topscope.setvar('role', name)
  compiler.evaluate_classes([name], self, false) if find_hostclass(name)
end
#-- modules/m/lib/puppet/functions/m/caller.rb
Puppet::Functions.create_function(:'m::caller', Puppet::Functions::InternalFunction) do
  dispatch(:caller) { scope_param }
  def caller(scope)
    [scope.resource.to_hash[:port], scope.resource.parameters[:port].value, scope.compiler.node.name,
     Puppet.lookup(:trusted_information).certname, scope.environment.name.to_s, scope.parent.resource.type]
  end
end
#> notice: web [80, 80, web01.example.com, web01.example.com, production, Node]
#> Node[default]
#> Class[Web] {"port":80}

#== a function that walks and changes the catalog
notify { 'a': message => 'x', tag => 'chosen' } @notify { 'b': require => Notify['a'] }
notice(m::walk())
#-- modules/m/lib/puppet/functions/m/walk.rb
Puppet::Functions.create_function(:'m::walk') do
  def walk
    catalog = closure_scope.compiler.catalog
    catalog.resources.select { |r| r.tagged?('chosen') }.each { |r| r[:message] = "#{r[:message]} at line #{r.line}" }
    other = catalog.resource('Notify[b]')
    [catalog.resources.map(&:ref), other.virtual?, other[:require].class.name, catalog.resource(:notify, 'c')]
  end
end
#> notice: [[Stage[main], Class[Settings], Class[main], Notify[a], Notify[b]], true, Puppet::Resource, ]
#> Notify[a] {"message":"x at line 1","tag":"chosen"}

#== settings, modules and local scopes
notice(m::f())
#-- modules/m/metadata.json
{"name": "a-m", "version": "1.2.3", "author": "a", "license": "x", "source": "", "dependencies": []}
#-- modules/m/files/text
content
#-- modules/m/lib/puppet/functions/m/f.rb
Puppet::Functions.create_function(:'m::f', Puppet::Functions::InternalFunction) do
  dispatch(:f) { scope_param; cache_param }
  def f(scope, cache)
    cache.retrieve(self)[:n] = 1
    [Puppet[:strict].inspect, Puppet.settings[:ssldir] == scope['settings::ssldir'], Puppet::Module.find('m').version, Puppet::Module.find('none'),
     File.read(Puppet::Parser::Files.find_file('m/text', scope.environment)).chomp, scope.environment.modules.map(&:name),
     scope.with_local_scope('x' => 2) { scope.call_function('inline_template', ['<%= @x %>']) }, scope.include?('x'), cache.retrieve(self)[:n]]
  end
end
#> notice: [:error, true, 1.2.3, , content, [m], 2, false, 1]

#== warnings
m::f() m::f()
#-- modules/m/lib/puppet/functions/m/f.rb
Puppet::Functions.create_function(:'m::f') do
  def f
    Puppet.deprecation_warning('old', 'key')
    Puppet.notice('each time')
    Puppet.debug('never')
  end
end
#> notice: each time
#> notice: each time
#> warning: line 1: old

#== title patterns
pair { ['a/b', 'c']: }
pair { 'other': section => 'a', key => 'b' }
#-- modules/m/lib/puppet/type/pair.rb
Puppet::Type.newtype(:pair) do
  newparam(:section, namevar: true)
  newparam(:key, namevar: true)
  def self.title_patterns
    [[%r{\A(\w+)/(\w+)\z}, [[:section], [:key]]], [/\A (\w+) \z/x, [[:key]]]]
  end
end
#> error: line 2: Pair[other] has the same name or alias as Pair[a/b], so it is declared twice; first declared at line 1

#== title patterns that convert
shouted { 'x': }
#-- modules/m/lib/puppet/type/shouted.rb
Puppet::Type.newtype(:shouted) do
  newparam(:word, namevar: true)
  def self.title_patterns
    [[/(.*)/, [[:word, ->(text) { text.upcase }]]]]
  end
end
#> Shouted[x] {"word":"X"}

#== a Resource API type
gadget { 'a': size => 1 }
#-- modules/m/lib/puppet/type/gadget.rb
require 'puppet/resource_api'
Puppet::ResourceApi.register_type(
  name: 'gadget', docs: 'A gadget.',
  attributes: { id: { type: 'String', desc: 'Its name.', behaviour: :namevar }, size: { type: 'Integer', desc: 'Its size.' } }
)
#> Gadget[a] {"size":1}

#== a data type
$p = M::Point(3, 4)
notice($p.x, $p.length, $p.scaled(2), m::origin() =~ M::Point)
notify { 'a': message => $p }
#-- modules/m/lib/puppet/datatypes/m/point.rb
Puppet::DataTypes.create_type('M::Point') do
  interface <<-PUPPET
    attributes => { x => Integer, y => Integer, length => { type => Float, kind => derived } },
    functions => { scaled => Callable[[Integer], M::Point] }
  PUPPET
  implementation do
    def length
      Math.hypot(x, y)
    end

    def scaled(by)
      self.class.new(x * by, y * by)
    end
  end
end
#-- modules/m/lib/puppet/functions/m/origin.rb
Puppet::Functions.create_function(:'m::origin') do
  def origin
    Puppet::Pops::Types::TypeParser.singleton.parse('M::Point', loader).create(0, 0)
  end
end
#> notice: 3 5.0 M::Point({'x' => 6, 'y' => 8}) true
#> Notify[a] {"message":{"__ptype":"M::Point","x":3,"y":4}}

#== a Ruby block that is given to a Ruby function
$n = 10
notice(m::outer([1, 2]), m::relay(3) |$v| { m::outer([$v]) })
#-- modules/m/lib/puppet/functions/m/outer.rb
Puppet::Functions.create_function(:'m::outer') do
  def outer(list) list.map { |v| call_function('m::relay', v) { |x| x + closure_scope['n'] } } end
end
#-- modules/m/lib/puppet/functions/m/relay.rb
Puppet::Functions.create_function(:'m::relay') do
  dispatch(:relay) { param 'Any', :value; block_param }
  def relay(value) call_function('m::twice', value) { |x| yield(x * 2) } end
end
#-- modules/m/lib/puppet/functions/m/twice.rb
Puppet::Functions.create_function(:'m::twice') do
  dispatch(:twice) { param 'Any', :value; block_param }
  def twice(value) [yield(value), yield(value + 1)] end
end
#> notice: [[12, 14], [14, 16]] [[[22, 24]], [[26, 28]]]

#== a legacy file that defines two functions
notice(flags('a'), m::quote('b'))
#-- modules/m/lib/puppet/parser/functions/flags.rb
module Puppet::Parser::Functions
  newfunction(:'m::quote', type: :rvalue) { |args| "<#{args[0]}>" }
  newfunction(:flags, type: :rvalue) { |args| call_function('m::quote', args) }
end
#> notice: <a> <b>

#== a default for every type, from Ruby
define d { notify { "in ${title}": } }
class inner { Notify { noop => false } notify { 'own': } file { '/f': } }
class dry { notify { 'early': } dry_run(true) include inner d { 'd': } notify { 'set': noop => false } }
class wet { dry_run(true) dry_run(undef) notify { 'cleared': } }
include dry, wet
notify { 'outside': }
#-- modules/m/lib/puppet/functions/dry_run.rb
Puppet::Functions.create_function(:dry_run, Puppet::Functions::InternalFunction) do
  dispatch(:dry_run) { scope_param; param 'Any', :wanted }
  def dry_run(scope, wanted)
    scope.define_singleton_method(:lookupdefaults) do |type|
      all = super(type)
      all[:noop] = Puppet::Parser::Resource::Param.new(name: :noop, value: wanted, source: source)
      all
    end
  end
end
#> Class[Dry]
#> Class[Wet]
#> Notify[early]
#> Class[Inner] {"noop":true}
#> Notify[own] {"noop":false}
#> File[/f] {"noop":true}
#> D[d] {"noop":true}
#> Notify[set] {"noop":false}
#> Notify[cleared]
#> Notify[outside]
#> Notify[in d] {"noop":true}

#== defaults from Ruby that depend on the type
inline_template('<% def (scope).lookupdefaults(type) "File" == type ? {} : super end %>')
#> error: line 1: a lookupdefaults that depends on the type, or on other defaults, is not supported; raised at (erb):1

#== Ruby replaces a method of the compiler
inline_template('<% def (scope.compiler).add_resource(*) end %>')
#> error: line 1: replacing Puppet::Parser::Compiler#add_resource is not supported

#== what Ruby hangs on the catalog lasts
inline_template('<% scope.catalog.instance_variable_set(:@seen, [1]) %>')
notice(inline_template('<%= scope.catalog.instance_variable_get(:@seen) %> <%= scope.compiler.instance_variable_get(:@seen).inspect %>'))
#> notice: [1] nil

#== Ruby asks about definitions, native types and data
define d ($a, $b = 1) { }
notice(inline_template(@(END)))
  <%= scope.find_definition('d').then { |d| [d.arguments.transform_values(&:nil?).to_a, d.valid_parameter?('b'), d.valid_parameter?('c')] } %>
  <%= Puppet::Type.type(:gadget).validattr?(:size) %>
  <%= Puppet::Pops::Lookup.lookup('m::k', nil, 0, true, nil, Puppet::Pops::Lookup::Invocation.new(scope)) %>
  |- END
#-- modules/m/lib/puppet/type/gadget.rb
Puppet::Type.newtype(:gadget) do
  newparam(:name)
  newproperty(:size)
end
#-- modules/m/hiera.yaml
version: 5
#-- modules/m/data/common.yaml
m::k: 5
#> notice: [[["a", true], ["b", false]], true, false]\ntrue\n5

#== Ruby rescues a lookup that finds nothing
notice(inline_template('<%= begin; scope.call_function("lookup", ["absent"]); rescue Puppet::DataBinding::LookupError; "none"; end %>'))
#> notice: none

#== a type uses what Puppet's core types have loaded
gadget { 'g': on => true, parts => [] }
#-- modules/m/lib/puppet/type/gadget.rb
Puppet::Type.newtype(:gadget) do
  newparam(:name)
  newparam(:on, parent: Puppet::Parameter::Boolean)
  newproperty(:parts, parent: Puppet::Property::List)
end
#> Gadget[g] {"on":true,"parts":[]}
