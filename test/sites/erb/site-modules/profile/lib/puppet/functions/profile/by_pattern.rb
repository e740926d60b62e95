require 'yaml'

# Gives the data of every pattern that the host's name matches.
Puppet::Functions.create_function(:'profile::by_pattern') do
  dispatch :by_pattern do
    param 'String', :key
    param 'Hash', :options
    param 'Puppet::LookupContext', :context
  end

  def by_pattern(key, options, context)
    unless context.cache_has_key(:data)
      patterns = context.cached_file_data(options['path']) { |text| YAML.safe_load(text) }
      context.cache(:data, patterns.select { |pattern, _| Regexp.new(pattern).match?(options['host']) }.values.reduce({}, :merge))
    end
    context.interpolate(context.cached_value(:data).fetch(key) { context.not_found })
  end
end
