# frozen_string_literal: true

module Bunraku
  # Ruby can replace a method on one of the compiler's objects, to change what
  # Puppet does from then on. Go would never call it, so it must not pass unseen.
  module Overrides
    # Stands for any resource type, and refuses to be told from another.
    class AnyType < BasicObject
      def hash
        0
      end

      def method_missing(*)
        ::Kernel.raise ::Puppet::Error, 'a lookupdefaults that depends on the type, or on other defaults, is not supported'
      end
      alias == method_missing
      alias != method_missing
      alias respond_to? method_missing
    end

    # Takes the defaults that are set in it, and refuses to be read.
    class Defaults < AnyType
      def initialize(found)
        @found = found
      end

      def []=(name, parameter)
        @found[name.to_s] = parameter.value
      end
    end

    class << self
      def check(call, scopes, compiler)
        scopes.each { |scope| refuse(scope) { adopt_defaults(call, scope) } }
        [compiler, compiler.catalog].each { |object| refuse(object) } if compiler
      end

      private

      def refuse(object)
        object.singleton_methods.each do |name|
          next yield if name == :lookupdefaults && block_given?
          next unless object.class.method_defined?(name)

          raise Puppet::Error, "replacing #{object.class.superclass.name}##{name} is not supported"
        end
      end

      # A scope's lookupdefaults can set a default for all types at once, as noop() does.
      def adopt_defaults(call, scope)
        found = {}
        defaults = Defaults.new(found)
        scope.instance_variable_set(:@defaults, Hash.new { defaults })
        returned = scope.lookupdefaults(AnyType.new)
        raise Puppet::Error, 'a lookupdefaults that drops the defaults of super is not supported' unless defaults.equal?(returned)

        call.act('set_defaults', scope.__number__, found)
      end
    end
  end
end
