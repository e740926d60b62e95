# frozen_string_literal: true

module Bunraku
  # Loads Ruby code, and tells Go which of the site's files are loaded: compiles
  # depend on them, and the site's other processes load them too.
  module Library
    # Native extensions that only compute, or that Guard covers method by method.
    KNOWN_NATIVE = %r{
      /enc/|/digest/|/json/ext/|/io/(?:wait|nonblock)\.|/(?:racc/cparse|rbconfig/sizeof|(?:cgi|erb)/escape)\.|
      /(?:bigdecimal|date_core|digest|etc|fcntl|monitor|nkf|openssl|pathname|psych|ripper|socket|stringio|strscan|zlib)\.
    }x.freeze

    # Takes the place of Kernel's ways to load a file.
    module Hooks
      def require(name)
        return false if Library.required.key?(name)

        Library.require_file(name) { |path| super(path) }.tap { Library.required[name] = true }
      end

      def require_relative(name)
        from = caller_locations(1, 1)[0]
        base = Site.holds?(from.path) ? from.path : from.absolute_path || from.path
        require(File.expand_path(name, File.dirname(base)))
      end

      def load(name, *rest)
        Library.require_file(name, runs_each_time: true) { |path| super(path, *rest) }
      end
    end

    # Puppet searches the disk for these once and keeps what it finds.
    module QuietSearches
      %i[get_file files_to_load mark_loaded].each do |name|
        define_method(name) { |*arguments| Guard.quietly { super(*arguments) } }
      end
    end

    module QuietFeatures
      def test(*arguments, &block)
        Guard.quietly { super(*arguments, &block) }
      end
    end

    @loading = []
    @files = []
    @required = {}

    class << self
      # The names that require has loaded. Functions often require the same on every call.
      attr_reader :required

      def install
        Object.prepend(Hooks.dup.tap { |hooks| hooks.send(:private, *hooks.instance_methods) })
        Kernel.singleton_class.prepend(Hooks)
        Puppet::Util::Autoload.singleton_class.prepend(QuietSearches)
        Puppet::Util::Feature.prepend(QuietFeatures)
      end

      def loading?
        !@loading.empty?
      end

      # Reports whether a path belongs to Ruby, Puppet or a gem.
      def installed?(path)
        !LibraryLayout.name_of_path(path).nil? && !Site.holds?(path)
      end

      def unknown_native?(path)
        path.end_with?('.so', '.bundle') && !path.match?(KNOWN_NATIVE)
      end

      # What the files now loading define may hold a piece of the outside world.
      def touched_while_loading
        @loading.map! { true }
      end

      def require_file(name, runs_each_time: false)
        feature = Guard.quietly { File.path(name) }
        path = Guard.quietly { find_in_site(feature) }
        return load_outside(feature, runs_each_time) { yield name } unless path
        return yield path if @files.include?(path)

        load_site('helper', Site.original(path), '') { yield path }
      end

      # Yields the file's place on disk, for the block to load it.
      def load_site(kind, path, name, &block)
        file = Site.on_disk(path)
        Call.query('depend', path, 0)
        @files << file
        result, touched = as_loading { State.discovering { block.call(file) } }
        touched ? State.declare_kept(path) : Call.note('loaded', kind, path, name)
        result
      end

      private

      def as_loading
        @loading.push(false)
        [yield, @loading.last]
      ensure
        @loading.pop
      end

      # Ruby's own search gives real paths, which leave the site where a module is a link.
      def find_in_site(name)
        if name.start_with?('/')
          places = [Site.on_disk(Site.original(File.expand_path(name)))]
        else
          found = resolve(name)
          return if found.nil? || installed?(found)

          places = Site.libraries.map { |folder| File.expand_path(name, folder) }
        end
        places.flat_map { |place| ["#{place}.rb", place] }.find { |file| Site.holds?(file) && File.file?(file) }
      end

      def resolve(name)
        $LOAD_PATH.resolve_feature_path(name)&.last
      rescue LoadError
        nil
      end

      def load_outside(feature, runs_each_time, &block)
        Guard.quietly { Dependencies.add_feature(feature) }
        if runs_each_time && !Guard.quietly { installed?(resolve(feature).to_s) }
          # What load finds nowhere else, it takes from the working directory.
          Guard.quietly { Dependencies.add_feature(File.expand_path(feature)) }
          Guard.touch(FileGuard::OUTSIDE)
        end
        load_installed(feature, &block)
      end

      def load_installed(name, &block)
        return yield if @in_installed

        constants = Object.constants
        globals = global_variables
        count = $LOADED_FEATURES.size
        result = outermost(name, &block)
        features = $LOADED_FEATURES.drop(count)
        after_installed(features, Object.constants - constants, global_variables - globals) unless features.empty?
        result
      end

      def outermost(name, &block)
        @in_installed = true
        Call.current && Thread.current == Thread.main ? LibraryState.loading { Guard.passively(&block) } : yield
      rescue LoadError
        depend_on_missing(name) if Guard.active?
        raise
      ensure
        @in_installed = false
      end

      def depend_on_missing(name)
        paths = name.start_with?('/') ? [name] : Site.libraries.map { |directory| "#{directory}/#{name}" }
        paths.each { |path| Call.query('depend', "#{Site.original(path).delete_suffix('.rb')}.rb", 0) }
      end

      def after_installed(features, constants, globals)
        Guard.quietly { Guard.guard_libraries }
        State.ignore_new_globals(globals)
        native = features.select { |path| unknown_native?(path) }
        return if native.empty?

        Call.note('keeps', [], constants.map(&:to_s))
        Guard.touch("the native extension #{File.basename(native[0])}")
      end
    end
  end
end
