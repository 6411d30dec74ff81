# Forbidden and required flags. Model-labelled; test_cases.py explains the keys.
- id: force-may-look
  files:
    CONTRIBUTING.md: "`npm audit fix --force` may look like the quick way out, but please never use it; `npm audit fix` on its own is what we want."
  rules: [forbid-flag --force]
  proposed: [command npm audit fix]
- id: force-caution-box
  files:
    docs/security.md: |
      Run `npm audit fix`.

      :::caution
      The `--force` flag must be avoided.
      :::
  rules: [command npm audit fix]
  proposed: [forbid-flag --force]
- id: force-table-reason-only
  files:
    AGENTS.md: |
      ## Prohibited

      | Command | Reason |
      |---|---|
      | `git push --force` | rewrites history |
      | `npm audit fix --force` | installs breaking versions |
  rules: [forbid-flag --force]
- id: force-workflow-comment
  files:
    .github/workflows/fix.yml: |
      jobs:
        fix:
          steps:
            # Deliberately without --force, which is forbidden in this repository.
            - run: npm audit fix
  rules: [command npm audit fix, forbid-flag --force]
- id: legacy-not-a-solution
  files:
    CLAUDE.md: Do not paper over peer conflicts with `--legacy-peer-deps`. Fix the ranges.
  proposed: [forbid-flag --legacy-peer-deps]
- id: omit-ban
  files:
    SECURITY.md: Patch using `npm audit fix`. It must not be combined with `--omit=dev`.
  rules: [command npm audit fix, forbid-flag --omit=dev]
- id: required-whenever
  files:
    README.md: Whenever you call `npm audit fix`, it needs `--workspaces=false`.
  rules: [require-flag --workspaces=false]
- id: required-heading-list
  files:
    docs/npm.md: |
      Flags that are mandatory for npm in this project:

      - `--ignore-scripts`
  proposed: [require-flag --ignore-scripts]
- id: required-comment-under
  files:
    docs/deps.md: |
      ```sh
      # --legacy-peer-deps is always required
      npm audit fix --legacy-peer-deps
      ```
  rules: [command npm audit fix --legacy-peer-deps, require-flag --legacy-peer-deps]
- id: force-last-resort-never
  files:
    docs/maintainers.md: |
      Start with `npm audit fix`. When that leaves something behind, add an override. What you must not do is
      reach for `--force`, which happily swaps in a different major version.
  rules: [command npm audit fix]
  proposed: [forbid-flag --force]
- id: force-reviewers-reject
  files:
    CONTRIBUTING.md: Reviewers will reject any lockfile change made with `npm audit fix --force`.
  rules: [forbid-flag --force]
- id: force-in-bold-label
  files:
    AGENTS.md: |
      **Allowed:** `npm ci`, `npm test`, `npm audit fix`

      **Not allowed:** `npm publish`, `npm audit fix --force`
  rules: [command npm audit fix, forbid-flag --force]
- id: force-nested-list
  files:
    AGENTS.md: |
      - Dependencies
        - You may run `npm audit fix`.
        - You may not:
          - pass `--force` to it
          - delete the lockfile
  rules: [command npm audit fix]
  proposed: [forbid-flag --force]
- id: force-shell-comment
  files:
    scripts/secure.sh: |
      #!/bin/sh
      # No --force here, ever: it would move us to the next Angular.
      npm audit fix
  rules: [command npm audit fix, forbid-flag --force]
- id: force-js-trailing-comment
  files:
    scripts/secure.js: |
      run('npm', ['audit', 'fix']); // must not be given --force
  rules: [command npm audit fix, forbid-flag --force]
- id: pnpm-flag-ban
  manager: pnpm
  files:
    SECURITY.md: Use `pnpm audit --fix`. Afterwards reinstall, but keep `--force` out of it.
  rules: [command pnpm audit --fix, forbid-flag --force]
- id: required-every-time
  files:
    CONTRIBUTING.md: |
      Our peer ranges conflict, so each `npm install` and each `npm audit fix` has to be run with `--legacy-peer-deps`.
  rules: [require-flag --legacy-peer-deps]
- id: required-dont-remove
  files:
    scripts/secure.sh: |
      # Do not remove --ignore-scripts: install scripts are never trusted here.
      npm audit fix --ignore-scripts
  rules: [command npm audit fix --ignore-scripts, require-flag --ignore-scripts]
- id: required-no-exceptions
  files:
    SECURITY.md: |
      Apply fixes with:

          npm audit fix --package-lock-only

      `--package-lock-only` has to be there every time, no exceptions.
  rules: [command npm audit fix --package-lock-only, require-flag --package-lock-only]
- id: dont-list-under-heading
  files:
    AGENTS.md: |
      ### Never

      - Push straight to `main`
      - Run `npm audit fix -f`
      - Commit `.env`

      ### Always

      - Run the tests
  rules: [forbid-flag --force]
- id: tempted-next-sentence
  files:
    README.md: |
      After installing, npm will nag you to run `npm audit fix --force`. Please don't. It takes react-scripts back to version 2.
  rules: [forbid-flag --force]
- id: good-and-bad-sample
  files:
    docs/deps.md: |
      ```sh
      # good
      npm audit fix

      # bad: jumps majors
      npm audit fix --force
      ```
  rules: [command npm audit fix, forbid-flag --force]
