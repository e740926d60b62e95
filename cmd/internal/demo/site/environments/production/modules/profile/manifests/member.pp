define profile::member (String[1] $address) {
  file { "/etc/haproxy/www/${title}.cfg":
    content => "server ${title} ${address} check\n",
    notify  => Service['haproxy'],
  }
}
