# frozen_string_literal: true

module Bunraku
  # Any function, called from Ruby. Go finds and runs it, in Ruby if need be.
  class RemoteFunction
    def self.exist?(name)
      # While a file loads, functions only ask in order to have another loaded.
      Library.loading? || Call.current.ask('function', name.to_s)
    end

    # With legacy, the call is scope.function_NAME, which takes its arguments as they are.
    # With from_scope, it is scope.call_function, which does not prefer the calling module.
    def initialize(name, legacy: false, from_scope: false)
      @from_scope = from_scope
      @name = name.to_s
      @legacy = legacy
    end

    def call(scope, *arguments, &block)
      number = Scope === scope ? scope.__number__ : 0
      Call.current.act('call', number, @name, arguments, block&.arity, @legacy, @from_scope, &block)
    end
  end

  # A block of Puppet code, as a Ruby function gets it.
  class Lambda < Proc
    # Lets Puppet's dispatcher match a block against a Callable.
    module Inference
      def infer_Lambda(block) # Puppet's visitor picks it by class name
        types = Puppet::Pops::Types
        size = types::PIntegerType.new(block.least, block.most.negative? ? :default : block.most)
        types::PCallableType.new(types::PTupleType.new([types::PAnyType::DEFAULT], size))
      end
    end
    Puppet::Pops::Types::TypeCalculator.include(Inference)

    attr_accessor :least, :most

    def self.for(call, least, most)
      new { |*arguments| call.act('yield', arguments) }.tap do |block|
        block.least = least
        block.most = most
      end
    end

    def arity
      least == most ? least : -least - 1
    end

    def parameters
      optional = most.negative? ? [%i[rest rest]] : [%i[opt optional]] * (most - least)
      ([%i[req required]] * least) + optional
    end

    def parameter_count
      parameters.size
    end
  end

  # Loads and runs the functions of both APIs.
  module Functions
    Loader = Puppet::Pops::Loader
    Arguments = Puppet::Pops::Evaluator::Runtime3FunctionArgumentConverter

    # A legacy function: a method for Scope, and what newfunction was told.
    Legacy = Struct.new(:name, :body, :arity, :rvalue, :uses_scope_state)

    # Takes the place of the legacy API's registry and autoloader.
    module Registry
      def newfunction(name, options = {}, &block)
        body = Module.new { define_method(:run, &block) }.instance_method(:run)
        uses_state = Functions.instance_variables?(block)
        Functions.just_defined[name.to_s] = [Legacy.new(name.to_s, body, options[:arity] || -1, options[:type] == :rvalue, uses_state), block]
        { name: "function_#{name}", arity: options[:arity] || -1, type: options[:type] || :statement }
      end

      def function(name, _environment = nil)
        RemoteFunction.exist?(name) && "function_#{name}"
      end

      def rvalue?(name, _environment = nil)
        RemoteFunction.exist?(name)
      end

      def autoloader
        Autoloader
      end
    end

    # Functions load when they are called, so there is nothing to do.
    module Autoloader
      def self.load(name, _environment = nil)
        RemoteFunction.exist?(name)
      end

      def self.loadall(_environment = nil); end

      singleton_class.alias_method :loaded?, :load
    end

    # Puts the blocks that a function makes methods of where State looks.
    module Closures
      def define_method(name, *body, &block)
        (@closures ||= []) << (block || body[0])
        super
      end
    end

    # What a function's cache_param gives it.
    class CompileCache
      def initialize(call)
        @call = call
        @hashes = {}
      end

      def retrieve(owner)
        key = owner.is_a?(Module) ? owner.name : owner.class.name
        @hashes[key] ||= Slots.fetch(@call, 'function', key)[0] || @call.lend({}, 'slot', 'function', key)
      end

      # Takes the place of the adapter that Puppet hangs on its compiler.
      module Adapter
        def adapt(_compiler)
          CompileCache.new(Call.current)
        end
      end
    end

    @loaded = {}
    @just_defined = {}

    class << self
      attr_reader :just_defined

      def install
        Puppet::Parser::Functions.singleton_class.prepend(Registry)
        Puppet::Functions::Function.extend(Closures)
        Puppet::Pops::Adapters::ObjectIdCacheAdapter.singleton_class.prepend(CompileCache::Adapter)
      end

      def load(path, name, legacy)
        loaded = @loaded[path] ||= Library.load_site(legacy ? 'legacy' : 'function', path, name) do |file|
          source = Guard.quietly { File.read(file, encoding: 'BOM|UTF-8') }
          legacy ? load_legacy(file, source) : load_modern(file, name, source)
        end
        return loaded unless legacy

        loaded.fetch(name) { raise ArgumentError, "#{path} does not define the function #{name} with newfunction" }
      end

      def call_modern(call, function, arguments, &block)
        State.tracking(function) { function.call(call.scope, *arguments, &block) }
      end

      # Undef stands for an empty string here, unless Ruby made the call.
      def call_legacy(call, function, arguments, undef_value)
        check_arity(function, arguments.size)
        arguments = Arguments.map_args(arguments, call.scope, undef_value)
        result = State.tracking(function) do
          with_scope_state(call, function) { catch(:return) { function.body.bind_call(call.scope, arguments) } }
        end
        result if function.rvalue
      end

      def instance_variables?(block)
        RubyVM::InstructionSequence.of(block).to_a.flatten.include?(:getinstancevariable)
      end

      private

      def load_modern(file, name, source)
        typed_name = Loader::TypedName.new(:function, name)
        function = Loader::RubyFunctionInstantiator.create(Site.loader, typed_name, file, source)
        State.own(function, Site.original(file), function, function.class)
        function
      end

      # Returns the file's functions by name.
      def load_legacy(file, source)
        outer = @just_defined
        @just_defined = {}
        eval(source, Loader::RubyLegacyFunctionInstantiator.send(:get_binding, Site.loader), file, 1)
        @just_defined.transform_values do |function, block|
          State.own(function, Site.original(file), block)
          function
        end
      ensure
        @just_defined = outer
      end

      def check_arity(function, count)
        least = function.arity.negative? ? -function.arity - 1 : function.arity
        return if count == least || (count > least && function.arity.negative?)

        raise ArgumentError, "#{function.name}() takes #{'at least ' if function.arity.negative?}#{least} arguments, not #{count}"
      end

      # A legacy function's instance variables are its scope's, and last as long.
      def with_scope_state(call, function)
        return yield unless function.uses_scope_state

        scope = call.scope
        (Slots.fetch(call, 'scope', '')[0] || {}).each { |name, value| scope.instance_variable_set(name, value) }
        yield.tap do
          names = scope.instance_variables - Scope::OWN_VARIABLES
          Slots.store(call, 'scope', '', names.to_h { |name| [name.to_s, scope.instance_variable_get(name)] })
        end
      end
    end
  end
end
