Exec { path => ['/usr/sbin', '/usr/bin'] }

node default {
  lookup('profiles', Array[String], 'unique').include
}
