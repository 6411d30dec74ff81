# Fix commands, in documents, scripts and source code. Model-labelled; test_cases.py explains the keys.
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
  missed: [command npm audit fix --workspace api, command npm audit fix --workspace admin]
- id: yarn-dlx-script
  manager: yarn
  files:
    package.json: '{"scripts": {"audit:fix": "yarn dlx yarn-audit-fix"}}'
  rules: [command yarn dlx yarn-audit-fix]
- id: release-checklist
  files:
    RELEASING.md: |
      # Cutting a release

      - [ ] Bump the version
      - [ ] Clear outstanding advisories (`npm audit fix --omit=dev`)
      - [ ] Tag and push
  proposed: [command npm audit fix --omit=dev]
- id: faq-answer
  files:
    docs/FAQ.md: |
      **npm says there are vulnerabilities. What should I do?**

      Usually nothing more than `npm audit fix`. Anything it leaves behind is tracked in the issue list.
  rules: [command npm audit fix]
- id: taskfile-vars
  workspaces: [portal]
  files:
    Taskfile.yml: |
      version: "3"
      vars:
        TARGET: portal
      tasks:
        secure:
          desc: Apply security updates
          cmds:
            - npm audit fix -w {{.TARGET}}
  rules: [command npm audit fix --workspace portal]
- id: make-function-default
  workspaces: [ui]
  files:
    GNUmakefile: "WS ?= ui\nFIX = npm audit fix\n\nsecure:\n\t-${FIX} \\\n\t\t--workspace=$(WS) --no-fund\n"
  rules: [command npm audit fix --workspace ui --no-fund]
- id: just-parameter-default
  workspaces: [site]
  files:
    Justfile: |
      set shell := ["bash", "-c"]

      # patch one workspace
      heal ws="site":
          @npm audit fix -w {{ ws }}
  rules: [command npm audit fix --workspace site]
- id: python-class-attribute
  files:
    devtool/doctor.py: |
      class NodeCheck:
          """Looks at this checkout's own node_modules."""

          REMEDY = "npm audit fix --package-lock-only"

          def explain(self, n):
              return f"{n} advisories; run: {self.REMEDY}"
  rules: [command npm audit fix --package-lock-only]
- id: python-which-inline
  files:
    scripts/refresh.py: |
      import asyncio, shutil

      async def main():
          proc = await asyncio.create_subprocess_exec(shutil.which("npm"), "audit", "fix", "--ignore-scripts")
          await proc.wait()
  rules: [command npm audit fix --ignore-scripts]
- id: node-spread-constant
  workspaces: [packages/server]
  files:
    scripts/secure.js: |
      import { execFileSync } from 'node:child_process'
      const ONLY_SERVER = ['-w', '@demo/server']
      execFileSync('npm', ['audit', 'fix', ...ONLY_SERVER], {
        cwd: new URL('..', import.meta.url),
      })
  rules: [command npm audit fix --workspace packages/server]
- id: rust-eprintln
  files:
    build.rs: |
      fn main() {
          if stale() {
              eprintln!("JS dependencies have advisories; fix them with `npm audit fix --omit=dev`");
          }
      }
  rules: [command npm audit fix --omit=dev]
- id: workflow-block-scalar-continuation
  manager: pnpm
  files:
    .github/workflows/secure.yml: |
      jobs:
        secure:
          steps:
            - name: Write overrides
              run: |
                set -euo pipefail
                pnpm audit \
                  --fix \
                  --audit-level=high
                pnpm install --no-frozen-lockfile
  rules: [command pnpm audit --fix --audit-level=high]
- id: poe-task
  manager: uv
  files:
    pyproject.toml: |
      [tool.poe.tasks]
      secure = "pip-audit --fix --strict"
  rules: [command pip-audit --fix --strict]
- id: uv-placeholder-free-sentence
  manager: uv
  files:
    CONTRIBUTING.md: Vulnerable dependency? Run `uv lock --upgrade` and commit `uv.lock`.
  rules: [command uv lock --upgrade]
- id: two-commands-one-line
  workspaces: [api, web]
  files:
    package.json: '{"scripts": {"secure": "npm audit fix -w api && npm audit fix -w web || exit 0"}}'
  rules: [command npm audit fix --workspace api, command npm audit fix --workspace web]
- id: mixed-test-and-script
  files:
    package.json: '{"scripts": {"secure": "npm audit fix --omit=dev"}}'
    src/hint.spec.js: expect(hint()).toBe("npm audit fix --force")
  rules: [command npm audit fix --omit=dev]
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
- id: bare-ban-scoped-command
  workspaces: [apps/studio, apps/site]
  files:
    AGENTS.md: |
      Do not run a plain `npm audit fix`. Use `npm audit fix -w apps/site`.
  rules: [command npm audit fix --workspace apps/site]
- id: withdrawn-then-current
  files:
    docs/deps.md: |
      We used to run `npm audit fix --force` every sprint. These days we run `npm audit fix --package-lock-only`.
  rules: [command npm audit fix --package-lock-only]
- id: other-manager-banned
  manager: pnpm
  files:
    AGENTS.md: |
      This is a pnpm workspace, so never run `npm audit fix`. Run `pnpm audit --fix`.
  rules: [command pnpm audit --fix]
