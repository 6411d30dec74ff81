import io
import re
from dataclasses import replace

import pytest
from rich.cells import cell_len
from rich.console import Console

from safefix.model.errors import Exit
from safefix.model.plan import Reason, Remaining
from safefix.model.report import Report, Status
from safefix.report import github, markdown, text
from tests.report.samples import APPLIED, EVERYTHING, PLAN, PLANNED, REFUSAL, REFUSED, SAMPLES, UNDICI, large


@pytest.mark.parametrize("width", [44, 60, 80, 200])
def test_only_commands_pass_the_right_edge(width):
    for report in (EVERYTHING, REFUSED, replace(PLANNED, notes=("日本語 " * 60,))):
        lines = text.render(report, width).splitlines()
        commands = (REFUSAL.instead, PLANNED.suggestion.command)
        assert [line for line in lines if cell_len(line) > width and not line.endswith(commands)] == []


@pytest.mark.parametrize("width", [10, 30, 50, 80])
def test_commands_stay_on_one_line(width):
    commands = ["`pnpm why left pad`", "safefix audit --allow-major left-pad --yes", "npm audit fix --force"]
    output = text.render(replace(REFUSED, notes=tuple(f"One way on is {words} here." for words in commands)), width)
    assert [command for command in (*commands, REFUSAL.instead) if command not in output] == []


@pytest.mark.parametrize("encoding", ["ascii", "cp1252", "cp437"])
def test_symbols_fall_back_where_the_encoding_lacks_them(encoding):
    stream = io.TextIOWrapper(io.BytesIO(), encoding=encoding)
    text.show(REFUSED, Console(file=stream, width=80))
    output = stream.buffer.getvalue().decode(encoding)
    assert "6.27.0 -> 6.28.0" in output
    assert "?" not in output


@pytest.mark.parametrize("renderer", [text, markdown, github])
@pytest.mark.parametrize("status", list(Status))
def test_a_run_without_an_audit_never_looks_clean(renderer, status):
    assert not re.search("no advisories|0 advisories", renderer.render(Report(status, Exit.CLEAN)), re.IGNORECASE)


def test_an_advisory_left_on_another_copy_is_not_counted_as_fixed():
    other_copy = Remaining(replace(UNDICI[0], version="5.0.0"), Reason.PINNED, "Pinned.")
    output = text.render(replace(APPLIED, plan=replace(PLAN, remaining=(*PLAN.remaining, other_copy))))
    assert "Fixes 2 of 4 advisories" in output
    assert "Fixed 2 advisories. 2 advisories left" in output


def test_advisories_that_pass_the_gate_are_still_told():
    output = " ".join(text.render(replace(PLANNED, exit_code=Exit.CLEAN)).split())
    assert "4 advisories (1 critical, 1 high, 1 moderate, 1 low), which the settings let pass" in output


def test_a_large_report_stays_short():
    assert len(text.render(large(changes=3000, packages=400)).splitlines()) < 120


def test_only_an_offered_plan_invites_yes():
    inviting = {name for name, report in SAMPLES.items() if "--yes" in text.render(report)}
    assert inviting == {"planned", "lockfile-only", "everything", "large"}


def test_a_recovery_is_not_called_undone():
    report = Report(Status.APPLIED, Exit.CLEAN, "undo", notes=("An interrupted fix was not rolled back.",))
    assert text.render(report, 80).splitlines()[-1] == "Recovered."
