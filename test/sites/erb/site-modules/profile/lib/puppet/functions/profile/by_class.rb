require 'yaml'

# Finds a::b::name as the entry name of the file a.b.yaml.
Puppet::Functions.create_function(:'profile::by_class') do
  dispatch :by_class do
    param 'String', :key
    param 'Hash', :options
    param 'Puppet::LookupContext', :context
  end

  def by_class(key, options, context)
    *owner, name = key.split('::')
    path = File.join(options['path'], "#{owner.join('.')}.yaml")
    context.not_found unless File.exist?(path)
    data = context.cached_file_data(path) { |text| YAML.safe_load(text) }
    context.interpolate(data.fetch(name) { context.not_found })
  end
end
