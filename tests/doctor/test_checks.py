import json
import re
import shlex
import shutil
import threading
from importlib.resources import files

import jsonschema
import pytest

import safefix
from safefix import Health, Topic
from safefix.cli.main import main
from safefix.commands.doctor import examination
from safefix.model.errors import InputError
from safefix.stages.survey import ProjectRoot
from safefix.system.journal import Journal, Phase
from safefix.system.lock import project_lock
from scenarios.server import Hang, Reply
from tests.hosts.fixtures import FILES, contents, publish, row, rows

SCHEMA = json.loads((files("safefix.report") / "doctor.schema.json").read_text())


def as_json(capsys, *words):
    code = main(["doctor", "--format", "json", *words])
    document = json.loads(capsys.readouterr().out)
    jsonschema.validate(document, SCHEMA)
    assert document["exit_code"] == code
    return document


def test_a_sound_project_has_a_row_for_every_check(shop):
    diagnosis = safefix.doctor()
    assert [(check.id, check.status) for check in diagnosis.checks] == [
        ("audit", "ok"),
        ("advisories", "ok"),
        ("advisories", "ok"),
        ("documented-command", "ok"),
        ("generic-fix", "note"),
        ("excluded-installed", "ok"),
        *[("free-space", "ok")] * len(rows(diagnosis, "free-space")),
        ("interrupted-fix", "ok"),
    ]
    assert "would add 2 packages" in row(diagnosis, "generic-fix").message
    assert (diagnosis.exit_code, diagnosis.audited) == (0, True)


def test_advisories_are_counted_for_what_is_installed(shop, registry):
    registry.advise("vul", "<2", "moderate")
    registry.advise("heavy", "<2", "critical")
    diagnosis = safefix.doctor(shop.root / "web")
    at_root, found = rows(diagnosis, "advisories")
    assert (at_root.subject, at_root.status) == (".", "ok")
    assert (found.subject, found.status, found.remedy) == ("web", "warning", "Run `safefix audit`.")
    assert "1 advisory (1 moderate) in vul" in found.message
    assert "heavy" in row(diagnosis, "out-of-scope").message
    assert diagnosis.exit_code == 1
    assert safefix.doctor(audit_level="high").exit_code == 0
    assert safefix.doctor(fail_on="never").exit_code == 0
    assert safefix.doctor(fail_on="fixable").exit_code == 1


def test_a_package_that_no_workspace_asks_for_still_counts(shop, registry):
    shop.write({"node_modules/stray/package.json": {"name": "stray", "version": "1.0.0"}})
    registry.advise("stray", "<2")
    assert [c.subject for c in rows(safefix.doctor(), "advisories") if c.status == "warning"] == [""]


def test_with_nothing_installed_the_scope_is_the_lockfile_less_the_exclusions(shop, registry):
    shutil.rmtree(shop.root / "node_modules")
    for name in ("pages", "heavy"):
        registry.advise(name, "<2")
    assert [finding.package for finding in safefix.doctor().findings] == ["pages"]
    assert safefix.doctor(exclude=["docs"]).exit_code == 0


def test_it_writes_nothing_takes_no_lock_and_starts_no_npm(shop, registry, tmp_path):
    registry.advise("vul", "<2")
    shop.write({str(tmp_path / "empty/.keep"): ""})
    with project_lock(shop.root):
        before = contents(tmp_path)
        result = shop.safefix("doctor", env={"PATH": str(tmp_path / "empty")})
        assert contents(tmp_path) == before
    assert (result.code, result.json["status"]) == (1, "warning")
    assert [request.is_audit for request in registry.requests] == [True]


def test_the_function_the_json_and_the_text_have_the_same_rows(shop, registry, capsys):
    registry.advise("vul", "<2")
    results = []
    thread = threading.Thread(target=lambda: results.append(safefix.doctor()))
    thread.start()
    thread.join()
    steady = [check for check in results[0].checks if check.id != "free-space"]
    printed = [c for c in as_json(capsys)["checks"] if c["id"] != "free-space"]
    assert [(c["id"], c["status"], c["message"], c["remedy"]) for c in printed] == [
        (c.id, c.status, c.message, c.remedy) for c in steady
    ]
    assert main(["doctor", "--all"]) == 1
    text = " ".join(capsys.readouterr().out.split())
    assert all(f"{check.status} {check.message}" in text and check.remedy in text for check in steady)


