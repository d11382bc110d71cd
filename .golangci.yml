version: "2"

run:
  build-tags: [backends, matrix, packages, scale, sweep]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
  exclusions:
    # Unchecked Close, Remove and printing, where there is nothing to do about a failure.
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
