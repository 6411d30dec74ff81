# Bans on the fix itself. Model-labelled; test_cases.py explains the keys.
- id: total-no-automatic
  files:
    SECURITY.md: |
      Upgrades are reviewed one by one. For that reason `npm audit fix` is not used in this repository and must not be introduced.
  proposed: [forbid-fix]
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
  proposed: [forbid-fix]
- id: ban-pip-audit
  manager: uv
  files:
    docs/deps.rst: |
      Do not let ``pip-audit --fix`` near this environment; it bypasses ``uv.lock``.
  proposed: [forbid-fix]
- id: ban-comment-key
  files:
    package.json: '{"//": ["Versions are pinned on purpose.", "npm audit fix must not be run on this package."]}'
  rules: [forbid-fix]
- id: ban-deny-everything
  files:
    .claude/settings.local.json: '{"permissions": {"deny": ["Bash(npm audit fix:*)"], "ask": ["Bash(npm install:*)"]}}'
  rules: [forbid-fix]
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
- id: total-frozen
  files:
    README.md: The dependency tree is frozen for certification, which means `npm audit fix` is forbidden.
  proposed: [forbid-fix]
- id: total-bullets-bold
  files:
    CLAUDE.md: |
      - **Never** run `npm audit fix` or `npm dedupe`; open an issue.
  rules: [forbid-fix]
- id: ban-by-question
  files:
    docs/faq.md: |
      **Can I run `npm audit fix`?** No. All our versions come from the platform team.
  rules: [forbid-fix]
- id: ban-prs-closed
  files:
    CONTRIBUTING.md: Pull requests produced by `npm audit fix` will not be accepted; upgrades go through Renovate.
  proposed: [forbid-fix]
- id: ban-neither-nor
  files:
    AGENTS.md: Neither `npm update` nor `npm audit fix` may be run here.
  rules: [forbid-fix]
- id: ban-script-that-refuses
  files:
    package.json: '{"scripts": {"fix": "echo \"Do not use npm audit fix in this repo\" && exit 1"}}'
  rules: [forbid-fix]
- id: ban-with-reason-first
  files:
    docs/deps.md: Because Expo pins every native module, `npm audit fix` should not be used on this project at all.
  rules: [forbid-fix]
- id: ban-admonition-rst
  files:
    docs/dev.rst: |
      .. danger:: Running ``npm audit fix`` is strictly prohibited.
  rules: [forbid-fix]
