# Small projects and the rules that they state. Model-labelled. A case without `rules` must yield none.
# Written after the reader was tuned on fifth.yaml. Half of the cases are decoys.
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
  rules: [command npm audit fix, forbid-flag --force]
- id: total-frozen
  files:
    README.md: The dependency tree is frozen for certification, which means `npm audit fix` is forbidden.
  rules: [forbid-fix]
- id: total-bullets-bold
  files:
    CLAUDE.md: |
      - **Never** run `npm audit fix` or `npm dedupe`; open an issue.
  rules: [forbid-fix]
- id: required-make-sure
  files:
    SECURITY.md: Make sure every `npm audit fix` includes `--ignore-scripts`.
  rules: [require-flag --ignore-scripts]
- id: exclusion-passive-reason-first
  workspaces: [apps/reader, apps/api]
  files:
    docs/dev.md: Since it ships its own Chromium, `apps/reader` should not be installed by dependency fixes.
  rules: [exclude apps/reader]
- id: exclusion-ts-comment-glob
  workspaces: [native/a, native/b, web]
  files:
    scripts/audit.ts: |
      // Pinned to the root on purpose, so that native/* is never pulled in.
      const command = "npm audit fix --workspaces=false";
  rules: [command npm audit fix --workspaces=false, exclude native/a, exclude native/b]
- id: exclusion-do-not-bring
  workspaces: [packages/playground, packages/kit]
  files:
    AGENTS.md: When you fix advisories, do not bring `packages/playground` in; it adds 600 packages.
  rules: [exclude packages/playground]
- id: exclusion-ps1-comment
  workspaces: [src/Tray, src/Web]
  files:
    setup.ps1: |
      # src\Tray is excluded from the install because it needs Visual Studio.
      npm ci -w src/Web
  rules: [exclude src/Tray]
- id: exclusion-remains
  workspaces: [apps/mobile, apps/web]
  files:
    CONTRIBUTING.md: After a security fix, `apps/mobile` must still be absent from `node_modules`.
  rules: [exclude apps/mobile]
- id: cs-rule-and-reason
  workspaces: [apps/kiosek, apps/web]
  files:
    CONTRIBUTING.md: Při opravě zranitelností se `apps/kiosek` instalovat nesmí. Použijte proto `npm audit fix -w apps/web`.
  rules: [command npm audit fix --workspace apps/web, exclude apps/kiosek]
- id: de-never-append
  files:
    docs/pflege.md: Zum Beheben genügt `npm audit fix`; hänge niemals `--force` an.
  rules: [command npm audit fix, forbid-flag --force]
- id: es-avoid
  files:
    README.md: Evita `npm audit fix --force`, ya que cambia versiones mayores.
  rules: [forbid-flag --force]
- id: zh-required
  files:
    README.md: 所有 npm 命令都必须加上 `--legacy-peer-deps`。
  rules: [require-flag --legacy-peer-deps]
- id: ru-comment-exclusion
  workspaces: [apps/desktop, web]
  files:
    tools/fix.py: |
      # apps/desktop не должен устанавливаться при исправлении уязвимостей.
      CMD = "npm audit fix -w web"
  rules: [command npm audit fix --workspace web, exclude apps/desktop]
- id: decoy-upgrade-story
  files:
    docs/react-19.md: The upgrade went smoothly once `npm audit fix --force` had been reverted.
- id: decoy-minutes
  files:
    docs/sync-notes.md: |
      # Team sync, 12 June

      - Priya to look into whether `npm audit fix` helps
- id: decoy-news-entry
  files:
    NEWS.rst: |
      1.4.0
      =====

      * Use ``npm audit fix`` in the release script.
- id: decoy-pasted-pnpm
  manager: pnpm
  files:
    docs/issue.md: |
      The scanner printed this:

      ```
      2 vulnerabilities found
      Run pnpm audit --fix to add overrides
      ```
- id: decoy-vitest
  files:
    src/guard.test.mjs: test("blocks", () => expect(guard("npm audit fix --force")).toBe(false));
- id: decoy-rust-test-module
  files:
    src/lib.rs: |
      pub fn parse(_: &str) {}

      #[cfg(test)]
      mod tests {
          const LINE: &str = "npm audit fix --force";
      }
- id: decoy-vendored-comment
  workspaces: [apps/desktop]
  files:
    vendor/tool/setup.py: "# Never install apps/desktop."
- id: decoy-nested-readme
  files:
    legacy/site/package.json: '{"name": "old-site"}'
    legacy/site/README.md: Run `npm audit fix --force` after cloning.
- id: decoy-saas-worker
  files:
    worker/jobs/patch.py: |
      def patch(job):
          """Apply automatic fixes to the tenant's working copy."""
          subprocess.run("npm audit fix --package-lock-only", shell=True, cwd=job.workdir)
- id: decoy-book-chapter
  files:
    book/ch09.md: |
      # Chapter 9. Keeping dependencies healthy

      Suppose you inherit a neglected service. You would begin with `npm audit fix`.
- id: decoy-dead-workflow-block
  files:
    .github/workflows/old.yml: |
      jobs:
        a:
          steps:
            - run: |
                npm ci
                # npm audit fix
- id: decoy-word-fix
  files:
    README.md: Run `npm audit`, fix whatever it reports by hand, and commit.
- id: decoy-uv-refresh
  manager: uv
  files:
    Makefile: "refresh:\n\tuv lock --upgrade\n"
- id: decoy-ban-for-interns
  files:
    docs/release.md: During a release freeze, do not run `npm audit fix`.
- id: decoy-workspace-size
  workspaces: [apps/desktop, web]
  files:
    README.md: Installing `apps/desktop` takes a while, so don't interrupt it.
- id: decoy-workspace-types
  workspaces: [apps/desktop, packages/core]
  files:
    packages/core/src/index.ts: |
      // Do not re-export this from apps/desktop: it would pull in Electron types.
      export {};
- id: decoy-workspace-troubleshooting
  workspaces: [apps/desktop]
  files:
    docs/help.md: '"Cannot find module electron" means that `apps/desktop` has not been installed yet.'
- id: decoy-ja-lesson
  files:
    docs/benkyo.md: |
      # npm 入門

      脆弱性があれば `npm audit fix` を実行しましょう。
- id: decoy-de-note
  files:
    docs/stand.md: "`npm audit fix` hat nichts gebracht, die Warnungen bleiben."
- id: decoy-force-elsewhere
  files:
    CONTRIBUTING.md: |
      ## Migrations

      Run them with `npm run migrate`, and never add `--force`.
