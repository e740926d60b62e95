require 'digest/md5'
require 'ipaddr'

# Works out each datacenter's service addresses.
Puppet::Functions.create_function(:'profile::addresses') do
  dispatch :addresses do
    param 'Array', :segments
    param 'Hash', :options
    param 'Puppet::LookupContext', :context
  end

  def addresses(segments, options, context)
    context.not_found unless segments == ['profile::base::resolvers']
    network = IPAddr.new("10.#{Digest::MD5.hexdigest(options['uri'])[0, 2].hex}.0.0/24")
    network.to_range.first(4).drop(1).map(&:to_s)
  end
end
