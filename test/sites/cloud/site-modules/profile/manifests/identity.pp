# The identity service, and the other services' accounts in it.
class profile::identity {
  include keystone::db, keystone::logging, keystone::cache, keystone, keystone::bootstrap

  $ports = { 'glance' => 9292, 'nova' => 8774, 'neutron' => 9696, 'heat' => 8004 }
  $ports.each |$service, $port| {
    $url = "https://${lookup('api')}:${port}"
    class { "${service}::keystone::auth":
      password     => lookup('service_password'),
      region       => lookup('region'),
      public_url   => $url,
      internal_url => $url,
      admin_url    => $url,
    }
  }
}
