# frozen_string_literal: true

module Bunraku
  # Forks on request, confines each fork, and reports how it ends. fork.go is the other end.
  class ForkServer
    PR_SET_CHILD_SUBREAPER = 36

    def initialize(channel)
      @channel = channel
      # By process ID, the pipe that carries a fork's startup errors and then its exit status.
      @status_pipes = {}
      @signal_reader, @signal_writer = IO.pipe
    end

    # Returns only in a fork, with its socket and its status pipe.
    def serve
      @previous_handler = trap('CHLD') { @signal_writer.write_nonblock('.', exception: false) }
      loop do
        ready, = IO.select([@channel.socket, @signal_reader])
        report_exits
        next unless ready.include?(@channel.socket)

        socket, status_pipe, ruleset = receive_files || exit!(0)
        return [socket, status_pipe] unless start_fork(@channel.read, status_pipe, ruleset)

        [socket, ruleset].compact.each(&:close)
      end
    end

    private

    def receive_files
      _, _, _, rights = @channel.socket.recvmsg(1, 0, nil, scm_rights: true)
      rights&.unix_rights
    rescue SocketError, SystemCallError
      nil
    end

    # Returns nil in the fork.
    def start_fork(request, status_pipe, ruleset)
      call_kernel(request, 'prctl', PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) if ruleset
      pid_reader, pid_writer = IO.pipe
      child = fork
      if child.nil?
        pid_reader.close
        prepare_fork(request, status_pipe, ruleset, pid_writer)
        return
      end
      pid_writer.close
      pid = pid_reader.read.to_i
      pid_reader.close
      @status_pipes[pid.zero? ? child : pid] = status_pipe
      @channel.write(pid)
      pid
    end

    def prepare_fork(request, status_pipe, ruleset, pid_writer)
      trap('CHLD', @previous_handler)
      [@channel.socket, @signal_reader, @signal_writer, *@status_pipes.values].each(&:close)
      Bunraku.redirect_stderr(status_pipe) do
        confine(request, ruleset) if ruleset
        Process.setpgid(0, 0)
        pid_writer.write(Process.pid)
        pid_writer.close
      end
    end

    # Landlock restricts one thread, and Ruby has already started its timer thread. In a second fork, every thread is restricted.
    def confine(request, ruleset)
      call_kernel(request, 'landlock_restrict_self', ruleset.fileno, 0)
      ruleset.close
      ENV['TMPDIR'] = request['temp_dir'] if request['temp_dir']
      exit!(0) if fork
    end

    def call_kernel(request, name, *arguments)
      syscall(request['syscalls'].fetch(name), *arguments)
    end

    def report_exits
      @signal_reader.read_nonblock(4096, exception: false)
      while (exited = Process.wait2(-1, Process::WNOHANG))
        pid, status = exited
        pipe = @status_pipes.delete(pid) or next
        write_status(pipe, status)
      end
    rescue Errno::ECHILD
      nil
    end

    def write_status(pipe, status)
      pipe.write_nonblock(status.to_s.delete_prefix("pid #{status.pid} ").sub(/\Aexit/, 'exit status'), exception: false)
    rescue Errno::EPIPE
      nil # Go has no more use for it.
    ensure
      pipe.close
    end
  end

  class << self
    # Returns in each fork, with the fork's socket as the channel, once the block has set it up.
    # Exits when Go closes its end.
    def serve_forks(&setup)
      socket, status_pipe = ForkServer.new(channel).serve
      @channel = Channel.new(socket)
      redirect_stderr(status_pipe, &setup) if setup
      status_pipe.close
    end

    # Sends standard error to pipe during the block. If the block raises, it stays there for Ruby's report of the exception.
    def redirect_stderr(pipe)
      original = $stderr.dup
      $stderr.reopen(pipe)
      yield
      $stderr.reopen(original)
      original.close
    end
  end
end
