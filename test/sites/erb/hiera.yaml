version: 5
defaults: { datadir: data, data_hash: yaml_data }
hierarchy:
  - name: role, datacenter and all
    paths:
      - roles/%{trusted.extensions.pp_role}.yaml
      - datacenters/%{trusted.extensions.pp_datacenter}.yaml
      - common.yaml
