# Prints the versions of Ruby and of Puppet's library, and loads no more of it.
require 'puppet/version'
print "ruby #{RUBY_VERSION}, puppet #{Puppet.version}"
