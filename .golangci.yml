version: "2"
linters:
  enable: [depguard, errorlint, misspell, unconvert]
  exclusions:
    presets: [std-error-handling]
  settings:
    depguard:
      # Imports run one way: each folder of internal/ may import only those that stand before it here.
      rules:
        base:
          files: ["**/internal/base/**", "!$test"]
          deny:
            - pkg: github.com/desilt/desilt/internal/schema
            - pkg: github.com/desilt/desilt/internal/store
            - pkg: github.com/desilt/desilt/internal/parquet
            - pkg: github.com/desilt/desilt/internal/table
            - pkg: github.com/desilt/desilt/internal/catalog
            - pkg: github.com/desilt/desilt/internal/engine
            - pkg: github.com/desilt/desilt/internal/sql
            - pkg: github.com/desilt/desilt/internal/diagnose
            - pkg: github.com/desilt/desilt/internal/maintain
            - pkg: github.com/desilt/desilt/internal/ingest
        schema:
          files: ["**/internal/schema/**", "!$test"]
          deny:
            - pkg: github.com/desilt/desilt/internal/store
            - pkg: github.com/desilt/desilt/internal/parquet
            - pkg: github.com/desilt/desilt/internal/table
            - pkg: github.com/desilt/desilt/internal/catalog
            - pkg: github.com/desilt/desilt/internal/engine
            - pkg: github.com/desilt/desilt/internal/sql
            - pkg: github.com/desilt/desilt/internal/diagnose
            - pkg: github.com/desilt/desilt/internal/maintain
            - pkg: github.com/desilt/desilt/internal/ingest
        store:
          files: ["**/internal/store/**", "!$test"]
          deny:
            - pkg: github.com/desilt/desilt/internal/parquet
            - pkg: github.com/desilt/desilt/internal/table
            - pkg: github.com/desilt/desilt/internal/catalog
            - pkg: github.com/desilt/desilt/internal/engine
            - pkg: github.com/desilt/desilt/internal/sql
            - pkg: github.com/desilt/desilt/internal/diagnose
            - pkg: github.com/desilt/desilt/internal/maintain
            - pkg: github.com/desilt/desilt/internal/ingest
        parquet:
          files: ["**/internal/parquet/**", "!$test"]
          deny:
            - pkg: github.com/desilt/desilt/internal/table
            - pkg: github.com/desilt/desilt/internal/catalog
            - pkg: github.com/desilt/desilt/internal/engine
            - pkg: github.com/desilt/desilt/internal/sql
            - pkg: github.com/desilt/desilt/internal/diagnose
            - pkg: github.com/desilt/desilt/internal/maintain
            - pkg: github.com/desilt/desilt/internal/ingest
        table:
          files: ["**/internal/table/**", "!$test"]
          deny:
            - pkg: github.com/desilt/desilt/internal/catalog
            - pkg: github.com/desilt/desilt/internal/engine
            - pkg: github.com/desilt/desilt/internal/sql
            - pkg: github.com/desilt/desilt/internal/diagnose
            - pkg: github.com/desilt/desilt/internal/maintain
            - pkg: github.com/desilt/desilt/internal/ingest
        catalog:
          files: ["**/internal/catalog/**", "!$test"]
          deny:
            - pkg: github.com/desilt/desilt/internal/engine
            - pkg: github.com/desilt/desilt/internal/sql
            - pkg: github.com/desilt/desilt/internal/diagnose
            - pkg: github.com/desilt/desilt/internal/maintain
            - pkg: github.com/desilt/desilt/internal/ingest
        engine:
          files: ["**/internal/engine/**", "!$test"]
          deny:
            - pkg: github.com/desilt/desilt/internal/sql
            - pkg: github.com/desilt/desilt/internal/diagnose
            - pkg: github.com/desilt/desilt/internal/maintain
            - pkg: github.com/desilt/desilt/internal/ingest
        sql:
          files: ["**/internal/sql/**", "!$test"]
          deny:
            - pkg: github.com/desilt/desilt/internal/diagnose
            - pkg: github.com/desilt/desilt/internal/maintain
            - pkg: github.com/desilt/desilt/internal/ingest
        diagnose:
          files: ["**/internal/diagnose/**", "!$test"]
          deny:
            - pkg: github.com/desilt/desilt/internal/maintain
            - pkg: github.com/desilt/desilt/internal/ingest
        maintain:
          files: ["**/internal/maintain/**", "!$test"]
          deny:
            - pkg: github.com/desilt/desilt/internal/ingest
        formats:
          files: ["!**/internal/table/**", "!**/internal/catalog/**", "!**/tests/**", "!$test"]
          deny:
            - pkg: github.com/desilt/desilt/internal/table/delta
              desc: reach a format through the table contract
            - pkg: github.com/desilt/desilt/internal/table/iceberg
              desc: reach a format through the table contract
        panics:
          files: ["!**/internal/base/parallel/**", "!$test"]
          deny:
            - pkg: golang.org/x/sync/errgroup
              desc: use base/parallel, where a panic fails the group and not the process
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
