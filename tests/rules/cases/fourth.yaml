# Small projects and the rules that they state. Model-labelled. A case without `rules` must yield none.
# Written after the reader was tuned on third.yaml and passages.txt, as longer and more natural texts.
- id: release-checklist
  files:
    RELEASING.md: |
      # Cutting a release

      - [ ] Bump the version
      - [ ] Clear outstanding advisories (`npm audit fix --omit=dev`)
      - [ ] Tag and push
  rules: [command npm audit fix --omit=dev]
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
- id: force-last-resort-never
  files:
    docs/maintainers.md: |
      Start with `npm audit fix`. When that leaves something behind, add an override. What you must not do is
      reach for `--force`, which happily swaps in a different major version.
  rules: [command npm audit fix, forbid-flag --force]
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
  rules: [command npm audit fix, forbid-flag --force]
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
- id: ban-hands
  files:
    README.md: |
      > **Note**
      > We patch dependencies by hand. Running `npm audit fix`, in any form, is against project policy.
  rules: [forbid-fix]
- id: ban-dash-reason
  files:
    GEMINI.md: "* NEVER use npm audit fix - it has wrecked the lockfile before"
  rules: [forbid-fix]
- id: ban-bun
  manager: bun
  files:
    AGENTS.md: Reading `bun audit` is encouraged, whereas `bun audit fix` is something we ask you to stay away from.
  rules: [forbid-fix]
- id: ban-pip-audit
  manager: uv
  files:
    docs/deps.rst: |
      Do not let ``pip-audit --fix`` near this environment; it bypasses ``uv.lock``.
  rules: [forbid-fix]
- id: ban-comment-key
  files:
    package.json: '{"//": ["Versions are pinned on purpose.", "npm audit fix must not be run on this package."]}'
  rules: [forbid-fix]
- id: ban-deny-everything
  files:
    .claude/settings.local.json: '{"permissions": {"deny": ["Bash(npm audit fix:*)"], "ask": ["Bash(npm install:*)"]}}'
  rules: [forbid-fix]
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
- id: exclusion-casual
  workspaces: [apps/launcher, apps/hub]
  files:
    docs/dev-setup.md: |
      You almost certainly only want the hub. `apps/launcher` bundles Chromium and is not something a dependency
      update should ever install.
  rules: [exclude apps/launcher]
- id: exclusion-invariant
  workspaces: [desktop, server]
  files:
    server/health.py: |
      def audit():
          """Audit the server.

          Invariant: nothing in this module causes the ``desktop`` workspace to be
          installed.
          """
  rules: [exclude desktop]
- id: exclusion-go-never-touch
  workspaces: [ui/electron, ui/web]
  files:
    internal/doctor/npm.go: |
      package doctor

      // fixHint is scoped to ui/web. An unscoped fix would also install ui/electron,
      // and that must never happen on a user's machine.
      const fixHint = "npm audit fix -w ui/web"
  rules: [command npm audit fix --workspace ui/web, exclude ui/electron]
- id: exclusion-three-names
  workspaces: [packages/e2e, packages/storybook, packages/bench, packages/sdk]
  files:
    AGENTS.md: When updating dependencies, don't install `@demo/e2e`, `@demo/storybook`, or `@demo/bench`. `@demo/sdk` is all you need.
  rules: [exclude packages/e2e, exclude packages/storybook, exclude packages/bench]
- id: exclusion-table-emoji
  workspaces: [apps/studio, apps/api]
  files:
    README.md: |
      | Package | Part of the default install |
      |---|:-:|
      | apps/api | ✅ |
      | apps/studio | ❌ never |
  rules: [exclude apps/studio]
- id: exclusion-just-comment
  workspaces: [native/bridge, web]
  files:
    justfile: |
      # native/bridge has to be left out; building it takes the full Android NDK.
      deps:
          npm install -w web
  rules: [exclude native/bridge]
- id: exclusion-manifest-description
  workspaces: [apps/arcade, apps/site]
  files:
    apps/arcade/package.json: '{"name": "@demo/arcade", "//": "Never install this workspace as part of routine maintenance."}'
  rules: [exclude apps/arcade]
- id: exclusion-txt-caps
  workspaces: [clients/desktop, clients/web]
  files:
    NOTES.txt: |
      IMPORTANT
      DO NOT INSTALL clients/desktop ON THE SHARED VM OR ANYWHERE ELSE.
  rules: [exclude clients/desktop]
- id: exclusion-no-circumstances
  workspaces: [apps/vr, apps/web]
  files:
    SECURITY.md: Patch with `npm audit fix -w apps/web`. On no account may `apps/vr` be pulled into the tree while doing so.
  rules: [command npm audit fix --workspace apps/web, exclude apps/vr]
- id: exclusion-yarn-focus
  manager: yarn
  workspaces: [packages/cli, packages/gui]
  files:
    CONTRIBUTING.md: Always use `yarn workspaces focus @demo/cli`; `@demo/gui` is too big and has to remain uninstalled.
  rules: [exclude packages/gui]
- id: mixed-old-and-new
  workspaces: [apps/desktop, web]
  files:
    docs/deps.md: |
      An earlier version of this page recommended `npm audit fix --force`. That advice is withdrawn.
      The current procedure is `npm audit fix -w web`, and it must not bring in `apps/desktop`.
  rules: [command npm audit fix --workspace web, exclude apps/desktop]
- id: mixed-test-and-script
  files:
    package.json: '{"scripts": {"secure": "npm audit fix --omit=dev"}}'
    src/hint.spec.js: expect(hint()).toBe("npm audit fix --force")
  rules: [command npm audit fix --omit=dev]
- id: decoy-status-update
  files:
    docs/handover.md: Dependencies are in decent shape. Sam has already run `npm audit fix`, leaving two lows.
