version: "2"
run:
  timeout: 15m
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
