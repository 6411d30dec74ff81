"""`safefix rules` and `safefix init`, and that what safefix writes is not read back."""

import json
import re
import shutil
import subprocess
import sys
from importlib import import_module

import pytest
import tomli

from safefix.cli import init
from safefix.cli.main import main
from safefix.model.errors import Exit
from safefix.model.report import Overview, Report, Status
from safefix.model.verdict import Refusal, RefusalCode

FILES = {
    "SECURITY.md": 'Run `npm audit fix -w web`.\nNever install `apps/desktop` (a "hog") and never add `--force`.\n',
    "website/faq.md": "Run `npm audit fix`.\n",
}
LABELS = {"command npm audit fix --workspace web", "exclude apps/desktop", "forbid-flag --force"}


@pytest.fixture
def safefix(project, capsys):
    root = project(FILES)

    def run(command, *options):
        code = main([command, str(root), *options])
        return code, *capsys.readouterr()

    return run


def test_rules_shows_sources_conflicts_and_how_to_switch_one_off(safefix):
    code, text, _ = safefix("rules")
    assert code == 0
    for expected in ("apps/desktop is excluded", "SECURITY.md:2", "yields: command npm audit fix", "website/faq.md:1"):
        assert expected in text
    assert 'disable-rules = ["exclude apps/desktop"]' in text


def test_a_large_project_read_by_two_processes_gives_the_same_report(safefix, project):
    files = {f"docs/{number}.md": f"Never install `apps/mobile`.{' x' * (number == 7) * 2**20}" for number in range(12)}
    root = project(files | {f"src/{number}.c": "int a;" for number in range(1100)})
    done = subprocess.run([sys.executable, "-m", "safefix", "rules", root, "--format", "json"], capture_output=True)
    document = json.loads(done.stdout)
    assert document == json.loads(safefix("rules", "--format", "json")[1])
    assert (
        [len(rule["sources"]) for rule in document["rules"] if rule["value"] == "apps/mobile"],
        len(document["skipped"]),
    ) == ([11], 1)


def test_rules_as_json(safefix):
    document = json.loads(safefix("rules", "--format", "json")[1])
    exclusion = next(rule for rule in document["rules"] if rule["kind"] == "exclude")
    assert (document["schema"], exclusion["value"], exclusion["sources"][0]["line"]) == (1, "apps/desktop", 2)
    assert document["conflicts"][0]["holds"] == exclusion


def test_control_characters_in_a_source_stay_out_of_the_terminal(safefix, tmp_path):
    (tmp_path / "a.md").write_text("Never install `apps/mobile` \x1b[2J\x9b1m here.", encoding="utf-8")
    text = safefix("rules")[1] + safefix("init")[1]
    assert "apps/mobile" in text
    assert "\x1b" not in text and "\x9b" not in text


def test_init_only_prints_without_approval(safefix, tmp_path):
    code, proposal, messages = safefix("init")
    settings = tomli.loads(proposal)
    assert (code, settings["exclude"], settings["forbid-flag"]) == (0, ["apps/desktop"], ["--force"])
    assert settings["command"] == ["npm audit fix --workspace web"]
    assert "# SECURITY.md:2: Never install" in proposal
    assert "Nothing was written" in messages
    assert not (tmp_path / "safefix.toml").exists()


@pytest.mark.parametrize("answer", [True, False])
def test_init_asks_on_a_terminal(safefix, tmp_path, monkeypatch, answer):
    monkeypatch.setattr(init, "can_ask", lambda: True)
    monkeypatch.setattr(init, "confirm", lambda _: answer)
    safefix("init")
    assert (tmp_path / "safefix.toml").exists() is answer


def test_what_init_writes_holds_the_same_rules(safefix, read):
    assert safefix("init", "--yes")[0] == 0
    rules = read({})
    assert {rule.label for rule in rules.rules} == LABELS
    assert not rules.warnings and not any(rule.rests_on_prose for rule in rules.rules)


UNANCHORED = {"a.md": "Never install the mobile package.\n\nNever run `npm audit fix` on the kiosks."}


def test_rules_shows_proposals_apart_from_what_is_enforced(safefix, project):
    project(UNANCHORED)
    text = " ".join(safefix("rules")[1].split())
    assert "Proposal exclude apps/mobile Not enforced: it is no plain order that names the workspace exactly" in text
    document = json.loads(safefix("rules", "--format", "json")[1])
    assert [(each["kind"], each["value"]) for each in document["proposals"]] == [
        ("exclude", "apps/mobile"),
        ("forbid-fix", ""),
    ]
    assert document["proposals"][0].keys() == document["rules"][0].keys()
    assert "apps/mobile" not in [rule["value"] for rule in document["rules"]]


