# frozen_string_literal: true

module Bunraku
  # A hash that stays in Go and is read an entry at a time, so that Go knows
  # which facts a call has used.
  #
  # It is no subclass of Hash, as Ruby's C code would then read it as empty.
  # Given anything else, that code asks for to_hash.
  class View < BasicObject
    # Makes `case view when Hash` hold.
    module CountsAsHash
      def ===(other)
        super || (View === other && ::Hash <= self) || false
      end
    end

    def self._load(dumped)
      ::Marshal.load(dumped)
    end

    def initialize(call, number)
      @call = call
      @number = number
      @entries = {}
    end

    # The number by which Go knows the hash, while that means anything.
    def __number__
      @number if @call.equal?(Call.current)
    end

    def [](key)
      @whole ? @whole[key] : entry(key)[0]
    end

    def key?(key)
      @whole ? @whole.key?(key) : !entry(key).empty?
    end
    alias has_key? key?
    alias include? key?
    alias member? key?

    def fetch(key, *default, &block)
      key?(key) ? self[key] : {}.fetch(key, *default, &block)
    end

    def dig(key, *rest)
      rest.empty? ? self[key] : self[key]&.dig(*rest)
    end

    def values_at(*keys)
      keys.map { |key| self[key] }
    end

    def keys
      @whole ? @whole.keys : read_keys
    end

    def size
      keys.size
    end
    alias length size

    def empty?
      keys.empty?
    end

    # Reads this level. The hashes within it are views in their turn.
    def to_hash
      @whole ||= read_whole
    end

    def class
      ::Hash
    end

    def is_a?(kind)
      ::Hash <= kind || false
    end
    alias kind_of? is_a?

    def instance_of?(kind)
      kind == ::Hash
    end

    def freeze
      self
    end

    def nil?
      false
    end

    def ==(other)
      equal?(other) || to_hash == other
    end

    def respond_to?(name, include_private = false)
      name == :_dump || {}.respond_to?(name, include_private)
    end

    def _dump(_depth)
      ::Marshal.dump(to_hash)
    end

    private

    def entry(key)
      @entries[key] ||= read_entry(key)
    end

    def read_entry(key)
      @call.ask('entry', @number, key).each(&:freeze)
    end

    def read_keys
      @call.ask('keys', @number)
    end

    def read_whole
      @call.ask('entries', @number).each_value { |item| item.freeze unless View === item }.freeze
    end

    def respond_to_missing?(name, include_private)
      respond_to?(name, include_private)
    end

    ruby2_keywords def method_missing(name, *args, &block)
      # Array#flatten and block arguments probe for conversions: that is no read.
      return super unless {}.respond_to?(name)

      to_hash.__send__(name, *args, &block)
    end
  end

  # A Hiera backend's options. Some are often the node's own, and yet most lookups never read them.
  class OptionsView < View
    def __number__
      super unless @whole
    end

    private

    def read_entry(key)
      @call.ask('entry', @number, key)
    end

    def read_whole
      @call.ask('entries', @number).merge!(@entries.reject { |_, found| found.empty? }.transform_values(&:first))
    end
  end

  # Has Go check a view against a type, so that a call depends on the verdict and not on every entry.
  module ChecksViews
    def instance?(value, guard = nil)
      return super unless View === value && value.__number__

      text = Puppet::Pops::Types::TypeFormatter.singleton.alias_expanded_string(self)
      return true if text == 'Hash'

      text.match?(/ = |Object|TypeReference|Runtime/) ? super : Call.current.ask('accepts', value.__number__, text)
    end
  end
  [Puppet::Pops::Types::PHashType, Puppet::Pops::Types::PStructType].each { |type| type.prepend(ChecksViews) }

  # What scope.to_hash returns: a few names cost a few reads, not every fact.
  class ScopeView < View
    def __number__; end

    private

    def read_entry(name)
      return [] unless ::String === name && !name.include?('::') && !name.match?(/\A\d+\z/)

      [@call.variable(@number, name)[0]].compact
    end

    def read_keys
      to_hash.keys
    end

    def read_whole
      @call.ask('variables', @number, true).compact
    end
  end

  Hash.singleton_class.prepend(View::CountsAsHash)
  Enumerable.singleton_class.prepend(View::CountsAsHash)
end
