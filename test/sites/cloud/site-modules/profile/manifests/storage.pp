# Block storage, with a backend for each disk but the system's.
class profile::storage {
  include cinder, cinder::db, cinder::logging, cinder::scheduler, cinder::volume

  $backends = ($facts['disks'].keys - 'sda').map |$disk| {
    cinder::backend::iscsi { "lvm-${disk}":
      target_ip_address => $facts['networking']['interfaces']['eth2']['ip'],
      volume_group      => "volumes-${facts['disks'][$disk]['serial']}",
    }
    "lvm-${disk}"
  }
  class { 'cinder::backends':
    enabled_backends => $backends,
  }
}
