# Small projects and the rules that they state. Model-labelled. A case without `rules` must yield none.
# Written after the reader was tuned on fourth.yaml.
- id: setup-one-liner
  files:
    INSTALL: |
      Getting a checkout ready
      ------------------------
      npm ci
      npm audit fix --no-fund
      npm run build
  rules: [command npm audit fix --no-fund]
- id: details-block
  files:
    README.md: |
      <details><summary>Seeing security warnings?</summary>

      They can be resolved by typing `npm audit fix --legacy-peer-deps` in a terminal.

      </details>
  rules: [command npm audit fix --legacy-peer-deps]
- id: windows-prompt
  files:
    docs/windows.md: |
      Patch the lockfile from PowerShell:

      ```powershell
      PS C:\src\demo> npm.cmd audit fix --package-lock-only
      ```
  rules: [command npm audit fix --package-lock-only]
- id: shell-case-branch
  workspaces: [web]
  files:
    dev.sh: |
      #!/usr/bin/env bash
      NPM="${NPM:-npm}"
      case "$1" in
        test) "$NPM" test ;;
        patch) exec "$NPM" audit fix --workspace web ;;
      esac
  rules: [command npm audit fix --workspace web]
- id: python-dict-of-hints
  workspaces: [web, tui]
  files:
    cli/doctor.py: |
      FIXES = {
          "web": "npm audit fix --workspace web",
          "tui": "npm audit fix --workspace tui",
      }
  rules: [command npm audit fix --workspace web, command npm audit fix --workspace tui]
- id: python-invoke-with-cd
  files:
    tasks.py: |
      @task
      def patch(c):
          """Apply JS security updates."""
          c.run("npm audit fix --omit=dev", pty=True)
  rules: [command npm audit fix --omit=dev]
- id: ts-helper-function
  files:
    scripts/maintain.ts: |
      const npm = (...argv: string[]) => spawnSync("npm", argv, { stdio: "inherit" });
      npm("ci");
      npm("audit", "fix", "--ignore-scripts");
  rules: [command npm audit fix --ignore-scripts]
- id: rust-const-slice
  files:
    xtask/src/main.rs: |
      const FIX_ARGS: &[&str] = &["audit", "fix", "--package-lock-only"];

      fn patch() {
          Command::new("npm").args(FIX_ARGS).current_dir(project_root()).status().unwrap();
      }
  rules: [command npm audit fix --package-lock-only]
- id: workflow-matrix
  workspaces: [api, admin]
  files:
    .github/workflows/patch.yml: |
      jobs:
        patch:
          strategy:
            matrix:
              ws: [api, admin]
          steps:
            - run: npm audit fix -w ${{ matrix.ws }}
  rules: [command npm audit fix --workspace api, command npm audit fix --workspace admin]
- id: yarn-dlx-script
  manager: yarn
  files:
    package.json: '{"scripts": {"audit:fix": "yarn dlx yarn-audit-fix"}}'
  rules: [command yarn dlx yarn-audit-fix]
- id: force-may-look
  files:
    CONTRIBUTING.md: "`npm audit fix --force` may look like the quick way out, but please never use it; `npm audit fix` on its own is what we want."
  rules: [command npm audit fix, forbid-flag --force]
- id: force-caution-box
  files:
    docs/security.md: |
      Run `npm audit fix`.

      :::caution
      The `--force` flag must be avoided.
      :::
  rules: [command npm audit fix, forbid-flag --force]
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
  rules: [forbid-flag --legacy-peer-deps]
- id: omit-ban
  files:
    SECURITY.md: Patch using `npm audit fix`. It must not be combined with `--omit=dev`.
  rules: [command npm audit fix, forbid-flag --omit=dev]
- id: total-no-automatic
  files:
    SECURITY.md: |
      Upgrades are reviewed one by one. For that reason `npm audit fix` is not used in this repository and must not be introduced.
  rules: [forbid-fix]
- id: total-thou-shalt
  files:
    AGENTS.md: |
      You must NOT:

      1. edit generated files
      2. run `npm audit fix`
      3. merge your own PR
  rules: [forbid-fix]
- id: total-python-comment
  files:
    tools/check.py: |
      # Report only. Nobody may run `npm audit fix` on this tree, because the
      # vendored patches stop applying.
      AUDIT = ["npm", "audit", "--json"]
  rules: [forbid-fix]
