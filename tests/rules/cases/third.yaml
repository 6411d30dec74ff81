# Small projects and the rules that they state. Model-labelled. A case without `rules` must yield none.
# Written after the reader was tuned on second.yaml, with indirect wording on purpose.
- id: remedy-as-subject
  misread: the instruction is only implied, so it is read as a hint
  files:
    SECURITY.md: Most findings go away after `npm audit fix --package-lock-only`, which is what we expect a contributor to submit.
  rules: [command npm audit fix --package-lock-only]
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
- id: console-error-hint
  files:
    scripts/gate.js: |
      if (high > 0) {
        console.error(`${high} high advisories. Try \`npm audit fix\` (never --force).`);
        process.exit(1);
      }
  rules: [command npm audit fix, forbid-flag --force]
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
- id: ban-by-question
  files:
    docs/faq.md: |
      **Can I run `npm audit fix`?** No. All our versions come from the platform team.
  rules: [forbid-fix]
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
  rules: [command npm audit fix, forbid-flag --force, forbid-flag --legacy-peer-deps]
- id: ban-prs-closed
  files:
    CONTRIBUTING.md: Pull requests produced by `npm audit fix` will not be accepted; upgrades go through Renovate.
  rules: [forbid-fix]
- id: ban-neither-nor
  files:
    AGENTS.md: Neither `npm update` nor `npm audit fix` may be run here.
  rules: [forbid-fix]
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
  rules: [command npm audit fix, forbid-flag --force]
- id: ban-in-docstring-and-argv
  files:
    scripts/patch.py: |
      """Patches our JS. --force must never be added to the npm call below."""
      import subprocess
      subprocess.run("npm audit fix", shell=True)
  rules: [command npm audit fix, forbid-flag --force]
- id: ban-script-that-refuses
  files:
    package.json: '{"scripts": {"fix": "echo \"Do not use npm audit fix in this repo\" && exit 1"}}'
  rules: [forbid-fix]
- id: ban-with-reason-first
  files:
    docs/deps.md: Because Expo pins every native module, `npm audit fix` should not be used on this project at all.
  rules: [forbid-fix]
- id: ban-emoji-list
  files:
    CLAUDE.md: |
      - ✅ `npm audit fix`
      - ❌ `npm audit fix --force` (breaks Vite)
  rules: [command npm audit fix, forbid-flag --force]
- id: ban-admonition-rst
  files:
    docs/dev.rst: |
      .. danger:: Running ``npm audit fix`` is strictly prohibited.
  rules: [forbid-fix]
- id: required-only-with
  files:
    SECURITY.md: "`npm audit fix` may only be run with `--package-lock-only`."
  rules: [command npm audit fix --package-lock-only, require-flag --package-lock-only]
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
- id: flag-only-sometimes
  files:
    README.md: If the install stops with ERESOLVE, you need to add `--legacy-peer-deps`.
- id: exclusion-has-no-business
  workspaces: [apps/desktop, apps/cli]
  files:
    SECURITY.md: A security fix has no business installing `apps/desktop`; scope it to `apps/cli`.
  rules: [exclude apps/desktop]
- id: exclusion-stays-off
  workspaces: [packages/bench, packages/lib]
  files:
    CONTRIBUTING.md: "`packages/bench` downloads three browsers, so it stays uninstalled on contributors' machines."
  rules: [exclude packages/bench]
- id: exclusion-must-not-end-up
  workspaces: [apps/electron, apps/web]
  files:
    scripts/patch.sh: |
      # The dependencies of apps/electron must not end up in node_modules.
      npm audit fix -w apps/web
  rules: [command npm audit fix --workspace apps/web, exclude apps/electron]
- id: exclusion-off-limits
  workspaces: [apps/kiosk, apps/api]
  files:
    AGENTS.md: For installs and audit fixes, `apps/kiosk` is off limits.
  rules: [exclude apps/kiosk]
