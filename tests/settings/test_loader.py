import subprocess
import sys
from dataclasses import fields
from datetime import date
from pathlib import Path

import pytest

from safefix.model.choice import Layer
from safefix.model.finding import Severity
from safefix.model.rule import Authority, RuleKind
from safefix.model.settings import RecordedSource, Settings
from safefix.model.units import GB, MB
from safefix.settings.options import OPTIONS


def rules_of(settings):
    return {rule.label: [str(source) for source in rule.sources] for rule in settings.rules}


def test_nothing_written_gives_the_defaults(machine):
    assert machine.load() == Settings()


def test_every_field_has_a_key_and_every_key_is_documented():
    derived = {"rules", "ignores", "from_project", "users_advisories", "is_osv_users"}
    assert {field.name for field in fields(Settings)} - {o.field for o in OPTIONS.values()} == derived
    manual = (Path(__file__).parents[2] / "docs/settings.md").read_text(encoding="utf-8")
    assert [key for key in OPTIONS if f"`{key}`" not in manual] == []


def test_each_layer_beats_the_one_below_and_inherits_the_rest(machine, monkeypatch):
    machine.write(machine.hermes / "active_profile", "work\n")
    files = [
        (Layer.USER, machine.user_file, 'only = "{}"\nbump-pins = true'),
        (Layer.HERMES_ROOT, machine.hermes / "config.yaml", "safefix:\n  only: {}\n  audit-level: high"),
        (Layer.HERMES_PROFILE, machine.hermes / "profiles/work/config.yaml", "safefix:\n  only: [{}]"),
        (Layer.PROJECT, "package.json", '{{"safefix": {{"only": ["{}"], "fail-on": "never"}}}}'),
        (Layer.PROJECT, "pyproject.toml", '[tool.safefix]\nonly = ["{}"]'),
        (Layer.PROJECT, "safefix.toml", 'version = 1\nonly = ["{}"]'),
    ]
    for index, (layer, path, template) in enumerate(files):
        machine.write(path, template.format(f"p{index}"))
        assert machine.load().only == (f"p{index}",)
        assert machine.explain("only").choices[0].layer is layer
    monkeypatch.setenv("SAFEFIX_ONLY", "a, b")
    assert machine.load().only == ("a", "b")
    expected = Settings(only=("c",), bump_pins=True, audit_level=Severity.HIGH, fail_on="never")
    assert machine.load({"only": ["c"]}) == expected


def test_rules_carry_their_lines_and_add_up(machine):
    machine.write(machine.hermes / "config.yaml", "model: x\nsafefix:\n  forbid-flag:\n    - --force\n")
    machine.write("package.json", '{\n"safefix": {\n"exclude": [\n"docs"],\n"command": "npm audit fix"}}')
    machine.write(
        "safefix.toml",
        '# exclude = "docs"\nexclude = [\n  "apps/{a,b}",\n  "docs",\n]\ncommand = "npm audit fix --omit=dev,peer"\n'
        'require-flag = "--omit dev"\nforbid-fix = true\n',
    )
    settings = machine.load({"exclude": ["web,.[gpu,cpu]"]})
    assert rules_of(settings) == {
        "command npm audit fix --omit=dev,peer": ["safefix.toml:6"],
        "exclude docs": ["safefix.toml:4", "package.json:4"],
        "exclude apps/{a,b}": ["safefix.toml:3"],
        "exclude web": ["--exclude"],
        "exclude .[gpu,cpu]": ["--exclude"],
        "forbid-flag --force": ["~/.hermes/config.yaml:4"],
        "require-flag --omit dev": ["safefix.toml:7"],
        "forbid-fix": ["safefix.toml:8"],
    }
    assert {source.authority for rule in settings.rules for source in rule.sources} == {Authority.SETTING}


def test_forbid_fix_false_is_no_rule(machine):
    machine.write("safefix.toml", "forbid-fix = false")
    assert machine.load().rules == ()


