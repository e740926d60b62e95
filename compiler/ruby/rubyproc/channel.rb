# frozen_string_literal: true

require 'socket'

# The Ruby half of Bunraku.
module Bunraku
  # Frames to and from Go: a 32-bit big-endian length, then JSON.
  class Channel
    attr_reader :socket

    def initialize(socket)
      @socket = socket
      @socket.binmode
      @socket.sync = true
      @socket.close_on_exec = true
    end

    # Returns the next frame's text, or nil once Go has closed its end.
    def read_frame
      header = @socket.read(4) or return
      @socket.read(header.unpack1('N')).force_encoding(Encoding::UTF_8)
    end

    def read
      text = read_frame
      text && JSON.parse(text, max_nesting: false)
    end

    def write(*messages)
      frames = messages.each_with_object(String.new) do |message, buffer|
        text = JSON.generate(message, max_nesting: false)
        [text.bytesize, text].pack('Na*', buffer: buffer)
      end
      @socket.write(frames)
    end
  end

  MISSING_LIBRARY_STATUS = 78

  # Stands in for the one way in which Facter reaches cloud metadata services.
  module NoMetadata
    def get_request(*)
      ''
    end
    alias put_request get_request
  end

  class << self
    def channel
      @channel ||= Channel.new(UNIXSocket.for_fd(3))
    end

    # Loads Puppet's library. Without one, Go reports what to install.
    def require_puppet
      require 'puppet'
    rescue LoadError => e
      raise unless e.path == 'puppet'

      exit!(MISSING_LIBRARY_STATUS)
    end

    # Loads Facter, and keeps it from asking any cloud metadata address.
    def block_cloud_facts
      require 'facter'
      Facter::Util::Resolvers::Http.singleton_class.prepend(NoMetadata)
    end
  end
end
