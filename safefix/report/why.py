"""`safefix why`, as text and as JSON."""

from typing import TYPE_CHECKING

from safefix.model.explanation import Copy, Explanation
from safefix.model.finding import Finding
from safefix.model.report import Report
from safefix.report.json import dumps, report_document

if TYPE_CHECKING:
    from rich.console import Console

_MOST_TRAILS = 8


def render(explanation: Explanation) -> str:
    copies = [
        {
            "name": copy.name,
            "version": copy.version,
            "path": copy.path,
            "in_scope": copy.in_scope,
            "installed": copy.installed,
            "dependency_paths": [list(trail) for trail in copy.trails],
        }
        for copy in explanation.copies
    ]
    return dumps({**report_document(explanation.report), "subject": explanation.subject, "copies": copies})


def show(explanation: Explanation, console: "Console") -> None:
    from safefix.report.page import Page

    page, report = Page(console), explanation.report
    for copy in explanation.copies:
        page.say((f"{copy.name} {copy.version}", "bold"), f" at {copy.path} ({_state(copy)})", hang=2)
        for trail in copy.trails[:_MOST_TRAILS]:
            page.say(" › ".join(trail), indent=2, hang=2)
        if len(copy.trails) > _MOST_TRAILS:
            page.say((f"and {len(copy.trails) - _MOST_TRAILS} more (--format json lists all)", "dim"), indent=2)
    findings = (*report.findings, *report.out_of_scope, *(each.finding for each in report.ignored))
    for finding in findings:
        page.gap()
        advisory = finding.advisory
        page.say((advisory.id, "bold"), f" {advisory.severity} in {finding.release}: {advisory.title}", hang=2)
        page.say(_fate(finding, report, explanation.subject), indent=2)
    if not findings:
        page.gap()
        page.say((f"No advisory is known for {explanation.subject}.", "green"))


def _state(copy: Copy) -> str:
    if copy.installed:
        return "installed" if copy.trails else "installed, but nothing needs it"
    return "in the lockfile" if copy.in_scope else "in the lockfile, outside the scope"


def _fate(finding: Finding, report: Report, subject: str) -> str:
    if ignore := next((each.ignore for each in report.ignored if each.finding == finding), None):
        return f"Ignored: {ignore.reason}"
    if finding in report.out_of_scope or report.plan is None:
        return "Outside the scope; `safefix audit --include-uninstalled` takes it in."
    is_left = not any(finding in change.clears for change in report.plan.changes)
    left = [each for each in report.plan.remaining if each.finding.identity == finding.identity]
    if is_left and (
        remaining := next((each for each in left if each.finding.version == finding.version), next(iter(left), None))
    ):
        return f"Left ({remaining.reason}): {remaining.full_advice}" + (
            f" See {remaining.source}." if remaining.source else ""
        )
    return f"`safefix audit --only {subject}` clears it."
