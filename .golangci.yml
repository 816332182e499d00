version: "2"
linters:
  enable: [errorlint, misspell, unconvert]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
