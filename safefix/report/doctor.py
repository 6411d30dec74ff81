"""What `safefix doctor` prints. doctor.schema.json describes the JSON."""

from typing import TYPE_CHECKING

from safefix.model.check import Check, Diagnosis, Health
from safefix.model.errors import Exit
from safefix.model.report import Report, Status
from safefix.model.units import counted
from safefix.report import json, wording

if TYPE_CHECKING:
    from rich.console import Console

_SHARED_FIELDS = (
    "schema",
    "command",
    "exit_code",
    "audited",
    "projects",
    "rules",
    "conflicts",
    "findings",
    "not_audited",
)
_STATUSES = {Exit.CLEAN: "clean", Exit.ADVISORIES: "warning", Exit.BAD_INPUT: "error", Exit.NOT_PLANNED: "incomplete"}
_STYLES = {
    Health.OK: "green",
    Health.NOTE: "cyan",
    Health.WARNING: "yellow",
    Health.UNKNOWN: "red",
    Health.ERROR: "red",
}


def render(diagnosis: Diagnosis) -> str:
    report = Report(
        Status.CLEAN,
        diagnosis.exit_code,
        "doctor",
        projects=diagnosis.projects,
        rules=diagnosis.rules,
        audited=diagnosis.audited,
        findings=diagnosis.findings,
        not_audited=diagnosis.not_audited,
    )
    shared = json.report_document(report)
    failures = [check.message for check in diagnosis.checks if check.status in (Health.UNKNOWN, Health.ERROR)]
    return json.dumps(
        {
            **{field: shared[field] for field in _SHARED_FIELDS},
            "status": _STATUSES[diagnosis.exit_code],
            "error": "\n".join(failures) or None,
            "checks": [_document(check) for check in diagnosis.checks],
        }
    )


def _document(check: Check) -> json.Document:
    return {
        "id": check.id.value,
        "status": check.status.value,
        "message": check.message,
        "remedy": check.remedy,
        "subject": check.subject,
        "source": json.source_document(check.source) if check.source else None,
        "manager": check.manager,
    }


def show(diagnosis: Diagnosis, console: "Console", in_full: bool = False) -> None:
    """The worst rows first. Unless `in_full`, those that are `ok` share a line."""
    from safefix.report.page import Page
    from safefix.report.rules import show_constraints

    page = Page(console)
    for project in diagnosis.projects:
        page.say((project.name, "bold"), f" · {wording.overview(project)}", hang=2)
    page.gap()
    rows = [check for check in diagnosis.checks if in_full or check.status is not Health.OK]
    for check in sorted(rows, key=lambda check: list(Health).index(check.status), reverse=True):
        lead = f"{check.manager}: " if check.manager and len(diagnosis.projects) > 1 else ""
        page.field((check.status.value, _STYLES[check.status]), lead + check.message, aside=str(check.source or ""))
        if check.remedy:
            page.field("", ("→ ", "dim"), check.remedy)
    if passed := [check for check in diagnosis.checks if check not in rows]:
        page.field(
            (Health.OK.value, _STYLES[Health.OK]),
            f"{counted(len(passed), 'check')} passed",
            (" (--all lists them).", "dim"),
        )
    page.gap()
    show_constraints(page, diagnosis.rules)
    page.gap()
    page.say((_conclusion(diagnosis), "bold"))


def _conclusion(diagnosis: Diagnosis) -> str:
    statuses = [check.status for check in diagnosis.checks]
    warnings, failures = statuses.count(Health.WARNING), statuses.count(Health.UNKNOWN) + statuses.count(Health.ERROR)
    sentences = [f"{counted(failures, 'check')} could not be made."] if failures else []
    sentences += [f"{counted(warnings, 'warning')}."] if warnings else []
    return " ".join(sentences) or ("No warning." if statuses else "There is nothing to check.")
