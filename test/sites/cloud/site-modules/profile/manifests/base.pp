# What every host of the cloud has.
class profile::base {
  include ntp, openstacklib::openstackclient

  file { '/etc/motd':
    content => epp('profile/motd.epp', { 'region' => lookup('region') }),
  }
}
