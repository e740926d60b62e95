# frozen_string_literal: true

module Bunraku
  # For the classes that stand in for the objects of Puppet's compiler.
  module Facade
    # Makes each method that the class neither defines nor keeps say that it is
    # not supported. Inherited, it would work on state that is in Go.
    def refuse_inherited(keep: [])
      parents = superclass.ancestors.select { |parent| parent.name&.start_with?('Puppet::Parser', 'Puppet::Resource') }
      inherited = parents.grep(Class).flat_map { |parent| parent.instance_methods(false) }
      (inherited - instance_methods(false) - keep).each do |name|
        label = "#{superclass.name}##{name}"
        define_method(name) { |*| raise Puppet::Error, "#{label} is not supported" }
      end
    end
  end

  # A scope of the compile in Go. Legacy functions run as its methods.
  class Scope < Puppet::Parser::Scope
    extend Facade

    OWN_VARIABLES = %i[@__call__ @__number__].freeze

    def initialize(call, number)
      @__call__ = call
      @__number__ = number
    end

    def lookupvar(name, _options = nil)
      raise Puppet::ParseError, "a variable's name must be a String, not #{name.inspect}" unless name.is_a?(String)

      found = @__call__.variable(@__number__, name)
      found.empty? ? variable_not_found(name) : found[0]
    end
    alias [] lookupvar

    def variable_not_found(name, reason = nil)
      return if BUILT_IN_VARS.include?(name) || name.match?(/\A\d+\z/)

      throw :undefined_variable, reason
    rescue UncaughtThrowError
      raise ArgumentError, "unknown variable $#{name}" if Puppet[:strict] == :error

      Puppet.warn_once('undefined_variables', name, "unknown variable $#{name}") if Puppet[:strict] == :warning
      nil
    end

    def include?(name)
      !@__call__.variable(@__number__, name)[0].nil?
    end

    def exist?(name)
      BUILT_IN_VARS.include?(name.delete_prefix('::')) || !@__call__.variable(@__number__, name).empty?
    end

    def bound?(name)
      @__call__.ask('bound', @__number__, name)
    end
    alias has_local_variable? bound?

    def setvar(name, value, _options = nil)
      @__call__.act('set_variable', @__number__, name, value)
      @__call__.know_variable(@__number__, name, [value])[0]
    end

    def []=(name, value)
      setvar(name, value)
    end

    def to_hash(recursive = true, include_undef = false)
      return ScopeView.new(@__call__, @__number__) if recursive && !include_undef

      variables = @__call__.ask('variables', @__number__, recursive)
      include_undef ? variables : variables.compact
    end

    # Only as the super of a method that takes its place: see Overrides.
    def lookupdefaults(type)
      Overrides::AnyType === type ? @defaults[type] : raise(Puppet::Error, 'Puppet::Parser::Scope#lookupdefaults is not supported')
    end

    def with_local_scope(variables)
      @__call__.act('enter', @__number__, variables)
      begin
        yield self
      ensure
        @__call__.act('leave')
      end
    end

    def with_global_scope
      yield find_global_scope
    end

    def call_function(name, arguments, &block)
      RemoteFunction.new(name, from_scope: true).call(self, *arguments, &block)
    end

    def compiler
      @__call__.compiler
    end

    def catalog
      compiler.catalog
    end

    def environment
      Site.environment
    end

    def resource
      Resource.at(@__call__, @__call__.ask('scope_resource', @__number__))
    end

    def source
      type, *rest = @__call__.ask('source', @__number__)
      type && ResourceTypes::Found.new(type.to_sym, *rest)
    end

    def findresource(type, title = nil)
      catalog.resource(type, title)
    end

    def parent
      related('parent')
    end

    def find_global_scope
      related('global')
    end

    def class_scope(klass)
      related('class', klass.respond_to?(:name) ? klass.name : klass)
    end

    def find_hostclass(name)
      environment.known_resource_types.find_hostclass(name)
    end

    def find_definition(name)
      environment.known_resource_types.find_definition(name)
    end

    def parent_module_name
      parent&.source&.module_name
    end

    def is_topscope?
      equal?(compiler.topscope)
    end

    def to_s
      "Scope(#{resource})"
    end

    # Ruby calls this to word a NoMethodError, which is no time to ask Go.
    def inspect
      'Scope'
    end

    def related(kind, name = '')
      @__call__.scope(@__call__.ask('scope', @__number__, kind, name))
    end

    def __number__
      @__number__
    end

    ruby2_keywords def method_missing(name, *args, &block)
      return Object.instance_method(:method_missing).bind_call(self, name, *args) unless name.start_with?('function_')
      raise ArgumentError, "#{name} takes its arguments as one array" unless args[0].is_a?(Array)

      RemoteFunction.new(name.to_s.delete_prefix('function_'), legacy: true).call(self, *args[0], &block)
    end

    def respond_to_missing?(name, _include_private)
      name.start_with?('function_') && RemoteFunction.exist?(name.to_s.delete_prefix('function_'))
    end

    refuse_inherited keep: Puppet::Util::Log.levels +
                           %i[undef_as is_classscope? is_nodescope? transform_and_assert_classnames]
  end
end
