# Types from modules, in one graph with Go's. It needs stdlib, concat, inifile,
# cron_core, host_core and sshkeys_core.
file { '/srv/t/conf.d': ensure => directory, recurse => true, purge => true }
concat { '/srv/t/conf.d/all': mode => '0640' } ~> exec { '/bin/cp /srv/t/conf.d/all /srv/t/copy': refreshonly => true }
concat::fragment {
  'second': target => '/srv/t/conf.d/all', order => '20', source => 'puppet:///modules/m/tree/a b+c';
  'first':  target => '/srv/t/conf.d/all', order => '10', content => "first\n";
}
file_line { 'line': path => '/srv/t/lines', line => 'added' }
file { '/srv/t/lines': content => "start\n", replace => false }
ini_setting { 'setting': path => '/srv/t/settings.ini', section => 'main', setting => 'a', value => Deferred('stdlib::to_json', [[1]]) }
host { 'db.example.com': ip => '192.0.2.1', host_aliases => 'db' }
ssh_authorized_key { 'key': user => 'keyed', type => 'ssh-ed25519', key => 'AAAA' }
user { 'keyed': uid => 4200, home => '/home/keyed', managehome => true, purge_ssh_keys => true }
cron { 'job': command => '/bin/true', user => 'keyed', minute => 5 }