def test_the_text_has_problems_first_and_the_passed_checks_in_a_line(shop, registry, capsys):
    registry.advise("vul", "<2")
    shop.write({"safefix.toml": "", "AGENTS.md": "Never install `apps/desktop`."})
    passed = sum(check.status is Health.OK for check in safefix.doctor().checks)
    main(["doctor"])
    text = capsys.readouterr().out
    assert re.findall(r"(?m)^(warning|note|ok) ", text) == ["warning", "note", "ok"]
    assert f"{passed} checks passed" in text
    assert re.search(r"Constraint +apps/desktop is excluded +AGENTS.md:1", text)


def test_the_schema_lists_what_the_model_has():
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    check = SCHEMA["$defs"]["check"]["properties"]
    assert (check["id"]["enum"], check["status"]["enum"]) == (list(Topic), list(Health))


@pytest.mark.parametrize("reply", [Reply(405), Reply.html(), Reply.json({"error": "no"})])
def test_a_failed_audit_is_never_clean(shop, registry, capsys, reply):
    registry.audit_reply = reply
    document = as_json(capsys, "--fail-on", "never")
    assert (document["exit_code"], document["status"], document["audited"]) == (4, "incomplete", False)
    by_id = {check["id"]: check for check in document["checks"]}
    assert "--advisories" in by_id["audit"]["remedy"]
    assert "advisories" not in by_id
    assert "generic-fix" in by_id


def test_a_registry_that_never_answers_costs_only_the_audit(shop, registry):
    usual = [check.id for check in safefix.doctor().checks if check.id != "advisories"]
    registry.fault = lambda request: Hang()
    diagnosis = safefix.doctor(timeout=1)
    assert [check.id for check in diagnosis.checks] == usual
    assert row(diagnosis, "audit").status == "unknown"
    result = shop.safefix("doctor", "--timeout", "1.5", env={"npm_config_fetch_timeout": "300000"})
    assert (result.code, "time limit of 1.5 s" in result.json["error"]) == (4, True)


@pytest.fixture
def stall(monkeypatch):
    """Makes a function hang until the test is over. No small project is slow enough."""
    over = threading.Event()

    def hang(*_):
        over.wait()
        raise InputError("the test is over")

    yield lambda owner, name: monkeypatch.setattr(owner, name, hang)
    over.set()


def test_slow_rules_hold_up_neither_the_audit_nor_the_disk_check(shop, registry, stall):
    registry.advise("vul", "<2")
    stall(ProjectRoot, "read_rules")
    diagnosis = safefix.doctor(timeout=4)
    assert (diagnosis.audited, [finding.package for finding in diagnosis.findings]) == (True, ["vul"])
    assert rows(diagnosis, "free-space")
    late = row(diagnosis, "unfinished")
    assert late.message.startswith("Reading the project's files for rules did not finish")
    assert ("registry" in late.remedy, diagnosis.exit_code) == (False, 4)


def test_a_timeout_does_not_blame_a_registry_that_was_never_asked(shop, registry, stall):
    stall(examination, "survey")
    diagnosis = safefix.doctor(timeout=2)
    assert "Reading the lockfile" in row(diagnosis, "unfinished").message
    assert "did not start" in row(diagnosis, "audit").message
    assert not registry.requests and not any("registry" in check.remedy for check in diagnosis.checks)


def test_an_exclusion_in_the_text_narrows_the_audit_without_a_second_request(shop, registry):
    shutil.rmtree(shop.root / "node_modules")
    registry.advise("heavy", "<2")
    shop.write({"safefix.toml": "", "AGENTS.md": "Never install `apps/desktop`."})
    diagnosis = safefix.doctor()
    assert (diagnosis.findings, len(registry.requests)) == ((), 1)
    assert "heavy" in row(diagnosis, "out-of-scope").message


def test_advisories_can_come_from_a_file(shop, registry):
    registry.advise("vul", "<2")
    shop.write({"known.json": registry.bulk()})
    assert safefix.doctor(advisories=shop.root / "known.json").exit_code == 1
    assert not registry.requests


def test_too_little_space_is_a_warning_and_never_a_refusal(shop):
    diagnosis = safefix.doctor(min_free="100%")
    assert {check.status for check in rows(diagnosis, "free-space")} == {"warning"}
    assert "Free at least" in rows(diagnosis, "free-space")[0].remedy
    assert diagnosis.exit_code == 1
    assert safefix.doctor(min_free=0).exit_code == 0


