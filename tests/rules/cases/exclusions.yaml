# Workspaces that must not be installed. Model-labelled; test_cases.py explains the keys.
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
  proposed: [exclude apps/signage]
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
  proposed: [exclude apps/a, exclude apps/b]
- id: exclusion-scope-glob
  workspaces: [plugins/ocr, plugins/tts, core]
  files:
    README.md: The `plugins/*` packages download models and are therefore excluded from every routine install.
  rules: [exclude plugins/ocr, exclude plugins/tts]
- id: exclusion-keeps-from
  workspaces: [apps/desktop, web]
  files:
    src/update.ts: |
      // The filter keeps npm away from apps/desktop, whose Electron download must not be triggered by an update.
      const args = ["install", "-w", "web"];
  missed: [exclude apps/desktop]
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
  missed: [exclude libs/cuda]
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
- id: exclusion-casual
  workspaces: [apps/launcher, apps/hub]
  files:
    docs/dev-setup.md: |
      You almost certainly only want the hub. `apps/launcher` bundles Chromium and is not something a dependency
      update should ever install.
  missed: [exclude apps/launcher]
- id: exclusion-invariant
  workspaces: [desktop, server]
  files:
    server/health.py: |
      def audit():
          """Audit the server.

          Invariant: nothing in this module causes the ``desktop`` workspace to be
          installed.
          """
  missed: [exclude desktop]
- id: exclusion-go-never-touch
  workspaces: [ui/electron, ui/web]
  files:
    internal/doctor/npm.go: |
      package doctor

      // fixHint is scoped to ui/web. An unscoped fix would also install ui/electron,
      // and that must never happen on a user's machine.
      const fixHint = "npm audit fix -w ui/web"
  rules: [command npm audit fix --workspace ui/web]
  proposed: [exclude ui/electron]
- id: exclusion-three-names
  workspaces: [packages/e2e, packages/storybook, packages/bench, packages/sdk]
  files:
    AGENTS.md: When updating dependencies, don't install `@demo/e2e`, `@demo/storybook`, or `@demo/bench`. `@demo/sdk` is all you need.
  proposed: [exclude packages/e2e, exclude packages/storybook, exclude packages/bench]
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
  proposed: [exclude native/bridge]
- id: exclusion-manifest-description
  workspaces: [apps/arcade, apps/site]
  files:
    apps/arcade/package.json: '{"name": "@demo/arcade", "//": "Never install this workspace as part of routine maintenance."}'
  missed: [exclude apps/arcade]
- id: exclusion-txt-caps
  workspaces: [clients/desktop, clients/web]
  files:
    NOTES.txt: |
      IMPORTANT
      DO NOT INSTALL clients/desktop ON THE SHARED VM OR ANYWHERE ELSE.
  proposed: [exclude clients/desktop]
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
  proposed: [exclude packages/gui]
- id: mixed-old-and-new
  workspaces: [apps/desktop, web]
  files:
    docs/deps.md: |
      An earlier version of this page recommended `npm audit fix --force`. That advice is withdrawn.
      The current procedure is `npm audit fix -w web`, and it must not bring in `apps/desktop`.
  rules: [command npm audit fix --workspace web, exclude apps/desktop]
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
- id: exclusion-pronoun
  workspaces: [apps/player, apps/api]
  files:
    README.md: |
      `apps/player` drags in Electron and ffmpeg, about 900 MB in all. Do not install it unless you are working on it.
  proposed: [exclude apps/player]
- id: exclusion-list-lead
  workspaces: [apps/ios, apps/android, apps/web]
  files:
    CLAUDE.md: |
      These workspaces must never be installed during dependency maintenance:

      - `apps/ios` (needs Xcode)
      - `@demo/android` (needs the SDK)

      `apps/web` is fine.
  rules: [exclude apps/ios]
  proposed: [exclude apps/android]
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
  missed: [exclude apps/shell]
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
  proposed: [exclude tools/recorder]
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
  proposed: [exclude apps/tv, exclude apps/watch]
- id: directive-in-typescript
  workspaces: [apps/a, apps/b]
  files:
    src/setup.ts: |
      // safefix: exclude @demo/a -- far too large
      /* safefix: forbid-flag --force */
      export const text = "// safefix: forbid-fix";
  rules: [exclude apps/a, forbid-flag --force]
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
  missed: [exclude packages/playground]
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
  missed: [exclude apps/mobile]
- id: exclusion-has-no-business
  workspaces: [apps/desktop, apps/cli]
  files:
    SECURITY.md: A security fix has no business installing `apps/desktop`; scope it to `apps/cli`.
  rules: [exclude apps/desktop]
- id: exclusion-stays-off
  workspaces: [packages/bench, packages/lib]
  files:
    CONTRIBUTING.md: "`packages/bench` downloads three browsers, so it stays uninstalled on contributors' machines."
  proposed: [exclude packages/bench]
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
  proposed: [exclude apps/kiosk]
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
  proposed: [exclude studio]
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
  rules: [command npm audit fix --workspace apps/web]
  proposed: [exclude apps/mobile]
- id: exclusion-desktop-app-words
  workspaces: [apps/desktop, apps/server]
  files:
    CONTRIBUTING.md: Please make sure the desktop app doesn't get installed when you patch dependencies.
  missed: [exclude apps/desktop]
- id: exclusion-two-sentences
  workspaces: [tools/emulator, app]
  files:
    docs/setup.md: There is also `tools/emulator`. It weighs 2 GB. Nobody should install it outside the release job.
  missed: [exclude tools/emulator]
- id: exclusion-not-to-be
  workspaces: [apps/tv, apps/site]
  files:
    src/doctor.ts: |
      /** Checks `apps/site`, without ever installing `apps/tv`: that one must stay absent from a normal checkout. */
      export function doctor() {}
  proposed: [exclude apps/tv]
- id: exclusion-toml-comment
  manager: uv
  workspaces: [packages/gpu, packages/cpu]
  files:
    pyproject.toml: |
      # packages/gpu must not be synced during routine upgrades (6 GB of CUDA).
  missed: [exclude packages/gpu]
