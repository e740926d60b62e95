# Takes the place of ../hiera.yaml: three Ruby backends, in the path of every lookup.
version: 5
defaults: { datadir: data, data_hash: yaml_data }
hierarchy:
  - name: hosts, by pattern
    lookup_key: profile::by_pattern
    datadir: backends
    path: patterns.yaml
    options: { host: "%{trusted.certname}" }
  - name: one file for each class
    lookup_key: profile::by_class
    datadir: backends
    path: inventory
  - name: addresses
    data_dig: profile::addresses
    uris: ["site:%{trusted.extensions.pp_datacenter}", "site:all"]
  - name: role, datacenter and all
    paths:
      - roles/%{trusted.extensions.pp_role}.yaml
      - datacenters/%{trusted.extensions.pp_datacenter}.yaml
      - common.yaml
