profile::base::contact: ops-ams@example.com