def test_init_writes_proposals_as_comments_that_can_be_switched_on(safefix, project, read):
    file = project(UNANCHORED) / "safefix.toml"
    safefix("init", "--yes")
    assert {rule.label for rule in read({}).rules} == LABELS
    file.write_text(re.sub(r'# (?="apps/mobile"|forbid-fix = true)', "", file.read_text()))
    assert {rule.label for rule in read({}).rules} >= {"exclude apps/mobile", "forbid-fix"}


def test_init_asks_about_each_proposal_on_a_terminal(safefix, project, read, monkeypatch):
    project(UNANCHORED)
    monkeypatch.setattr(init, "can_ask", lambda: True)
    monkeypatch.setattr(init, "confirm", lambda question: "forbid-fix" not in question)
    assert "Never install the mobile package." in safefix("init")[2]
    rules = read({})
    assert ({rule.label for rule in rules.rules}, rules.warnings) == ({*LABELS, "exclude apps/mobile"}, ())


def test_a_rule_that_an_earlier_reader_recorded_holds_while_its_sentence_stands(read):
    recorded = 'kind = "exclude"\nvalue = "web"\nfile = "a.md"\ntext = "Note**: leave the site out"'
    files = {"a.md": "**Note**: leave the\nsite out.", "safefix.toml": f'exclude = ["web"]\n[[recorded]]\n{recorded}'}
    rules = read(files)
    assert (rules.excluded, rules.warnings) == ({"web"}, ())


@pytest.mark.parametrize(
    "files",
    [{"safefix.toml": ""}, {"package.json": '{"safefix": {"exclude": ["web"]}}'}],
    ids=["its own file", "a section"],
)
def test_init_neither_overwrites_nor_shadows_settings(safefix, project, files):
    root = project(files)
    code, _, messages = safefix("init", "--yes")
    assert code == Exit.BAD_INPUT
    assert f"{next(iter(files))} already holds settings" in messages
    assert not (root / "safefix.toml").exists() or not (root / "safefix.toml").read_text()


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("\n\n" + FILES["SECURITY.md"].replace("install `", "install\n`"), None),
        ("Do not install `apps/desktop`.", "which now says: Do not install `apps/desktop`."),
        ("Install what you like.", "which no longer states it"),
        (None, "which is gone"),
    ],
)
def test_a_recorded_source_is_watched(safefix, tmp_path, text, warning):
    safefix("init", "--yes")
    (tmp_path / "SECURITY.md").write_text(text) if text else (tmp_path / "SECURITY.md").unlink()
    warnings = json.loads(safefix("rules", "--format", "json")[1])["warnings"]
    about_it = [line for line in warnings if line.startswith("exclude apps/desktop was recorded from SECURITY.md")]
    assert [warning in line for line in about_it] == [True] * bool(warning)


def test_a_recorded_workspace_is_watched(safefix, tmp_path):
    safefix("init", "--yes")
    shutil.rmtree(tmp_path / "apps/desktop")
    assert "no workspace matches apps/desktop" in " ".join(safefix("rules")[1].split())


@pytest.mark.parametrize("name", ["saved.md", "saved.txt", "saved", "settings.json"])
def test_saved_reports_are_not_read_back(safefix, read, tmp_path, name):
    rules = read({})
    refusal = Refusal(RefusalCode.EXCLUDED_WORKSPACE, "Never install apps/desktop.", instead="npm audit fix -w web")
    overview = Overview("demo", "npm", "package-lock.json", True, (".", "web"), ("apps/desktop",))
    report = Report(Status.REFUSED, Exit.REFUSED, rules=rules, refusals=(refusal,), projects=(overview,))
    saved = [import_module(f"safefix.report.{form}").render(report) for form in ("text", "markdown", "json")]
    saved += [safefix("rules")[1], safefix("rules", "--format", "json")[1]]
    saved += [f"An example:\n\n```\n{saved[0]}```\n"] * name.endswith(".md")
    for source in FILES:
        (tmp_path / source).unlink()
    for text in saved:
        assert "apps/desktop" in text
        assert not read({name: text}).rules, text
