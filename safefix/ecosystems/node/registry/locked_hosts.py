"""The addresses for a lockfile's new entries."""

from collections import Counter
from collections.abc import Iterable

from safefix.ecosystems.node.registry.client import Registry
from safefix.model.project import Release


def usual_path(release: Release) -> str:
    return f"/{release.name}/-/{release.name.rpartition('/')[2]}-{release.version}.tgz"


class LockedHosts:
    """A new entry goes to the host that the lockfile has for its neighbours, whichever mirror this machine uses."""

    def __init__(self, registry: Registry, locked: Iterable[tuple[Release, str]]) -> None:
        """An empty address stands for the configured registry, and its neighbours get one too."""
        counts = Counter(
            (key, address.removesuffix(usual_path(release)))
            for release, address in locked
            if not address or address.endswith(usual_path(release))
            for key in (release.name, registry.base_for(release.name))
        )
        self._registry, self._hosts = registry, dict(pair for pair, _ in reversed(counts.most_common()))

    def address_for(self, release: Release, published: str) -> str:
        host = self._hosts.get(release.name, self._hosts.get(self._registry.base_for(release.name)))
        return (
            published if host is None or not published.endswith(path := usual_path(release)) else host and host + path
        )
