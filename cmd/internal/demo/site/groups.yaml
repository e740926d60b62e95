groups:
  - name: all
    environment: production
    classes: [profile::base]
  - name: web servers
    parent: all
    rule: $trusted['extensions']['pp_role'] == 'web'
    classes: [profile::web]
  - name: load balancers
    parent: all
    rule: $trusted['extensions']['pp_role'] == 'lb'
    classes: [profile::balancer]
  - name: monitors
    parent: all
    rule: $trusted['extensions']['pp_role'] == 'monitor'
    classes: [profile::monitor]
