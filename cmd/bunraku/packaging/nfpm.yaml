# Read by `task release`, which sets ARCH and VERSION and fills dist/.
name: bunraku
arch: ${ARCH}
version: ${VERSION}
version_schema: none
section: admin
priority: optional
maintainer: The Bunraku maintainers
description: |
  Puppet server, database, classifier and agent in one binary
  Bunraku compiles Puppet code unchanged and serves stock agents, in place of
  Puppet Server, PuppetDB and a node classifier.
depends: [passwd]
recommends: [puppet-agent | openvox-agent]
umask: 0o022
contents:
  - { src: "dist/bunraku-linux-${ARCH}", dst: /usr/bin/bunraku, expand: true }
  - { src: cmd/bunraku/packaging/bunraku.yaml, dst: /etc/bunraku/bunraku.yaml, type: config }
  - { src: cmd/bunraku/packaging/*.service, dst: /usr/lib/systemd/system/ }
  - { src: dist/man/*.1.gz, dst: /usr/share/man/man1/ }
  - { src: dist/completions/bash, dst: /usr/share/bash-completion/completions/bunraku }
  - { src: dist/completions/zsh, dst: /usr/share/zsh/vendor-completions/_bunraku }
  - { src: dist/completions/fish, dst: /usr/share/fish/vendor_completions.d/bunraku.fish }
  - { src: docs/*.md, dst: /usr/share/doc/bunraku/ }
scripts:
  postinstall: cmd/bunraku/packaging/postinst
  preremove: cmd/bunraku/packaging/prerm
