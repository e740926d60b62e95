# Each Go type, on a host that setup.sh has prepared. Failures are deliberate.
Exec { path => '/usr/bin:/bin', cwd => '/srv/t' }

file {
  '/srv/t/new/file':   content => "new\n", owner => 'created', group => 'staffers', mode => '2750';
  '/srv/t/new':        ensure => directory, mode => '0640';
  '/srv/t/empty':      ensure => present;
  '/srv/t/changed':    content => Sensitive("changed\n"), owner => 'nobody', mode => 'g+w,o=';
  '/srv/t/kept':       content => "new\n", replace => false, group => 4003;
  '/srv/t/removed':    ensure => absent;
  '/srv/t/was-file':   ensure => directory;
  '/srv/t/was-folder': ensure => link, target => '/srv/t/new', force => true;
  '/srv/t/relinked':   ensure => '/srv/t/empty', owner => 'nobody';
  '/srv/t/backed-up':  source => ['puppet:///modules/m/missing', 'puppet:///modules/m/tree/a b+c'], backup => '.old';
  '/srv/t/refused':    content => "bad\n", validate_cmd => '/bin/grep -q good %';
  '/srv/t/purged':     source => 'puppet:///modules/m/tree', recurse => true, purge => true, force => true, ignore => 'keep.*';
  '/srv/t/purged/own': content => Deferred('join', [['a', 'b'], '-']);
  '/srv/t/chmod':      recurse => true, owner => 'nobody', mode => '0600';
  '/srv/t/no/parent':  ensure => file;
  '/srv/t/withheld':   ensure => file, noop => true;
}
tidy { '/srv/t/tidy': recurse => true, matches => '*.log', age => '2d', type => mtime }

group {
  'staffers':   gid => 4100;
  'daemons':    system => true;
  'renumbered': gid => 4101;
  'obsolete':   ensure => absent;
}
user {
  'created':  uid => 4100, gid => 4100, groups => ['extra', 'daemons'], comment => 'New User', shell => '/bin/sh', home => '/home/created',
              managehome => true, password => '$6$salt$hash', password_max_age => 90, expiry => '2099-01-01';
  'daemons':  ensure => present, system => true;
  'modified': uid => 4102, gid => 'staffers', groups => ['audio', 'video'], membership => inclusive, comment => 'New', home => '/srv',
              shell => '/bin/false', password => '!', password_min_age => 2, password_warn_days => 3, expiry => absent;
  'leaving':  ensure => absent, managehome => true;
}
resources { 'user': purge => true, unless_system_user => 64000 }

package {
  'test-fresh':    ensure => installed;
  'test-pinned':   ensure => '1.0';
  'test-newest':   ensure => latest;
  'test-unwanted': ensure => absent;
  'test-purged':   ensure => purged;
  'test-held':     mark => hold;
  'test-unknown':  ensure => absent;
}

Service { provider => debian }
service {
  'starting':   ensure => running, enable => true, subscribe => Package['test-fresh'];
  'restarting': ensure => running, hasrestart => true, subscribe => File['/srv/t/purged'];
  'stopping':   ensure => stopped;
}

class early { exec { 'echo early >> order': unless => 'grep -q early order' } }
stage { 'first': before => Stage['main'] }
class { 'early': stage => 'first' }
schedule { 'closed': period => never }
exec {
  'echo refreshed >> order': refreshonly => true, subscribe => [Class['early'], Service['restarting']];
  'id -un > /srv/t/chmod/who': user => 'nobody', umask => '177', creates => '/srv/t/chmod/who', require => File['/srv/t/chmod'];
  'echo blocked >> order':   require => File['/srv/t/refused'];
  'echo closed >> order':    schedule => 'closed';
  'echo noop >> order':      refreshonly => true, subscribe => File['/srv/t/withheld'];
}
