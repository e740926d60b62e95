'\Aweb\d*[05]\.':
  profile::base::canary: true
'\.ams\.':
  collectd::interval: 20
'\Adb':
  profile::base::contact: dba@%{facts.networking.domain}
