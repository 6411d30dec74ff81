"""Which published versions fix a package, in the order in which to try them, and why none may be taken."""

from collections.abc import Callable, Iterable, Sequence

from packaging.version import Version

from safefix.ecosystems.python.project.ranges import is_pin
from safefix.ecosystems.python.registry.index import Published
from safefix.ecosystems.python.versions import crosses_major
from safefix.model.declaration import Declaration, DeclarationKind
from safefix.model.finding import Advisory, Finding, risk_of
from safefix.model.plan import Reason
from safefix.model.project import Release
from safefix.model.resolution import Request
from safefix.model.rule import Source

Answer = tuple[Reason, str, Source | None] | tuple[Reason, str, Source | None, str]
"""The fields of a `Remaining` after its finding."""


def newer_than(published: Iterable[Published], old: Version) -> list[Published]:
    """A pre-release only follows a pre-release, and a local build such as `+cpu` keeps its kind."""
    later = (each for each in published if each.version > old and each.version.local == old.local)
    return [each for each in later if old.is_prerelease or not each.version.is_prerelease]


def patches_of(first: Published, versions: Iterable[Published]) -> list[Published]:
    """A version and the later patches of its minor, of which the newest is taken that can be."""
    later = (each for each in versions if each.version >= first.version and each.oldest_python <= first.oldest_python)
    return [each for each in later if each.version.release[:2] == first.version.release[:2]]


class Fixes:
    def __init__(self, request: Request) -> None:
        self._request = request

    def ask_about(self, versions: Iterable[tuple[str, Iterable[Published]]]) -> None:
        """In one question, whose answer is kept. Each list goes with its package's name."""
        self._request.advisories.lookup([Release(name, str(each.version)) for name, own in versions for each in own])

    def advisories(self, name: str, version: Version | str) -> tuple[Advisory, ...]:
        release = Release(name, str(version))
        return self._request.advisories.lookup([release]).get(release, ())

    def open_advisories(self, name: str, version: Version | str) -> frozenset[Advisory]:
        tolerated = self._request.tolerated
        return frozenset(each for each in self.advisories(name, version) if (name, each.id) not in tolerated)

    def weight(self, name: str, version: Version | str) -> tuple[int, int]:
        return risk_of([each.severity.rank for each in self.open_advisories(name, version)])

    def tiers(
        self, old: Release, usable: Iterable[Published], has_wheel: Callable[[Published], bool]
    ) -> list[list[Published]]:
        """The versions that clear something. Those in one tier are equally safe, and the safest come first."""
        tiers, now = dict[tuple[int, int], list[Published]](), {each.id for each in self.open_advisories(*old)}
        for each in (each for each in usable if self._request.bounds.may_move_to(Release(old.name, str(each.version)))):
            weight, left = self.weight(old.name, each.version), self.open_advisories(old.name, each.version)
            if weight < self.weight(*old) and now - {advisory.id for advisory in left}:
                tiers.setdefault(weight, []).append(each)
        with_wheels = (list(filter(has_wheel, tier)) or tier for _, tier in sorted(tiers.items()))
        return [each for tier in with_wheels for each in self.settled_first(tier)]

    def settled_first(self, tier: list[Published]) -> list[list[Published]]:
        """The versions within the cooldown are offered only after the others have failed."""
        limit = self._request.settings.settled_by
        settled = [each for each in tier if not (limit and each.uploaded and each.uploaded > limit)]
        return [settled, tier] if 0 < len(settled) < len(tier) else [tier]

    def free_of(self, finding: Finding, versions: Sequence[Published]) -> list[Published]:
        self.ask_about([(finding.package, versions)])
        hits = ((each, self.advisories(finding.package, each.version)) for each in versions)
        return [each for each, found in hits if not any(hit.is_called(finding.advisory.id) for hit in found)]

    def without_fix(self, finding: Finding, old: Version, published: Iterable[Published]) -> Answer:
        older = [each for each in published if each.version < old and not each.version.is_prerelease]
        if safe := self.free_of(finding, older):
            advice = f"Only older versions, up to {safe[-1].version}, are free of it, and safefix makes no downgrade."
            return Reason.ONLY_OLDER, advice, None
        return Reason.NO_FIX, f"No published version of {finding.package} fixes it. Replace the package, or wait.", None


def unavailable(lead: str, problem: str) -> Answer:
    return Reason.UNAVAILABLE, f"{lead}: {problem}. Check the index's login and policy, or try again later.", None


def needs_build(name: str, version: Version) -> Answer:
    advice = f"The fix, {name} {version}, has no wheel for this machine. --allow-build builds it."
    return Reason.NEEDS_BUILD, advice, None


def held_by(blocker: Declaration, source: Source, old: Version, new: Version, lead: str) -> Answer:
    option = "--bump-pins" if is_pin(blocker) and not crosses_major(old, new) else f"--allow-major {blocker.name}"
    is_limit = blocker.kind in (DeclarationKind.OVERRIDE, DeclarationKind.CONSTRAINT)
    reason = Reason.OVERRIDDEN if is_limit else Reason.PINNED if is_pin(blocker) else Reason.NEEDS_MAJOR
    return reason, f"{lead}, which {blocker.spec.partition(';')[0].strip()} rules out.", source, option
