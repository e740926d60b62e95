# frozen_string_literal: true

# Serves the agent's requests: the first frame is the run's configuration, and
# each after it an operation and its arguments.

Bunraku.require_puppet
config = Bunraku.channel.read or exit!(0)
session = Bunraku::Agent::Session.new(config)
while (request = Bunraku.channel.read)
  Bunraku.channel.write(session.answer(*request))
end
