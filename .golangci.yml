version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  exclusions:
    presets: [std-error-handling]
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    # The import table of docs/architecture.md. Tests may also use testnet's helpers.
    depguard:
      rules:
        trust:
          list-mode: lax
          files: ["${base-path}/trust/**", "!$test"]
          allow: [github.com/surety-network/surety/trust]
          deny:
            - { pkg: github.com/surety-network/surety, desc: trust imports nothing else of ours }
            - { pkg: net/http, desc: trust uses no network }
            - { pkg: os, desc: trust uses no disk }
        store:
          list-mode: lax
          files: ["${base-path}/store/**", "!$test"]
          allow: [github.com/surety-network/surety/trust, github.com/surety-network/surety/store]
          deny:
            - { pkg: github.com/surety-network/surety, desc: store may import trust }
        p2p:
          list-mode: lax
          files: ["${base-path}/p2p/**", "!$test"]
          allow: [github.com/surety-network/surety/trust, github.com/surety-network/surety/store, github.com/surety-network/surety/p2p]
          deny:
            - { pkg: github.com/surety-network/surety, desc: p2p may import trust and store }
        gateway:
          list-mode: lax
          files: ["${base-path}/gateway/**", "!$test"]
          allow: [github.com/surety-network/surety/trust, github.com/surety-network/surety/store, github.com/surety-network/surety/gateway]
          deny:
            - { pkg: github.com/surety-network/surety, desc: gateway may import trust and store }
        exchange:
          list-mode: lax
          files: ["${base-path}/exchange/**", "!$test"]
          allow: [github.com/surety-network/surety/trust, github.com/surety-network/surety/store, github.com/surety-network/surety/exchange]
          deny:
            - { pkg: github.com/surety-network/surety, desc: exchange may import trust and store }
        node:
          list-mode: lax
          files: ["${base-path}/node/**", "!$test"]
          deny:
            - { pkg: github.com/surety-network/surety/testnet, desc: forging and fault injection stay in testnet }

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/surety-network/surety]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
