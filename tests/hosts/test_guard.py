import json
import re
import shutil
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from safefix.hosts import guard
from safefix.hosts.hooks import answer
from safefix.managers.discovery import kinds
from scenarios.sandbox import SAFEFIX
from tests.hosts.fixtures import FILES, contents, reason_for, request

BLOCKED = """
npm audit fix
npm install
npm i --no-such-flag
npm ci
npm update
npm install left-pad
npm audit fix --workspaces=false
npm audit fix -w docs
npm audit fix -w apps/desktop
/usr/local/bin/npm audit fix 2>&1 | tail -5
npm.cmd audit fix
cd web && cd .. && npm audit fix
(cd web && ls); npm install
git status && npm audit fix || true
yes | npm install
echo "$(npm audit fix)"
bash -lc 'cd web; cd ..; npm audit fix'
env CI=1 sudo -u me timeout 60 npm audit fix
pwsh -Command 'if ($true) { npm audit fix }'
cmd //c npm audit fix
npm run setup
npm run --silent bootstrap
yarn setup
npx -y npm@11 audit fix
cd ~ && npm --prefix ../project audit fix
cd "$HOME/../project" && npm ci
cd "$(pwd)" && npm ci
cd web && cd "$(git rev-parse --show-toplevel)" && npm ci
safefix doctor && npm audit fix
cd $UNSET && npm ci; cd ~/../project; npm ci
"""
LET_THROUGH = """
ls -la
npm audit
npm ls --all
npm run lint
npm audit fix --dry-run
npm install --package-lock-only
npm install -g typescript
npm install --help
npm audit fix -w web
cd web && npm audit fix
npm install -w docs
npm install --workspace=desktop
cd apps/desktop && npm install
npm ci -w docs
npm_config_workspace=web npm install
git commit -m 'npm audit fix'
echo "run npm install" # npm ci
grep -r "npm audit fix" .
safefix run -- npm audit fix
python -m safefix run --yes -- npm install
cd ~ && npm install
mkdir new && cd new && npm install
pnpm install
"""


def test_what_is_blocked_and_what_is_not(shop, registry, tmp_path):
    shop.write({".git/HEAD": ""})
    before = contents(tmp_path)
    assert [line for line in BLOCKED.strip().splitlines() if not reason_for(line, shop.root)] == []
    assert [line for line in LET_THROUGH.strip().splitlines() if reason_for(line, shop.root)] == []
    assert not reason_for("cat > notes.md <<'END'\nnpm audit fix\nEND", shop.root)
    assert contents(tmp_path) == before
    assert not registry.requests


BLOCKED_IN_POWERSHELL = r"""
npm audit fix 2>&1 | Select-Object -Last 5
& "C:\Program Files\nodejs\npm.cmd" audit fix *> $null
Set-Location .\apps\desktop; Set-Location -Path ..\..; npm audit fix
Push-Location web; Pop-Location; if ($LASTEXITCODE -eq 0) { npm audit fix } else { exit 1 }
try{npm ci}catch{Write-Host 'it''s broken'}
$out = npm audit fix 2>&1
$flags = @('audit', 'fix'); npm @flags
$Root = "$PWD\web\.."; cd web; cd ..; cd $root; npm ci
cd web; cd (git rev-parse --show-toplevel); npm ci
Write-Host "C:\"; npm ci
Write-Host "result: $(npm audit fix)"
(npm audit fix) | Out-Null
Invoke-Expression "npm audit fix"
Start-Process -Wait npm.cmd -ArgumentList 'audit','fix' -NoNewWindow
cd web; Start-Process -FilePath 'C:\Program Files\npm.cmd' -WorkingDirectory .. -ArgumentList "audit fix"
cmd /c "cd /d apps\desktop && cd ..\.. && npm audit fix"
powershell -NoProfile -Command "sl web; sl ..; npm run setup"
"""
LET_THROUGH_IN_POWERSHELL = r"""
Set-Location web; npm audit fix
Push-Location -LiteralPath (Join-Path $PWD.Path 'web'); npm audit fix
cd apps\desktop; npm install
npm install -w apps\desktop
$env:npm_config_workspace = 'web'; npm install
$w = 'web'; npm audit fix -w $W
Start-Process npm 'audit fix' -WorkingDirectory web
$note = 'npm audit fix'; "npm ci" | Out-File notes.txt
git commit -m "say `"no`"; npm audit fix"
Write-Host `; npm ci
<# npm ci; npm ci #> npm ls # ; npm ci
"""


