# frozen_string_literal: true

module Bunraku
  # The site's data types. Go sends the definitions of aliases and objects as
  # text; those written in Ruby are loaded here.
  module DataTypes
    Loader = Puppet::Pops::Loader
    MAX_CACHED = 200

    # Knows the types that came along with one value.
    class Definitions < Loader::BaseLoader
      def initialize(definitions)
        super(Puppet.lookup(:loaders).puppet_system_loader, 'definitions', Site.environment)
        @definitions = definitions
        @parsed = {}
      end

      def parse(text)
        @parsed.clear if @parsed.size > MAX_CACHED
        @parsed[text] ||= Puppet::Pops::Types::TypeParser.singleton.parse(text, self)
      end

      def find(typed_name)
        definition = @definitions[typed_name.name]
        definition && set_entry(typed_name, DataTypes.define(*definition))
      end
    end

    @entries = {}
    @loaders = {}
    @written_in_ruby = {}

    class << self
      # Finds a type that Ruby code names, as in a function's signature.
      def entry(typed_name)
        @entries.fetch(typed_name.name) do |name|
          definition = Call.query('type', name)
          @entries[name] = definition && Loader::Loader::NamedEntry.new(typed_name, define(*definition), nil)
        end
      end

      # The type is not resolved yet: its definition may refer to itself.
      def define(kind, name, text)
        case kind
        when 'resource' then Puppet::Pops::Types::PResourceType.new(name)
        when 'ruby' then load(text, name)
        else
          expression = Puppet::Pops::Parser::EvaluatingParser.singleton.parse_string(text).body
          Loader::TypeDefinitionInstantiator.create_type(name, expression, Puppet::Pops::Pcore::RUNTIME_NAME_AUTHORITY)
        end
      end

      def parse(text, definitions)
        Guard.quietly { loader_of(definitions).parse(text) }
      end

      # Turns rich data into a value.
      def revive(data, definitions)
        Guard.quietly { Puppet::Pops::Serialization::FromDataConverter.convert(data, loader: loader_of(definitions)) }
      end

      def load(path, name)
        @written_in_ruby[path] ||= Library.load_site('data_type', path, name) do |file|
          source = Guard.quietly { File.read(file, encoding: 'BOM|UTF-8') }
          Loader::RubyDataTypeInstantiator.create(Site.loader, Loader::TypedName.new(:type, name), file, source)
        end
      end

      # Returns a Ruby data type's name, and the text of its interface.
      def interface(path, name)
        load(path, name).then { |type| [type.name, type.instance_variable_get(:@bunraku_interface)] }
      end

      def instance?(object)
        !@written_in_ruby.empty? && Puppet::Pops::Types::TypeCalculator.infer(object).is_a?(Puppet::Pops::Types::PObjectType)
      end

      private

      def loader_of(definitions)
        @loaders.clear if @loaders.size > MAX_CACHED
        @loaders[definitions] ||= Definitions.new(definitions)
      end
    end

    # Keeps the interface's text, from which Go makes the same type.
    module KeepsInterface
      def create_type(loader)
        super.tap { |type| type.instance_variable_set(:@bunraku_interface, interface) }
      end
    end
    Puppet::DataTypes::TypeBuilder.prepend(KeepsInterface)
  end
end
