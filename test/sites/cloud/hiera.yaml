---
version: 5
hierarchy:
  - name: Role
    path: "roles/%{trusted.extensions.pp_role}.yaml"
  - name: Common
    path: common.yaml
