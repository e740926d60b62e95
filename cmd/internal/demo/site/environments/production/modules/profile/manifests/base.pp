class profile::base (
  String[1] $time_server,
  String[1] $time_service = 'chrony',
) {
  file { '/etc/chrony.conf':
    content => "server ${time_server} iburst\nmakestep 1 3\n",
  }
  ~> service { $time_service:
    ensure => running,
  }

  @@profile::check { $trusted['certname']:
    address => $facts['networking']['ip'],
  }
}
