# frozen_string_literal: true

module Bunraku
  # Values as JSON. What JSON cannot hold is a hash of one entry, TAG => [kind, ...].
  # wire.go is the other end.
  module Wire
    TAG = '^t'
    MAX_DEPTH = 500
    Types = Puppet::Pops::Types
    Sensitive = Types::PSensitiveType::Sensitive
    RICH = [
      Regexp, Types::PuppetObject, Types::PBinaryType::Binary, Puppet::Pops::Time::TimeData,
      SemanticPuppet::Version, SemanticPuppet::VersionRange, URI::Generic
    ].freeze

    @objects = {}
    @last_object = 0

    class << self
      # With detached, the form stays valid after this call: it names no view.
      def encode(value, detached = false, depth = 0)
        raise ArgumentError, "a value nests deeper than #{MAX_DEPTH} levels, or contains itself" if depth > MAX_DEPTH

        case value
        when String then encode_string(value)
        when nil, true, false, Integer then value
        when View then encode_view(value, detached, depth)
        when Array then value.map { |item| encode(item, detached, depth + 1) }
        when Hash then encode_hash(value, detached, depth + 1)
        when Float then value.finite? ? value : tag('float', value.to_s)
        when :undef then nil
        when Symbol then tag('symbol', value.to_s)
        when Sensitive then tag('sensitive', encode(value.unwrap, detached, depth + 1))
        else encode_object(value)
        end
      end

      def decode(form)
        case form
        when String then form
        when Array then form.map! { |item| decode(item) }
        when Hash then form.key?(TAG) ? decode_tagged(*form[TAG]) : form.transform_values! { |item| decode(item) }
        else form
        end
      end

      # Drops the objects that the compile which just ended held by number.
      def forget_objects
        @objects.clear
      end

      private

      def tag(*content)
        { TAG => content }
      end

      def encode_string(text)
        return text if text.instance_of?(String) && text.encoding == Encoding::UTF_8 && text.valid_encoding?
        return tag('binary', [text].pack('m0')) if text.encoding == Encoding::BINARY

        text.valid_encoding? ? String.new(text).encode(Encoding::UTF_8) : tag('bytes', [text].pack('m0'))
      end

      def encode_view(view, detached, depth)
        number = view.__number__ unless detached
        number ? tag('view', number) : encode_hash(view.to_hash, detached, depth + 1)
      end

      def encode_hash(hash, detached, depth)
        pairs = []
        hash.each_pair { |key, item| pairs << [encode(key, detached, depth), encode(item, detached, depth)] }
        pairs.all? { |key, _| key.is_a?(String) && key != TAG } ? pairs.to_h : tag('hash', *pairs.flatten(1))
      end

      def encode_object(object)
        case object
        when Puppet::Resource then tag('reference', object.type, object.title.to_s)
        when Types::PAnyType then tag('type', Types::TypeFormatter.string(object))
        when Types::Iterator then encode(object.to_a)
        when *RICH then encode_rich(object)
        else DataTypes.instance?(object) ? encode_rich(object) : hold(object)
        end
      end

      def encode_rich(object)
        data = Guard.quietly do
          Puppet::Pops::Serialization::ToDataConverter.convert(object, rich_data: true, local_reference: false)
        end
        tag('rich', encode(data, true))
      end

      # Go can only pass such an object around, so it stays here under a number.
      def hold(object)
        number = "#{Process.pid}.#{@last_object += 1}"
        @objects[number] = object
        tag('object', number, object.class.name.to_s, encode_string(object.to_s))
      end

      def decode_tagged(kind, *content)
        case kind
        when 'view' then Call.current.view(content[0])
        when 'symbol' then content[0].to_sym
        when 'hash' then decode(content).each_slice(2).to_h
        when 'sensitive' then Sensitive.new(decode(content[0]))
        when 'bytes' then content[0].unpack1('m0').force_encoding(Encoding::UTF_8)
        when 'binary' then content[0].unpack1('m0')
        when 'float' then { 'NaN' => Float::NAN, 'Infinity' => Float::INFINITY }.fetch(content[0], -Float::INFINITY)
        when 'reference' then decode_reference(*content)
        when 'type' then DataTypes.parse(*content)
        when 'rich' then DataTypes.revive(decode(content[0]), content[1])
        when 'object' then held(content[0])
        end
      end

      # A reference that has been a resource's parameter is a resource to Ruby, and no type.
      def decode_reference(type, title, bound)
        return Puppet::Resource.new(type, title) if bound

        type == 'Class' ? Types::PClassType.new(title.downcase) : Types::PResourceType.new(type, title)
      end

      def held(number)
        Guard.touch('an object kept from another call')
        @objects.fetch(number) { raise Puppet::Error, 'a Ruby object was used after the call that made it was lost' }
      end
    end
  end
end
