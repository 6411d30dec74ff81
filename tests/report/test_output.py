import argparse
import io
import json
import subprocess
import sys
from dataclasses import replace

import pytest

from safefix.cli.output import Output, add_output_options, can_ask, emit_failure
from safefix.model.change import FileChange
from safefix.model.errors import Exit, InputError
from safefix.report import markdown, text
from tests.report.samples import APPLIED, FAILED, PLAN, PLANNED, REFUSED


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def surroundings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("GITHUB_STEP_SUMMARY", "NO_COLOR", "FORCE_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("TERM", "xterm")


def output(words=""):
    parser = argparse.ArgumentParser()
    add_output_options(parser)
    return Output(parser.parse_args(words.split()))


def test_one_run_writes_several_formats(tmp_path, capsys):
    assert output("--format sarif=a=b.sarif --format markdown=out.md").emit(PLANNED) == Exit.ADVISORIES
    assert capsys.readouterr() == (text.render(PLANNED), "")
    assert json.loads((tmp_path / "a=b.sarif").read_bytes())["version"] == "2.1.0"
    assert (tmp_path / "out.md").read_bytes().decode() == markdown.render(PLANNED)


def test_output_takes_the_place_of_standard_output(tmp_path, capsys):
    output("--format json --output out.json").emit(FAILED)
    assert json.loads((tmp_path / "out.json").read_bytes())["status"] == "incomplete"
    assert capsys.readouterr() == ("", f"safefix: {FAILED.error}\n")


def test_github_appends_to_the_step_summary(tmp_path, monkeypatch, capsys):
    (summary := tmp_path / "summary").write_bytes(b"earlier\n")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    output("--format github").emit(PLANNED)
    assert capsys.readouterr().out.startswith("::error file=package-lock.json,line=40,")
    assert summary.read_bytes().decode() == f"earlier\n{markdown.render(PLANNED)}\n"


def test_paths_start_at_the_top_of_the_repository(tmp_path, capsys):
    (tmp_path / ".git").write_text("gitdir: a worktree's is a file")
    output("--format patch").emit(replace(PLANNED, root=tmp_path / "apps" / "web"))
    assert capsys.readouterr().out.startswith("diff --git a/apps/web/package-lock.json ")


def test_a_patch_is_written_as_bytes(capsysbinary):
    output("--format patch").emit(replace(PLANNED, plan=replace(PLAN, files=(FileChange("a", b"\xff\r\n", b"b\r\n"),))))
    assert capsysbinary.readouterr().out.endswith(b"-\xff\r\n+b\r\n")


def test_an_empty_patch_comes_with_its_reason(capsys):
    output("--format patch").emit(REFUSED)
    captured = capsys.readouterr()
    assert captured.out == ""
    assert "refused: npm audit fix would install apps/desktop" in captured.err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--format yaml", "choose from"),
        ("--format json --format sarif", "cannot share"),
        ("--format json=", "empty"),
        ("--output absent/out", "no folder"),
        ("--output .", "is a folder"),
        ("--output absent/", "is a folder"),
        *((f"--output {name}", "overwrite") for name in ("package-lock.json", "yarn.lock", "bun.lock", "uv.lock")),
        *((f"--format json={name}", "overwrite") for name in ("pnpm-workspace.yaml", ".yarnrc.yml", "Package.JSON")),
        ("--output out --format json=./out", "two formats"),
    ],
)
def test_bad_destinations_fail_before_any_work(tmp_path, words, cause):
    with pytest.raises(InputError, match=cause):
        output(words)
    assert list(tmp_path.iterdir()) == []


def test_a_file_that_fails_late_does_not_hide_what_was_applied(tmp_path, capsys):
    (tmp_path / "gone").mkdir()
    out = output("--format json --format sarif=gone/out")
    (tmp_path / "gone").rmdir()
    assert out.emit(APPLIED) == Exit.BAD_INPUT
    document = json.loads(capsys.readouterr().out)
    assert (document["status"], document["exit_code"]) == ("applied", 2)
    assert document["error"].startswith("cannot write to gone")


