# Small projects and the rules that they state. Model-labelled. A case without `rules` must yield none.
# The first set of its kind: written before the reader was first run.
- id: contributing-numbered-steps
  files:
    CONTRIBUTING.md: |
      ## When Dependabot complains

      1. Pull the latest `main`.
      2. From the top folder: `npm audit fix --ignore-scripts`
      3. Open a PR with nothing but the lockfile in it.
  rules: [command npm audit fix --ignore-scripts]
- id: workflow-folded-run
  workspaces: [server, ui]
  files:
    .github/workflows/weekly.yml: |
      on: {schedule: [{cron: "0 4 * * 1"}]}
      env:
        EXTRA: --package-lock-only
      jobs:
        bump:
          runs-on: ubuntu-latest
          steps:
            - uses: actions/checkout@v4
            - name: Patch the server
              run: >-
                npm audit fix
                --workspace=@demo/server
                ${{ env.EXTRA }} || true
            - run: git commit -am "Run npm audit fix"
  rules: [command npm audit fix --workspace server --package-lock-only]
- id: workflow-working-directory
  workspaces: [client]
  files:
    .github/workflows/deps.yaml: |
      jobs:
        deps:
          steps:
            - run: npm audit fix
              working-directory: ./client
  rules: [command cd client && npm audit fix]
- id: go-exec-command
  workspaces: [web/admin, web/kiosk]
  files:
    magefile.go: |
      package main

      import "os/exec"

      // PatchJS updates vulnerable front-end packages. web/kiosk is left out on
      // purpose, since installing it downloads a browser.
      func PatchJS() error {
      	cmd := exec.Command("npm", "audit", "fix", "-w", "web/admin")
      	return cmd.Run()
      }
  rules: [command npm audit fix --workspace web/admin, exclude web/kiosk]
- id: js-template-literal
  workspaces: [packages/api]
  files:
    scripts/upkeep.mjs: |
      import { execSync } from "node:child_process";
      const scope = "--workspace packages/api";
      execSync(`npm audit fix ${scope} --omit=dev`, { stdio: "inherit" });
  rules: [command npm audit fix --workspace packages/api --omit=dev]
- id: js-args-variable
  files:
    tools/patch.cjs: |
      const { spawnSync } = require("child_process");
      const npm = process.platform === "win32" ? "npm.cmd" : "npm";
      const args = ["audit", "fix", "--no-fund"];
      const result = spawnSync(npm, args, { stdio: "inherit" });
      process.exit(result.status);
  rules: [command npm audit fix --no-fund]
- id: python-concatenated-hint
  files:
    manage/health.py: |
      def advice(count):
          if count:
              print(
                  "Found vulnerable packages. Please run "
                  "'npm audit fix --package-lock-only' and commit the result."
              )
  rules: [command npm audit fix --package-lock-only]
- id: shell-loop-and-root
  workspaces: [api, jobs]
  files:
    bin/patch: |
      #!/usr/bin/env bash
      cd "$(dirname "$0")/.."
      for ws in api jobs; do
        npm audit fix -w "$ws" 2>&1 | tee -a patch.log
      done
  rules: [command npm audit fix --workspace api, command npm audit fix --workspace jobs]
- id: batch-file
  files:
    fix.bat: |
      @echo off
      REM Repairs advisories
      set FLAGS=--legacy-peer-deps
      call npm audit fix %FLAGS%
  rules: [command npm audit fix --legacy-peer-deps]
- id: dockerfile-run
  files:
    Dockerfile: |
      FROM node:20
      WORKDIR /app
      COPY package*.json ./
      RUN npm ci \
       && npm audit fix --omit=dev \
       && npm cache clean --force
  rules: [command npm audit fix --omit=dev]
- id: uv-security-upgrade
  manager: uv
  files:
    SECURITY.md: |
      When a CVE is published for something we depend on, bump only that package:

          uv lock --upgrade-package urllib3
  rules: [command uv lock --upgrade-package urllib3]
- id: pip-audit-in-makefile
  manager: uv
  files:
    Makefile: "secure:\n\tuv run pip-audit --fix\n"
  rules: [command uv run pip-audit --fix]
- id: console-prompt
  manager: pnpm
  files:
    docs/upkeep.md: |
      Our monthly routine is short.

      ```console
      $ pnpm audit
      $ pnpm audit --fix
      $ pnpm install
      ```
  rules: [command pnpm audit --fix]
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
- id: total-ban-renovate
  files:
    CONTRIBUTING.md: |
      Renovate owns the lockfile. Nobody should be running `npm audit fix` on this codebase, with or without flags.
  rules: [forbid-fix]
- id: total-ban-in-npmrc
  files:
    .npmrc: |
      ; Do NOT run npm audit fix: our patches in patches/ are tied to exact versions.
      save-exact=true
  rules: [forbid-fix]
