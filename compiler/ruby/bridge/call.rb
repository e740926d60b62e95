# frozen_string_literal: true

module Bunraku
  # Marks an error that Go gave in answer to a question. If Ruby lets it pass,
  # Go finds the original by its number.
  module FromHost
    attr_accessor :call, :number
  end

  # One request from Go, from its arrival to its result. While it waits for the
  # answer to a question, Go may send further requests, which nest.
  #
  # Go remembers a call as its questions and their answers. So a call must ask
  # the same whatever this process did before: what depends on that, such as
  # loading code, goes through notes and queries, which Go does not remember.
  class Call
    ANSWERS = %w[answer failure callback abort].freeze
    ABORT = :bunraku_abort
    NO_FORECAST = [].freeze
    # Functions that read the caller's variables, and so must see every change to them.
    READS_SCOPE = /template|epp/.freeze

    @stack = []
    # The blocks that calls have given to functions and that are not running, each with its call.
    @blocks = []

    class << self
      attr_reader :stack, :blocks

      def current
        @stack.last
      end

      # Serves requests until one of ANSWERS arrives, and returns that and its forecast.
      def serve
        while (message = Bunraku.channel.read)
          forecast = NO_FORECAST
          _, message, forecast = message if message[0] == 'forecast'
          return [message, forecast] if ANSWERS.include?(message[0])

          message[0] == 'forget' ? Wire.forget_objects : new(forecast).run(*message)
        end
        exit!(0)
      end

      # Tells Go something that needs no answer.
      def note(*message)
        Bunraku.channel.write(message)
      end

      # Asks Go something that depends on the code alone.
      def query(*message)
        note(*message)
        (kind, answer), = Guard.quietly { serve }
        kind == 'answer' ? answer : raise(Puppet::Error, answer)
      end
    end

    # How many times the call has asked Go.
    attr_reader :exchanges

    # A forecast holds the questions that Go expects next, and their answers, in turn.
    def initialize(forecast)
      @forecast = forecast
      @used = 0
      @exchanges = 0
      @views = {}
      @scopes = {}
      @variables = {}
      @loans = Loans.new
    end

    def run(kind, *arguments)
      Call.stack.push(self)
      ending = catch(ABORT) { attempt { perform(kind, arguments) } }
      tell(@aborted ? ['aborted'] : ending)
    ensure
      Call.stack.pop
    end

    # Asks Go about the compile. Go may call the block before it answers.
    def ask(*question, &block)
      unless equal?(Call.current) && Thread.current == Thread.main
        raise Puppet::Error, 'a scope or a fact was used outside the call, or the thread, that was given it'
      end

      # A file loads once, so what it learns then is state.
      Guard.touch('the compile, while loading') if Library.loading?
      Call.blocks.push([self, block]) if block
      begin
        exchange(Wire.encode(question))
      ensure
        Call.blocks.pop if block
      end
    end

    # Asks Go to do something. Changes to values that it lent come first.
    def act(*question, &block)
      report_changes(question[0] == 'call' && question[2].match?(READS_SCOPE))
      @variables.clear
      ask(*question, &block)
    end

    # Asks leave to touch the outside world. Go refuses if it has the result on record.
    def become_volatile(reason)
      throw ABORT if @aborted
      return if @volatile

      @volatile = true
      exchange(['volatile', reason])
    end

    def volatile?
      @volatile
    end

    def view(number)
      @views[number] ||= View.new(self, number)
    end

    def scope(number = 0)
      number && (@scopes[number] ||= Scope.new(self, number))
    end

    def compiler
      @compiler ||= Compiler.new(self)
    end

    # Returns [value], or [] for a variable that is not set.
    def variable(scope, name)
      @variables.dig(scope, name) || begin
        found = ask('variable', scope, name)
        @loans.drop(['variable', scope, name])
        know_variable(scope, name, found)
      end
    end

    def know_variable(scope, name, found)
      lend(found[0], 'variable', scope, name)
      (@variables[scope] ||= {})[name] = found
    end

    def lend(value, *origin)
      @loans.add(value, origin)
    end

    # Lends a value that takes the place of any earlier one from the same origin.
    def lend_anew(value, *origin)
      @loans.drop(origin)
      @loans.add(value, origin)
    end

    protected

    # Go must know how much of its forecast was used before it hears what came next.
    def tell(*messages)
      messages.unshift(['used', @used]) unless @used.zero?
      Bunraku.channel.write(*messages) unless messages.empty?
      @used = 0
      @forecast = NO_FORECAST
    end

    private

    def perform(kind, arguments)
      Requests.public_send(kind, self, *arguments).tap do
        report_changes(true)
        Overrides.check(self, @scopes.values, @compiler)
      end
    ensure
      State.check
      Dependencies.report
    end

    # Returns the message that says how the block ended.
    def attempt
      Guard.watching { ['result', Wire.encode(yield)] }
    rescue SystemExit, SignalException, NoMemoryError, SystemStackError => e
      ['fatal', *Failure.describe(e)]
    rescue Exception => e # syntax and load errors are the site's too
      ['error', *Failure.describe(e), (e.number if e.is_a?(FromHost) && equal?(e.call))]
    end

    def report_changes(thorough)
      @loans.each_change(thorough) do |origin, value|
        origin[0] == 'slot' ? Slots.store(self, origin[1], origin[2], value) : ask('changed', value, *origin)
      end
    end

    def exchange(message)
      until @aborted
        @exchanges += 1
        kind, answer, number, failure = foreseen(message) || round_trip(message)
        case kind
        when 'answer' then return Wire.decode(answer)
        when 'failure' then raise Failure.from_host(answer, self, number, failure)
        when 'callback' then message = run_block(answer)
        else @aborted = true
        end
      end
      throw ABORT
    end

    # The block may belong to an outer call, which gave it to the function that this one runs.
    def run_block(arguments)
      owner, block = given = Call.blocks.pop
      Call.stack.push(owner)
      attempt { block.call(*Wire.decode(arguments)) }
    ensure
      owner.tell
      Call.stack.pop
      Call.blocks.push(given)
    end

    def foreseen(question)
      return unless question.eql?(@forecast[2 * @used])

      @used += 1
      @forecast[(2 * @used) - 1]
    end

    def round_trip(message)
      tell(message)
      answer, @forecast = Guard.quietly { Call.serve }
      answer
    end
  end

  # Errors on their way between Ruby and Go.
  module Failure
    # Ruby's loops catch Puppet's break(), and a plain rescue lets its return() pass.
    KINDS = { 'break' => StopIteration, 'return' => Exception, 'lookup' => Puppet::DataBinding::LookupError }.freeze

    class << self
      def from_host(message, call, number, kind)
        error = KINDS.fetch(kind, Puppet::ParseError).new(message).extend(FromHost)
        error.call = call
        error.number = number
        error
      end

      # Returns the message, and the file and line of the site's code that was running.
      def describe(error)
        message = error.message.dup.force_encoding(Encoding::UTF_8).scrub
        message = "Ruby code called #{error.is_a?(SystemExit) ? 'exit' : 'for a signal'}: #{message}" if stop?(error)
        places = (error.is_a?(SyntaxError) ? message.lines : []) + (error.backtrace || [])
        file, line = places.filter_map { |place| place.match(/\A(.+?):(\d+)/)&.captures }
                           .find { |path, _| Site.holds?(path) || Template.source?(path) }
        [message, file || '', line.to_i]
      end

      private

      def stop?(error)
        error.is_a?(SystemExit) || error.is_a?(SignalException)
      end
    end
  end

  # What Ruby keeps for the length of one compile. Go holds it, so a call that
  # uses it can still be remembered: by what it found there.
  module Slots
    class << self
      # Returns [value], or [] for an empty slot.
      def fetch(call, owner, key)
        found = call.ask('slot', owner, key)
        call.lend(found[0], 'slot', owner, key)
        found
      end

      def store(call, owner, key, value)
        call.ask('store', owner, key, JSON.generate(Wire.encode(value, true), max_nesting: false))
        value
      end
    end
  end
end
