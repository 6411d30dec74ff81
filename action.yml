name: safefix
description: Reports dependency advisories and what a pull request adds to an install, or fixes the advisories.
branding:
  icon: shield
  color: green

inputs:
  directory:
    description: The project's folder.
    default: .
  recursive:
    description: If true, every project below that folder.
    default: "false"
  baseline:
    description: A git revision or an earlier JSON report. Only the advisories that are new since then fail the step.
    default: ""
  mode:
    description: With report, nothing is changed. With fix, the checkout is fixed, and what is left does not fail the step.
    default: report
  test:
    description: In fix mode, a shell command. Only the upgrades under which it passes are kept.
    default: ""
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
  changed:
    description: Whether a fix changed any manifest or lockfile (true or false).
    value: ${{ steps.audit.outputs.changed }}
  files:
    description: The files that it changed, one on each line.
    value: ${{ steps.audit.outputs.files }}
  markdown:
    description: The report in Markdown.
    value: ${{ steps.audit.outputs.markdown }}
  markdown-file:
    description: The path of a file that holds that report.
    value: ${{ steps.audit.outputs.markdown-file }}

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
        BASELINE: ${{ inputs.baseline }}
        RECURSIVE: ${{ inputs.recursive }}
        MODE: ${{ inputs.mode }}
        TEST: ${{ inputs.test }}
        PYTHON: ${{ inputs.python }}
      run: |
        case "$MODE/$RECURSIVE" in
          report/true | report/false) options=(--dry-run) ;;
          fix/true | fix/false) options=(--yes) ;;
          *) echo "::error title=safefix::mode must be report or fix, and recursive true or false"; exit 2 ;;
        esac
        reports=$(mktemp -d "$RUNNER_TEMP/safefix-XXXXXX")
        options+=(--format github "--format=markdown=$reports/report.md" "--format=json=$reports/report.json")
        [ "$RECURSIVE" = false ] || options+=(--recursive)
        [ -z "$BASELINE" ] || options+=("--baseline=$BASELINE")
        [ -z "$TEST" ] || options+=("--test=$TEST")
        [ -z "$AUDIT_LEVEL" ] || options+=("--audit-level=$AUDIT_LEVEL")
        [ -z "$FAIL_ON" ] || options+=("--fail-on=$FAIL_ON")
        [ -z "$ADVISORIES" ] || options+=("--advisories=$ADVISORIES")
        [ -z "$SARIF_FILE" ] || options+=("--format=sarif=$SARIF_FILE")
        set -f
        for group in ${OMIT//,/ }; do
          options+=("--omit=$group")
        done
        [ "$DIRECTORY" = . ] || options+=(-- "$DIRECTORY")
        code=0
        "$EXECUTABLE" audit "${options[@]}" || code=$?

        files=""
        if [ "$MODE" = fix ] && [ -s "$reports/report.json" ]; then
          files=$("$PYTHON" -I -X utf8 -c '
        import json, os, pathlib, sys
        report, folder = json.load(sys.stdin), pathlib.Path(sys.argv[1]).resolve()
        for file in report["plan"]["files"] if report["status"] == "applied" else ():
            # The folder may be a workspace, below the root.
            root = next(each for each in (folder, *folder.parents) if (each / report["projects"][0]["lockfile"]).exists())
            print(pathlib.Path(os.path.relpath(root / file)).as_posix())
        ' "$DIRECTORY" < "$reports/report.json" | tr -d '\r')
        fi
        # No line of a report can guess this word, and so end an output early.
        end="end-$RANDOM$RANDOM$RANDOM$RANDOM"
        {
          echo "exit-code=$code"
          if [ -n "$files" ]; then echo changed=true; else echo changed=false; fi
          printf 'files<<%s\n%s\n%s\n' "$end" "$files" "$end"
          if [ -s "$reports/report.md" ]; then
            echo "markdown-file=$reports/report.md"
            printf 'markdown<<%s\n%s\n%s\n' "$end" "$(cat "$reports/report.md")" "$end"
          fi
        } >> "$GITHUB_OUTPUT"
        # A fix that leaves some advisories has done its work.
        [ "$MODE/$code" != fix/1 ] || code=0
        exit "$code"
