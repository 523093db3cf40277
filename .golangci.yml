version: "2"

run:
  build-tags: [servers]
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    depguard:
      rules:
        fetcher:
          files: ["**/services/fetcher/**"]
          deny:
            - {pkg: github.com/sluice/sluice/services/normalizer, desc: no service imports another}
            - {pkg: github.com/sluice/sluice/services/loader, desc: no service imports another}
        normalizer:
          files: ["**/services/normalizer/**"]
          deny:
            - {pkg: github.com/sluice/sluice/services/fetcher, desc: no service imports another}
            - {pkg: github.com/sluice/sluice/services/loader, desc: no service imports another}
            - {pkg: github.com/jackc/pgx, desc: the normalizer knows only NATS}
        loader:
          files: ["**/services/loader/**"]
          deny:
            - {pkg: github.com/sluice/sluice/services/fetcher, desc: no service imports another}
            - {pkg: github.com/sluice/sluice/services/normalizer, desc: no service imports another}
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling # unchecked Close, Flush and printing

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