def test_powershell_lines_are_read_as_powershell(shop):
    def reason(line):
        return reason_for(line, shop.root, tool="PowerShell")

    shop.write({".git/HEAD": ""})
    blocked = [*BLOCKED_IN_POWERSHELL.strip().splitlines(), "npm audit `\r\n  fix"]
    let_through = [*LET_THROUGH_IN_POWERSHELL.strip().splitlines(), "@'\nit's\nnpm ci\n'@ > a", "npm ci `\n -w web"]
    assert [line for line in blocked if not reason(line)] == []
    assert [line for line in let_through if reason(line)] == []


def test_monitor_is_judged_when_it_runs_a_command(shop):
    event = json.loads(request("npm audit fix | tail -1", shop.root, "PreToolUse", "Monitor"))
    assert '"deny"' in answer(json.dumps(event).encode())[0]
    assert answer(json.dumps({**event, "tool_input": {"ws": {"url": "ws://example.invalid"}}}).encode()) == ("", "")


def test_each_host_gets_its_own_format(shop):
    hermes = shop.run(*SAFEFIX, "guard", stdin=request("npm audit fix", shop.home, workdir=str(shop.root)))
    reason = hermes.json["reason"]
    assert (hermes.code, hermes.json) == (0, {"decision": "block", "reason": reason})
    assert all(part in reason for part in ("apps/desktop (1 package)", "safefix.toml:1", "docs", "safefix audit"))
    reply, _ = answer(request("npm audit fix", shop.root, "PreToolUse", "Bash").encode())
    assert json.loads(reply) == {
        "hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": "deny",
            "permissionDecisionReason": reason,
        }
    }


@pytest.mark.parametrize(("event", "tool"), [("PostToolUse", "Bash"), ("PreToolUse", "Write"), ("pre_tool_call", "x")])
def test_other_events_and_tools_get_no_answer(shop, event, tool):
    assert answer(request("npm audit fix", shop.root, event, tool).encode()) == ("", "")


def test_what_it_offers_in_place_of_an_install_passes(shop):
    offered = re.search(r"--yes -- (.*?)`", reason_for("npm install --omit=dev", shop.root))[1]
    assert offered == "npm install --omit=dev --workspace=web --include-workspace-root"
    assert not reason_for(offered, shop.root)


def test_flag_rules_and_bans_hold_for_fixes(shop):
    shop.write({"safefix.toml": 'forbid-flag = ["--force"]\nrequire-flag = ["--ignore-scripts"]\n'})
    assert "forbids `--force`" in reason_for("npm audit fix -w web -f --ignore-scripts", shop.root)
    assert "requires `--ignore-scripts`" in reason_for("npm audit fix -w web", shop.root)
    assert not reason_for("npm audit fix -w web --ignore-scripts && npm install -w web --force", shop.root)
    shop.write({"safefix.toml": "forbid-fix = true\n"})
    assert "safefix doctor" in reason_for("npm audit fix -w web", shop.root)


def test_rules_in_prose_are_quoted_as_text(shop):
    shop.write({"safefix.toml": "", "AGENTS.md": "Never install `apps/desktop`. \x1b[2J\n"})
    reason = reason_for("npm install", shop.root)
    assert 'AGENTS.md:1 says: "Never install' in reason
    assert "\x1b" not in reason


def test_a_script_that_fans_out_lets_no_banned_command_through(shop):
    manifest = {**FILES["package.json"], "scripts": {"build": "npm run build --workspaces"}}
    shop.write({"package.json": manifest, "AGENTS.md": "Use `npm run build`. Never run `npm audit fix --force`."})
    assert "forbids `--force`" in reason_for("npm run build && npm audit fix -w web --force", shop.root)


def test_a_proposal_blocks_nothing(shop):
    shutil.rmtree(shop.root / "node_modules")
    shop.write({"safefix.toml": "", "AGENTS.md": "Never install the desktop package."})
    assert not reason_for("npm install", shop.root)


