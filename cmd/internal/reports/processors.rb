# frozen_string_literal: true

# Runs report processors. The first frame says which, and each later one is a report.
Bunraku.require_puppet
Bunraku.block_cloud_facts
require 'puppet/reports'

module Bunraku
  # A site's report processors, loaded as Puppet Server would load them.
  class ReportProcessors
    def initialize(setup)
      @names = setup['names']
      @logs = []
      $LOAD_PATH.concat(setup['libraries'])
      Puppet.settings.preferred_run_mode = 'server'
      Puppet.initialize_settings(setup['settings'].map { |name, value| "--#{name}=#{value}" })
      Puppet::Util::Log.newdestination(Puppet::Test::LogCollector.new(@logs))
    end

    def process(data)
      @logs.clear
      failures = @names.filter_map { |name| failure_of(name, data) }
      { failures: failures, logs: @logs.map { |entry| "#{entry.source}: #{entry.message}".scrub } }
    end

    private

    # Each processor gets a report of its own, since it may change it.
    def failure_of(name, data)
      processor = Puppet::Reports.report(name)
      return "no module has the report processor #{name}" unless processor

      Puppet::Transaction::Report.from_data_hash(JSON.parse(data, max_nesting: false)).extend(processor).process
      nil
    rescue StandardError, ScriptError => e
      "#{name}: #{e.message} (#{e.backtrace&.first})".scrub
    end
  end
end

processors = Bunraku::ReportProcessors.new(Bunraku.channel.read)
while (report = Bunraku.channel.read_frame)
  Bunraku.channel.write(processors.process(report))
end
