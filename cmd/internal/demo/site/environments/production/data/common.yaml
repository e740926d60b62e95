lookup_options:
  profile::balancer::password:
    convert_to: Sensitive
profile::base::time_server: ntp1.example.com
profile::balancer::password: made-up-for-the-demo
