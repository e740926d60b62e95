version: 5
hierarchy:
  - name: secrets
    path: secrets.eyaml
    lookup_key: eyaml_lookup_key
    options:
      pkcs7_private_key: /etc/puppet/keys/private_key.pkcs7.pem
      pkcs7_public_key: /etc/puppet/keys/public_key.pkcs7.pem
  - name: common
    path: common.yaml
    data_hash: yaml_data
