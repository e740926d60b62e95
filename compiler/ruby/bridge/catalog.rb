# frozen_string_literal: true

module Bunraku
  # A resource of the catalog in Go.
  class Resource < Puppet::Parser::Resource
    extend Facade

    attr_reader :type, :title

    # The place is [type, title], or nil.
    def self.at(call, place)
      place && new(call, *place)
    end

    def initialize(call, type, title)
      @call = call
      @type = type
      @title = title
    end

    def [](name)
      name = name.to_s
      name == 'title' ? title : @call.lend(@call.ask('parameter', type, title, name), 'parameter', type, title, name)
    end

    def set_parameter(name, value = nil)
      name, value = name.name, name.value if name.is_a?(Puppet::Parser::Resource::Param)
      @call.act('set_parameter', type, title, name.to_s, value)
    end
    alias []= set_parameter

    def to_hash
      @call.ask('parameters', type, title, true).compact.transform_keys(&:to_sym)
    end

    def parameters
      @call.ask('parameters', type, title, false).to_h do |name, value|
        [name.to_sym, Puppet::Parser::Resource::Param.new(name: name, value: value)]
      end
    end

    def eachparam(&block)
      parameters.each_value(&block)
    end

    def tags
      Puppet::Util::TagSet.new(@call.ask('resource_tags', type, title))
    end

    def tag(*names)
      @call.act('tag', type, title, names.flatten.map(&:to_s))
    end

    def tagged?(*names)
      tags.intersect?(names.flatten.to_set { |name| name.to_s.downcase })
    end

    %w[file line virtual exported evaluated kind].each do |attribute|
      define_method(attribute) { @call.ask('resource_details', type, title)[attribute] }
    end
    alias virtual? virtual
    alias exported? exported
    alias evaluated? evaluated

    def builtin_type?
      kind == 'compilable_type'
    end

    def resource_type
      ResourceTypes.find(class? ? 'hostclass' : 'resource', class? ? title : type)
    end

    def scope
      @call.scope(@call.ask('resource_scope', type, title))
    end

    def catalog
      @call.compiler.catalog
    end

    def environment
      Site.environment
    end

    def keys
      parameters.keys
    end

    def size
      parameters.size
    end
    alias length size

    def include?(name)
      parameters.key?(name.to_sym)
    end
    alias key? include?
    alias has_key? include?

    def ==(other)
      other.is_a?(Puppet::Resource) && ref == other.ref
    end
    alias eql? ==

    def hash
      ref.hash
    end

    def inspect
      ref
    end

    refuse_inherited keep: %i[ref to_s to_ref path name class? stage? builtin? each]
  end

  # Makes the instance variables that functions hang on an object last for the compile.
  module Lasting
    def instance_variable_get(name)
      Slots.fetch(@call, 'compiler', slot(name))[0]
    end

    def instance_variable_defined?(name)
      !Slots.fetch(@call, 'compiler', slot(name)).empty?
    end

    def instance_variable_set(name, value)
      @call.lend_anew(Slots.store(@call, 'compiler', slot(name), value), 'slot', 'compiler', slot(name))
    end

    private

    def slot(name)
      "#{inspect}#{name}"
    end
  end

  # The catalog as far as it is compiled.
  class Catalog < Puppet::Resource::Catalog
    extend Facade
    include Lasting

    def initialize(call)
      @call = call
    end

    def resource(type, title = nil)
      type = type.name if type.respond_to?(:name) && !type.is_a?(Puppet::Resource)
      type, title = Puppet::Resource.type_and_title(type.to_s, title&.to_s)
      Resource.at(@call, @call.ask('resource', type, title.to_s))
    end

    def resources
      @call.ask('resources').map { |place| Resource.at(@call, place) }
    end
    alias vertices resources

    def resource_refs
      resources.map(&:ref)
    end

    def resource_keys
      @call.ask('resources')
    end

    def classes
      @call.ask('classes')
    end

    def tags
      Puppet::Util::TagSet.new(@call.ask('tags')).to_a
    end

    def name
      @call.ask('certname')
    end

    def environment
      Site.environment.name.to_s
    end

    def environment_instance
      Site.environment
    end

    def inspect
      'Catalog'
    end

    refuse_inherited
  end

  # The node that is being compiled.
  class Node
    def initialize(call)
      @call = call
    end

    def name
      @call.ask('certname')
    end

    def names
      [name]
    end

    def facts
      Struct.new(:name, :values).new(name, top('facts'))
    end

    def parameters
      @call.compiler.topscope.to_hash
    end

    def classes
      @call.ask('node_classes')
    end

    def trusted_data
      top('trusted')
    end

    def server_facts
      top('server_facts')
    end

    def environment
      Site.environment
    end

    private

    def top(name)
      @call.variable(0, "::#{name}")[0]
    end
  end

  # The compile in Go.
  class Compiler < Puppet::Parser::Compiler
    extend Facade
    include Lasting

    def initialize(call)
      @call = call
    end

    def catalog
      @catalog ||= Catalog.new(@call)
    end

    def node
      @node ||= Node.new(@call)
    end

    def topscope
      @call.scope.related('top')
    end

    def environment
      Site.environment
    end

    def loaders
      Puppet.lookup(:loaders)
    end

    def findresource(type, title = nil)
      catalog.resource(type, title)
    end

    def resources
      catalog.resources
    end

    def classlist
      catalog.classes
    end

    def evaluate_classes(classes, scope, _lazy = true)
      names = classes.is_a?(Hash) ? classes.keys : classes
      scope.call_function(*(classes.is_a?(Hash) ? ['create_resources', ['class', classes]] : ['include', names]))
      names.map { |name| catalog.resource('Class', name.delete_prefix('::')) }
    end

    def inspect
      'Compiler'
    end

    refuse_inherited
  end

  # Classes, defined types and native types, as far as Ruby asks about them.
  module ResourceTypes
    # Stands for a parameter's default, which is code.
    Default = Class.new

    Found = Struct.new(:type, :name, :module_name, :file, :line, :all_parameters, :optional_parameters) do
      def to_s
        name
      end

      def arguments
        raise Puppet::Error, "the parameters of the native type #{name} are not supported" if type == :native

        all_parameters.to_h { |parameter| [parameter, (Default.new if optional_parameters.include?(parameter))] }
      end

      def valid_parameter?(parameter)
        parameter.to_s == 'name' || arguments.key?(parameter.to_s) || Puppet::Type.metaparam?(parameter)
      end
    end

    # Takes the place of Puppet's lookups, which would parse manifests and load types.
    module Lookups
      def find_resource_type(_scope, name)
        ResourceTypes.find('resource', name.to_s)
      end

      def find_resource_type_or_class(scope, name)
        find_resource_type(scope, name) || ResourceTypes.find('hostclass', name.to_s)
      end
    end

    # A reference that Ruby makes needs only its type's name.
    module References
      def resource_type(*); end

      def type_and_title(type, title)
        super(type.is_a?(Found) ? type.name : type, title)
      end
    end

    class << self
      def find(kind, name)
        type, *rest = Call.current.ask('definition', kind, name.downcase.delete_prefix('::'))
        type && Found.new(type.to_sym, *rest)
      end

      def find_hostclass(name)
        find('hostclass', name)
      end
      alias hostclass find_hostclass

      def find_definition(name)
        find('resource', name).then { |found| found if found&.type == :definition }
      end
      alias definition find_definition

      def install
        Puppet::Pops::Evaluator::Runtime3ResourceSupport.singleton_class.prepend(Lookups)
        Puppet::Resource.singleton_class.prepend(References)
      end
    end
  end
end
