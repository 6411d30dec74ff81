"""A run in a sentence or two."""

from dataclasses import replace

from safefix.model.comparison import Comparison
from safefix.model.errors import Exit
from safefix.model.finding import count_advisories
from safefix.model.plan import Reason
from safefix.model.report import Report, Status
from safefix.model.units import counted
from safefix.report.wording import advisories, count_fixed, severities


def outcome(report: Report) -> str:
    """It quotes no project and no registry."""
    passed_over = len(report.not_audited)
    more = (
        f" {counted(passed_over, 'file was', 'files were')} not audited."
        if passed_over and report.command == "audit"
        else ""
    )
    return (_of_several(report) if report.members[1:] else _of_one(report)) + more


def result(member: Report) -> str:
    """One project of several, as a phrase."""
    if member.status is Status.APPLIED:
        left = [each.finding for each in member.plan.remaining] if member.plan else []
        if member.command == "undo" or not member.plan:
            return "undone" if member.plan else "recovered"
        return f"fixed {count_fixed(member.plan):,}, {count_advisories(left):,} left"
    if not member.is_on_offer:
        stopped = {Status.REFUSED: "refused", Status.ROLLED_BACK: "rolled back"}.get(member.status, "failed")
        return stopped + (f", with {advisories(member.findings)}" if member.findings else "")
    if member.command == "undo":
        return "to be undone" if member.has_changes else "nothing to undo"
    if not member.findings:
        return "no advisories"
    new = f", {count_advisories(f for f in member.findings if f.is_new):,} new" if member.comparison else ""
    return advisories(member.findings) + new + (f", {count_fixed(member.plan):,} to fix" if member.plan else "")


def _of_several(report: Report) -> str:
    members = report.members
    stopped = [member for member in members if not member.is_on_offer]
    if report.exit_code is Exit.HALF_CHANGED:
        return "A project is left half changed."
    refused = sum(member.status is Status.REFUSED for member in stopped)
    fates = [f"{len(stopped) - refused:,} failed"] * (len(stopped) > refused)
    fates += [f"{refused:,} {'was' if refused == 1 else 'were'} refused"] * bool(refused)
    count = counted(len(members), "project")
    head = f"Of {count}, {' and '.join(fates)}." if fates else f"{count}."
    if report.command == "undo":
        done = "Undone in the others." if fates else "Undone."
        return f"{head} {done if report.status is Status.APPLIED else 'Nothing was changed.'}"
    if report.status is Status.APPLIED:
        return f"{head} {_applied(replace(report, audited=True))}"
    if not report.findings and not report.audited:
        return f"{head} No advisories were found, but not all was audited."
    return f"{head} {_unapplied(replace(report, audited=True))}"


def _of_one(report: Report) -> str:
    if report.status is Status.REFUSED:
        return "Refused. Nothing was changed."
    if report.status is Status.INCOMPLETE and report.tests and report.tests.count:
        return "The fix could not be tested. Nothing was changed."
    if report.status is Status.ROLLED_BACK:
        return f"The change {'was interrupted' if report.error == 'interrupted' else 'failed'} and was rolled back."
    if report.status in (Status.INCOMPLETE, Status.ERROR):
        return _failure(report)
    if report.command == "undo" and report.status is Status.APPLIED and report.plan is None:
        return "Recovered."
    if report.command == "undo":
        return {Status.APPLIED: "Undone.", Status.PLANNED: "Nothing was changed."}.get(
            report.status, "Nothing to undo."
        )
    if report.command == "verify":
        return _verification(report)
    return _applied(report) if report.status is Status.APPLIED else _unapplied(report)


def _failure(report: Report) -> str:
    if report.exit_code is Exit.HALF_CHANGED:
        return "The project is left half changed."
    if report.command in ("undo", "verify") or report.status is Status.ERROR:
        return "The run did not finish."
    if report.audited:
        return "No fix could be planned. Nothing was changed."
    if report.findings:
        found = f"{advisories(report.findings)} ({severities(report.findings)})"
        return f"{found} found, and there may be more: the audit did not finish. Nothing was changed."
    return "The audit did not finish, so the advisories are unknown. Nothing was changed."


def _verification(report: Report) -> str:
    problems = counted(len(report.damage), "problem")
    if report.status is Status.APPLIED:
        return f"Repaired {problems}." if report.damage else "Repaired."
    return f"Found {problems}. Nothing was changed." if report.damage else "No damage found."


def _applied(report: Report) -> str:
    if not report.audited or not report.plan:
        return "Applied. The advisories were not checked."
    fixed = count_fixed(report.plan)
    left = [item.finding for item in report.plan.remaining]
    done = f"Fixed {counted(fixed, 'advisory', 'advisories')}." if fixed else "Applied."
    done += f" The tests pass ({counted(report.tests.count, 'run')})." if report.tests else ""
    return (
        f"{done} {advisories(left)} left ({severities(left)})." if left else f"{done} No advisories are left in scope."
    )


def _unapplied(report: Report) -> str:
    has_changes = report.has_changes
    if not report.audited:
        return "The advisories were not checked. Nothing was changed."
    if report.comparison:
        return _compared(report, report.comparison)
    if not report.findings:
        none = "No advisories in scope, apart from ignored ones." if report.ignored else "No advisories in scope."
        return f"{none} Nothing was changed." if has_changes else none
    found = f"{advisories(report.findings)} ({severities(report.findings)})"
    if report.plan and not has_changes and any(upgrade.has_failed for upgrade in report.plan.upgrades):
        return f"{found}. No upgrade passed the tests, and nothing was changed."
    if report.plan and not has_changes and any(each.reason is Reason.NOT_SELECTED for each in report.plan.remaining):
        has_changes = True
    if report.exit_code is Exit.CLEAN:
        found += ", which the settings let pass"
    return (
        f"{found}. Nothing was changed."
        if has_changes or not report.plan or not report.is_on_offer
        else f"{found}. This run can fix none."
    )


def _compared(report: Report, comparison: Comparison) -> str:
    new = [finding for finding in report.findings if finding.is_new]
    count, older = count_advisories(new), count_advisories(f for f in report.findings if not f.is_new)
    head = f"{counted(count, 'new advisory', 'new advisories')} ({severities(new)})" if new else "No new advisories"
    head += ", which the settings let pass" if new and report.exit_code is Exit.CLEAN else ""
    rest = [f"{count_advisories(comparison.cleared):,} cleared"] * bool(comparison.cleared)
    rest += [f"{older:,} {'was' if older == 1 else 'were'} there already"] * bool(older)
    return f"{head}." + (f" {', and '.join(rest)}." if rest else "")
