profile::base::contact: ops@example.com
profile::base::resolvers: [192.0.2.53, 198.51.100.53]
profile::base::limits:
  '*': { nofile: 65536, core: 0 }
  '@ops': { nproc: 4096 }
profile::metrics::graphite: graphite.%{trusted.extensions.pp_datacenter}.example.com
profile::watchdog::daemons: { sshd: 22, collectd: 25826, postfix: 25 }
collectd::purge: true
collectd::recurse: true
collectd::purge_config: true
collectd::manage_repo: false
collectd::minimum_version: '5.12'
collectd::collectd_hostname: "%{trusted.certname}"
postfix::relayhost: mail.%{trusted.extensions.pp_datacenter}.example.com
postfix::mta: true
postfix::manage_aliases: false
