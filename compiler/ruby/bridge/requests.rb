# frozen_string_literal: true

module Bunraku
  # What Go can ask for. Each method gets the call, then the request's fields.
  module Requests
    class << self
      def template(call, path, digest, text, values)
        compiled = Template.compiled(path, digest) { Wire.decode([text || Call.query('text'), Call.query('names')]) }
        Template.new(call, compiled, Wire.decode(values)).send(:render, compiled).to_s
      end

      def function(call, path, name, arguments, block)
        function = Functions.load(path, name, false)
        Functions.call_modern(call, function, lent(call, arguments), &(block && Lambda.for(call, *block)))
      end

      def legacy(call, path, name, arguments, undef_value)
        Functions.call_legacy(call, Functions.load(path, name, true), lent(call, arguments), undef_value)
      end

      # Returns [value], or [] when the backend has no answer. Its options are the call's first view.
      def backend(call, path, name, arguments, explaining)
        function = Functions.load(path, name, false)
        arguments = Wire.decode(arguments) << OptionsView.new(call, 0) << LookupContext.new(call, explaining)
        catch(:no_such_key) { return [Functions.call_modern(call, function, arguments)] }
        []
      end

      def resource_type(_call, path, name)
        NativeTypes.describe(path, name)
      end

      def title(_call, path, name, title)
        NativeTypes.parse_title(path, name, Wire.decode(title))
      end

      def data_type(_call, path, name)
        DataTypes.interface(path, name)
      end

      def member(_call, receiver, name, arguments)
        Wire.decode(receiver).public_send(name, *Wire.decode(arguments))
      end

      # Loads what the site's other processes have, as remembered calls load nothing.
      def catch_up(_call, entries)
        Guard.passively do
          entries.each do |kind, path, name|
            case kind
            when 'helper' then require Site.on_disk(path)
            when 'data_type' then DataTypes.load(path, name)
            else Functions.load(path, name, kind == 'legacy')
            end
          rescue StandardError, ScriptError
            next # the call that needs the file meets the error again, and reports it
          end
        end
        nil
      end

      private

      def lent(call, arguments)
        Wire.decode(arguments).each_with_index { |argument, position| call.lend(argument, 'argument', position) }
      end
    end
  end
end
