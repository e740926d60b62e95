# The orchestration service.
class profile::orchestration {
  include heat::keystone::authtoken, heat::trustee, heat::db, heat::logging, heat, heat::engine

  class { 'heat::api':
    bind_host => $facts['networking']['ip'],
  }
}
