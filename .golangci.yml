version: "2"
linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    # A rule names a row of the table in docs/architecture.md, and the rows that may import it.
    depguard:
      rules:
        tui:
          files: [$all, "!$test", "!**/cmd/**"]
          deny: [{pkg: github.com/ibdump-analyze/ibdump-analyze/tui}]
        live:
          files: [$all, "!$test", "!**/cmd/**", "!**/internal/live/**"]
          deny: [{pkg: github.com/ibdump-analyze/ibdump-analyze/internal/live}]
        output:
          files: [$all, "!$test", "!**/cmd/**", "!**/internal/test/**", "!**/tui/*", "!**/internal/live/**", "!**/internal/output/**"]
          deny: [{pkg: github.com/ibdump-analyze/ibdump-analyze/internal/output}]
        applog:
          files: [$all, "!$test", "!**/cmd/**", "!**/tui/*", "!**/internal/output/**"]
          deny: [{pkg: github.com/ibdump-analyze/ibdump-analyze/internal/applog}]
        analyzer:
          files: [$all, "!$test", "!**/cmd/**", "!**/internal/test/**", "!**/tui/*", "!**/internal/live/**", "!**/internal/output/**", "!**/internal/applog/*", "!**/internal/merge/*"]
          deny: [{pkg: github.com/ibdump-analyze/ibdump-analyze/analyzer$}]
        check:
          files: [$all, "!$test", "!**/analyzer/*"]
          deny: [{pkg: github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/check}]
        evidence:
          files: [$all, "!$test", "!**/analyzer/*", "!**/check/*"]
          deny: [{pkg: github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence}]
        join:
          files: [$all, "!$test", "!**/analyzer/*", "!**/evidence/*"]
          deny: [{pkg: github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/join}]
        align:
          files: [$all, "!$test", "!**/analyzer/*", "!**/evidence/*", "!**/join/*"]
          deny: [{pkg: github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/align}]
        track:
          files: [$all, "!$test", "!**/analyzer/*", "!**/track/**"]
          deny: [{pkg: github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track}]
        decode:
          files: [$all, "!$test", "!**/cmd/**", "!**/internal/test/**", "!**/tui/*", "!**/internal/live/**", "!**/internal/output/**", "!**/analyzer/**", "!**/internal/decode/**"]
          deny: [{pkg: github.com/ibdump-analyze/ibdump-analyze/internal/decode}]
        tests:
          files: [$all, "!$test", "!**/internal/test/**", "!**/lab/**", "!**/layertest/*"]
          deny: [{pkg: github.com/ibdump-analyze/ibdump-analyze/internal/test}]
    misspell:
      ignore-rules: [analyse, analysed]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
