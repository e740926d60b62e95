# frozen_string_literal: true

# Answers a list of ERB templates' paths with the first mistake in each. Nothing in them is run.
require 'erb'

$VERBOSE = nil

mistakes = Bunraku.channel.read.filter_map do |path|
  magic, code = ERB.new(File.read(path, encoding: 'utf-8'), trim_mode: '-').src.match(/\A((?:#[^\n]*\n)*)(.*)/m).captures
  RubyVM::InstructionSequence.compile("#{magic}proc do #{code}\nend", 'erb', 'erb', 1 - magic.count("\n"))
  nil
rescue SyntaxError => e
  line, cause = e.message.scrub.match(/erb:(\d+): (.*)/)&.captures
  { path: path, line: line.to_i, message: "invalid Ruby: #{cause || e.message.scrub}" }
rescue StandardError => e
  { path: path, line: 0, message: e.message.scrub }
end
Bunraku.channel.write(mistakes)
