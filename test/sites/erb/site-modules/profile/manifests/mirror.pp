# Serves packages over rsync.
class profile::mirror {
  include rsync::server
  ['debian', 'rocky', 'gems', 'images', 'releases'].each |$tree| {
    rsync::server::module { $tree: path => "/srv/${tree}", hosts_allow => ['10.0.0.0/8'], comment => "${tree} mirror" }
  }
}