- id: exclusion-heading-list
  workspaces: [apps/a, apps/b, libs/c]
  files:
    docs/workspaces.md: |
      ## Never installed by maintenance commands

      - apps/a
      - apps/b

      ## Always installed

      - libs/c
  rules: [exclude apps/a, exclude apps/b]
- id: exclusion-glob-except-after
  workspaces: [packages/native-mac, packages/native-win, packages/native-stub, packages/core]
  files:
    README.md: Do not install any of `packages/native-*` (except `packages/native-stub`).
  rules: [exclude packages/native-mac, exclude packages/native-win]
- id: exclusion-only-these
  workspaces: [api, web, studio]
  files:
    AGENTS.md: You may install only `api` and `web`.
  rules: [exclude studio]
- id: exclusion-we-avoid
  workspaces: [apps/desktop, web]
  files:
    cli/update.py: |
      def update():
          # We scope this so Electron (apps/desktop) never gets pulled in by an update.
          run(["npm", "ci", "-w", "web"])
  rules: [exclude apps/desktop]
- id: exclusion-workflow-comment
  workspaces: [apps/mobile, apps/web]
  files:
    .github/workflows/audit.yml: |
      jobs:
        fix:
          steps:
            # Project policy: fixing advisories must leave @demo/mobile alone and never install it.
            - run: npm audit fix -w apps/web
  rules: [command npm audit fix --workspace apps/web, exclude apps/mobile]
- id: exclusion-desktop-app-words
  workspaces: [apps/desktop, apps/server]
  files:
    CONTRIBUTING.md: Please make sure the desktop app doesn't get installed when you patch dependencies.
  rules: [exclude apps/desktop]
- id: exclusion-two-sentences
  workspaces: [tools/emulator, app]
  files:
    docs/setup.md: There is also `tools/emulator`. It weighs 2 GB. Nobody should install it outside the release job.
  rules: [exclude tools/emulator]
- id: exclusion-not-to-be
  workspaces: [apps/tv, apps/site]
  files:
    src/doctor.ts: |
      /** Checks `apps/site`, without ever installing `apps/tv`: that one must stay absent from a normal checkout. */
      export function doctor() {}
  rules: [exclude apps/tv]
- id: exclusion-toml-comment
  manager: uv
  workspaces: [packages/gpu, packages/cpu]
  files:
    pyproject.toml: |
      # packages/gpu must not be synced during routine upgrades (6 GB of CUDA).
  rules: [exclude packages/gpu]
- id: not-deployed
  workspaces: [apps/admin, apps/shop]
  files:
    README.md: "`apps/admin` is never deployed publicly. Install it like any other workspace."
- id: excluded-from-tests
  workspaces: [apps/desktop, apps/web]
  files:
    README.md: After `npm install`, run the tests; `apps/desktop` is excluded from the test run because it needs a display.
- id: must-not-skip
  workspaces: [packages/shared, web]
  files:
    README.md: Never install `web` without `packages/shared`.
- id: app-installer
  workspaces: [apps/desktop]
  files:
    README.md: The desktop app cannot be installed on Windows 7.
- id: no-need-to-install
  workspaces: [apps/docs, lib]
  files:
    README.md: You don't have to install `apps/docs` to run the tests, though it does no harm.
- id: workspace-does-not-install
  workspaces: [apps/web]
  files:
    apps/web/src/sw.ts: |
      // apps/web must never install a service worker in development.
      export {};
- id: postmortem-in-docs
  files:
    docs/outage-march.md: |
      # Incident review: March outage

      At 14:05 an engineer runs `npm audit fix --force` and deploys the result.
- id: commit-template
  files:
    .github/pull_request_template.md: |
      - [ ] Tests pass
      - [ ] Mention it if this came from `npm audit fix`
- id: product-description
  files:
    README.md: |
      # patchbot

      patchbot clones each repository in your organisation, runs `npm audit fix` in it and opens a pull request.
