"""Downloads archives once, and checks them, before Yarn turns them into its zips."""

from collections.abc import Mapping
from pathlib import Path
from urllib.parse import unquote

from safefix.ecosystems.node.project.manifest import integrity_of
from safefix.ecosystems.node.registry.archive_store import ArchiveStore
from safefix.ecosystems.node.registry.locked_hosts import usual_path
from safefix.managers.berry.context import BerryContext
from safefix.model.graph import Package


class _BerryStore(ArchiveStore):
    def _integrity(self, package: Package) -> str | None:
        """The lockfile has only the checksum of Yarn's zip, so the registry's word is taken."""
        return package.integrity or integrity_of(self.registry.any_manifest(package.release))


def open_store(context: BerryContext, scratch: Path) -> ArchiveStore:
    return _BerryStore(context.registry, context.root, scratch, lambda _: None)


def archives_for_yarn(archives: Mapping[Package, Path]) -> dict[str, str]:
    """For the plugin: each file, by the end of the address that Yarn will ask for."""
    by_end = {unquote(package.address or usual_path(package.release)): str(file) for package, file in archives.items()}
    # `@scope/name` comes before `name`, whose address ends in the same way.
    return dict(sorted(by_end.items(), key=lambda pair: -len(pair[0])))
