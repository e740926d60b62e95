# A name server with a key for each team.
class profile::names {
  class { 'dns': allow_recursion => ["${facts['networking']['network']}/24"] }
  ['apps', 'build', 'lab', 'mgmt'].each |$team| {
    dns::key { $team: secret => md5("${team}.${facts['networking']['domain']}") }
  }
}
