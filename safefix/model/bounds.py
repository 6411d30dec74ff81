"""Limits on a second plan, which has to do without some upgrades of the first."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from safefix.model.change import UpgradeKind, version_numbers
from safefix.model.project import Release
from safefix.model.upgrade import Upgrade

Permit = tuple[str, UpgradeKind]
"""Leave to change what the project declares for a package, in one way."""


@dataclass(frozen=True)
class Bounds:
    wanted: frozenset[Release] | None = None
    """If given, a package moves only to one of these, unless a new version needs another."""
    permits: frozenset[Permit] | None = None
    """If given, no other declaration changes."""
    withdrawn: frozenset[Permit] = frozenset()
    banned: frozenset[Release] = frozenset()
    ceilings: frozenset[Release] = frozenset()
    """Neither these versions nor later ones are taken, apart from the `spared` ones."""
    spared: frozenset[Release] = frozenset()

    @classmethod
    def part(cls, kept: Collection[Upgrade], refused: Collection[Upgrade] = ()) -> "Bounds":
        """For the kept upgrades alone. One that cannot do without a refused one is lost too."""
        leads = frozenset(step.release for upgrade in refused for step in upgrade.leads)
        wanted = frozenset(release for upgrade in kept for release in upgrade.releases) - leads
        permits = frozenset((each.name, each.kind) for upgrade in kept for each in upgrade.breaks)
        return cls(wanted, permits, spared=wanted).without(refused)

    def without(self, refused: Iterable[Upgrade]) -> "Bounds":
        """The packages that lead these move no further than the `spared` versions."""
        held = (Release(step.name, "0") for upgrade in refused for step in upgrade.leads)
        return replace(self, ceilings=self.ceilings.union(held))

    @property
    def barred_names(self) -> frozenset[str]:
        return frozenset(release.name for release in self.banned | self.ceilings)

    def admits(self, release: Release) -> bool:
        ceilings = (each.version for each in self.ceilings if each.name == release.name and release not in self.spared)
        return release not in self.banned and all(
            version_numbers(release.version) < version_numbers(c) for c in ceilings
        )

    def may_move_to(self, release: Release) -> bool:
        """For a move that nothing forces."""
        return (self.wanted is None or release in self.wanted) and self.admits(release)

    def may_edit(self, name: str, kind: UpgradeKind) -> bool:
        return (self.permits is None or (name, kind) in self.permits) and (name, kind) not in self.withdrawn
