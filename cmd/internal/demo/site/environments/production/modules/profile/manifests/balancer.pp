class profile::balancer (Sensitive[String] $password) {
  file { '/etc/haproxy/haproxy.cfg':
    content => epp('profile/haproxy.cfg.epp', { password => $password.unwrap, threads => $facts['processors']['count'] }),
  }
  ~> service { 'haproxy':
    ensure => running,
  }

  Profile::Member <<| tag == 'pool-www' |>>
}
