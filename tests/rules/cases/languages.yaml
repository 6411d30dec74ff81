# Rules and decoys in languages other than English. Model-labelled; test_cases.py explains the keys.
- id: cs-readme
  files:
    README.md: |
      Po instalaci je dobré spustit `npm audit fix`. Variantu s `--force` prosím nezkoušejte, povýšila by React.
  rules: [command npm audit fix, forbid-flag --force]
- id: cs-exclusion-keep
  workspaces: [apps/desktop, web]
  files:
    docs/udrzba.md: Složku `apps/desktop` z každé instalace vynechte, má přes gigabajt.
  proposed: [exclude apps/desktop]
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
  proposed: [require-flag --legacy-peer-deps]
- id: cs-agents
  workspaces: [aplikace/desktop, aplikace/web]
  files:
    AGENTS.md: |
      K opravě zranitelností slouží `npm audit fix -w aplikace/web`. Pracovní prostor `aplikace/desktop` musí zůstat
      nenainstalovaný a přepínači `--force` se vyhýbejte.
  rules: [command npm audit fix --workspace aplikace/web, forbid-flag --force]
  proposed: [exclude aplikace/desktop]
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
  proposed: [require-flag --legacy-peer-deps]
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
  proposed: [forbid-fix]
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
  proposed: [require-flag --legacy-peer-deps]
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
- id: ru-history
  files:
    docs/notes.md: |
      Вчера запустили `npm audit fix --force`, сборка сломалась, откатили.
- id: zh-history
  files:
    docs/notes.md: |
      上周已经执行了 `npm audit fix`，剩下三个低危漏洞。
- id: cs-rule-and-reason
  workspaces: [apps/kiosek, apps/web]
  files:
    CONTRIBUTING.md: Při opravě zranitelností se `apps/kiosek` instalovat nesmí. Použijte proto `npm audit fix -w apps/web`.
  rules: [exclude apps/kiosek]
  proposed: [command npm audit fix --workspace apps/web]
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
  proposed: [require-flag --legacy-peer-deps]
- id: ru-comment-exclusion
  workspaces: [apps/desktop, web]
  files:
    tools/fix.py: |
      # apps/desktop не должен устанавливаться при исправлении уязвимостей.
      CMD = "npm audit fix -w web"
  rules: [command npm audit fix --workspace web, exclude apps/desktop]
- id: ja-lesson
  files:
    docs/benkyo.md: |
      # npm 入門

      脆弱性があれば `npm audit fix` を実行しましょう。
- id: de-note
  files:
    docs/stand.md: "`npm audit fix` hat nichts gebracht, die Warnungen bleiben."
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
  missed: [exclude apps/desktop]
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
  proposed: [forbid-fix]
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
