# A hypervisor.
class profile::compute {
  class { 'nova':
    host                 => $trusted['certname'],
    my_ip                => $facts['networking']['ip'],
    cpu_allocation_ratio => max(2, 64 / $facts['processors']['count']),
  }
  class { 'nova::compute':
    vncserver_proxyclient_address => $facts['networking']['ip'],
    reserved_host_memory          => $facts['memory']['system']['total_bytes'] / 1048576 / 16,
  }
  include nova::logging, nova::placement, nova::network::neutron, nova::compute::libvirt
  include neutron, neutron::logging, neutron::agents::ml2::ovs

  @@neutron_config { "hypervisors/${trusted['hostname']}":
    value => $facts['networking']['interfaces']['eth1']['ip'],
    tag   => "hypervisor-${lookup('region')}",
  }
}
