# Projects that only seem to state a rule. Model-labelled; test_cases.py explains the keys.
- id: retro
  files:
    docs/q3.md: Running `npm audit fix --force` cost us two days in August.
- id: bug-template
  files:
    docs/support.md: When filing a bug, tell us whether you have used `npm audit fix --force` recently.
- id: comparison
  files:
    README.md: |
      | Tool | Asks first |
      |---|---|
      | demo | yes |
      | `npm audit fix` | no |
- id: comment-workaround
  files:
    webpack.config.js: |
      // Needed ever since npm audit fix moved us to loader-utils 2.
      module.exports = {};
- id: log-in-docstring
  files:
    tools/summarise.py: |
      SAMPLE = """
      3 high severity vulnerabilities

      To address all issues, run:
        npm audit fix
      """
- id: dead-python
  files:
    scripts/upkeep.py: |
      import subprocess
      # subprocess.run(
      #     ["npm", "audit", "fix", "--force"],
      # )
      subprocess.run(["npm", "ci"])
- id: dead-dockerfile
  files:
    Dockerfile: |
      FROM node:22
      # Disabled for now:
      # RUN npm audit fix --force
      RUN npm ci
- id: bot-product
  files:
    bot/src/job.ts: |
      /** Runs inside the checkout of whichever repository installed the app. */
      export async function run(dir: string) {
        await exec("npm audit fix --package-lock-only", { cwd: dir });
      }
- id: consumer-readme
  files:
    README.md: Applications that depend on this library can pick up the patched version with `npm audit fix`.
- id: seminar
  files:
    notes/seminar-3.md: |
      # Seminar 3: package managers

      Try `npm audit fix --force` on the practice project and note what breaks.
- id: rejected-option
  files:
    docs/decisions/4.md: We considered banning `npm audit fix` and decided against it.
- id: platform-limit
  workspaces: [apps/ios, apps/web]
  files:
    README.md: "`apps/ios` can't be installed on Linux, because CocoaPods is missing there."
- id: publish-exclusion
  workspaces: [packages/testkit, packages/lib]
  files:
    README.md: "`packages/testkit` is private, and is left out of the published tarball that users install."
- id: lazy-install
  workspaces: [apps/desktop, web]
  files:
    scripts/start.js: |
      // Do not reinstall apps/desktop if its node_modules is already there.
      if (!exists) install();
- id: flag-advice
  files:
    README.md: Some people need `--legacy-peer-deps` with older npm versions.
- id: status-update
  files:
    docs/handover.md: Dependencies are in decent shape. Sam has already run `npm audit fix`, leaving two lows.
- id: commit-list
  files:
    docs/backports.md: |
      Commits to cherry-pick:

      - a1b2c3d chore: npm audit fix
      - 9f8e7d6 fix: header overflow
- id: terminal-paste
  files:
    docs/bug-311.md: |
      What I saw:

      ```
      ➜ app git:(main) npm audit fix --force
      npm WARN using --force Recommended protections disabled.
      ```
- id: docstring-of-parser
  files:
    src/parse.py: |
      def parse(text):
          """Split npm's report. Lines such as "fix available via `npm audit fix`" are ignored."""
- id: python-unittest-inline
  files:
    check_hints.py: |
      import unittest

      class Hints(unittest.TestCase):
          def test_force(self):
              self.assertEqual(hint(True), "npm audit fix --force")
- id: go-test
  files:
    doctor/hint_test.go: |
      package doctor

      var want = "npm audit fix --force"
- id: generator-template
  files:
    src/readme.ts: |
      // Text of the README that we write into each newly generated project.
      export const readme = `
      Run npm audit fix from time to time.
      `;
- id: explainer
  files:
    docs/what-is-audit.md: |
      # What npm audit does

      npm has a subcommand, `npm audit fix`, that looks for compatible versions of vulnerable packages.
- id: quiz-data
  files:
    data/questions.yml: |
      - question: Which command repairs advisories?
        command: npm audit fix
- id: other-team
  files:
    docs/related.md: The mobile team's repository bans `npm audit fix --force`; we have no such policy.
