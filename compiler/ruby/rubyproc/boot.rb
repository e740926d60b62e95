# Runs the scripts that arrive in the first frame, so that none has to be on disk.
require 'json'
lambda do
  socket = IO.for_fd(3, 'rb', autoclose: false)
  JSON.parse(socket.sysread(4).unpack1('N').then { |size| socket.read(size) })
end.call.each do |script|
  RubyVM::InstructionSequence.compile(script['source'], script['name'], script['name']).eval
end
