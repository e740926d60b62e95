# frozen_string_literal: true

module Bunraku
  # Tells Go which libraries, and which other files outside the snapshot, this process has
  # loaded or looked for. Go's libraries.Dependencies describes the names.
  module Dependencies
    # These change by themselves, and hold no code or data of the site.
    KERNEL_PATHS = %w[/proc/ /sys/ /dev/].freeze
    # Providers and Facter inspect the server as they load, which shapes no catalog.
    HOST_INSPECTION = %r{/puppet/provider/|/facter(?:/|\.rb)}.freeze

    @names = {}
    @unreported = []
    @feature_count = 0

    class << self
      def names
        add_loaded_features
        @names.keys
      end

      def add(name)
        return if @names.key?(name) || !name.valid_encoding?

        @names[name] = true
        @unreported << name
      end

      # Runs the block, and adds the libraries that it fails to find.
      def add_missing(&block)
        trace = TracePoint.new(:raise) do |event|
          error = event.raised_exception
          add(LibraryLayout.name_of_feature(error.path)) if error.is_a?(LoadError) && error.path
        end
        trace.enable(&block)
      end

      # Adds each file that require or load could find for feature.
      def add_feature(feature)
        is_path = feature.start_with?('/', './', '../', '~')
        add(LibraryLayout.name_of_feature(feature)) unless is_path
        (is_path ? ['.'] : foreign_load_path).each do |directory|
          path = File.expand_path(feature, directory)
          [path, "#{path}.rb"].each { |candidate| add_file(candidate) }
        end
      end

      # The kind is :content, :existence, or how many levels of directories are listed, which is any number if negative.
      def add_read(path, kind)
        return if path.start_with?(*KERNEL_PATHS) || caller_locations.any? { |frame| frame.path&.match?(HOST_INSPECTION) }

        case kind
        when :content then add(path)
        when :existence then add("?#{path}")
        else list_directories(path, kind).each { |directory| add("#{directory}/") }
        end
      end

      def report
        Guard.quietly { add_loaded_features }
        Call.note('libraries', @unreported.slice!(0..)) unless @unreported.empty?
      end

      # Also covers the ways to load a feature that bypass Kernel#require.
      def add_loaded_features
        return if $LOADED_FEATURES.size == @feature_count

        # Code that deletes a feature shifts the others.
        first = $LOADED_FEATURES[@feature_count - 1] == @last_feature ? @feature_count : 0
        $LOADED_FEATURES.drop(first).each { |path| add_file(path) if path.start_with?('/') }
        @feature_count = $LOADED_FEATURES.size
        @last_feature = $LOADED_FEATURES.last
      end

      private

      def add_file(path)
        name = LibraryLayout.name_of_path(path)
        add(name || path) unless Site.in_snapshot?(path) || (!name && File.directory?(path))
      end

      # The entries that code has added to $LOAD_PATH, besides those of gems, of the site, and of Site.prepare's settings.
      def foreign_load_path
        directories = ($LOAD_PATH - LibraryLayout::LOAD_ROOTS - (Site.libraries || [])).map { |directory| File.expand_path(directory) }
        directories.reject { |directory| directory.start_with?('/nonexistent/') || LibraryLayout.name_of_path(directory) }
      end

      def list_directories(path, depth)
        return [path] if depth == 1

        patterns = depth.negative? ? ['**/'] : (1...depth).map { |level| '*/' * level }
        [path, *Dir.glob(patterns, base: path).map { |directory| File.join(path, directory).chomp('/') }]
      end
    end
  end
end
