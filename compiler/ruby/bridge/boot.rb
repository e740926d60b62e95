# frozen_string_literal: true

require 'zlib'

module Bunraku
  # Keeps Puppet's library compiled in one file, which halves the time that it takes to load.
  class Bytecode
    Sequence = RubyVM::InstructionSequence

    # The folder is one that only this user can write to, or nil.
    def self.caching(folder)
      return yield unless folder

      cache = new(File.join(folder, "bytecode-#{Zlib.crc32(RUBY_DESCRIPTION + RbConfig.ruby)}"))
      Sequence.define_singleton_method(:load_iseq) { |path| cache.fetch(path) }
      yield
      Sequence.singleton_class.remove_method(:load_iseq)
      cache.save
    end

    def initialize(file)
      @file = file
      @stored = read
      @used = {}
    end

    # Returns nil to leave a file to Ruby, which then reports what is wrong with it.
    def fetch(path)
      key = File.stat(path).then { |stat| [path, stat.size, stat.ino, stat.ctime.to_r.to_s] }
      Sequence.load_from_binary(@used[key] = @stored[key] || Sequence.compile_file(path).to_binary)
    rescue StandardError, SyntaxError
      nil
    end

    def save
      return if @used.each_key.all? { |key| @stored.key?(key) }

      content = Marshal.dump(@used)
      File.binwrite(draft = "#{@file}.#{Process.pid}", [Zlib.crc32(content), content].pack('Na*'), perm: 0o600)
      File.rename(draft, @file)
    rescue SystemCallError
      nil # the next start compiles again
    end

    private

    def read
      checksum, content = File.binread(@file).unpack('Na*')
      checksum == Zlib.crc32(content) ? Marshal.load(content) : {}
    rescue SystemCallError
      {}
    end
  end

  # In Puppet, the core resource types load these, and modules count on that.
  LOADED_IN_PASSING = {
    'Object' => { Tempfile: 'tempfile' },
    'Puppet' => { Coercion: 'puppet/coercion' },
    'Puppet::Parameter' => { Boolean: 'puppet/parameter/boolean', PackageOptions: 'puppet/parameter/package_options' },
    'Puppet::Property' => {
      Boolean: 'puppet/property/boolean', KeyValue: 'puppet/property/keyvalue', List: 'puppet/property/list',
      OrderedList: 'puppet/property/ordered_list'
    },
    'Puppet::FileServing' => { Content: 'puppet/file_serving/content', Fileset: 'puppet/file_serving/fileset' },
    'Puppet::Util' => { Backups: 'puppet/util/backups', Diff: 'puppet/util/diff', SELinux: 'puppet/util/selinux' }
  }.freeze

  # These were meant for this process, and not for a Ruby that a function starts.
  ENV.delete_if { |name, _| name.start_with?('RUBY_GC_') }

  Bytecode.caching(ENV.delete('RUBY_BYTECODE_CACHE')) do
    Dependencies.add_missing { require_puppet }
    block_cloud_facts
    %w[erb puppet/datatypes puppet_x ripper yaml].each { |library| require library }
  end
  LOADED_IN_PASSING.each do |namespace, files|
    files.each { |constant, file| Object.const_get(namespace).autoload(constant, file) }
  end
end
