# frozen_string_literal: true

module Bunraku
  # Resource types written in Ruby, as far as a catalog depends on them.
  module NativeTypes
    class << self
      def describe(path, name)
        type = load(path, name)
        {
          'parameters' => (type.validproperties + type.parameters).map(&:to_s).uniq,
          'namevars' => type.key_attributes.map(&:to_s).sort,
          'isomorphic' => type.isomorphic? ? true : false,
          'library_names' => Guard.quietly { Dependencies.names }
        }.merge(describe_titles(type))
      end

      # Returns the parameters that a title implies, or nil if no pattern matches it.
      def parse_title(path, name, title)
        load(path, name).title_patterns.each do |pattern, fields|
          match = pattern.match(title) or next
          return fields.zip(match.captures).map { |(field, convert), text| [field.to_s, (convert ? convert.call(text) : text)&.to_s] }
        end
        nil
      end

      private

      # Providers look around the server as they load, but that does not shape the type.
      def load(path, name)
        Guard.passively do
          require Site.on_disk(path)
          Puppet::Type.type(name) or raise Puppet::Error, "#{path} does not define the resource type #{name}"
        end
      end

      def describe_titles(type)
        patterns = type.title_patterns || [[/(.*)/m, [[:name]]]]
        return { 'titles_need_ruby' => true } if patterns.any? { |_, fields| fields.any? { |_, convert| convert } }

        { 'titles' => patterns.map { |pattern, fields| { 'pattern' => pattern.to_s, 'fields' => fields.map { |field, _| field.to_s } } } }
      rescue Puppet::DevError => e
        { 'titles_failure' => e.message }
      end
    end
  end
end
