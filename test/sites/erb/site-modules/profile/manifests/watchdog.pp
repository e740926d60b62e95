# A health check on a port of its own for each daemon.
class profile::watchdog (Hash[String, Integer] $daemons) {
  $daemons.each |$daemon, $port| {
    xinetd::service { "check-${daemon}":
      port         => 30000 + $port,
      server       => '/usr/local/bin/check-port',
      server_args  => "${daemon} ${port}",
      service_type => 'UNLISTED',
      bind         => $facts['networking']['ip'],
    }
  }
}
