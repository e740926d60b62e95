# frozen_string_literal: true

module Bunraku
  # Where Ruby's libraries and gems are installed, and which library a path belongs to.
  #
  # A library's name is a gem's name, or the first element of a path that can be required.
  module LibraryLayout
    # The directories of a gem that hold its tests, or build products that differ between hosts.
    UNTRACKED_IN_GEM = %w[.git ext spec test].freeze
    PATH_IN_GEM = %r{\A(?:gems|extensions/[^/]+/[^/]+)/([^/]+?)-\d[^/]*/([^/]+)}.freeze

    def self.add_real_paths(paths)
      expanded = paths.map { |path| File.expand_path(path) }
      expanded | expanded.select { |path| File.directory?(path) }.map { |path| File.realpath(path) }
    end

    GEM_HOMES = add_real_paths(defined?(Gem) ? Gem.path : []).freeze
    GEM_PREFIXES = GEM_HOMES.map { |home| "#{home}/" }.freeze
    LOAD_ROOTS = add_real_paths($LOAD_PATH).reject { |path| path.start_with?(*GEM_PREFIXES) }.freeze
    LOAD_PREFIXES = LOAD_ROOTS.map { |root| "#{root}/" }.sort_by { |prefix| -prefix.size }.freeze

    class << self
      def name_of_feature(feature)
        feature[%r{\A[^/]*}].sub(/\.(?:rb|so|bundle)\z/, '')
      end

      # Returns nil for an absolute path that is in no library.
      def name_of_path(path)
        if (prefix = GEM_PREFIXES.find { |home| path.start_with?(home) })
          name, entry = PATH_IN_GEM.match(path.delete_prefix(prefix))&.captures
          name unless UNTRACKED_IN_GEM.include?(entry)
        elsif (prefix = LOAD_PREFIXES.find { |root| path.start_with?(root) })
          name_of_feature(path.delete_prefix(prefix))
        end
      end

      # Returns the members of Go's libraries.layout.
      def describe
        sources = Hash.new { |hash, name| hash[name] = [] }
        LOAD_ROOTS.each { |root| list_entries(root).each { |entry| sources[name_of_feature(entry)] << "#{root}/#{entry}" } }
        Gem::Specification.stubs.reject(&:default_gem?).each { |gem| add_gem(sources, gem) } if defined?(Gem)
        {
          version: "#{RUBY_ENGINE} #{RUBY_VERSION} #{RUBY_PATCHLEVEL}", roots: LOAD_ROOTS + GEM_HOMES, sources: sources,
          directories: LOAD_ROOTS + GEM_HOMES.product(%w[gems specifications specifications/default]).map { |parts| parts.join('/') },
          executable: RbConfig.ruby
        }
      end

      private

      def add_gem(sources, gem)
        paths = (list_entries(gem.full_gem_path) - UNTRACKED_IN_GEM).map { |entry| "#{gem.full_gem_path}/#{entry}" } << gem.loaded_from
        features = gem.full_require_paths.flat_map { |directory| list_entries(directory) }.map { |entry| name_of_feature(entry) }
        (features | [gem.name]).each { |name| sources[name].concat(paths) }
      end

      def list_entries(directory)
        Dir.children(directory).select(&:valid_encoding?).sort
      rescue SystemCallError
        []
      end
    end
  end
end
