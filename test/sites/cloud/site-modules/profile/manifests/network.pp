# A router between the tenants' networks and the outside.
class profile::network {
  include neutron, neutron::logging, neutron::agents::ml2::ovs
  include neutron::agents::l3, neutron::agents::dhcp, neutron::agents::metadata

  Neutron_config <<| tag == "hypervisor-${lookup('region')}" |>>
}
