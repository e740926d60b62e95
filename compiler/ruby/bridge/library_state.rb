# frozen_string_literal: true

module Bunraku
  # Notices state that a call leaves in a gem, or in one of Ruby's or Puppet's own modules.
  module LibraryState
    # A library that holds more values than this is too slow to compare after each call, and counts as stateful.
    MAX_FINGERPRINT_SIZE = 20_000

    # Sees the site's code set a variable of a module, or one of Puppet's settings.
    module Assignments
      %i[instance_variable_set class_variable_set].each do |method|
        define_method(method) do |name, value|
          LibraryState.assigned(name.to_s) if Guard.active? && !Library.loading?
          super(name, value)
        end
      end
    end

    @holders = []
    @patched_modules = {}.compare_by_identity

    class << self
      def install
        @standard_prefixes = RbConfig::CONFIG.values_at('rubylibdir', 'rubyarchdir').map { |directory| "#{directory}/" }
        Module.prepend(Assignments)
        Guard.intercept(Puppet.settings.singleton_class, %i[[]=]) { |(name)| report([name.to_s]) }
      end

      def assigned(name)
        path = caller_locations(2, 1)[0].path.to_s
        report([name]) if Site.holds?(path) || Template.source?(path)
      end

      # Runs a block that loads a library, and watches what that defines.
      def loading
        check
        constants = Object.constants
        yield
      ensure
        Guard.quietly { watch_constants(Object.constants - constants) }
      end

      # Watches the variables that the site's new methods in a foreign module may add to it.
      def watch_patched(owner, name)
        return if @patched_modules.key?(owner)

        @patched_modules[owner] = true
        known = list_variables(owner)
        watch([name.rpartition('::')[2]]) { read_variables(owner, list_variables(owner) - known) }
      end

      def check
        Guard.quietly do
          changed = @holders.select(&:changed?)
          oversized = @holders.select { |holder| holder.print.size > MAX_FINGERPRINT_SIZE }
          @holders.reject! { |holder| holder.print.size > MAX_FINGERPRINT_SIZE }
          (changed + oversized).each { |holder| report(holder.name) }
        end
      end

      private

      def report(names)
        Call.note('stateful', names)
      end

      def watch(names, &read)
        @holders << State::Holder.new(names, read).tap(&:changed?)
      end

      # A later load can add to any library's modules, which is no change of state.
      def watch_constants(names)
        @namespaces = {}
        @holders.each(&:changed?)
        names = names.select { |name| library_constant?(Object, name) }
        watch(names.map(&:to_s)) { read_namespaces(names) } unless names.empty?
      end

      def library_constant?(namespace, name)
        file, = namespace.const_source_location(name, false)
        file.to_s.start_with?('/') && !file.start_with?(*@standard_prefixes) && !Site.holds?(file) && !namespace.autoload?(name, false)
      end

      def read_namespaces(names)
        modules, values = @namespaces[names] ||= find_mutable_constants(names)
        values + modules.map { |owner| read_variables(owner, list_variables(owner)) }.reject(&:empty?)
      end

      # Returns the modules at and below some top-level constants, and their other constants that can change.
      def find_mutable_constants(names)
        found = {}.compare_by_identity
        pending = names.select { |name| Object.const_defined?(name) }.map { |name| Object.const_get(name) }
        until pending.empty?
          value = pending.pop
          next if found.key?(value) || !(Kernel === value) || value.frozen?

          found[value] = true
          next unless Module === value

          value.constants(false).each { |name| pending << value.const_get(name, false) if library_constant?(value, name) }
        end
        found.keys.partition { |value| Module === value }
      end

      def list_variables(owner)
        owner.instance_variables + owner.class_variables(false)
      end

      def read_variables(owner, names)
        names.map { |name| name.start_with?('@@') ? owner.class_variable_get(name) : owner.instance_variable_get(name) }
      end
    end
  end
end
