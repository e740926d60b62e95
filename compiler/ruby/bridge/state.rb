# frozen_string_literal: true

module Bunraku
  # Notices Ruby that keeps state between calls, or changes Ruby itself. Such
  # a call's result no longer follows from its arguments.
  module State
    Loader = Puppet::Pops::Loader
    # Where the constants and class variables of function files end up.
    NAMESPACES = [
      Loader::RubyFunctionInstantiator, Loader::RubyLegacyFunctionInstantiator, Puppet::Parser::Functions, Template
    ].freeze
    # Instance variables that belong to Puppet or to us.
    NOT_STATE = %i[@loader @closure_scope @dispatcher @func_name].freeze

    # One place that could hold state: its name, how to read it, and its last fingerprint.
    Holder = Struct.new(:name, :read, :print) do
      def changed?
        before = print
        self.print = Fingerprint.of_state(read.call)
        before && before != print
      end
    end

    # Sees methods being added to what Ruby, Puppet and gems define.
    module Patches
      def method_added(name)
        State.patched(self)
        super
      end

      def singleton_method_added(name)
        State.patched(self)
        super
      end

      %i[prepend include].each do |name|
        define_method(name) do |*modules|
          State.patched(self)
          super(*modules)
        end
      end
      private :method_added, :singleton_method_added
    end

    @shared = {}
    @own = {}.compare_by_identity
    # The namespaces that are searched for the site's constants, along with the site's own modules within them.
    @opened = [Object, Puppet, Puppet::Util, Puppet::Parser, PuppetX, *NAMESPACES]
    @foreign = {}.compare_by_identity
    @site_modules = {}.compare_by_identity

    class << self
      def install
        Module.prepend(Patches)
        @globals = global_variables
        @thread_keys = Thread.main.keys
        share('@@') { NAMESPACES.flat_map { |namespace| class_variables_of(namespace) } }
        share('Thread') { (Thread.main.keys - @thread_keys).grep_v(/\A__/).map { |key| Thread.main[key] } }
      end

      def site_module?(owner)
        @site_modules.fetch(owner) do
          @site_modules[owner] = Site.holds?(Object.const_source_location(name_of(owner).to_s)&.first.to_s)
        rescue NameError
          @site_modules[owner] = true
        end
      end

      # Registers the objects and blocks that only one function can reach.
      def own(function, path, *places)
        (@own[function] = Holder.new(path, -> { places.map { |place| Proc === place ? place : contents(place) } })).changed?
      end

      # Returns the values of the local variables that a block of the site's has closed over.
      def locals(block)
        return [] unless Site.holds?(block.source_location&.first.to_s)

        block.binding.then { |closure| closure.local_variables.map { |name| closure.local_variable_get(name) } }
      end

      def tracking(function)
        yield
      ensure
        Call.note('keeps', [@own[function].name], []) if Guard.quietly { @own[function].changed? }
      end

      # Runs a block that loads site code, and registers what that defines.
      def discovering
        check
        yield
      ensure
        Guard.quietly { discover }
      end

      # Says that a file took in something of the outside world while it loaded.
      def declare_kept(path)
        file = Site.on_disk(path)
        Call.note('keeps', [path], site_constants.filter_map { |_, name, source| name.to_s if source == file })
      end

      # Tells Go the names of the shared places that changed since the last look.
      def check
        LibraryState.check
        Guard.quietly do
          names = (@shared.values.select(&:changed?).map(&:name) + discover_globals).uniq
          Call.note('keeps', [], names) unless names.empty?
        end
      end

      def ignore_new_globals(names)
        @globals += names
      end

      def patched(owner)
        return unless Guard.active? && !owner.equal?(Template)

        name = name_of(owner)
        return if name.nil?
        return open_namespace(name) if Library.loading? && site_module?(owner)

        LibraryState.watch_patched(owner, name)
        Call.note('patched', name)
        Call.note('once') unless Library.loading?
      end

      private

      # A class may give another name, as a resource type does.
      def name_of(owner)
        Module.instance_method(:name).bind_call(owner)
      end

      # A module of the site's may be defined within anything.
      def open_namespace(name)
        outer = name.rpartition('::')[0]
        @opened |= [Object.const_get(outer)] if outer.match?(/\A[A-Z]/)
      end

      def share(key, name = key, &read)
        @shared[key] ||= Holder.new(name, read).tap(&:changed?)
      end

      def discover
        site_constants.each do |namespace, name, _|
          value = namespace.const_get(name, false)
          share([namespace, name], name.to_s) { value.is_a?(Module) ? contents(value) : value }
        end
        discover_globals
        @shared.each_value(&:changed?)
      end

      # Returns the names of the new global variables that are set.
      def discover_globals
        return [] if global_variables.size == @globals.size

        added = global_variables - @globals
        @globals += added
        holders = added.map { |name| share(name.to_s, &eval("proc { #{name} }")) }
        holders.reject { |holder| holder.read.call.nil? }.map(&:name)
      end

      # Returns the namespace, name and file of each constant that the site defined.
      def site_constants
        namespaces = @opened.dup
        namespaces.each_with_object([]) do |namespace, found|
          foreign = (@foreign[namespace] ||= [])
          (namespace.constants(false) - foreign).each do |name|
            file, = namespace.const_source_location(name, false)
            next foreign << name unless file && Site.holds?(file) && !namespace.autoload?(name)

            found << [namespace, name, file]
            value = namespace.const_get(name, false)
            namespaces << value if Module === value && !namespaces.include?(value)
          end
        end
      end

      def contents(place)
        held = (place.instance_variables - NOT_STATE).map { |name| place.instance_variable_get(name) }
        place.is_a?(Module) ? held + class_variables_of(place) : held
      end

      def class_variables_of(owner)
        owner.class_variables(false).map { |name| owner.class_variable_get(name) }
      end
    end
  end
end
