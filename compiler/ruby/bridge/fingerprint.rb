# frozen_string_literal: true

module Bunraku
  # A list of numbers that changes whenever a value is changed in place.
  class Fingerprint
    # Covers strings, arrays and hashes. Other objects count by identity.
    def self.of_data(value)
      flat(value) || new(false).add(value)
    end

    # Also covers what objects hold in their instance variables.
    def self.of_state(value)
      flat(value) || new(true).add(value)
    end

    # Most values are a string or a short list of them, and need no walk.
    def self.flat(value)
      return [value.hash] if String === value

      value.map(&:hash) << -3 if Array === value && value.all?(String)
    end

    def initialize(into_objects)
      @into_objects = into_objects
      @numbers = []
      @seen = {}.compare_by_identity
    end

    def add(value)
      case value
      when String, Numeric, Symbol, nil, true, false then @numbers << value.hash
      when View then @numbers << value.__id__
      else add_holder(value)
      end
      @numbers
    end

    private

    def add_holder(value)
      return @numbers << -1 if @seen.key?(value)

      @seen[value] = true
      case value
      when Array then value.each { |item| add(item) }
      when Hash then value.each_pair { |key, item| add(key) && add(item) }
      else add_object(value)
      end
      @numbers << -2
    end

    def add_object(object)
      @numbers << object.__id__
      return unless @into_objects && Kernel === object && !(Module === object) && !library_object?(object)

      add(object.to_a) if Struct === object
      add(State.locals(object)) if Proc === object
      object.instance_variables.each { |name| add(object.instance_variable_get(name)) }
    end

    # Puppet's own objects fill caches as they are used, and reach everything.
    def library_object?(object)
      object.class.name&.start_with?('Puppet::', 'Bunraku::') && !State.site_module?(object.class)
    end
  end
end