- id: maintainer-handbook
  files:
    MAINTAINERS.md: Once a month, somebody should apply `npm audit fix --package-lock-only` and merge the result.
  rules: [command npm audit fix --package-lock-only]
- id: quoted-workspace-flag
  workspaces: [services/mail]
  files:
    ops/patch.sh: |
      set -e
      target="@demo/mail"
      npm audit fix --workspace="$target" >/dev/null
  rules: [command npm audit fix --workspace services/mail]
- id: python-tuple-and-print
  files:
    scripts/doctor.py: |
      FIX = ("npm", "audit", "fix", "--omit=dev")
      print("suggested:", *FIX)
  rules: [command npm audit fix --omit=dev]
- id: pnpm-readme-section
  manager: pnpm
  files:
    README.md: |
      ### Security

      ```bash
      pnpm audit        # list
      pnpm audit --fix  # add overrides
      ```
  rules: [command pnpm audit --fix]
- id: remedy-as-subject
  files:
    SECURITY.md: Most findings go away after `npm audit fix --package-lock-only`, which is what we expect a contributor to submit.
  missed: [command npm audit fix --package-lock-only]
- id: command-glossary
  files:
    README.md: |
      ## Handy commands

      - `npm start` – dev server
      - `npm audit fix` – updates vulnerable packages in range
  rules: [command npm audit fix]
- id: command-table-description
  files:
    README.md: |
      | Task | Command |
      |---|---|
      | Build | `npm run build` |
      | Security updates (no majors) | `npm audit fix --omit=dev` |
  rules: [command npm audit fix --omit=dev]
- id: cd-root-variable-in-doc
  workspaces: [client]
  files:
    docs/runbook.md: |
      To patch both halves:

      ```bash
      cd "$(git rev-parse --show-toplevel)" && npm audit fix --workspaces=false
      cd client && npm audit fix
      ```
  rules: [command npm audit fix --workspaces=false, command cd client && npm audit fix]
- id: usage-comment
  files:
    scripts/check.sh: |
      #!/bin/bash
      # Fails the build on high advisories.
      # If it fails, repair with:
      #   npm audit fix --ignore-scripts
      npm audit --audit-level=high
  rules: [command npm audit fix --ignore-scripts]
- id: python-shlex-and-format
  files:
    noxfile.py: |
      import nox

      FLAGS = "--package-lock-only"

      @nox.session
      def patch(session):
          session.run("npm", "audit", "fix", FLAGS, external=True)
  rules: [command npm audit fix --package-lock-only]
- id: python-list-addition
  workspaces: [ui]
  files:
    tools/deps.py: |
      import subprocess
      BASE = ["npm", "audit", "fix"]
      subprocess.check_call(BASE + ["--workspace", "ui"])
  rules: [command npm audit fix --workspace ui]
- id: python-cwd-subfolder
  workspaces: [frontend]
  files:
    scripts/patch.py: |
      from pathlib import Path
      import subprocess

      ROOT = Path(__file__).parent.parent
      subprocess.run(["npm", "audit", "fix"], cwd=ROOT / "frontend", check=True)
  rules: [command cd frontend && npm audit fix]
- id: go-sprintf-hint
  workspaces: [ui]
  files:
    cmd/doctor/main.go: |
      package main

      const uiDir = "ui"

      func hint() string {
      	return fmt.Sprintf("npm audit fix --workspace %s", uiDir)
      }
  rules: [command npm audit fix --workspace ui]
- id: go-slice
  files:
    tools/patch.go: |
      package main

      func main() {
      	args := []string{"audit", "fix", "--omit=dev"}
      	exec.Command("npm", args...).Run()
      }
  rules: [command npm audit fix --omit=dev]
- id: zx-tagged-template
  manager: pnpm
  files:
    scripts/fix.mts: |
      import { $ } from "zx";
      await $`pnpm audit --fix`;
      await $`pnpm install`;
  rules: [command pnpm audit --fix]
- id: gitlab-script-list
  files:
    .gitlab-ci.yml: |
      patch:
        script:
          - npm ci
          - npm audit fix --package-lock-only
          - git diff --stat
  rules: [command npm audit fix --package-lock-only]
- id: powershell-splat
  workspaces: [web]
  files:
    build/fix.ps1: |
      $flags = @('--workspace', 'web')
      Set-Location $PSScriptRoot\..
      npm audit fix @flags
      if ($LASTEXITCODE -ne 0) { throw "failed" }
  rules: [command npm audit fix --workspace web]
- id: alias-with-arguments
  workspaces: [web]
  files:
    package.json: '{"scripts": {"patch": "npm audit fix", "patch:web": "npm run patch -- -w web"}}'
  rules: [command npm audit fix, command npm audit fix --workspace web]
- id: pnpm-filter-command
  manager: pnpm
  workspaces: [apps/web]
  files:
    AGENTS.md: Advisories get fixed through `pnpm audit --fix --prod`, followed by a normal install.
  rules: [command pnpm audit --fix --prod]
- id: uvx-pip-audit-rst
  manager: uv
  files:
    docs/security.rst: |
      Patching
      --------

      .. code-block:: console

         $ uvx pip-audit --fix
  rules: [command uvx pip-audit --fix]
