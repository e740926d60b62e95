# A message queue and its coordinator.
class profile::queue {
  class { 'rabbitmq': node_ip_address => $facts['networking']['ip'], admin_enable => false }
  class { 'zookeeper': client_ip => $facts['networking']['ip'], install_method => 'package', service_provider => 'systemd' }
}
