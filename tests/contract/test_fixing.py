"""What every manager promises when nothing goes wrong."""

import json
from importlib.resources import files

import jsonschema
import pytest

SCHEMA = json.loads(files("safefix.report").joinpath("report.schema.json").read_bytes())


def test_a_dry_run_and_a_refusal_for_size_change_nothing(case, tmp_path):
    before, reports = (
        case.fingerprint(),
        [f"--format={kind}={tmp_path / kind}" for kind in ("markdown", "sarif", "patch")],
    )
    report = case.expect(1, "audit", "--format", "json", *reports)
    jsonschema.validate(report, SCHEMA)
    assert [(change["name"], change["from"], change["to"]) for change in report["plan"]["changes"]] == [
        ("vul", "1.0.0", "1.0.1")
    ]
    assert all(report["findings"][0]["id"] in (tmp_path / kind).read_text("utf-8") for kind in ("markdown", "sarif"))
    assert case.lockfile in (tmp_path / "patch").read_text("utf-8")

    assert case.safefix("audit", "--yes", "--max-download", "1kB").refusals == ["download-limit"]
    assert "low-disk" in case.safefix("audit", "--yes", "--min-free", "100%").refusals
    assert case.fingerprint() == before
    assert not (case.sandbox.root / ".safefix").exists()


def test_a_workspace_that_is_absent_or_excluded_is_not_installed(case):
    if not case.has_desktop:
        pytest.skip(case.why_no_desktop())
    before, everything = case.fingerprint(), ("--", *case.install_everything)
    # Every pip command names its files, which is to ask for what they include.
    if case.install_everything[0] != "pip":
        assert "uninstalled-workspace" in case.safefix("run", "--yes", *everything).refusals
    result = case.safefix("run", "--yes", "--exclude", case.desktop, *everything)
    assert "excluded-workspace" in result.refusals, str(result)
    assert case.fingerprint() == before
    assert not (case.sandbox.root / ".safefix").exists()


def test_a_fix_keeps_to_the_scope_and_can_be_undone_until_a_file_is_edited(case):
    lockfile = case.sandbox.root / case.lockfile
    old = lockfile.read_bytes()
    assert case.expect(0, "audit", "--yes")["status"] == "applied"
    assert case.installed() == {"vul": "1.0.1"}
    assert sorted(path.name for path in (case.sandbox.root / ".safefix").iterdir()) == [".gitignore", "undo.json"]
    assert case.expect(0, "audit")["status"] == "clean"

    new = lockfile.read_bytes()
    lockfile.write_bytes(new + b"\n")
    assert case.safefix("undo").refusals == ["edited-since"]
    lockfile.write_bytes(new)
    case.expect(0, "undo")
    assert (lockfile.read_bytes(), case.installed()) == (old, {"vul": "1.0.0"})
    assert not (case.sandbox.root / ".safefix").exists()


def test_damage_is_found_and_repaired(case):
    whole = case.file_of_vul().read_bytes()
    case.file_of_vul().unlink()
    assert [damage["name"] for damage in case.expect(1, "verify")["damage"]] == ["vul"]
    case.expect(0, "verify", "--repair")
    assert (case.file_of_vul().read_bytes(), case.installed()) == (whole, {"vul": "1.0.0"})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_lockfile_as_windows_saves_it_gets_the_same_fix(case, encoding):
    lockfile, clean = case.sandbox.root / case.lockfile, case.expect(1, "audit")
    lockfile.write_bytes(lockfile.read_text("utf-8").replace("\n", "\r\n").encode(encoding))
    report = case.expect(0, "audit", "--yes")
    assert (report["findings"], report["plan"]["changes"]) == (clean["findings"], clean["plan"]["changes"])
    assert case.installed() == {"vul": "1.0.1"}
    assert lockfile.read_bytes().count(b"\n") == lockfile.read_bytes().count(b"\r\n")
