class profile::lb {
  concat { 'members': path => "${::root}/members" }
  Concat::Fragment <<| tag == 'web' |>>
  Profile::Check <<| |>>

  $webs = puppetdb_query('resources[certname] { type = "Class" and title = "Profile::Web" and environment = "production" order by certname }')
  file { "${::root}/queried": content => $webs.map |$row| { "${row['certname']}\n" }.join }
}
