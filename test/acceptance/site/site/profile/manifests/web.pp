class profile::web {
  @@concat::fragment { "member ${trusted['certname']}":
    target  => 'members',
    content => "server ${trusted['certname']}\n",
    tag     => 'Web',
  }
  @@profile::check { $trusted['certname']: ports => [80, 443], thresholds => { 'warning' => 1, 'critical' => 5 } }
}