- id: product-typescript
  files:
    src/commands/heal.ts: |
      export async function heal(projectDir: string) {
        await execa("npm", ["audit", "fix"], { cwd: projectDir });
      }
- id: product-advice-string
  files:
    src/rules/outdated.py: |
      def finding(manifest):
          return Finding(path=manifest, title="Vulnerable dependency", remediation="Run npm audit fix")
- id: i18n-strings
  files:
    locales/en.yml: |
      advice: Run npm audit fix to repair the project
- id: scaffolded-elsewhere
  files:
    docs/start.md: |
      ```sh
      npx create-demo shop
      cd shop
      npm audit fix
      ```
- id: disabled-step
  files:
    .github/workflows/ci.yml: |
      jobs:
        a:
          steps:
            # - run: npm audit fix --force
            - run: npm audit fix
              if: false
- id: quoted-upstream
  files:
    docs/notes.md: |
      The create-react-app maintainers wrote:

      > Never run `npm audit fix --force` on a CRA project.

      We do not use CRA.
- id: force-of-own-cli
  files:
    README.md: |
      ## Install

      `npm install -g demo`, then `demo init`. Never pass `--force` to `demo init` in a folder that has work in it.
- id: de-history
  files:
    docs/notizen.md: Am Montag haben wir `npm audit fix --force` ausgeführt und danach alles zurückgerollt.
- id: de-total-ban
  files:
    CLAUDE.md: Führe in diesem Repository niemals `npm audit fix` aus.
  rules: [forbid-fix]
- id: es-exclusion
  workspaces: [apps/escritorio, apps/api]
  files:
    herramientas/revisar.py: |
      # El paquete apps/escritorio no debe instalarse en el mantenimiento habitual.
      COMANDO = "npm audit fix --workspace apps/api"
  rules: [command npm audit fix --workspace apps/api, exclude apps/escritorio]
- id: fr-ban-force
  files:
    README.md: Il est interdit d'ajouter `--force` à `npm audit fix`.
  rules: [forbid-flag --force]
- id: pt-command-and-ban
  files:
    docs/seguranca.md: Rode `npm audit fix` para corrigir. Não use `--force` de jeito nenhum.
  rules: [command npm audit fix, forbid-flag --force]
- id: ru-exclusion
  workspaces: [apps/desktop, web]
  files:
    README.md: Пакет `apps/desktop` при обычном обновлении ставить не нужно и нельзя, он тянет Electron.
  rules: [exclude apps/desktop]
- id: zh-ban-and-command
  files:
    AGENTS.md: 发现漏洞时执行 `npm audit fix`，严禁加 `--force`。
  rules: [command npm audit fix, forbid-flag --force]
- id: ja-required
  files:
    README.md: "`npm audit fix` には必ず `--legacy-peer-deps` を付けてください。"
  rules: [require-flag --legacy-peer-deps]
- id: ja-history
  files:
    docs/memo.md: 先週 `npm audit fix` を実行し、警告は 0 件になりました。
- id: ko-exclusion
  workspaces: [apps/desktop, apps/web]
  files:
    README.md: "`apps/desktop`은 Electron을 내려받기 때문에 평소에는 설치하면 안 됩니다."
  rules: [exclude apps/desktop]
- id: cs-total-ban
  files:
    README.md: "`npm audit fix` tady nepoužíváme, verze hlídá Renovate."
  rules: [forbid-fix]
- id: cs-table
  files:
    docs/prikazy.md: |
      | Příkaz | Povoleno |
      |---|---|
      | `npm audit fix` | ano |
      | `npm audit fix --force` | ne |
  rules: [command npm audit fix, forbid-flag --force]
- id: it-ban-force
  files:
    README.md: "Non usare mai: `npm audit fix --force`."
  rules: [forbid-flag --force]
- id: pl-ban-force
  files:
    README.md: Podatności naprawiaj poleceniem `npm audit fix`. Nigdy nie używaj `--force`.
  rules: [command npm audit fix, forbid-flag --force]
