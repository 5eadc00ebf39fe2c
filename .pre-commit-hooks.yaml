- id: checkrail
  name: checkrail validate
  description: Checks what is committed for secrets, conflict markers, prompt injection and more.
  entry: checkrail validate --hook manager --
  language: system
  stages: [pre-commit, commit-msg, pre-push]
  always_run: true
  require_serial: true
  # A warning does not fail the hook, and would otherwise not be shown.
  verbose: true