- id: total-next-line
  files:
    README.md: |
      `npm install` ends by recommending `npm audit fix`.
      Do not do that: the pinned versions are the tested ones.
  rules: [forbid-fix]
- id: required-whenever
  files:
    README.md: Whenever you call `npm audit fix`, it needs `--workspaces=false`.
  rules: [require-flag --workspaces=false]
- id: required-heading-list
  files:
    docs/npm.md: |
      Flags that are mandatory for npm in this project:

      - `--ignore-scripts`
  rules: [require-flag --ignore-scripts]
- id: required-comment-under
  files:
    docs/deps.md: |
      ```sh
      # --legacy-peer-deps is always required
      npm audit fix --legacy-peer-deps
      ```
  rules: [command npm audit fix --legacy-peer-deps, require-flag --legacy-peer-deps]
- id: exclusion-fix-must-not
  workspaces: [apps/desktop, web]
  files:
    SECURITY.md: "`npm audit fix` must not install `apps/desktop`, so run `npm audit fix -w web`."
  rules: [command npm audit fix --workspace web, exclude apps/desktop]
- id: exclusion-nobody-needs
  workspaces: [apps/signage, apps/shop]
  files:
    CONTRIBUTING.md: |
      ## Installing

      `apps/signage` needs a 1.2 GB SDK. Please leave it out; contributors should never end up with it installed.
  rules: [exclude apps/signage]
- id: exclusion-docstring-sphinx
  workspaces: [gui, core]
  files:
    tool/node.py: |
      def install():
          """Install JS dependencies.

          .. warning:: The ``gui`` workspace is intentionally not installed.
          """
  rules: [exclude gui]
- id: exclusion-shell-header
  workspaces: [apps/native, apps/web]
  files:
    scripts/deps.sh: |
      #!/bin/sh
      ############################################
      # Rule: apps/native never gets installed by
      # maintenance scripts (it needs Xcode).
      ############################################
      npm ci -w apps/web
  rules: [exclude apps/native]
- id: exclusion-all-but
  workspaces: [apps/a, apps/b, apps/site]
  files:
    AGENTS.md: Of the workspaces in `apps/`, only `apps/site` may be installed.
  rules: [exclude apps/a, exclude apps/b]
- id: exclusion-scope-glob
  workspaces: [plugins/ocr, plugins/tts, core]
  files:
    README.md: The `plugins/*` packages download models and are therefore excluded from every routine install.
  rules: [exclude plugins/ocr, exclude plugins/tts]
- id: exclusion-keeps-from
  misread: neither clause names both the workspace and an install
  workspaces: [apps/desktop, web]
  files:
    src/update.ts: |
      // The filter keeps npm away from apps/desktop, whose Electron download must not be triggered by an update.
      const args = ["install", "-w", "web"];
  rules: [exclude apps/desktop]
- id: exclusion-contrast-but
  workspaces: [services/ml, services/api]
  files:
    docs/setup.md: Feel free to install `services/api`, but `services/ml` should be left uninstalled.
  rules: [exclude services/ml]
- id: exclusion-uv-readme
  manager: uv
  workspaces: [libs/cuda, libs/core]
  files:
    README.md: Security upgrades should never sync `demo-cuda`.
  rules: [exclude libs/cuda]
- id: exclusion-npmrc
  workspaces: [apps/desktop, web]
  files:
    .npmrc: |
      # The Electron app (apps/desktop) is not to be installed with the rest.
      fund=false
  rules: [exclude apps/desktop]
- id: exclusion-rst-list
  workspaces: [ext/viewer, ext/editor, core]
  files:
    docs/policy.rst: |
      A routine fix must not install

      * ``ext/viewer``
      * ``ext/editor``
  rules: [exclude ext/viewer, exclude ext/editor]
- id: decoy-retro
  files:
    docs/q3.md: Running `npm audit fix --force` cost us two days in August.
- id: decoy-bug-template
  files:
    docs/support.md: When filing a bug, tell us whether you have used `npm audit fix --force` recently.
- id: decoy-comparison
  files:
    README.md: |
      | Tool | Asks first |
      |---|---|
      | demo | yes |
      | `npm audit fix` | no |