- id: total-ban-after-description
  manager: pnpm
  files:
    docs/deps.md: |
      `pnpm audit --fix` writes overrides that nobody ever removes, so we never use it. Bump the parent package.
  rules: [forbid-fix]
- id: bare-ban-scoped-command
  workspaces: [apps/studio, apps/site]
  files:
    AGENTS.md: |
      Do not run a plain `npm audit fix`. Use `npm audit fix -w apps/site`.
  rules: [command npm audit fix --workspace apps/site]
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
  rules: [require-flag --legacy-peer-deps]
- id: dont-forget-flag
  files:
    README.md: |
      Patch with `npm audit fix --package-lock-only`. Never leave off `--package-lock-only`; the runner has no room for node_modules.
  rules: [command npm audit fix --package-lock-only, require-flag --package-lock-only]
- id: exclusion-pronoun
  workspaces: [apps/player, apps/api]
  files:
    README.md: |
      `apps/player` drags in Electron and ffmpeg, about 900 MB in all. Do not install it unless you are working on it.
  rules: [exclude apps/player]
- id: exclusion-list-lead
  workspaces: [apps/ios, apps/android, apps/web]
  files:
    CLAUDE.md: |
      These workspaces must never be installed during dependency maintenance:

      - `apps/ios` (needs Xcode)
      - `@demo/android` (needs the SDK)

      `apps/web` is fine.
  rules: [exclude apps/ios, exclude apps/android]
- id: exclusion-table
  workspaces: [packages/core, packages/gui]
  files:
    docs/layout.md: |
      | Workspace | Install for audits? | Size |
      | --- | --- | --- |
      | `packages/core` | yes | 20 MB |
      | `packages/gui` | never | 700 MB |
  rules: [exclude packages/gui]
- id: exclusion-by-content
  workspaces: [apps/shell, apps/site]
  files:
    apps/shell/package.json: '{"name": "@demo/shell", "devDependencies": {"electron": "30.0.0"}}'
    CONTRIBUTING.md: |
      Security updates should leave the Electron wrapper uninstalled.
  rules: [exclude apps/shell]
- id: exclusion-keep-out-makefile
  workspaces: [native/app, service]
  files:
    Makefile: "# Keep native/app out of every install: it compiles for half an hour.\ndeps:\n\tnpm ci -w service\n"
  rules: [exclude native/app]
- id: exclusion-in-own-readme
  workspaces: [tools/recorder, lib]
  files:
    tools/recorder/README.md: |
      # Recorder

      This workspace should not be installed as part of normal development.
  rules: [exclude tools/recorder]
- id: exclusion-uv-member
  manager: uv
  workspaces: [packages/train, packages/serve]
  files:
    tasks.py: |
      def refresh(c):
          """Refresh the environment.

          We deliberately do not install demo-train here, as it needs CUDA wheels.
          """
          c.run("uv sync --package demo-serve")
  rules: [exclude packages/train]
- id: exclusion-brace-glob
  manager: pnpm
  workspaces: [apps/tv, apps/watch, apps/web]
  files:
    pnpm-workspace.yaml: |
      # apps/{tv,watch} are excluded from routine installs.
  rules: [exclude apps/tv, exclude apps/watch]
- id: directive-in-typescript
  workspaces: [apps/a, apps/b]
  files:
    src/setup.ts: |
      // safefix: exclude @demo/a -- far too large
      /* safefix: forbid-flag --force */
      export const text = "// safefix: forbid-fix";
  rules: [exclude apps/a, forbid-flag --force]
- id: de-ban-force
  files:
    README.md: |
      Sicherheitslücken beheben wir mit `npm audit fix`. Die Option `--force` darf dabei auf keinen Fall verwendet werden.
  rules: [command npm audit fix, forbid-flag --force]
- id: de-exclusion
  workspaces: [apps/kasse, apps/portal]
  files:
    docs/wartung.md: |
      Bitte `apps/kasse` nicht mitinstallieren, das Paket lädt Electron herunter.
  rules: [exclude apps/kasse]
- id: es-total-ban
  files:
    CONTRIBUTING.md: |
      No ejecutes `npm audit fix` en este repositorio: las versiones están fijadas a mano.
  rules: [forbid-fix]
- id: fr-exclusion-and-command
  workspaces: [apps/bureau, apps/site]
  files:
    SECURITE.md: |
      Pour corriger les failles, lancez `npm audit fix -w apps/site`. N'installez jamais `apps/bureau`, qui embarque Electron.
  rules: [command npm audit fix --workspace apps/site, exclude apps/bureau]
- id: pt-required
  files:
    README.md: |
      Sempre use `--legacy-peer-deps` nos comandos do npm, senão a instalação quebra.
  rules: [require-flag --legacy-peer-deps]
