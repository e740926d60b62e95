# Reads {"patterns": [...], "texts": [...]} and prints, for each pattern, null if
# it is invalid, or for each text its first match, its gsub and its split.
require 'json'

$VERBOSE = nil
request = JSON.parse($stdin.read.force_encoding('UTF-8'))
answers = request['patterns'].map do |source|
  pattern = Regexp.new(source)
  request['texts'].map { |text| [pattern.match(text)&.to_a, [text.gsub(pattern, '<\0|\1>')], text.split(pattern)] }
rescue RegexpError
  nil
end
puts JSON.generate(answers)
