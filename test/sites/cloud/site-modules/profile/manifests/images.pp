# The image service.
class profile::images {
  include glance::api::authtoken, glance::api::db, glance::api::logging

  class { 'glance::api':
    bind_host => $facts['networking']['ip'],
    workers   => $facts['processors']['count'] / 2,
  }
  glance::backend::multistore::file { 'local':
    filesystem_store_datadir => '/srv/images',
  }
}
