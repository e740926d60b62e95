# frozen_string_literal: true

module Bunraku
  # What an ERB template runs in. Puppet sets every variable in scope on it; we
  # set those that the template names, and fetch others when it asks by name.
  class Template < Puppet::Parser::TemplateWrapper
    INLINE = '(erb)'
    MAX_COMPILED = 2000
    VARIABLE = /(?<!@)@([A-Za-z_]\w*)/.freeze
    # Code that can reach variables that its text does not name.
    REFLECTION = /\b(?:eval|instance_eval|instance_variables)\b/.freeze

    SET = Kernel.instance_method(:instance_variable_set)

    # Names are those of the variables that the text names, each with its instance variable.
    Compiled = Struct.new(:file, :names, :body, :reflects)

    # Binds the variables of a template that renders more ERB with its own binding.
    module NestedERB
      def result(*args)
        receiver = args[0].receiver if args[0].is_a?(Binding)
        receiver.send(:bind_for, src) if Template === receiver
        super
      end
    end
    ERB.prepend(NestedERB)

    @compiled = {}
    @sources = { INLINE => true }

    class << self
      def source?(path)
        @sources.key?(path)
      end

      # The block gives the text and its variables' names, which are needed the first time only.
      def compiled(path, digest)
        @compiled.clear if @compiled.size > MAX_COMPILED
        @compiled["#{digest}#{path}"] ||= compile(path && Site.on_disk(path), *yield)
      end

      private

      def compile(file, text, names)
        @sources[file] = true if file
        magic, code = ERB.new(text, trim_mode: '-').src.match(/\A((?:#[^\n]*\n)*)(.*)/m).captures
        body = EVALUATE.call("#{magic}proc do #{code}\nend", file || INLINE, 1 - magic.count("\n"))
        holder = Module.new { define_method(:render, &body) }
        Compiled.new(file, names.to_h { |name| [name, :"@#{name}"] }, holder.instance_method(:render), reflects?(code))
      end

      def reflects?(code)
        code.match?(REFLECTION) && called(code).any? { |name| name.match?(REFLECTION) }
      end

      # The identifiers of the code alone: the template's text may say anything.
      def called(code)
        Ripper.lex(code).filter_map { |_, kind, token| token if kind == :on_ident }
      end

      # Other templates of the compile may use the method, so it must really be defined.
      def method_added(_name)
        Call.note('once') if Call.current
      end
    end

    def initialize(call, compiled, values)
      super(call.scope)
      @__file__ = compiled.file.dup
      @__bound__ = compiled.names.dup
      compiled.names.each_pair do |name, variable|
        value = values.shift
        SET.bind_call(self, variable, call.know_variable(0, name, [value])[0]) unless value.nil?
      end
    end

    def instance_variable_get(name)
      bind_named(name.to_s.delete_prefix('@'))
      super
    end

    def instance_variable_defined?(name)
      bind_named(name.to_s.delete_prefix('@'))
      super
    end

    def instance_variable_set(name, value)
      @__bound__[name.to_s.delete_prefix('@')] = true
      super
    end

    def inspect
      to_s
    end

    private

    def render(compiled)
      bind_all if compiled.reflects
      compiled.body.bind_call(self)
    end

    def bind(name, value)
      @__bound__[name] = true
      SET.bind_call(self, :"@#{name}", value) unless value.nil?
    end

    def bind_named(name)
      return if @__bound__[name]

      call = Call.current
      bind(name, call.lend(call.ask('template_variable', name), 'variable', 0, name))
    end

    def bind_for(code)
      code.match?(REFLECTION) ? bind_all : code.scan(VARIABLE) { |(name)| bind_named(name) }
    end

    def bind_all
      scope.to_hash.each_pair do |variable, value|
        name = variable.gsub(/\W/, '_')
        bind(name, Call.current.lend(value, 'variable', 0, variable)) unless @__bound__[name] || name.match?(/\A\d/)
      end
    end
  end
end

# Made out here, so that a template sees none of our constants.
Bunraku::Template::EVALUATE = ->(*bunraku_source) { Bunraku::Template.class_eval(*bunraku_source) }
