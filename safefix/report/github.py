"""Annotations for GitHub Actions, as workflow commands."""

from collections.abc import Iterator, Sequence

from safefix.model.comparison import Growth
from safefix.model.errors import Exit
from safefix.model.project import Release
from safefix.model.report import Report
from safefix.report import comparison, wording
from safefix.report.annotations import Annotation, Location, annotations, locate
from safefix.report.outcome import outcome
from safefix.report.sanitize import plain, plain_lines
from safefix.report.shareable import shareable


def render(report: Report, prefix: str = "") -> str:
    """`prefix` is the project's folder from the top of the repository, as `web/`."""
    return "".join(f"{line}\n" for line in _lines(shareable(report), prefix))


def _lines(report: Report, prefix: str) -> Iterator[str]:
    # GitHub shows only the first few of each level, so the gravest come first and a package gets one.
    if report.error:
        yield _command("error", "safefix failed", plain_lines(report.error))
    for refusal in report.refusals:
        location = next(filter(None, (locate(source, prefix) for source in refusal.sources)), None)
        lines = [refusal.message, refusal.cost, refusal.instead and f"Run instead: {refusal.instead}", refusal.override]
        yield _command("error", f"safefix refused ({refusal.code})", lines, location)
    packages: dict[tuple[Release, Location], list[Annotation]] = {}
    for annotation in annotations(report, prefix):
        if annotation.finding.is_new is not False:
            packages.setdefault((annotation.finding.release, annotation.location), []).append(annotation)
    for (release, location), group in packages.items():
        level = "error" if group[0].is_severe and report.exit_code is not Exit.CLEAN else "warning"
        lines = [wording.advisory_line(item.finding.advisory) for item in group]
        lines += dict.fromkeys(item.advice for item in group)
        yield _command(level, f"{release}: {wording.advisories(item.finding for item in group)}", lines, location)
    growth = (report.comparison and report.comparison.growth) or Growth()
    for need in growth.excluded_needs:
        yield _command("warning", "safefix: an excluded subtree", [comparison.excluded_need(need)])
    if growth.new_scripts:
        yield _command("warning", "safefix: new install scripts", list(map(comparison.new_script, growth.new_scripts)))
    if report.not_audited:
        yield _command("notice", "safefix did not audit", [f"{row.file}: {row.reason}" for row in report.not_audited])
    for item in report.damage:
        yield _command("warning", "safefix found damage", [f"{item.path}: {item.problem}"])
    for warning in report.all_warnings:
        yield _command("warning", "safefix", [warning])
    yield f"safefix: {outcome(report)}"


def _command(level: str, title: str, lines: Sequence[str], location: Location | None = None) -> str:
    place = f"file={_property(location.file)},line={location.line}," if location else ""
    return f"::{level} {place}title={_property(title)}::" + "%0A".join(_data(line) for line in lines if line)


def _data(text: str) -> str:
    return plain(text).replace("%", "%25")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
