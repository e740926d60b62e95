# frozen_string_literal: true

module Bunraku
  # The one environment that this process serves, and Puppet's view of it.
  module Site
    # Answers for the environment from what Go said, instead of scanning the disk.
    module Environment
      attr_reader :name, :modulepath
      alias full_modulepath modulepath

      def adopt(name, modulepath, module_paths)
        @name = name.to_sym
        @modulepath = modulepath
        @module_paths = module_paths
        @found = {}
      end

      def module(name)
        @found.fetch(name.to_s) { |key| @found[key] = Guard.quietly { find_module(key) } }
      end

      def modules
        modulepath.each { |folder| Call.query('depend', Site.original(folder), 1) }
        @module_paths.keys.map { |name| self.module(name) }
      end

      def known_resource_types
        ResourceTypes
      end

      private

      def find_module(name)
        modulepath.each { |folder| Call.query('depend', "#{Site.original(folder)}/#{name}/metadata.json", 0) }
        modulepath.each { |folder| Call.query('depend', "#{Site.original(folder)}/#{name}", 0) }
        @module_paths[name] && Puppet::Module.new(name, @module_paths[name], self)
      end
    end

    # Sends the lookups of Puppet's loader to Go.
    module Lookups
      def load_typed(typed_name)
        case typed_name.type
        when :function then function_entry(typed_name)
        when :type then type_entry(typed_name)
        end
      end

      private

      def type_entry(typed_name)
        entry = Puppet.lookup(:loaders).puppet_system_loader.load_typed(typed_name)
        entry&.value ? entry : DataTypes.entry(typed_name)
      end

      def function_entry(typed_name)
        return unless RemoteFunction.exist?(typed_name.name)

        Puppet::Pops::Loader::Loader::NamedEntry.new(typed_name, RemoteFunction.new(typed_name.name), nil)
      end
    end

    # Sends a lookup by Puppet's own API to Go.
    module Hiera
      def lookup(name, type, default, has_default, merge, invocation, &block)
        options = { 'value_type' => type, 'merge' => merge }.compact
        options['default_value'] = default if has_default && !block
        options['override'] = invocation.override_values unless invocation.override_values.empty?
        options['default_values_hash'] = invocation.default_values unless invocation.default_values.empty?
        RemoteFunction.new('lookup').call(invocation.scope, name, options, &block)
      end
    end

    # Answers with the server's settings, without running the hooks that setting them would.
    module Settings
      def value(name, *)
        Site.settings.fetch(name.to_sym) { super }
      end
      alias [] value

      def value_sym(name, *)
        Site.settings.fetch(name) { super }
      end
    end

    # Sends Puppet's log to the compile's.
    module Log
      def create(message)
        return unless Guard.active? && !Library.loading? && !%i[debug info].include?(message[:level].to_sym)

        Call.current.ask('log', message[:level].to_s, message[:message].to_s, nil)
      end
    end

    # Go decides what was said before: this process serves many compiles.
    module Warnings
      def warn_once(kind, key, message, *)
        Call.current.ask('log', 'warning', message.to_s, "#{kind} #{key}") if Guard.active? && !Library.loading?
        nil
      end

      def deprecation_warning(message, key = nil)
        warn_once('deprecations', key || message, message)
      end
    end

    module Stack
      def stacktrace
        Library.loading? || !Guard.active? ? [] : Call.current.ask('stack')
      end

      def top_of_stack
        stacktrace.first || []
      end
    end

    # What Puppet.lookup finds of the compile in progress.
    module Context
      def lookup(name, &block)
        case name
        when :global_scope then Call.current.compiler.topscope
        when :trusted_information then trusted_information
        else super
        end
      end

      private

      def trusted_information
        trusted = Call.current.compiler.node.trusted_data
        Puppet::Context::TrustedInformation.new(*trusted.values_at('authenticated', 'certname', 'extensions', 'external'))
      end
    end

    # Settings from which Puppet works out others.
    BASE_SETTINGS = %i[confdir codedir vardir logdir rundir ssldir cadir certname].freeze
    SYMBOL_SETTINGS = %i[strict storeconfigs_backend].freeze

    @settings = {}
    @folders = []

    class << self
      attr_reader :environment, :loader, :libraries, :settings

      # Does all that does not depend on the site, once for all processes.
      def prepare
        folders = %w[confdir codedir vardir logdir rundir vendormoduledir].flat_map { |name| ["--#{name}", "/nonexistent/#{name}"] }
        Puppet.initialize_settings(folders + %w[--certname localhost], false)
        @environment = Puppet::Node::Environment.create(:production, [])
        loaders = Puppet::Pops::Loaders.new(@environment)
        Puppet.push_context_global(
          loaders: loaders, current_environment: @environment, rich_data: true,
          environments: Puppet::Environments::Static.new(@environment)
        )
        loaders.pre_load
        @loader = loaders.private_environment_loader
        redirect_puppet
      end

      def adopt(site)
        @root = site['root']
        @folders = site['folders'].map { |folder| "#{on_disk(folder)}/" }
        @libraries = site['libraries'].map { |folder| on_disk(folder) }
        $LOAD_PATH.concat(@libraries)
        modules = site['modules'].to_h { |name, path| [name, on_disk(path)] }
        @environment.extend(Environment).adopt(site['environment'], site['modulepath'].map { |path| on_disk(path) }, modules)
        adopt_settings(site['settings'].transform_keys(&:to_sym))
      end

      # Reports whether a path on disk is in the site's code.
      def holds?(path)
        path.start_with?(*@folders)
      end

      # Reports whether a path on disk is in the site's code, or elsewhere in its unpacked snapshot.
      def in_snapshot?(path)
        holds?(path) || (!@root.to_s.empty? && path.start_with?("#{@root}/"))
      end

      # Turns a path as the operator knows it into its place in the unpacked snapshot.
      def on_disk(path)
        @root + path
      end

      def original(path)
        path.delete_prefix(@root)
      end

      private

      def redirect_puppet
        @loader.singleton_class.prepend(Lookups)
        Puppet::Pops::Lookup.singleton_class.prepend(Hiera)
        Puppet.settings.singleton_class.prepend(Settings)
        Puppet::Util::Log.singleton_class.prepend(Log)
        Puppet::Pops::PuppetStack.singleton_class.prepend(Stack)
        Puppet.singleton_class.prepend(Warnings, Context)
      end

      def adopt_settings(settings)
        settings.slice(*BASE_SETTINGS).each { |name, value| Puppet.settings.override_default(name, value) }
        SYMBOL_SETTINGS.each { |name| settings[name] &&= settings[name].to_sym }
        @settings = settings.merge(environment: @environment.name.to_s)
      end
    end
  end
end
