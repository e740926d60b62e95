# frozen_string_literal: true

module Bunraku
  module Agent
    # Sets Puppet's library up for one run, and answers the agent's requests.
    class Session
      # As heavy as Facter makes the external facts that it reads itself.
      EXTERNAL_FACT_WEIGHT = 10_000

      def initialize(config)
        @config = config
        @logs = []
        collect_logs
        read_settings
        set_load_path
        enter_environment
        prepare_facter
      end

      # Any failure, even a syntax error or an exit in a plug-in, fails only the request.
      def answer(operation, *arguments)
        reply = begin
          { result: (respond_to?(operation) ? self : @applier).public_send(operation, *arguments) }
        rescue StandardError, ScriptError, SystemExit, SystemStackError => e
          { error: e.message }
        end
        plain(reply.merge(logs: @logs.slice!(0..)))
      end

      def facts(built_in)
        Facter.loadfacts
        names = built_in | LegacyFacter.collection.custom_facts.keys.map(&:to_s)
        facts = Puppet::Node::Facts.new(Puppet[:certname], names.to_h { |name| [name, Facter.value(name)] }.compact)
        facts.sanitize
        facts.values
      end

      def call(function, arguments, facts)
        deferred = { '__ptype' => 'Deferred', 'name' => function, 'arguments' => arguments }
        compiler = Puppet::Parser::ScriptCompiler.new(@environment, Puppet[:certname], true)
        resolver = Puppet::Pops::Evaluator::DeferredResolver.new(compiler)
        resolver.set_facts_variable(Puppet::Node::Facts.new(Puppet[:certname], facts))
        result = resolver.resolve(Puppet::Pops::Serialization::FromDataConverter.convert(deferred))
        Puppet::Pops::Serialization::ToDataConverter.convert(result, rich_data: true, symbol_as_string: true, local_reference: false)
      end

      def load(catalog, refs, facts)
        @applier = Applier.new(catalog, @environment, Puppet::Node::Facts.new(Puppet[:certname], facts))
        @applier.take(refs)
      end

      private

      def local?
        @config.key?('module_path')
      end

      def collect_logs
        logs = @logs
        Puppet::Util::Log.newdesttype(:bunraku) do
          define_method(:handle) do |entry|
            logs << entry.to_data_hash.tap { |data| data['tags'] -= [data['level']] }
          end
        end
        Puppet::Util::Log.newdestination(:bunraku)
        Puppet::Util::Log.level = :info
      end

      # The settings catalog would create and chown folders that the agent does not use.
      def read_settings
        overrides = @config['settings'].merge('settings_catalog' => 'false')
        overrides['default_file_terminus'] = 'file_server' if local?
        Puppet.settings.initialize_global_settings(overrides.flat_map { |name, text| option(name, text) })
        run_mode = Puppet::Util::RunMode[local? ? :user : :agent]
        Puppet.settings.initialize_app_defaults(Puppet::Settings.app_defaults_for_run_mode(run_mode))
      end

      def option(name, text)
        return ["--#{name}", text] unless Puppet.settings.boolean?(name)

        text == 'true' ? "--#{name}" : "--no-#{name}"
      end

      # Puppet's own library comes first, as in a stock agent. The types that its
      # package ships as modules, such as cron, come after the environment's.
      def set_load_path
        shipped = Dir.glob(File.join(Puppet[:vendormoduledir] || File::NULL, '*', 'lib'))
        $LOAD_PATH.concat(@config['libraries'], shipped.sort)
      end

      # The only environment that exists has no module path unless the run is
      # local. That keeps the host's own modules out of every loader.
      def enter_environment
        name = @config['environment'].to_sym
        @environment = local? ? Puppet::Node::Environment.create(name, @config['module_path']) : Puppet::Node::Environment.remote(name)
        context = Puppet.base_context(Puppet.settings)
        Puppet.push_context(context.merge(environments: Puppet::Environments::Static.new(@environment), current_environment: @environment))
        Puppet.push_context(loaders: Puppet::Pops::Loaders.new(@environment, !local?))
      end

      def prepare_facter
        require 'facter'
        Bunraku.block_cloud_facts unless @config['cloud_facts']
        Facter.load_external(false)
        Facter.search(*@config['libraries'].map { |library| File.join(library, 'facter') })
        Puppet::Util::Logging.setup_facter_logging!
        Puppet.initialize_facts
        (@config['external_facts'] || {}).each do |name, fact|
          Facter.add(name, weight: EXTERNAL_FACT_WEIGHT) { setcode { fact } }
        end
      end

      # Commands print any bytes, and the channel is JSON.
      def plain(data)
        case data
        when String then data.dup.force_encoding(Encoding::UTF_8).scrub
        when Array then data.map { |item| plain(item) }
        when Hash then data.to_h { |key, item| [plain(key), plain(item)] }
        when Float then data.finite? ? data : data.to_s
        else data
        end
      end
    end
  end
end