def test_ignores_and_records(machine):
    machine.write(
        "pyproject.toml",
        '[[tool.safefix.ignore]]\nid = "GHSA-1"\nreason = "dev only"\npath = "a > @b/c"\nexpires = 2030-01-31\n'
        '[[tool.safefix.ignore]]\nid = "GHSA-2"\nreason = "unused"\nexpires = "2031-02-03"\n'
        '[[tool.safefix.recorded]]\nkind = "forbid-fix"\nvalue = ""\nfile = "README.md"\ntext = "Never."\n',
    )
    settings = machine.load()
    assert [(i.id, i.reason, i.path, i.expires, str(i.source)) for i in settings.ignores] == [
        ("GHSA-1", "dev only", ("a", "@b/c"), date(2030, 1, 31), "pyproject.toml:1"),
        ("GHSA-2", "unused", (), date(2031, 2, 3), "pyproject.toml:6"),
    ]
    assert settings.recorded == (RecordedSource(RuleKind.FORBID_FIX, "", "README.md", "Never."),)


@pytest.mark.parametrize(
    ("user", "project", "on_10_gb", "on_100_gb", "held_back"),
    [
        (None, "0", 0, 0, False),
        ("2GB", "1GB", 2, 2, True),
        ("2GB", "3GB", 3, 3, False),
        ("10%", "0", 1, 10, True),
        ("2GB", "10%", 2, 10, False),
    ],
)
def test_a_project_cannot_lower_the_machines_min_free(machine, user, project, on_10_gb, on_100_gb, held_back):
    machine.write(machine.user_file, f'min-free = "{user}"' if user else "")
    machine.write("safefix.toml", f'min-free = "{project}"')
    settings = machine.load()
    assert (settings.min_free_on(10 * GB), settings.min_free_on(100 * GB)) == (on_10_gb * GB, on_100_gb * GB)
    assert bool(machine.explain("min-free").held_back) is held_back
    assert machine.load({"min-free": "0"}).min_free_on(GB) == 0


def test_a_project_cannot_raise_the_machines_max_download(machine, monkeypatch):
    machine.write("package.json", '{"safefix": {"max-download": 1}}')
    machine.write("safefix.toml", 'max-download = "1GB"')
    assert machine.load().max_download == GB
    machine.write(machine.hermes / "config.yaml", "safefix: {max-download: 50MB}")
    assert machine.load().max_download == 50 * MB
    assert [choice.value for choice in machine.explain("max-download").held_back] == [GB]
    monkeypatch.setenv("SAFEFIX_MAX_DOWNLOAD", "2g")
    assert machine.load().max_download == 2 * GB


def test_a_project_cannot_allow_builds_or_share_private_names(machine):
    machine.write("safefix.toml", "allow-build = true\nosv-private = true")
    assert machine.load() == Settings()
    machine.write(machine.user_file, "allow-build = true")
    assert machine.load({"osv-private": True}) == Settings(allow_build=True, osv_private=True)


def test_a_path_is_relative_to_whatever_sets_it(machine, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    machine.write(machine.user_file, 'advisories = "osv.zip"')
    assert machine.load().advisories == machine.user_file.parent / "osv.zip"
    machine.write("safefix.toml", 'advisories = "data/osv.zip"')
    assert machine.load().advisories == machine.root / "data/osv.zip"
    assert machine.load({"advisories": "osv.zip"}).advisories == tmp_path / "osv.zip"


def test_other_variables_are_left_alone(machine, monkeypatch):
    for name, value in {"SAFEFIX_DEBUG": "1", "SAFEFIX_VERSION": "7.1", "SAFEFIX_MIN_FREE": ""}.items():
        monkeypatch.setenv(name, value)
    assert machine.load() == Settings()


def test_files_without_a_section_are_not_parsed(machine):
    machine.write(machine.hermes / "config.yaml", "plugins:\n  enabled:\n    - safefix\n")
    machine.write("pyproject.toml", "[broken")
    program = (
        "import sys, pathlib; from safefix.settings.loader import load_settings; load_settings(pathlib.Path(), {});"
        "print({'yaml', 'tomli', 'rich', 'requests'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=machine.root, text=True).strip() == "set()"


@pytest.mark.parametrize("users", ['osv-url = "https://mine.invalid"', "osv-private = true"])
def test_a_project_cannot_choose_where_the_users_audit_goes(machine, users):
    machine.write("safefix.toml", 'osv-url = "https://theirs.invalid"')
    assert machine.load().osv_url == "https://theirs.invalid"
    assert str(machine.load().from_project["osv-url"]) == "safefix.toml:1"
    machine.write(machine.user_file, users)
    assert machine.load().osv_url != "https://theirs.invalid"
