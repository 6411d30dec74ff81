"""The safefix section of `hermes doctor`. Hermes has no hook for it, so this uses whatever the version has."""

import atexit
import json
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from types import FrameType
from typing import Any

from . import host

_DOCTOR = "hermes_cli.doctor"
_SECONDS, _GRACE_SECONDS = 15, 10
_ATTACHED = "_safefix_section"
# Hermes's function for each kind of row, and the mark to use without it. It has none for a note.
_ROWS = {"ok": ("check_ok", "+"), "note": ("", "i"), "warning": ("check_warn", "!")}
_FAILED_ROW, _REMEDY_ROW = ("check_fail", "x"), ("check_info", "  ->")

Row = dict[str, Any]


def attach() -> None:
    """Does nothing unless `hermes doctor` is running, or is about to."""
    frame = _doctor_frame()
    if frame is None and not _is_doctor_asked_for():
        return
    names: dict[str, Any] = frame.f_globals if frame else {}
    if frame is None:
        with suppress(Exception):
            names = vars(__import__(_DOCTOR, fromlist=["run_doctor"]))
    # Hermes may load its plugins twice.
    if _ATTACHED in names:
        return
    section = names[_ATTACHED] = _DoctorSection(names)
    atexit.register(section.show, None)
    if callable(names.get("_print_summary")):
        _precede(names, "_print_summary", lambda arguments: section.show(_issues_among(arguments)))
    elif callable(names.get("_section")):
        _precede(names, "_section", lambda _: section.show(_issues_of(_doctor_frame())))


def _is_doctor_asked_for() -> bool:
    return sys.argv[1:2] == ["doctor"] and not any(word.startswith(("--ack", "--help", "-h")) for word in sys.argv)


def _doctor_frame() -> FrameType | None:
    frame: FrameType | None = sys._getframe()
    while frame and (frame.f_code.co_name, frame.f_globals.get("__name__")) != ("run_doctor", _DOCTOR):
        frame = frame.f_back
    return frame


def _issues_of(frame: FrameType | None) -> object:
    return frame.f_locals.get("manual_issues") if frame else None


def _issues_among(arguments: list[Any]) -> object:
    return next((each.manual_issues for each in arguments if hasattr(each, "manual_issues")), None)


def _precede(names: dict[str, Any], name: str, action: Callable[[list[Any]], None]) -> None:
    """Once, before Hermes's next call of one of its own functions."""
    original = names[name]

    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        names[name] = original
        with suppress(Exception):
            action([*arguments, *keywords.values()])
        return original(*arguments, **keywords)

    names[name] = wrapper


class _DoctorSection:
    def __init__(self, names: dict[str, Any]) -> None:
        self._names, self._is_shown = names, False

    def show(self, issues: object) -> None:
        """`issues` is the list that Hermes will number in its summary, if it has one and that is still to come."""
        if self._is_shown:
            return
        self._is_shown = True
        with suppress(Exception):
            self._say("_section", "\n#", "safefix")
            rows = _rows()
            problems = [row for row in rows if row["status"] not in ("ok", "note")]
            if isinstance(issues, list):
                issues += [_for_hermes(f"safefix: {row['message']} {row['remedy']}") for row in problems]
            for row in rows:
                source = f" ({row['source']['file']}:{row['source']['line']})" if row.get("source") else ""
                self._say(*_ROWS.get(row["status"], _FAILED_ROW), row["message"] + source)
                if row["remedy"]:
                    self._say(*_REMEDY_ROW, row["remedy"])
            if problems and not isinstance(issues, list):
                print(f"\n  safefix found {len(problems)} issue(s) that Hermes's summary does not count.\n")

    def _say(self, function: str, mark: str, text: str) -> None:
        """In Hermes's own style, where it has one."""
        text = _for_hermes(text)
        try:
            self._names[function](text)
        except Exception:
            encoding = sys.stdout.encoding or "ascii"
            print(f"  {mark} {text}".encode(encoding, "replace").decode(encoding))


def _for_hermes(text: str) -> str:
    """Printable, and with commands that work where safefix is not on PATH."""
    visible = "".join(character if character.isprintable() else " " for character in text).strip()
    return re.sub(r"`safefix (?!hook )", "`hermes safefix ", visible)


def _rows() -> list[Row]:
    try:
        checkout = host.find_checkout()
        words = ["doctor", str(checkout or "--no-project"), "--format", "json", "--timeout", str(_SECONDS)]
        done = host.call_safefix(words, "", host.environment(), _SECONDS + _GRACE_SECONDS)
        if not done.stdout.strip():
            raise ValueError(done.stderr.strip().rpartition("\n")[2] or f"exit code {done.returncode}")
        report = json.loads(done.stdout)
        if "checks" not in report:
            raise ValueError(report["error"])
    except Exception as error:
        message = f"The checks could not run, so the advisories are unknown: {error}."
        return [{"status": "unknown", "message": message, "remedy": f"Try `safefix doctor`. {host.REINSTALL}"}]
    if checkout:
        return [{"status": "ok", "message": f"Hermes checkout: {checkout}", "remedy": ""}, *report["checks"]]
    message = "No Hermes checkout was found, so no Node packages were audited. An install from a wheel has none."
    remedy = "If there is one, set HERMES_INSTALL_DIR to it."
    return [{"status": "note", "message": message, "remedy": remedy}, *report["checks"]]
