# frozen_string_literal: true

module Bunraku
  # What a Hiera backend gets as its context.
  class LookupContext < Puppet::Pops::Lookup::Context
    # The little of Puppet's lookup invocation that backends reach for.
    Invocation = Struct.new(:scope) do
      def override_values
        {}
      end
      alias default_values override_values

      def report_text; end
    end

    MAX_FILES = 500

    @files = {}

    class << self
      def _pcore_type
        superclass._pcore_type
      end

      # Parsed files outlive the compile, so each use gets its own copy.
      def parsed(key)
        @files.clear if @files.size > MAX_FILES
        return Marshal.load(@files[key]) if @files.key?(key)

        yield.tap do |data|
          @files[key] = Marshal.dump(data)
        rescue TypeError
          next # it is parsed again next time
        end
      end
    end

    def initialize(call, explaining)
      @call = call
      @explaining = explaining
    end

    def cache(key, value)
      @call.lend_anew(Slots.store(@call, 'lookup', key, value), 'slot', 'lookup', key)
    end

    def cache_all(hash)
      hash.each_pair { |key, value| cache(key, value) }
      nil
    end

    def cache_has_key(key)
      @call.ask('slot_filled', 'lookup', key)
    end

    def cached_value(key)
      Slots.fetch(@call, 'lookup', key)[0]
    end

    def cached_entries(&block)
      entries = @call.ask('slot_keys', 'lookup').to_h { |key| [key, cached_value(key)] }
      return Puppet::Pops::Types::Iterable.on(entries) unless block

      entries.each_pair { |pair| block.arity == 2 ? yield(*pair) : yield(pair) }
      nil
    end

    def cached_file_data(path, &parse)
      content = File.read(path, encoding: 'UTF-8')
      return content unless parse

      # A block that asks Go or touches the world must run each time, for that to be on record.
      before = @call.exchanges
      key = [parse.source_location, content]
      LookupContext.parsed(key) { parse.call(content).tap { |data| return data if @call.exchanges != before || @call.volatile? } }
    end

    def environment_name
      Site.environment.name.to_s
    end

    def module_name
      @call.ask('lookup_module')
    end

    def interpolate(value)
      plain?(value) ? value : @call.act('interpolate', value)
    end

    def explain
      @call.act('explain', yield.to_s) if @explaining
      nil
    end

    def invocation
      Invocation.new(@call.scope)
    end

    def inspect
      'Puppet::LookupContext'
    end

    private

    def plain?(value)
      case value
      when String then !value.include?('%{')
      when Array then value.all? { |item| plain?(item) }
      when Hash then value.all? { |key, item| plain?(key) && plain?(item) }
      else true
      end
    end
  end
end