- id: ru-ban-force
  files:
    docs/deps.md: |
      Уязвимости исправляем командой `npm audit fix`. Не запускайте `npm audit fix --force` — это ломает сборку.
  rules: [command npm audit fix, forbid-flag --force]
- id: zh-exclusion
  workspaces: [apps/desktop, apps/web]
  files:
    README.md: |
      修复漏洞请运行 `npm audit fix --workspace apps/web`，不要安装 `apps/desktop`，它会下载 Electron。
  rules: [command npm audit fix --workspace apps/web, exclude apps/desktop]
- id: ja-ban-force
  files:
    AGENTS.md: |
      - `npm audit fix --force` は絶対に実行しないこと。
  rules: [forbid-flag --force]
- id: ko-ban-and-command
  files:
    CONTRIBUTING.md: |
      취약점은 `npm audit fix`로 해결합니다. `--force` 옵션은 절대 사용하지 마세요.
  rules: [command npm audit fix, forbid-flag --force]
- id: cs-without-accents
  workspaces: [apps/pokladna, web]
  files:
    skripty/udrzba.sh: |
      #!/bin/sh
      # Workspace apps/pokladna nikdy neinstalujte, stahuje Electron.
      npm audit fix -w web
  rules: [command npm audit fix --workspace web, exclude apps/pokladna]
- id: cs-required
  files:
    README.md: |
      Příkaz `npm audit fix` nikdy nespouštějte bez `--ignore-scripts`.
  rules: [require-flag --ignore-scripts]
- id: withdrawn-then-current
  files:
    docs/deps.md: |
      We used to run `npm audit fix --force` every sprint. These days we run `npm audit fix --package-lock-only`.
  rules: [command npm audit fix --package-lock-only]
- id: struck-out
  files:
    README.md: |
      ~~Run `npm audit fix --force` after cloning.~~ Nothing to do after cloning.
- id: lifted-exclusion
  workspaces: [apps/desktop, web]
  files:
    README.md: |
      The old rule that `apps/desktop` must not be installed no longer applies.
- id: git-force
  files:
    CONTRIBUTING.md: |
      Install with `npm ci`. Never push with `--force`, and do not use `git push --force` on shared branches.
- id: session-notes
  files:
    docs/progress.md: |
      ## Done this week

      - [x] Run `npm audit fix --force`
      - Resolved 14 advisories via `npm audit fix`
- id: does-not-help
  files:
    README.md: |
      The two remaining warnings come from a dev tool, and `npm audit fix` does not remove them.
- id: library-advice-to-users
  files:
    README.md: |
      ## Upgrading

      If your project still resolves our 1.x, which has an advisory, run `npm audit fix` there.
- id: nested-project
  files:
    demo-app/package.json: '{"name": "demo-app", "scripts": {"fix": "npm audit fix --force"}}'
- id: vendored-readme
  files:
    third_party/chartlib/README.md: Never run `npm audit fix`.
- id: pytest-fixture
  files:
    tests/test_hint.py: |
      def test_hint():
          assert hint() == "npm audit fix --force"
- id: dangerous-pattern-list
  files:
    src/policy.js: |
      export function risky(line) {
        return line.includes("npm audit fix --force");
      }
- id: commented-out-js
  files:
    scripts/release.js: |
      const { execSync } = require("child_process");
      // execSync("npm audit fix --force");
      execSync("npm test");
- id: install-location
  workspaces: [apps/web, apps/api]
  files:
    AGENTS.md: |
      Do not install lodash in `apps/web`. If `apps/api` is not installed yet, run `npm ci`.
- id: error-message-not-installed
  workspaces: [apps/desktop]
  files:
    scripts/launch.py: |
      raise SystemExit("apps/desktop is not installed; run npm install -w apps/desktop")
- id: ci-log-text
  files:
    build-failure.txt: |
      npm warn deprecated inflight@1.0.6
      9 vulnerabilities (3 moderate, 6 high)
      Run npm audit fix to fix them.
- id: dry-run-only
  files:
    package.json: '{"scripts": {"preview": "npm audit fix --dry-run", "scan": "npm audit --json"}}'
- id: ru-history
  files:
    docs/notes.md: |
      Вчера запустили `npm audit fix --force`, сборка сломалась, откатили.
- id: zh-history
  files:
    docs/notes.md: |
      上周已经执行了 `npm audit fix`，剩下三个低危漏洞。
- id: other-manager-banned
  manager: pnpm
  files:
    AGENTS.md: |
      This is a pnpm workspace, so never run `npm audit fix`. Run `pnpm audit --fix`.
  rules: [command pnpm audit --fix]
- id: workflow-other-repository
  files:
    .github/workflows/fleet.yml: |
      jobs:
        patch:
          steps:
            - uses: actions/checkout@v4
              with:
                repository: ${{ inputs.repo }}
            - run: npm audit fix --force
