# frozen_string_literal: true

module Bunraku
  # The strings, arrays and hashes that one call was given. In Puppet, Ruby
  # that changes one in place changes the variable too, and modules rely on it.
  # Here they are copies, so each change is reported to Go.
  class Loans
    Loan = Struct.new(:value, :origin, :print)

    # Looking at more than this before every question would take quadratic time.
    SMALL = 200

    def initialize
      @loans = []
    end

    # Ends the loans from an origin that is about to get a new value.
    def drop(origin)
      @loans.reject! { |loan| loan.origin == origin }
    end

    # The origin says where Go has the value, as in ['variable', scope, name].
    def add(value, origin)
      case value
      when View then nil
      when String, Array, Hash then @loans << Loan.new(value, origin, Fingerprint.of_data(value))
      end
      value
    end

    # Yields the origin and value of each loan that changed since the last look.
    def each_change(thorough)
      @loans.each do |loan|
        next unless thorough || loan.print.size <= SMALL

        print = Fingerprint.of_data(loan.value)
        next if print == loan.print

        loan.print = print
        yield loan.origin, loan.value
      end
    end
  end
end
