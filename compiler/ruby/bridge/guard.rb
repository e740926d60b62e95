# frozen_string_literal: true

module Bunraku
  # Notices that a call is about to touch the world outside the compile, and
  # asks Go first. Files have a guard of their own.
  module Guard
    CLOCK = 'the clock'
    RANDOM = 'randomness'
    ENVIRONMENT = 'the process environment'
    PROCESS = 'another process'
    NETWORK = 'the network'
    HOST = 'the state of the server'

    # Every deprecated function of stdlib reads this, only to decide whether to warn.
    STDLIB_SWITCH = 'STDLIB_LOG_DEPRECATIONS'

    KERNEL = { RANDOM => %i[rand srand], PROCESS => %i[` system spawn exec fork syscall] }.freeze

    class << self
      def active?
        @mode == :active && Thread.current == Thread.main
      end

      def passive?
        @mode == :passive && Thread.current == Thread.main
      end

      def watching(&block)
        with(:active, &block)
      end

      # For code that a process loads once: nothing is volatile, but the files that it reads are tracked.
      def passively(&block)
        with(:passive, &block)
      end

      # For our own work and Puppet's, which a process does only once.
      def quietly(&block)
        with(nil, &block)
      end

      def touch(reason)
        return unless active?

        Library.touched_while_loading
        Call.current.become_volatile(reason)
      end

      def install
        KERNEL.each do |reason, names|
          [Object, Kernel.singleton_class].each { |target| guard(target, names, reason) }
        end
        guard_clock
        guard_randomness
        guard(ENV.singleton_class, ENV.singleton_methods(false), ENVIRONMENT) { |arguments| arguments == [STDLIB_SWITCH] }
        guard_all(Process, PROCESS, except: %i[clock_gettime times last_status])
        guard(IO.singleton_class, %i[popen], PROCESS)
        guard(Thread.singleton_class, %i[new start fork], 'a thread')
        guard(Ractor.singleton_class, %i[new], 'a thread') if defined?(Ractor)
        guard(Facter.singleton_class, %i[value fact [] to_hash each list], HOST)
        guard_network
        guard_preloaded_extensions
        guard_libraries
      end

      # Guards the libraries that are loaded by now and answer from caches of their own.
      def guard_libraries
        once(:Date) { guard(Date.singleton_class, %i[today], CLOCK) }
        once(:DateTime) { guard(DateTime.singleton_class, %i[now], CLOCK) }
        once(:Etc) { guard_all(Etc, HOST) }
        once(:OpenSSL) { guard_openssl }
        once(:Resolv) { [Resolv::Hosts, Resolv::DNS].each { |resolver| guard(resolver, %i[lazy_initialize], NETWORK) } }
      end

      # Runs before(arguments) ahead of each named method. It may change the arguments.
      def intercept(target, names, passive: false, &before)
        wrapper = Module.new
        names.each do |name|
          hidden = target.private_method_defined?(name)
          next unless hidden || target.method_defined?(name)

          wrapper.define_method(name) do |*arguments, &block|
            before.call(arguments, name) if Guard.active? || (passive && Guard.passive?)
            super(*arguments, &block)
          end
          wrapper.send(:ruby2_keywords, name)
          wrapper.send(:private, name) if hidden
        end
        target.prepend(wrapper)
      end

      # The block tells from the arguments whether this use is harmless.
      def guard(target, names, reason, &harmless)
        intercept(target, names) { |arguments| touch(reason) unless harmless&.call(arguments) }
      end

      private

      def with(mode)
        before = @mode
        @mode = mode
        yield
      ensure
        @mode = before
      end

      def once(constant)
        @guarded ||= {}
        return if @guarded[constant] || !Object.const_defined?(constant) || Object.autoload?(constant)

        @guarded[constant] = true
        yield
      end

      def guard_all(object, reason, except: [])
        guard(object.singleton_class, object.singleton_methods(false) - except, reason)
      end

      # Library sees only the native extensions that load after Puppet's library.
      def guard_preloaded_extensions
        Object.constants.each do |name|
          file, = Object.const_source_location(name)
          next unless file.to_s.start_with?('/') && Library.unknown_native?(file) && (owner = Object.const_get(name)).is_a?(Module)

          guard(owner.singleton_class, owner.singleton_methods(false) | %i[new], "the native extension #{File.basename(file)}")
        end
      end

      def guard_clock
        guard(Time.singleton_class, %i[now], CLOCK)
        guard(Time.singleton_class, %i[new], CLOCK) { |arguments| arguments.any? && !arguments[0].is_a?(Hash) }
        guard(Process.singleton_class, %i[clock_gettime times], CLOCK)
      end

      def guard_randomness
        guard(Random.singleton_class, %i[rand srand bytes random_number urandom new_seed seed], RANDOM)
        guard(Random.singleton_class, %i[new], RANDOM) { |arguments| !arguments.empty? }
        guard(Array, %i[shuffle shuffle! sample], RANDOM) do |arguments|
          arguments.last.is_a?(Hash) && arguments.last[:random].instance_of?(Random)
        end
      end

      def guard_network
        guard(BasicSocket.singleton_class, %i[new open], NETWORK)
        guard_all(Socket, NETWORK, except: %i[sockaddr_in pack_sockaddr_in unpack_sockaddr_in])
        [Addrinfo, IPSocket, TCPSocket].each { |resolver| guard_all(resolver, NETWORK, except: %i[valid_v6?]) }
        guard(Addrinfo.singleton_class, %i[new], NETWORK)
        guard(Addrinfo, %i[getnameinfo], NETWORK)
      end

      def guard_openssl
        guard_all(OpenSSL::Random, RANDOM)
        guard(OpenSSL::BN.singleton_class, %i[rand rand_range pseudo_rand generate_prime], RANDOM)
        guard(OpenSSL::PKCS7.singleton_class, %i[encrypt sign], RANDOM)
        guard(OpenSSL::PKey.singleton_class, %i[generate_key generate_parameters], RANDOM)
        %i[RSA DSA DH EC].map { |name| OpenSSL::PKey.const_get(name) }.each do |key|
          guard(key.singleton_class, %i[new generate], RANDOM) { |arguments| arguments[0].is_a?(String) && arguments[0].size > 32 }
          guard(key, %i[generate_key generate_key! encrypt public_encrypt sign sign_raw sign_pss dsa_sign_asn1], RANDOM)
        end
        [OpenSSL::X509::Certificate, OpenSSL::X509::Request, OpenSSL::X509::CRL].each { |signed| guard(signed, %i[sign], RANDOM) }
        guard(OpenSSL::X509::Store.singleton_class, %i[new], CLOCK)
      end
    end
  end
end
