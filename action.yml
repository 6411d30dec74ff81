name: safefix
description: Reports dependency advisories, and what fixing them would change and cost. It changes nothing.
branding:
  icon: shield
  color: green

inputs:
  directory:
    description: The project's folder.
    default: .
  audit-level:
    description: The lowest severity that fails the step (info, low, moderate, high or critical).
    default: ""
  omit:
    description: Dependency groups to leave out, such as dev, separated by spaces or commas.
    default: ""
  fail-on:
    description: Which advisories fail the step (any, fixable or never).
    default: ""
  advisories:
    description: A file or folder of advisories to use in place of the registry's.
    default: ""
  sarif-file:
    description: Where to write a SARIF report as well.
    default: ""
  python:
    description: The Python, 3.11 or later, to install safefix with.
    default: python3
  executable:
    description: A safefix that is already installed. With it, the action installs nothing.
    default: ""

outputs:
  exit-code:
    description: safefix's exit code.
    value: ${{ steps.audit.outputs.exit-code }}

# Inputs reach the scripts through the environment, so that none can become shell code.
runs:
  using: composite
  steps:
    - id: install
      name: Install safefix
      if: inputs.executable == ''
      shell: bash
      env:
        PYTHON: ${{ inputs.python }}
      run: |
        venv="$RUNNER_TEMP/safefix"
        # -I keeps the checkout's own modules off Python's path.
        "$PYTHON" -I -m venv "$venv"
        bin="$venv/bin"
        [ -d "$bin" ] || bin="$venv/Scripts"
        "$bin/python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
        echo "executable=$bin/safefix" >> "$GITHUB_OUTPUT"

    - id: audit
      name: Audit
      shell: bash
      env:
        EXECUTABLE: ${{ inputs.executable || steps.install.outputs.executable }}
        DIRECTORY: ${{ inputs.directory }}
        AUDIT_LEVEL: ${{ inputs.audit-level }}
        OMIT: ${{ inputs.omit }}
        FAIL_ON: ${{ inputs.fail-on }}
        ADVISORIES: ${{ inputs.advisories }}
        SARIF_FILE: ${{ inputs.sarif-file }}
      run: |
        options=(--dry-run --format github)
        [ -z "$AUDIT_LEVEL" ] || options+=("--audit-level=$AUDIT_LEVEL")
        [ -z "$FAIL_ON" ] || options+=("--fail-on=$FAIL_ON")
        [ -z "$ADVISORIES" ] || options+=("--advisories=$ADVISORIES")
        [ -z "$SARIF_FILE" ] || options+=("--format=sarif=$SARIF_FILE")
        set -f
        for group in ${OMIT//,/ }; do
          options+=("--omit=$group")
        done
        code=0
        "$EXECUTABLE" audit "${options[@]}" -- "$DIRECTORY" || code=$?
        echo "exit-code=$code" >> "$GITHUB_OUTPUT"
        exit "$code"
