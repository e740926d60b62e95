# collectd, nearly all of whose plug-ins are ERB templates.
class profile::metrics (String $graphite, Array[String] $sites = []) {
  include collectd
  include ['cgroups', 'disk', 'ethstat', 'fhcount', 'irq', 'load', 'logfile', 'memory', 'ntpd', 'protocols',
    'smart', 'statsd', 'tcpconns', 'thermal', 'unixsock', 'uuid', 'vmem'].map |$plugin| { "collectd::plugin::${plugin}" }

  class { 'collectd::plugin::df': mountpoints => $facts['mountpoints'].keys.sort }
  class { 'collectd::plugin::interface': interfaces => $facts['networking']['interfaces'].keys.sort }
  collectd::plugin::write_graphite::carbon { 'main':
    graphitehost   => $graphite,
    graphiteprefix => "${trusted['hostname']}.",
  }
  ['auth', 'mail', 'kern', 'daemon'].each |$log| {
    collectd::plugin::tail::file { $log:
      filename => "/var/log/${log}.log",
      instance => $log,
      matches  => [{ 'regex' => 'error', 'dstype' => 'CounterInc', 'type' => 'counter', 'instance' => 'errors' }],
    }
  }
  $sites.each |$site| {
    collectd::plugin::curl::page { $site: url => "http://${facts['networking']['ip']}/${site}/health", measureresponsetime => true }
  }
}