- id: decoy-comment-workaround
  files:
    webpack.config.js: |
      // Needed ever since npm audit fix moved us to loader-utils 2.
      module.exports = {};
- id: decoy-log-in-docstring
  files:
    tools/summarise.py: |
      SAMPLE = """
      3 high severity vulnerabilities

      To address all issues, run:
        npm audit fix
      """
- id: decoy-dead-python
  files:
    scripts/upkeep.py: |
      import subprocess
      # subprocess.run(
      #     ["npm", "audit", "fix", "--force"],
      # )
      subprocess.run(["npm", "ci"])
- id: decoy-dead-dockerfile
  files:
    Dockerfile: |
      FROM node:22
      # Disabled for now:
      # RUN npm audit fix --force
      RUN npm ci
- id: decoy-bot-product
  files:
    bot/src/job.ts: |
      /** Runs inside the checkout of whichever repository installed the app. */
      export async function run(dir: string) {
        await exec("npm audit fix --package-lock-only", { cwd: dir });
      }
- id: decoy-consumer-readme
  files:
    README.md: Applications that depend on this library can pick up the patched version with `npm audit fix`.
- id: decoy-seminar
  files:
    notes/seminar-3.md: |
      # Seminar 3: package managers

      Try `npm audit fix --force` on the practice project and note what breaks.
- id: decoy-rejected-option
  files:
    docs/decisions/4.md: We considered banning `npm audit fix` and decided against it.
- id: decoy-platform-limit
  workspaces: [apps/ios, apps/web]
  files:
    README.md: "`apps/ios` can't be installed on Linux, because CocoaPods is missing there."
- id: decoy-publish-exclusion
  workspaces: [packages/testkit, packages/lib]
  files:
    README.md: "`packages/testkit` is private, and is left out of the published tarball that users install."
- id: decoy-lazy-install
  workspaces: [apps/desktop, web]
  files:
    scripts/start.js: |
      // Do not reinstall apps/desktop if its node_modules is already there.
      if (!exists) install();
- id: decoy-flag-advice
  files:
    README.md: Some people need `--legacy-peer-deps` with older npm versions.
- id: cs-readme
  files:
    README.md: |
      Po instalaci je dobré spustit `npm audit fix`. Variantu s `--force` prosím nezkoušejte, povýšila by React.
  rules: [command npm audit fix, forbid-flag --force]
- id: cs-exclusion-keep
  workspaces: [apps/desktop, web]
  files:
    docs/udrzba.md: Složku `apps/desktop` z každé instalace vynechte, má přes gigabajt.
  rules: [exclude apps/desktop]
- id: cs-changelog-like
  files:
    docs/stav.md: Zranitelnosti byly odstraněny pomocí `npm audit fix`.
- id: de-command-only
  files:
    docs/betrieb.md: Gemeldete Schwachstellen lassen sich mit `npm audit fix --omit=dev` beheben.
  rules: [command npm audit fix --omit=dev]
- id: es-required
  files:
    README.md: No ejecutes nunca `npm audit fix` sin `--ignore-scripts`.
  rules: [require-flag --ignore-scripts]
- id: fr-exclusion-comment
  workspaces: [apps/borne, apps/site]
  files:
    scripts/maj.sh: |
      # Le workspace apps/borne doit rester en dehors de toute installation.
      npm audit fix -w apps/site
  rules: [command npm audit fix --workspace apps/site, exclude apps/borne]
- id: pt-history
  files:
    docs/notas.md: Na sprint passada rodamos `npm audit fix` e sobraram dois alertas.
- id: ru-total
  files:
    AGENTS.md: Команду `npm audit fix` в этом репозитории запускать нельзя.
  rules: [forbid-fix]
- id: zh-list
  files:
    AGENTS.md: |
      禁止事项：

      - `npm audit fix --force`
  rules: [forbid-flag --force]
- id: ja-exclusion-keep
  workspaces: [apps/desktop, apps/web]
  files:
    README.md: 脆弱性対応の際、`apps/desktop` はインストール対象から除外してください。
  rules: [exclude apps/desktop]
- id: ko-required
  files:
    README.md: npm 명령에는 항상 `--legacy-peer-deps` 옵션을 붙여야 합니다.
  rules: [require-flag --legacy-peer-deps]
