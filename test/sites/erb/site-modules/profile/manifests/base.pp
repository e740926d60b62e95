# Files that every node has.
class profile::base (
  String              $contact,
  Array[String]       $resolvers,
  Hash[String, Hash]  $limits,
  String              $banner = 'Managed by Puppet',
  Boolean             $canary = false,
) {
  include postfix

  ['motd', 'resolv.conf', 'limits.conf', 'inventory.yaml', 'interfaces'].each |$file| {
    file { "/etc/site/${file}": content => template("profile/${file}.erb") }
  }
  $facts['mountpoints'].filter |$path, $mount| { $mount['filesystem'] in ['ext4', 'xfs'] }.each |$path, $mount| {
    file { "/etc/site/trim${regsubst($path, '/', '-', 'G')}":
      content => inline_template("<%= @path %> <%= @mount['device'] %> <%= @mount['options'].sort.join(',') %>\n"),
    }
  }
}
