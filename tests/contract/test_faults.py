"""Each fault ends with its own status, exit code and cause, and the project is the old one byte for byte."""

import json
import os
import re
import shutil
import signal

import psutil
import pytest

from scenarios.sandbox import SAFEFIX
from scenarios.server import Reply
from scenarios.tmpfs import CannotMountError, fill, small_disk

RECOVERED = "An interrupted fix was rolled back."


def assert_failed(report, status, cause):
    """`cause` is a pattern for the start of the error, which an internal error that quotes it would not match."""
    assert report["status"] == status, report
    assert re.match(cause, report["error"], re.DOTALL), report["error"]


def finished(child, code):
    report = json.load(child.stdout)
    assert child.wait() == code, report
    return report


def test_a_failed_audit_and_a_wrong_archive(case):
    before = case.fingerprint()
    case.audits.fault = lambda request: Reply(405) if request.method == "POST" else None
    assert_failed(case.expect(4, "audit", "--yes"), "incomplete", r"the audit at \S+ failed: .*HTTP 405")
    assert case.fingerprint() == before

    case.audits.fault = None
    case.archives.fault = lambda request: Reply(200, b"not the archive") if request.is_archive else None
    if case.lockfile == "uv.lock":
        # uv meets the archive while it resolves, and there it holds back that one change.
        report = case.expect(1, "audit", "--yes")
        [left] = report["plan"]["remaining"]
        assert (report["status"], report["error"], left["reason"]) == ("planned", None, "manager-failed")
        assert left["advice"].startswith("The index serves a broken archive for vul 1.0.1")
    else:
        cause = r"the archive of vul@1\.0\.1 at \S+ does not match its integrity"
        assert_failed(case.expect(4, "audit", "--yes"), "incomplete", cause)
    assert case.fingerprint() == before


def test_an_install_that_fails_halfway_is_rolled_back(case):
    before = case.fingerprint()
    case.spoil_the_fix()
    assert_failed(case.expect(5, "audit", "--yes"), "rolled-back", case.cause_when_spoiled)
    assert case.fingerprint() == before


def test_a_second_run_is_busy(case):
    with case.start_fix() as child:
        first = psutil.Process(child.pid)
        first.suspend()
        try:
            second = case.safefix("audit", "--yes")
        finally:
            first.resume()
        assert finished(child, 0)["status"] == "applied"
    assert (second.code, second.json["status"], second.refusals) == (3, "refused", ["busy"])
    assert case.installed() == {"vul": "1.0.1"}


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_signals_roll_back(case):
    before = case.fingerprint()
    for number in (signal.SIGINT, signal.SIGTERM):
        with case.start_fix() as child:
            for each in (signal.SIGSTOP, number, number, signal.SIGCONT):
                child.send_signal(each)
            assert_failed(finished(child, 5), "rolled-back", "interrupted$")
        assert case.fingerprint() == before


def test_a_killed_fix_is_reported_and_recovered_without_a_network(case):
    before = case.fingerprint()
    with case.start_fix(until_unpacking=True) as child:
        child.kill()
    assert case.fingerprint() != before
    checks = {check["id"]: check for check in case.expect(1, "doctor")["checks"]}
    assert "safefix undo" in checks["interrupted-fix"]["remedy"]
    case.archives.fault = case.audits.fault = lambda _: Reply(500)
    report = case.expect(0, "undo")
    assert (report["status"], report["notes"]) == ("applied", [RECOVERED])
    assert case.fingerprint() == before

    case.archives.fault = case.audits.fault = None
    with case.start_fix() as child:
        child.kill()
    report = case.expect(0, "audit", "--yes")
    assert (report["status"], report["notes"][0]) == ("applied", RECOVERED)
    assert case.installed() == {"vul": "1.0.1"}


def test_a_disk_that_another_program_fills(make_case, sandbox):
    try:
        with small_disk(sandbox.root) as disk:
            case = make_case()
            before = case.fingerprint()
            with case.start_fix("--min-free", "0") as child:
                fill(disk)
                report = finished(child, 5)
            # The watchdog, the manager or a write of safefix's own may be the first to notice.
            assert_failed(report, "rolled-back", "(?!internal error).*(ran out of space|ENOSPC|No space left)")
            (disk / "filler").unlink()
            assert case.fingerprint() == before
    except CannotMountError as error:
        pytest.skip(str(error))


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions")
def test_a_folder_that_the_user_cannot_empty_is_named_beforehand(case):
    if case.file_of_vul().suffix == ".zip":
        pytest.skip("the package has no folder")
    folder = case.file_of_vul().parent / "__pycache__"
    folder.mkdir(exist_ok=True)
    (folder / "compiled").touch()
    folder.chmod(0o555)
    # Root may change any folder, until it gives up that right.
    as_user = () if os.geteuid() else ("setpriv", "--bounding-set=-dac_override,-fowner")
    if as_user and not shutil.which("setpriv"):
        pytest.skip("root needs setpriv for this")
    before = case.fingerprint()
    result = case.sandbox.run(*as_user, *SAFEFIX, "audit", "--yes", "--format", "json")
    assert (result.code, result.refusals, case.fingerprint()) == (3, ["not-removable"], before), str(result)
    assert "vul/__pycache__" in result.json["refusals"][0]["message"]
    folder.chmod(0o755)


def test_a_package_that_the_user_adds_after_a_kill_survives_the_recovery(case):
    case.archives.publish("other@1.0.0")
    with case.start_fix() as child:
        child.kill()
    case.add("other")
    lockfile = (case.sandbox.root / case.lockfile).read_bytes()
    assert case.expect(0, "undo")["notes"][-1].startswith("The installed packages match the lockfile")
    assert (case.sandbox.root / case.lockfile).read_bytes() == lockfile
    assert case.installed() == {"vul": "1.0.1", "other": "1.0.0"}
    assert (case.expect(0, "verify")["damage"], case.expect(0, "audit")["findings"]) == ([], [])