def test_a_file_that_had_to_be_skipped_is_named(shop):
    shop.write({"NOTES.md": "Never run `npm audit fix`.\n" + "word\n" * 500_000})
    reply, warning = answer(request("npm audit fix -w web", shop.root, "PreToolUse", "Bash").encode())
    assert "a rule may have been missed: NOTES.md was not read: larger than" in warning
    assert json.loads(reply) == {"systemMessage": warning}
    assert "NOTES.md was not read" in reason_for("npm audit fix", shop.root)


@pytest.mark.parametrize("has_lockfile", [True, False])
def test_a_first_install_is_blocked_only_by_exclusions(shop, has_lockfile):
    shutil.rmtree(shop.root / "node_modules")
    if not has_lockfile:
        (shop.root / "package-lock.json").unlink()
    reason = reason_for("npm install", shop.root)
    offered = re.search(r"(?:--|&&) (npm .*?)`", reason)[1]
    assert "would install apps/desktop" in reason
    assert "--workspace=docs --workspace=web" in offered
    assert not reason_for(offered, shop.root)
    shop.write({"safefix.toml": ""})
    assert not reason_for("npm install", shop.root)


def test_an_excluded_workspace_that_the_lockfile_lacks_is_still_kept_out(shop):
    shutil.rmtree(shop.root / "node_modules")
    shop.write({"apps/new/package.json": {"name": "new"}, "safefix.toml": 'exclude = ["apps/new"]\n'})
    assert "apps/new" in reason_for("npm install", shop.root)


def test_an_excluded_workspace_that_a_wanted_one_needs_is_no_reason(here):
    here.write({**FILES, "web/package.json": {"name": "web", "dependencies": {"desktop": "*"}}})
    assert not reason_for("npm install", here.root)


@pytest.mark.parametrize(
    ("files", "command", "cause"),
    [
        ({"package-lock.json": "{"}, "npm audit fix", "package-lock.json"),
        ({"package.json": "{"}, "npm audit fix", "package.json"),
        ({"safefix.toml": "exclud = 1"}, "npm audit fix", "safefix.toml"),
        ({}, "cd $(mktemp -d) && npm install", "folder"),
        ({}, "npm install -w $WHICH", "$WHICH"),
    ],
)
def test_what_cannot_be_judged_goes_through_with_a_warning(shop, files, command, cause):
    shop.write(files)
    reply, warning = answer(request(command, shop.root).encode())
    assert (reply, cause in warning) == ("", True)
    reply, _ = answer(request(command, shop.root, "PreToolUse", "Bash").encode())
    assert json.loads(reply) == {"systemMessage": warning}


def test_a_judge_that_hangs_or_crashes_blocks_nothing(shop, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(guard, "_SECONDS", 0.05)
    monkeypatch.setattr(guard, "_judge", lambda *_: released.wait() and guard.Verdict())
    assert "took more than" in answer(request("npm ci", shop.root).encode())[1]
    released.set()
    monkeypatch.setattr(guard, "_SECONDS", 20)
    monkeypatch.setattr(guard, "_judge", lambda *_: 1 / 0)
    assert answer(request("npm ci", shop.root).encode())[1].endswith("division by zero")


def test_input_that_is_no_hook_is_a_warning_and_exit_0(sandbox):
    result = sandbox.run(*SAFEFIX, "guard", stdin="not json")
    assert (result.code, result.stdout) == (0, "")
    assert "warning" in result.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_request_may_come_in_a_windows_encoding(shop, encoding):
    text = request("npm ci # NOTE", shop.root).replace("NOTE", "é")
    assert "block" in answer(text.encode(encoding))[0]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text("npm audit fix'\"`$(){};&|<>\\\n#=-\0é", max_size=30), st.sampled_from(["", "npm ", "echo npm "]))
def test_no_line_is_blocked_outside_a_project(tmp_path_factory, text, start):
    assert answer(request(start + text, tmp_path_factory.getbasetemp() / "nowhere").encode())[0] == ""


def test_the_guard_knows_every_supported_manager():
    programs = [program for kind in kinds().values() for program in kind.programs]
    assert all(answer(request(f"cd $X && {name} x", ".").encode())[1] for name in programs)
