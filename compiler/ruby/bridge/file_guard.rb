# frozen_string_literal: true

module Bunraku
  # Accounts for each file that Ruby uses. A read of the site's code goes to the
  # snapshot, with Go taking note. A read of an installed library, or one made
  # while code loads, is added to Dependencies. Any other use is volatile.
  module FileGuard
    OUTSIDE = 'a file outside the code'
    READS = %i[read binread readlines foreach].freeze
    EXISTENCE_TESTS = %i[exist? exists? file? directory? readable?].freeze
    SIZE_TESTS = %i[size size? zero? empty?].freeze
    LISTINGS = %i[entries children each_child foreach empty? new open].freeze
    METADATA = %i[stat lstat atime ctime mtime birthtime].freeze
    # Methods of File that only work on names.
    NAMES = %i[join basename dirname extname split path fnmatch fnmatch? absolute_path? expand_path absolute_path].freeze
    WILDCARD = /[*?\[{]/.freeze
    # A glob pattern that can lead out of its base directory.
    LEAVES_BASE = %r!(?:\A|[{,])/|\.\.!.freeze
    RUBYGEMS = %r{/rubygems(?:/|\.rb)}.freeze
    TIME_ZONE_FILE = '/etc/localtime'

    class << self
      def install
        guard_reads
        guard_directories
        guard_metadata
        guard_descriptors
        guard_native_readers
        guard_time_zone
        guard_gem_lookups if defined?(Gem)
        Guard.guard(File.singleton_class, %i[expand_path], Guard::ENVIRONMENT) { |(path)| !path.to_s.start_with?('~') }
      end

      # Returns where to read a path. The kind of read is as for Dependencies.add_read.
      def locate(path, kind = :content)
        full = absolute_path_of(path)
        return path if full.nil? || library_read?(full)

        original = Site.original(full)
        return Site.on_disk(original) + (path.to_s.end_with?('/') ? '/' : '') if covered?(original, kind.is_a?(Integer) ? kind : 0)

        read_outside(full, kind)
        path
      end

      private

      def absolute_path_of(path)
        Guard.quietly { File.absolute_path(path) } if path.respond_to?(:to_str) || (path.respond_to?(:to_path) && !path.is_a?(IO))
      end

      # RubyGems probes every gem in its searches. Dependencies has the name that it searches for.
      def library_read?(path)
        name = LibraryLayout.name_of_path(path) unless Site.in_snapshot?(path)
        return true if (!Guard.active? || path.start_with?(*LibraryLayout::GEM_PREFIXES)) && called_by_rubygems?

        Dependencies.add(name) if name
        !name.nil?
      end

      def called_by_rubygems?
        caller_locations(1, 16).find { |frame| !frame.path.to_s.start_with?('bunraku/') }&.path&.match?(RUBYGEMS)
      end

      # A file loads once, so repeating the call would not repeat what it read.
      def read_outside(path, kind)
        Guard.quietly { Dependencies.add_read(path, kind) } if loading?
        Guard.touch(OUTSIDE)
      end

      def loading?
        Library.loading? || !Guard.active?
      end

      def covered?(path, depth)
        loading? ? Call.query('depend', path, depth) : Call.current.ask('file', path, depth)[0]
      end

      # Passes the first argument of each method through locate.
      def relocate(target, names, kind = :content)
        Guard.intercept(target, names, passive: true) { |arguments| arguments[0] = locate(arguments[0], kind) unless arguments.empty? }
      end

      # For methods that read their first argument in a way that the snapshot cannot answer.
      # The block finds the paths, if they are not the first argument.
      def guard_path(target, names, &find_paths)
        Guard.intercept(target, names, passive: true) do |arguments|
          add_reads(find_paths ? find_paths.call(arguments) : arguments.take(1)) if loading? && !called_by_rubygems?
          Guard.touch(OUTSIDE)
        end
      end

      def add_reads(paths)
        paths.filter_map { |path| absolute_path_of(path) }.each do |path|
          Guard.quietly { Dependencies.add_read(path, :content) } unless Site.in_snapshot?(path) || LibraryLayout.name_of_path(path)
        end
      end

      def guard_reads
        relocate(IO.singleton_class, READS)
        [File.singleton_class, FileTest.singleton_class, FileTest].each do |target|
          relocate(target, EXISTENCE_TESTS, :existence)
          relocate(target, SIZE_TESTS)
        end
        Guard.intercept(File.singleton_class, %i[realpath], passive: true) do |arguments|
          arguments.replace([locate(Guard.quietly { File.absolute_path(*arguments) }, :existence)])
        end
        [[File, :initialize], [IO, :reopen], [Object, :open], [Kernel.singleton_class, :open]].each do |target, name|
          Guard.intercept(target, [name], passive: true) { |arguments| reading?(arguments) ? arguments[0] = locate(arguments[0]) : Guard.touch(OUTSIDE) }
        end
      end

      def reading?(arguments)
        mode = (arguments.last.is_a?(Hash) && arguments.last[:mode]) || arguments[1]
        case mode
        when String then mode.match?(/\Ar[bt]?(:|\z)/)
        when Integer then mode == File::RDONLY
        else true
        end
      end

      def guard_metadata
        others = File.singleton_methods(false) - NAMES - EXISTENCE_TESTS - SIZE_TESTS - METADATA - %i[open realpath readlink]
        [File.singleton_class, FileTest.singleton_class, FileTest].each { |target| Guard.guard(target, others, OUTSIDE) }
        guard_path(File.singleton_class, METADATA + %i[readlink])
        guard_path(File::Stat.singleton_class, %i[new])
        Guard.guard(File, METADATA, OUTSIDE)
        [Object, Kernel.singleton_class].each { |target| guard_path(target, %i[test]) { |arguments| arguments.drop(1) } }
      end

      def guard_descriptors
        guard_path(IO.singleton_class, %i[sysopen copy_stream])
        Guard.guard(IO.singleton_class, %i[write binwrite for_fd], OUTSIDE)
        Guard.guard(IO, %i[initialize], OUTSIDE)
        guard_path(ARGF.singleton_class, ARGF.class.instance_methods(false)) { ARGV }
        [Object, Kernel.singleton_class].each { |target| guard_path(target, %i[gets readline readlines]) { ARGV } }
      end

      # These open a path in C, without a call of File or IO.
      def guard_native_readers
        relocate(Zlib::GzipReader.singleton_class, %i[open])
        Guard.guard(Zlib::GzipWriter.singleton_class, %i[open], OUTSIDE)
        relocate(RubyVM::InstructionSequence.singleton_class, %i[compile_file compile_file_prism])
        relocate(RubyVM::AbstractSyntaxTree.singleton_class, %i[parse_file])
        # A configuration can include other files.
        guard_path(OpenSSL::Config, %i[initialize])
        Guard.guard(OpenSSL::Config.singleton_class, %i[parse parse_config], OUTSIDE)
        guard_path(OpenSSL::X509::Store, %i[add_file add_path set_default_paths])
        Guard.guard(OpenSSL::X509::Store, %i[verify], Guard::CLOCK)
        Guard.guard(OpenSSL::SSL::SSLContext, %i[setup freeze], OUTSIDE)
        %i[Engine Provider].each do |name|
          Guard.guard(OpenSSL.const_get(name).singleton_class, %i[load by_id], OUTSIDE) if OpenSSL.const_defined?(name, false)
        end
      end

      def guard_time_zone
        { Time.singleton_class => %i[at local mktime new], Time => %i[localtime getlocal] }.each do |target, names|
          Guard.intercept(target, names) { Dependencies.add(TIME_ZONE_FILE) }
        end
      end

      # RubyGems answers from what it read at the start of the process.
      def guard_gem_lookups
        Guard.intercept(Gem::Specification.singleton_class, %i[stubs_for find_all_by_name find_by_name], passive: true) do |(name)|
          Dependencies.add(name.to_s)
        end
        { Gem::Specification => %i[each all all_names stubs latest_specs], Gem => %i[find_files find_latest_files loaded_specs] }.each do |owner, names|
          Guard.guard(owner.singleton_class, names, OUTSIDE) { called_by_rubygems? }
        end
      end

      def guard_directories
        relocate(Dir.singleton_class, LISTINGS, 1)
        relocate(Dir.singleton_class, %i[exist? exists?], :existence)
        Guard.intercept(Dir.singleton_class, %i[glob []], passive: true) { |arguments, name| relocate_glob(arguments, name) }
        Guard.guard(Dir.singleton_class, Dir.singleton_methods(false) - LISTINGS - %i[exist? exists? glob []], OUTSIDE)
      end

      def relocate_glob(arguments, name)
        options = arguments.last if arguments.last.is_a?(Hash)
        count = name == :glob ? 1 : arguments.size - (options ? 1 : 0)
        base = options && options[:base]
        return options[:base] = locate(base, -1) if base && arguments.take(count).flatten.map(&:to_s).grep(LEAVES_BASE).empty?

        count.times do |i|
          arguments[i] = arguments[i].is_a?(Array) ? arguments[i].map { |one| locate_glob(one) } : locate_glob(arguments[i])
        end
      end

      def locate_glob(pattern)
        parts = pattern.to_s.split('/', -1)
        fixed = parts.index { |part| part.match?(WILDCARD) } or return locate(pattern, :existence)
        rest = parts.drop(fixed)
        return pattern.tap { Guard.touch(OUTSIDE) } if fixed < 2 || rest.any? { |part| part.include?('..') }

        File.join(locate(parts.take(fixed).join('/'), rest.include?('**') ? -1 : rest.size), *rest)
      end
    end
  end
end
