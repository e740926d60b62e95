# A database server, with puppetlabs-postgresql.
class { 'postgresql::globals': version => '17' }
class { 'postgresql::server': listen_addresses => '127.0.0.1' }
postgresql::server::db { 'shop': user => 'shop', password => postgresql::postgresql_password('shop', 'secret', false, 'md5') }
postgresql::server::role { 'reader': login => false }
postgresql::server::database_grant { 'reader connects': privilege => 'CONNECT', db => 'shop', role => 'reader' }
postgresql::server::pg_hba_rule { 'the shop': type => 'host', database => 'shop', user => 'shop', address => '192.0.2.0/24', auth_method => 'md5' }
postgresql::server::config_entry { 'work_mem': value => '8MB' }
