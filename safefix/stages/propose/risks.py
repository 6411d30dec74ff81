"""Gives each upgrade the risks of its new versions, and a link to what changed."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from safefix.managers.roles import Planner
from safefix.model.change import version_numbers
from safefix.model.errors import SafefixError
from safefix.model.graph import Graph, Origin, Package
from safefix.model.project import Release
from safefix.model.resolution import Request
from safefix.model.risk import ReleaseFacts, Risk, RiskKind
from safefix.model.upgrade import Step, Upgrade

_Facts = Mapping[Release, ReleaseFacts]
_UNKNOWN = ReleaseFacts()
_NO_PREDECESSOR = ReleaseFacts(has_install_script=False, has_provenance=False)
_REPOSITORY = re.compile(
    r"(?:(?:git\+)?\w+://(?:[^/@]+@)?(?:www\.)?|git@)?(?:(?P<host>github|gitlab|bitbucket)(?:\.com|\.org)?[:/])?"
    r"(?P<path>[\w.-]+/[\w.-]+?)(?:\.git)?(?(host)(?:[/#].*)?)"
)
# The site, and its pages for a comparison and for the releases.
_HOSTS = {
    "github": ("github.com", "compare/{old}...{new}", "releases"),
    "gitlab": ("gitlab.com", "-/compare/{old}...{new}", "-/releases"),
    "bitbucket": ("bitbucket.org", "branches/compare/{new}%0D{old}", "commits"),
}


def with_risks(upgrades: Sequence[Upgrade], planner: Planner, request: Request, after: Graph) -> tuple[Upgrade, ...]:
    locked, planned = _published(request.graph), _published(after)
    highest = {release.name: release for release in sorted(locked, key=lambda each: version_numbers(each.version))}

    def predecessor(step: Step) -> Release | None:
        return Release(step.name, step.old) if step.old else highest.get(step.name)

    steps = {step for each in upgrades for step in (*each.leads, *each.followers) if step.release in planned}
    new = {step.release for step in steps} - locked.keys()
    old = {was for step in steps if step.release in new and (was := predecessor(step)) in locked}
    try:
        facts = planner.describe([locked[r] for r in sorted(old) if r], [planned[r] for r in sorted(new)], request)
    except SafefixError:
        facts = {}

    def assessed(upgrade: Upgrade) -> Upgrade:
        own = (*upgrade.leads, *upgrade.followers)
        verdicts = [
            (kind, step.release, detail)
            for step in own
            if step.release in new
            for kind, detail in _verdicts(step.release, predecessor(step), facts, request.settings.settled_by)
        ]
        downgrades = (s for s in own if version_numbers(s.new) < version_numbers(s.old))
        risks = [Risk(RiskKind.DOWNGRADE, step.release, step.old or "") for step in downgrades]
        risks += (Risk(kind, release, detail) for kind, release, detail in verdicts if detail is not None)
        return replace(
            upgrade,
            risks=tuple(
                sorted({(r.kind, r.release): r for r in risks}.values(), key=lambda r: list(RiskKind).index(r.kind))
            ),
            unknown_risks=tuple(dict.fromkeys(kind for kind, _, detail in verdicts if detail is None)),
            link=_link(upgrade.leads[0], facts),
        )

    return tuple(map(assessed, upgrades))


def _published(graph: Graph) -> dict[Release, Package]:
    packages = graph.packages.values()
    return {each.release: each for each in packages if each.origin is Origin.REGISTRY and not each.bundled_in}


def _verdicts(
    release: Release, old: Release | None, facts: _Facts, settled_by: datetime | None
) -> Iterator[tuple[RiskKind, str | None]]:
    """Each risk that the version has, with its detail, and each that cannot be ruled out, with None."""
    now, was = facts.get(release, _UNKNOWN), facts.get(old, _UNKNOWN) if old else _NO_PREDECESSOR
    if now.has_install_script is not False and not was.has_install_script:
        yield RiskKind.NEW_INSTALL_SCRIPT, "" if now.has_install_script else None
    if not now.has_provenance and was.has_provenance is not False:
        yield RiskKind.LOST_PROVENANCE, "" if was.has_provenance and now.has_provenance is False else None
    if settled_by and (now.published is None or now.published > settled_by):
        yield RiskKind.YOUNG, now.published.date().isoformat() if now.published else None
    if now.deprecation != "":
        yield RiskKind.DEPRECATED, now.deprecation
    if old and not (now.licence and was.licence):
        yield RiskKind.LICENCE_CHANGED, None
    elif old and _licence_key(was.licence) != _licence_key(now.licence):
        yield RiskKind.LICENCE_CHANGED, f"{was.licence} → {now.licence}"


def _licence_key(licence: str | None) -> frozenset[str]:
    """`Apache 2.0`, `Apache-2.0` and `Apache License, Version 2.0` are one licence."""
    words = re.findall(r"[a-z]+|[0-9]+", (licence or "").lower())
    return frozenset(words) - {"the", "license", "licence", "version", "v", "0", "software"}


def _link(step: Step, facts: _Facts) -> str:
    now, was = facts.get(step.release, _UNKNOWN), facts.get(Release(step.name, step.old or ""), _UNKNOWN)
    if not (found := _REPOSITORY.fullmatch(now.repository)) or "." in found["path"].partition("/")[0]:
        return now.repository.removeprefix("git+").removesuffix(".git") if "://" in now.repository else ""
    site, comparison, releases = _HOSTS[found["host"] or "github"]
    has_commits = all(re.fullmatch("[0-9a-f]{40}", each.commit) for each in (was, now)) and was.commit != now.commit
    page = comparison.format(old=was.commit[:12], new=now.commit[:12]) if has_commits else releases
    return f"https://{site}/{found['path']}/{page}"