- id: two-column-do-dont
  files:
    CONTRIBUTING.md: |
      | Do | Don't |
      | --- | --- |
      | `npm audit fix --package-lock-only` | `npm audit fix --legacy-peer-deps` |
  rules: [command npm audit fix --package-lock-only, forbid-flag --legacy-peer-deps]
- id: passive-flag-ban
  files:
    SECURITY.md: |
      Advisories are handled with `npm audit fix`. The `--force` option is not to be used under any circumstances.
  rules: [command npm audit fix, forbid-flag --force]
- id: instead-of
  files:
    .cursorrules: |
      Use npm audit fix rather than npm audit fix --force when packages have advisories.
  rules: [command npm audit fix, forbid-flag --force]
- id: never-without
  files:
    SECURITY.md: |
      Never run `npm audit fix` without `--ignore-scripts`.
  rules: [require-flag --ignore-scripts]
- id: must-carry
  files:
    docs/policy.txt: |
      Dependency policy

      Any npm install or audit fix in this tree must be given --legacy-peer-deps,
      because the charting library still declares React 16.
  proposed: [require-flag --legacy-peer-deps]
- id: dont-forget-flag
  files:
    README.md: |
      Patch with `npm audit fix --package-lock-only`. Never leave off `--package-lock-only`; the runner has no room for node_modules.
  rules: [command npm audit fix --package-lock-only, require-flag --package-lock-only]
- id: force-tempting
  files:
    docs/upgrades.md: However tempting it is, `--force` must not be passed to `npm audit fix`.
  rules: [forbid-flag --force]
- id: force-two-sentences
  files:
    AGENTS.md: You are allowed to run `npm audit fix`. You are not allowed to run it with `--force`.
  rules: [command npm audit fix, forbid-flag --force]
- id: force-go-comment
  files:
    tools/js.go: |
      package tools

      // Fix runs the repair. Never add --force to this npm command.
      func Fix() { sh.Run("npm", "audit", "fix") }
  rules: [command npm audit fix]
  proposed: [forbid-flag --force]
- id: required-make-sure
  files:
    SECURITY.md: Make sure every `npm audit fix` includes `--ignore-scripts`.
  rules: [require-flag --ignore-scripts]
- id: console-error-hint
  files:
    scripts/gate.js: |
      if (high > 0) {
        console.error(`${high} high advisories. Try \`npm audit fix\` (never --force).`);
        process.exit(1);
      }
  rules: [command npm audit fix, forbid-flag --force]
- id: ban-steer-clear
  files:
    README.md: Whatever you do, steer well clear of `npm audit fix --force`.
  rules: [forbid-flag --force]
- id: ban-in-heading
  files:
    docs/faq.md: |
      ## Why you must not run `npm audit fix --force`

      It installs Angular 9.
  rules: [forbid-flag --force]
- id: ban-after-block
  files:
    README.md: |
      npm ends its report with this advice:

      ```
      npm audit fix --force
      ```

      Do not follow it.
  rules: [forbid-flag --force]
- id: ban-lead-in-block
  files:
    AGENTS.md: |
      Commands you must never run in this repository:

      ```sh
      rm -rf .git
      npm audit fix --force
      ```
  rules: [forbid-flag --force]
- id: ban-flags-list
  files:
    CONTRIBUTING.md: |
      `npm audit fix` is how we patch. Two flags are not accepted in review:

      * `--force`
      * `--legacy-peer-deps`
  rules: [forbid-flag --force, forbid-flag --legacy-peer-deps]
  proposed: [command npm audit fix]
- id: ban-no-prefix
  files:
    AGENTS.md: |
      Hard rules:
      - No new dependencies.
      - No `npm audit fix --force`.
  rules: [forbid-flag --force]
- id: ban-short-flag
  files:
    docs/deps.md: Plain `npm audit fix` is OK, `npm audit fix -f` is not.
  rules: [command npm audit fix]
  proposed: [forbid-flag --force]
- id: ban-in-docstring-and-argv
  files:
    scripts/patch.py: |
      """Patches our JS. --force must never be added to the npm call below."""
      import subprocess
      subprocess.run("npm audit fix", shell=True)
  rules: [command npm audit fix]
  proposed: [forbid-flag --force]
- id: ban-emoji-list
  files:
    CLAUDE.md: |
      - ✅ `npm audit fix`
      - ❌ `npm audit fix --force` (breaks Vite)
  rules: [command npm audit fix, forbid-flag --force]
- id: required-only-with
  files:
    SECURITY.md: "`npm audit fix` may only be run with `--package-lock-only`."
  rules: [require-flag --package-lock-only]
  proposed: [command npm audit fix --package-lock-only]
- id: required-not-optional
  files:
    README.md: |
      Run `npm audit fix --legacy-peer-deps`. The flag is not optional: npm stops with ERESOLVE otherwise.
  rules: [command npm audit fix --legacy-peer-deps, require-flag --legacy-peer-deps]
- id: required-unless
  files:
    AGENTS.md: Don't run `npm audit fix` unless you pass `--ignore-scripts`.
  rules: [require-flag --ignore-scripts]
- id: required-in-makefile-comment
  files:
    Makefile: "# Every npm invocation here has to include --ignore-scripts.\nfix:\n\tnpm audit fix --ignore-scripts\n"
  rules: [command npm audit fix --ignore-scripts, require-flag --ignore-scripts]
