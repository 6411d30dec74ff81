"""Why an advisory is left, and what to do next."""

import os
from collections.abc import Callable
from pathlib import Path

from packaging.version import Version

from safefix.ecosystems.declarations import rewritten
from safefix.ecosystems.python.fixes import Answer, held_by, needs_build, unavailable
from safefix.ecosystems.python.project.declarations import specifiers_of
from safefix.ecosystems.python.project.pyproject import PYPROJECT
from safefix.ecosystems.python.project.ranges import loosened
from safefix.ecosystems.python.registry.index import Published
from safefix.ecosystems.python.versions import allows
from safefix.managers.uv.context import UvContext
from safefix.managers.uv.declarations.role import locked_for, outgrown
from safefix.managers.uv.lockfile.graph import as_uv
from safefix.managers.uv.lockfile.parse import Entry
from safefix.managers.uv.resolve.candidates import UvCandidates
from safefix.managers.uv.resolve.search import UvSearch
from safefix.managers.uv.settings.cutoff import cutoff_for
from safefix.model.declaration import Declaration
from safefix.model.finding import Finding
from safefix.model.plan import Reason, Remaining
from safefix.model.project import Files
from safefix.model.resolution import Resolution
from safefix.model.rule import Source
from safefix.system.formats import cite


class UvExplainer:
    def __init__(
        self, context: UvContext, resolution: Resolution, candidates: UvCandidates, search: Callable[[Files], UvSearch]
    ) -> None:
        self._context, self._candidates, self._search = context, candidates, search
        self._files, self._graph = resolution.files, as_uv(resolution.graph)
        self._manifests = context.manifests(resolution.files)
        self._trials: dict[tuple[Entry, Version], Answer] = {}

    def explain(self, findings: list[Finding]) -> list[Remaining]:
        entries = {finding: self._entry(finding) for finding in findings}
        self._candidates.prefetch({entry for entry in entries.values() if entry.is_from_index})
        return [Remaining(finding, *self._answer(finding, entry)) for finding, entry in entries.items()]

    def _entry(self, finding: Finding) -> Entry:
        own = [self._graph.entries[key] for key in finding.paths if key in self._graph.entries]
        return next((entry for entry in own if entry.version == finding.version), own[0])

    def _answer(self, finding: Finding, entry: Entry) -> Answer:
        candidates, name = self._candidates, entry.name
        if not entry.is_from_index:
            declared = next(iter(self._manifests.in_force(name)), None)
            advice = f"{name} comes from a {entry.place.kind} source, not from an index. Point that at a fixed version."
            return Reason.PINNED, advice, self._cite(declared) if declared else None
        if problem := candidates.why_unlisted(entry):
            return unavailable(f"No fix for {name} can be looked for", problem)
        fixes = candidates.free_of(finding, candidates.newer(entry))
        if not fixes:
            return candidates.without_fix(finding, entry.parsed_version, candidates.published(entry))
        if not (suited := [each for each in fixes if candidates.suits_python(entry, each)]):
            advice = f"The fix, {name} {fixes[0].version}, needs Python {fixes[0].oldest_python} or later"
            advice += f", and this version is locked for Python {candidates.oldest_python(entry)}."
            return (
                Reason.ENGINE,
                f"{advice} Raise requires-python.",
                cite(self._files, PYPROJECT, ("project", "requires-python")),
            )
        if not (aged := [each for each in suited if candidates.is_old_enough(entry, each)]):
            return self._too_young(entry, suited[0])
        if problem := candidates.why_withheld(entry, aged[0]):
            aged = [each for each in aged if not candidates.why_withheld(entry, each)]
            if not aged:
                return unavailable(f"No fix for {name} can be had", problem)
        limits = candidates.limits(entry, self._manifests)
        if not (in_range := [e for e in aged if all(allows(specifiers_of(limit), e.version) for limit in limits)]):
            blocker = next(limit for limit in limits if not allows(specifiers_of(limit), aged[0].version))
            return self._held_by(blocker, entry.parsed_version, aged[0].version, f"The fix is {name} {aged[0].version}")
        if not (usable := [each for each in candidates.usable(entry, self._manifests) if each in in_range]):
            return needs_build(name, in_range[0].version)
        if (entry, usable[0].version) not in self._trials:
            self._trials[entry, usable[0].version] = self._by_trial(entry, usable)
        return self._trials[entry, usable[0].version]

    def _too_young(self, entry: Entry, fix: Published) -> Answer:
        cutoff = cutoff_for(self._context, entry)
        assert cutoff and fix.uploaded
        setting = f"its index's {cutoff.key}" if cutoff.is_of_index else cutoff.key
        advice = f"The fix, {entry.name} {fix.version}, was uploaded on {fix.uploaded.date()}, too late for {setting}. "
        advice += (
            f"It can be used from {(fix.uploaded + cutoff.span).date()}, or" if cutoff.span else "Move that date, or"
        )
        name = Path(os.path.relpath(cutoff.file, self._context.root)).as_posix() if cutoff.file else ""
        key = "index" if cutoff.is_of_index else cutoff.key
        place = ("tool", "uv", key) if name.endswith(PYPROJECT) else (key,)
        source = cite(self._files, name, place) if name in self._files else None
        return Reason.TOO_YOUNG, f"{advice} exempt the package in exclude-newer-package.", source

    def _held_by(self, blocker: Declaration, old: Version, new: Version, lead: str) -> Answer:
        return held_by(blocker, self._cite(blocker), old, new, lead)

    def _by_trial(self, entry: Entry, fixes: list[Published]) -> Answer:
        """Asks uv for the fix, and if it finds no way, asks again with the project's own ranges lifted."""
        lockfile, fix = self._graph.lockfile, f"{entry.name} {fixes[0].version}"
        plain = self._search(self._files)
        if plain.can_move(entry, fixes):
            if entry.parsed_version in plain.lockfile.versions_of(entry.name):
                advice = f"The fix, {fix}, needs Python {fixes[0].oldest_python} or later. Raise requires-python."
                return Reason.ENGINE, advice, cite(self._files, PYPROJECT, ("project", "requires-python"))
            return Reason.NOT_ATTEMPTED, f"{fix} fixes it, and is in range.", None, "--strategy minimal"
        lifted = {
            each: loosened(each.spec, locked, across_majors=True)
            for each in self._manifests.declarations
            if specifiers_of(each) and (locked := locked_for(each, lockfile))
        }
        free = self._search(rewritten(self._files, lifted))
        if lifted and free.can_move(entry, fixes):
            free.lower_bystanders()
            for blocker, (old, new) in outgrown(self._manifests, lockfile, free.lockfile).items():
                return self._held_by(blocker, old, new, f"The fix, {fix}, needs {blocker.name} {new}")
        failure = plain.failures.get(entry.name)
        if failure and failure.unavailable:
            return unavailable(f"The fix, {fix}, cannot be locked", failure.unavailable)
        cause = f" uv says: {str(failure).partition('Because')[2].strip() or failure}." if failure else ""
        cause += " --allow-build lets uv use versions that have no wheel." if failure and failure.wants_build else ""
        if failure and failure.is_bad_download:
            return Reason.MANAGER_FAILED, f"The index serves a broken archive for {fix} or what it needs.{cause}", None
        return Reason.HELD_BY_PARENT, f"No version of the packages that need it allows {fix}.{cause}", None

    def _cite(self, declaration: Declaration) -> Source:
        return cite(self._files, declaration.file, declaration.place)
