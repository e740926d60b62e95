class profile::web (Integer[1, 65535] $port = 8080) {
  package { 'nginx': }
  -> service { 'nginx':
    ensure => running,
  }

  @@profile::member { $trusted['hostname']:
    address => "${facts['networking']['ip']}:${port}",
    tag     => 'pool-www',
  }
}
