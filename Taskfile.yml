version: "3"

env:
  CGO_ENABLED: "0"
  GOFLAGS: -trimpath

vars:
  COMMIT: { sh: git describe --always --dirty --abbrev=40 --exclude='*' }
  LDFLAGS: -X bunraku/cmd/internal/cli.commit={{.COMMIT}}

tasks:
  build:
    desc: Build ./bunraku
    cmd: go build -ldflags '{{.LDFLAGS}}' -o bunraku ./cmd/bunraku

  test:
    desc: Install what the tests need, and run them
    cmd: test/run {{.CLI_ARGS}}

  lint:
    desc: Run go vet and golangci-lint on all code
    cmd: .ci/lint

  bench:
    desc: Time each interface, beside real Puppet where ../shared has the lab
    cmd: test/bench/run {{.CLI_ARGS}}

  release:
    desc: Build static binaries and Debian packages for amd64 and arm64, or for ARCHES, in dist/
    vars:
      ARCHES: '{{.ARCHES | default "amd64 arm64"}}'
    env:
      VERSION: { sh: "TZ=UTC git log -1 --date=format-local:%Y%m%d.%H%M%S --format=0.%cd+g%h" }
    cmds:
      - rm -rf dist && mkdir -p dist/man dist/completions
      - go run ./cmd/bunraku/packaging/manual dist/man && gzip -9n dist/man/*.1
      - for: [bash, zsh, fish]
        cmd: go run ./cmd/bunraku completion {{.ITEM}} > dist/completions/{{.ITEM}}
      - for: { var: ARCHES }
        cmd: |
          GOOS=linux GOARCH={{.ITEM}} go build -ldflags '-s -w {{.LDFLAGS}}' -o dist/bunraku-linux-{{.ITEM}} ./cmd/bunraku
          ARCH={{.ITEM}} go run github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.49.1 package \
            --config cmd/bunraku/packaging/nfpm.yaml --packager deb --target dist/

  acceptance:
    desc: Install the package in dist/, and move a real Puppet site to it and back, in the lab of ../shared
    cmds:
      - test/acceptance/install
      - test/acceptance/migration
