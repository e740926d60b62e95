define profile::check (Array[Integer] $ports, Hash[String, Integer] $thresholds) {
  file { "${::root}/check-${title}": content => "${ports} ${thresholds['warning']} ${thresholds['critical']}\n" }
}
