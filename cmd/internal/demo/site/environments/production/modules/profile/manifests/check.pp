define profile::check (String[1] $address) {
  file { "/etc/monitor/${title}.conf":
    content => "ping ${address}\n",
  }
}