def test_an_installed_exclusion_is_measured_and_its_remedy_removes_it(here, registry):
    publish(registry)
    here.write(FILES)
    here.install()
    found = row(safefix.doctor(), "excluded-installed")
    assert (found.status, found.subject, str(found.source)) == ("warning", "apps/desktop", "safefix.toml:1")
    assert "1 package (2.0 MB)" in found.message
    here.npm(*shlex.split(re.search("`npm (.*)`", found.remedy)[1]), "--no-audit")
    assert (here.version_at("node_modules/heavy"), here.version_at("node_modules/vul")) == (None, "1.0.0")
    assert safefix.doctor().exit_code == 0


@pytest.mark.parametrize("phase", Phase)
def test_an_interrupted_fix_is_shown_and_its_remedy_clears_it(shop, phase):
    shop.write({f".safefix/{phase}": Journal((), (), {}).dump()})
    found = row(safefix.doctor(), "interrupted-fix")
    assert found.status == "warning"
    main(shlex.split(re.search("`safefix (.*)`", found.remedy)[1]))
    assert safefix.doctor().exit_code == 0


def test_a_broken_lockfile_is_named_and_hides_no_interrupted_fix(shop, capsys):
    shop.write({"package-lock.json": '{"lockfileVersion": 3, "pack', ".safefix/journal.json": "{}"})
    document = as_json(capsys)
    assert (document["exit_code"], document["status"]) == (2, "error")
    assert "package-lock.json" in document["error"]
    assert ("interrupted-fix", "warning") in [(check["id"], check["status"]) for check in document["checks"]]


def test_a_lockfile_out_of_step_is_a_warning_and_is_still_audited(shop):
    shop.write({"web/package.json": {**FILES["web/package.json"], "dependencies": {"vul": "^2.0.0"}}})
    diagnosis = safefix.doctor()
    assert "web/package.json" in row(diagnosis, "lockfile").message
    assert (diagnosis.exit_code, diagnosis.audited) == (1, True)


def test_documented_commands_come_with_their_conflicts(shop):
    shop.write({"SECURITY.md": "To fix advisories, run `npm audit fix --workspace web`.\n"})
    found = row(safefix.doctor(), "documented-command")
    assert (found.status, str(found.source)) == ("ok", "SECURITY.md:1")
    shop.write({"SECURITY.md": "To fix advisories, run `npm audit fix --workspace apps/desktop`.\n"})
    diagnosis = safefix.doctor()
    assert "would add 1 package, all for apps/desktop" in row(diagnosis, "documented-command").message
    assert (row(diagnosis, "conflict").status, diagnosis.exit_code) == ("warning", 1)


def test_stale_rules_and_expired_or_unused_ignores_are_warnings(shop, registry):
    used = registry.advise("vul", "<2")
    ignores = [(used.id, ""), ("GHSA-old", "expires = 2020-01-01"), ("GHSA-unused", "")]
    tables = "".join(f'[[ignore]]\nid = "{name}"\nreason = "unreachable"\n{more}\n' for name, more in ignores)
    shop.write({"safefix.toml": f'disable-rules = ["exclude gone"]\n{tables}'})
    diagnosis = safefix.doctor()
    warned = {check.subject for check in rows(diagnosis, "ignores") if check.status == "warning"}
    assert warned == {"GHSA-old", "GHSA-unused"}
    assert "exclude gone" in row(diagnosis, "rules").message
    registry.audit_reply = Reply(405)
    assert [check.subject for check in rows(safefix.doctor(), "ignores")] == ["GHSA-old"]


def test_bad_input_is_a_row_or_a_usage_error(here, capsys):
    assert "no project here" in row(safefix.doctor(), "audit").message
    here.write({"package.json": {"name": "a"}})
    assert "package-lock.json" in row(safefix.doctor(), "audit").message
    assert "--min-free" in row(safefix.doctor(min_free="plenty"), "audit").message
    assert safefix.doctor(here.root / "missing").exit_code == 2
    assert [main(["doctor", "--timeout", time]) for time in ("0", "soon", "nan")] == [2, 2, 2]
    assert "is not a time" in capsys.readouterr().err


def test_a_remedy_names_the_folder_when_run_from_elsewhere(shop, registry):
    registry.advise("vul", "<2")
    moved = shutil.copytree(shop.root, shop.home / "my shop", symlinks=True)
    assert re.search(r"audit (~/'my shop'|\".*my shop\")`", rows(safefix.doctor(moved), "advisories")[1].remedy)
