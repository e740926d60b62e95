class profile::base (String $greeting, Hash $limits, String $password) {
  file {
    $::root:              ensure => directory;
    "${::root}/motd":     content => template('profile/motd.erb');
    "${::root}/limits":   content => stdlib::to_json($limits);
    "${::root}/banner":   source => 'puppet:///modules/profile/banner';
    "${::root}/password": content => Sensitive($password), mode => '0600';
    # Made once, and kept in the server's vardir.
    "${::root}/token":    content => extlib::cache_data('tokens', $trusted['certname'], extlib::random_password(24));
  }
  file_line { 'managed':
    path    => "${::root}/shared.conf",
    line    => "splay = ${fqdn_rand(60)}",
    require => File["${::root}/shared.conf"],
  }
  file { "${::root}/shared.conf": ensure => file }
}
