node default {
  include profile::base, profile::metrics, profile::watchdog
  include lookup('profiles', Array[String], 'unique', [])
}
