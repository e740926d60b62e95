# A web server, with puppetlabs-apache.
class { 'apache': default_vhost => false, mpm_module => 'event' }
include apache::mod::rewrite, apache::mod::headers, apache::mod::status, apache::mod::proxy, apache::mod::proxy_http
user { 'shop': ensure => present, uid => 4300, home => '/srv/shop', managehome => true }
['shop', 'blog', 'docs'].each |$position, $site| {
  apache::vhost { "${site}.example.com":
    port          => 8080 + $position,
    docroot       => "/var/www/${site}",
    docroot_owner => 'shop',
    headers       => ['set X-Frame-Options DENY'],
    rewrites      => [{ rewrite_rule => ['^/old$ /new [R=301]'] }],
    proxy_pass    => [{ path => '/api', url => 'http://127.0.0.1:9000/' }],
  }
  file { "/var/www/${site}/index.html": content => "${site}\n" }
}