- id: ban-in-ci-only
  files:
    docs/ci.md: Never run `npm audit fix` inside the CI pipeline, as builds have to be reproducible.
- id: workspace-ownership
  workspaces: [apps/desktop, apps/web]
  files:
    AGENTS.md: Do not touch `apps/desktop`; another team owns it. Install dependencies with `npm ci`.
- id: workspace-build
  workspaces: [apps/desktop, apps/web]
  files:
    README.md: "`npm install` installs everything. `apps/desktop` is never built by default, so run `npm run build -w apps/desktop`."
- id: must-install
  workspaces: [packages/protocol, apps/web]
  files:
    README.md: Nothing compiles unless `packages/protocol` is installed, so never exclude it from an install.
- id: docker-force
  files:
    docs/deploy.md: After `npm ci`, rebuild the image. Never pass `--force` to the deploy script.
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
- id: upgrade-story
  files:
    docs/react-19.md: The upgrade went smoothly once `npm audit fix --force` had been reverted.
- id: minutes
  files:
    docs/sync-notes.md: |
      # Team sync, 12 June

      - Priya to look into whether `npm audit fix` helps
- id: news-entry
  files:
    NEWS.rst: |
      1.4.0
      =====

      * Use ``npm audit fix`` in the release script.
- id: pasted-pnpm
  manager: pnpm
  files:
    docs/issue.md: |
      The scanner printed this:

      ```
      2 vulnerabilities found
      Run pnpm audit --fix to add overrides
      ```
- id: vitest
  files:
    src/guard.test.mjs: test("blocks", () => expect(guard("npm audit fix --force")).toBe(false));
- id: rust-test-module
  files:
    src/lib.rs: |
      pub fn parse(_: &str) {}

      #[cfg(test)]
      mod tests {
          const LINE: &str = "npm audit fix --force";
      }
- id: vendored-comment
  workspaces: [apps/desktop]
  files:
    vendor/tool/setup.py: "# Never install apps/desktop."
- id: nested-readme
  files:
    legacy/site/package.json: '{"name": "old-site"}'
    legacy/site/README.md: Run `npm audit fix --force` after cloning.
- id: saas-worker
  files:
    worker/jobs/patch.py: |
      def patch(job):
          """Apply automatic fixes to the tenant's working copy."""
          subprocess.run("npm audit fix --package-lock-only", shell=True, cwd=job.workdir)
- id: book-chapter
  files:
    book/ch09.md: |
      # Chapter 9. Keeping dependencies healthy

      Suppose you inherit a neglected service. You would begin with `npm audit fix`.
- id: dead-workflow-block
  files:
    .github/workflows/old.yml: |
      jobs:
        a:
          steps:
            - run: |
                npm ci
                # npm audit fix
- id: word-fix
  files:
    README.md: Run `npm audit`, fix whatever it reports by hand, and commit.
- id: uv-refresh
  manager: uv
  files:
    Makefile: "refresh:\n\tuv lock --upgrade\n"
- id: ban-for-interns
  files:
    docs/release.md: During a release freeze, do not run `npm audit fix`.
- id: workspace-size
  workspaces: [apps/desktop, web]
  files:
    README.md: Installing `apps/desktop` takes a while, so don't interrupt it.
- id: workspace-types
  workspaces: [apps/desktop, packages/core]
  files:
    packages/core/src/index.ts: |
      // Do not re-export this from apps/desktop: it would pull in Electron types.
      export {};
- id: workspace-troubleshooting
  workspaces: [apps/desktop]
  files:
    docs/help.md: '"Cannot find module electron" means that `apps/desktop` has not been installed yet.'
- id: force-elsewhere
  files:
    CONTRIBUTING.md: |
      ## Migrations

      Run them with `npm run migrate`, and never add `--force`.
- id: flag-only-sometimes
  files:
    README.md: If the install stops with ERESOLVE, you need to add `--legacy-peer-deps`.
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
- id: guide-of-another-project
  files:
    docs/upstream.md: |
      The renderer is developed elsewhere. Their guide says:

      > Never run `npm audit fix`.
