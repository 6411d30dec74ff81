"""After any fault, the project is the old one byte for byte."""

import json
import os
import signal

import pytest

from scenarios.server import Reply
from scenarios.tmpfs import CannotMountError, fill, small_disk

needs_signals = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")


def test_a_failed_audit_and_a_wrong_archive(case):
    before = case.fingerprint()
    case.audits.fault = lambda request: Reply(405) if request.method == "POST" else None
    assert case.expect(4, "audit", "--yes")["status"] == "incomplete"
    case.audits.fault = None
    case.archives.fault = lambda request: Reply(200, b"not the archive") if request.is_archive else None
    report = case.safefix("audit", "--yes").json
    # uv meets the archive while it resolves, and there it holds back that one change.
    assert report["error"] or report["plan"]["remaining"][0]["reason"] == "manager-failed"
    assert case.fingerprint() == before


@needs_signals
def test_a_second_run_is_busy_and_signals_roll_back(case):
    before = case.fingerprint()
    for number in (signal.SIGINT, signal.SIGTERM):
        with case.start_fix() as child:
            child.send_signal(signal.SIGSTOP)
            if number == signal.SIGINT:
                assert case.safefix("audit", "--yes").refusals == ["busy"]
            for each in (number, number, signal.SIGCONT):
                child.send_signal(each)
            assert (json.load(child.stdout)["status"], child.wait()) == ("rolled-back", 5)
        assert case.fingerprint() == before


@needs_signals
def test_a_killed_fix_is_reported_and_recovered_without_a_network(case):
    before = case.fingerprint()
    with case.start_fix() as child:
        child.kill()
    assert "safefix undo" in case.safefix("doctor").stdout
    case.archives.fault = case.audits.fault = lambda _: Reply(500)
    case.expect(0, "undo")
    assert case.fingerprint() == before

    case.archives.fault = case.audits.fault = None
    with case.start_fix() as child:
        child.kill()
    assert "rolled back" in case.expect(0, "audit", "--yes")["notes"][0]
    assert case.installed() == {"vul": "1.0.1"}


def test_a_disk_that_another_program_fills(make_case, sandbox):
    try:
        with small_disk(sandbox.root) as disk:
            case = make_case()
            before = case.fingerprint()
            with case.start_fix("--min-free", "0") as child:
                fill(disk)
                assert (json.load(child.stdout)["status"], child.wait()) == ("rolled-back", 5)
            (disk / "filler").unlink()
            assert case.fingerprint() == before
    except CannotMountError as error:
        pytest.skip(str(error))