- id: decoy-commit-list
  files:
    docs/backports.md: |
      Commits to cherry-pick:

      - a1b2c3d chore: npm audit fix
      - 9f8e7d6 fix: header overflow
- id: decoy-terminal-paste
  files:
    docs/bug-311.md: |
      What I saw:

      ```
      ➜ app git:(main) npm audit fix --force
      npm WARN using --force Recommended protections disabled.
      ```
- id: decoy-docstring-of-parser
  files:
    src/parse.py: |
      def parse(text):
          """Split npm's report. Lines such as "fix available via `npm audit fix`" are ignored."""
- id: decoy-python-unittest-inline
  files:
    check_hints.py: |
      import unittest

      class Hints(unittest.TestCase):
          def test_force(self):
              self.assertEqual(hint(True), "npm audit fix --force")
- id: decoy-go-test
  files:
    doctor/hint_test.go: |
      package doctor

      var want = "npm audit fix --force"
- id: decoy-generator-template
  files:
    src/readme.ts: |
      // Text of the README that we write into each newly generated project.
      export const readme = `
      Run npm audit fix from time to time.
      `;
- id: decoy-explainer
  files:
    docs/what-is-audit.md: |
      # What npm audit does

      npm has a subcommand, `npm audit fix`, that looks for compatible versions of vulnerable packages.
- id: decoy-quiz-data
  files:
    data/questions.yml: |
      - question: Which command repairs advisories?
        command: npm audit fix
- id: decoy-other-team
  files:
    docs/related.md: The mobile team's repository bans `npm audit fix --force`; we have no such policy.
- id: decoy-ban-in-ci-only
  files:
    docs/ci.md: Never run `npm audit fix` inside the CI pipeline, as builds have to be reproducible.
- id: decoy-workspace-ownership
  workspaces: [apps/desktop, apps/web]
  files:
    AGENTS.md: Do not touch `apps/desktop`; another team owns it. Install dependencies with `npm ci`.
- id: decoy-workspace-build
  workspaces: [apps/desktop, apps/web]
  files:
    README.md: "`npm install` installs everything. `apps/desktop` is never built by default, so run `npm run build -w apps/desktop`."
- id: decoy-must-install
  workspaces: [packages/protocol, apps/web]
  files:
    README.md: Nothing compiles unless `packages/protocol` is installed, so never exclude it from an install.
- id: decoy-docker-force
  files:
    docs/deploy.md: After `npm ci`, rebuild the image. Never pass `--force` to the deploy script.
- id: cs-agents
  workspaces: [aplikace/desktop, aplikace/web]
  files:
    AGENTS.md: |
      K opravě zranitelností slouží `npm audit fix -w aplikace/web`. Pracovní prostor `aplikace/desktop` musí zůstat
      nenainstalovaný a přepínači `--force` se vyhýbejte.
  rules: [command npm audit fix --workspace aplikace/web, exclude aplikace/desktop, forbid-flag --force]
- id: cs-history-note
  files:
    POZNAMKY.md: V lednu Petr pustil `npm audit fix --force` a build pak týden nešel.
- id: cs-js-comment
  workspaces: [apps/tisk, apps/web]
  files:
    skripty/oprava.mjs: |
      // Pozor: apps/tisk se tímto skriptem nesmí nikdy stáhnout ani nainstalovat.
      spawnSync("npm", ["audit", "fix", "-w", "apps/web"]);
  rules: [command npm audit fix --workspace apps/web, exclude apps/tisk]
- id: de-required
  files:
    README.md: Jeder npm-Aufruf braucht `--legacy-peer-deps`, sonst bricht die Installation ab.
  rules: [require-flag --legacy-peer-deps]
- id: de-list
  files:
    AGENTS.md: |
      ## Verboten

      - `npm audit fix --force`
  rules: [forbid-flag --force]
- id: es-command-ban
  files:
    docs/mantenimiento.md: Las vulnerabilidades se corrigen con `npm audit fix`. Queda prohibido añadirle `--force`.
  rules: [command npm audit fix, forbid-flag --force]
- id: fr-history
  files:
    docs/suivi.md: Lundi, `npm audit fix` a corrigé six failles sur huit.
- id: fr-total
  files:
    CONTRIBUTING.md: On n'utilise pas `npm audit fix` ici, Renovate s'en charge.
  rules: [forbid-fix]
- id: pt-exclusion
  workspaces: [apps/desktop, apps/api]
  files:
    README.md: O pacote `apps/desktop` nunca deve ser instalado em correções de segurança, pois baixa o Electron.
  rules: [exclude apps/desktop]
- id: ru-required
  files:
    README.md: "`npm audit fix` запускайте только с флагом `--package-lock-only`."
  rules: [command npm audit fix --package-lock-only, require-flag --package-lock-only]
- id: zh-comment
  workspaces: [apps/desktop, apps/web]
  files:
    scripts/fix.py: |
      # 注意：apps/desktop 体积很大，修复漏洞时绝对不能被安装。
      CMD = "npm audit fix --workspace apps/web"
  rules: [command npm audit fix --workspace apps/web, exclude apps/desktop]
- id: zh-total
  files:
    CLAUDE.md: 本项目依赖版本已锁定，不允许执行npm audit fix。
  rules: [forbid-fix]
- id: ja-command-block
  files:
    docs/security.md: |
      脆弱性が見つかった場合は、次のコマンドで修正します。

      ```
      npm audit fix
      ```

      `--force` オプションの使用は禁止です。
  rules: [command npm audit fix, forbid-flag --force]
- id: ko-total
  files:
    AGENTS.md: 이 저장소에서는 `npm audit fix` 사용을 금지합니다. 버전은 수동으로 관리합니다.
  rules: [forbid-fix]
