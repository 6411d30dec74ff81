"""`--baseline`: tells the advisories that are new from those that were there already."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from safefix.commands.earlier_report import EarlierReport
from safefix.commands.growth import measure_growth
from safefix.commands.job import Baseline, Job
from safefix.commands.reporting import ReportBuilder
from safefix.commands.revision import Revision
from safefix.managers.roles import Manager
from safefix.model.audit import Audit
from safefix.model.comparison import Comparison, merge_comparisons
from safefix.model.errors import InputError
from safefix.model.finding import Finding
from safefix.system import git

_MOST_NAMED = 8


def open_baseline(name: str, folder: Path) -> Baseline:
    """A revision comes first: a pull request could bring a file that is named like one."""
    if not name.strip():
        raise InputError("--baseline is empty; name a git revision or an earlier JSON report")
    if not folder.is_dir():
        raise InputError(f"{folder}: not a folder")
    if commit := git.commit_named(folder, name):
        return Revision(name, commit, folder)
    if Path(name).is_file() or name.lower().endswith(".json"):
        return EarlierReport(Path(name))
    raise InputError(f"--baseline {name}: {git.why_no_commit(folder, name)}")


def compare(job: Job, report: ReportBuilder, audited: Sequence[tuple[Manager, Audit]]) -> list[Audit]:
    """The audits, with each finding marked as new or not."""
    assert job.baseline
    audits, comparisons = [], []
    for manager, audit in audited:
        with job.progress("Reading the baseline"):
            earlier = job.baseline.earlier(job.project, manager, audit)
        report.warn(*earlier.warnings)
        audits.append(_marked(audit, earlier.findings, locked_only=isinstance(job.baseline, Revision)))
        present = _names([*audit.findings, *(each.finding for each in audit.ignored)])
        cleared = tuple(replace(f, locked_at=None) for f in earlier.findings if present.isdisjoint(_names([f])))
        with job.progress("Measuring the change"):
            growth = earlier.install and measure_growth(manager, audit, earlier.install)
        comparisons.append(Comparison(job.baseline.label, cleared, growth))
    comparison = merge_comparisons(comparisons)
    names = list(dict.fromkeys(finding.package for audit in audits for finding in audit.findings if finding.is_new))
    if comparison and 0 < len(names) <= _MOST_NAMED:
        only = [word for name in names for word in ("--only", name)]
        command = job.invocation.changed(only, ["--only", "--save-plan"], ["--dry-run", "--yes", "-y"])
        comparison = replace(comparison, commands=(command,))
    report.add_comparison(comparison, is_dry=job.only_compares)
    return audits


def _names(findings: Iterable[Finding]) -> set[tuple[str, str]]:
    """An advisory can gain an id, such as a GHSA beside its PYSEC."""
    return {(each.package, name) for each in findings for name in (each.advisory.id, *each.advisory.aliases)}


def _marked(audit: Audit, earlier: Collection[Finding], *, locked_only: bool) -> Audit:
    """A revision holds no installed packages, so with `locked_only` what lies only on the disk is never new."""
    known, locked = _names(earlier), {package.release for package in audit.state.graph.packages.values()}
    strays = set(audit.state.on_disk.values()) - locked if locked_only else set()

    def mark(findings: Iterable[Finding]) -> tuple[Finding, ...]:
        return tuple(replace(f, is_new=known.isdisjoint(_names([f])) and f.release not in strays) for f in findings)

    return replace(audit, findings=mark(audit.findings), reaudit=lambda *given: mark(audit.reaudit(*given)))