@pytest.mark.parametrize(
    ("typed", "agreed"), [("y\n", True), (" YES\r\n", True), ("\n", False), ("yet\n", False), ("", False)]
)
def test_only_yes_approves(monkeypatch, typed, agreed):
    monkeypatch.setattr(sys, "stdin", Terminal(typed))
    assert output().approve(PLANNED) is agreed


def test_after_the_question_only_the_outcome_is_shown(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setattr(sys, "stdin", Terminal("y\n"))
    monkeypatch.setattr(sys, "stdout", screen := Terminal())
    out = output()
    assert can_ask()
    assert out.approve(PLANNED)
    out.emit(APPLIED)
    plan, outcome = screen.getvalue().split("Apply? [y/N] ")
    assert plan.endswith("1.0 GB must remain\n")
    assert outcome == "Note: `safefix undo` reverts it.\n\nFixed 3 advisories. 1 advisory left (1 low).\n"


def test_the_question_keeps_out_of_a_machine_format(monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", Terminal("y\n"))
    out = output("--format json")
    out.approve(PLANNED)
    out.emit(APPLIED)
    captured = capsys.readouterr()
    assert json.loads(captured.out)["status"] == "applied"
    assert "Fixes 3 of 4" in captured.err.partition("Apply? [y/N]")[0]


def test_a_terminal_gets_colour_and_a_spinner(monkeypatch):
    monkeypatch.setattr(sys, "stdout", screen := Terminal())
    monkeypatch.setattr(sys, "stderr", errors := Terminal())
    out = output()
    with out.progress("Planning [/x]"), out.progress("Measuring"):
        pass
    out.emit(PLANNED)
    assert "Planning [/x]" in errors.getvalue()
    assert errors.getvalue().count("\x1b[?25l") == errors.getvalue().count("\x1b[?25h") == 1
    assert "\x1b[31mhigh" in screen.getvalue()


@pytest.mark.parametrize(
    ("words", "code", "status"),
    [
        ("audit --nonsense --format json", 2, "error"),
        ("audit --format=json --output absent/out", 4, "incomplete"),
        ("--format --format json --format yaml", 2, "error"),
    ],
)
def test_a_failure_is_one_json_document(capsys, words, code, status):
    emit_failure(words.split(), "the cause", Exit(code))
    captured = capsys.readouterr()
    document = json.loads(captured.out)
    assert (document["status"], document["exit_code"], document["error"], captured.err) == (
        status,
        code,
        "the cause",
        "",
    )


@pytest.mark.parametrize("words", ["", "audit --format", "run -- npm ci --format json", "rules --format sarif"])
def test_any_other_failure_is_one_line(capsys, words):
    emit_failure(words.split(), "the\n\x1b[1mcause", Exit.BAD_INPUT)
    assert capsys.readouterr() == ("", "safefix: the cause\n")


def test_a_failure_replaces_an_earlier_run_s_file(tmp_path, capsys):
    output("--format sarif=out").emit(PLANNED)
    capsys.readouterr()
    emit_failure(["audit", "--format", "github", "--format=sarif=out"], "the cause", Exit.NOT_PLANNED)
    assert json.loads((tmp_path / "out").read_bytes())["runs"][0]["invocations"][0]["executionSuccessful"] is False
    assert capsys.readouterr().out.startswith("::error title=safefix failed::the cause\n")


def test_json_does_not_import_rich():
    script = """
import argparse, sys
from safefix.cli.output import Exit, Output, Report, Status
output = Output(argparse.Namespace(format=["json"], output=None))
with output.progress("Auditing"):
    output.emit(Report(Status.CLEAN, Exit.CLEAN))
print({"rich", "requests"} & sys.modules.keys() or "light", file=sys.stderr)
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr == "light\n"
