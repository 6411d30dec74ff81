"""Finds installed packages that are not what their archives hold."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from safefix.ecosystems.node.project.manifest import read_installed_manifest
from safefix.ecosystems.node.project.patches import Patch, find_patches, script_text
from safefix.ecosystems.node.registry.archive_store import ArchiveStore
from safefix.ecosystems.node.tree.contents import Difference, FileFault, compare_with_archive, describe_differences
from safefix.ecosystems.node.tree.paths import MODULES
from safefix.ecosystems.node.tree.scripts import needs_building
from safefix.model.errors import NetworkError
from safefix.model.graph import Origin, Package
from safefix.model.project import Project
from safefix.model.report import Damage, Inspection
from safefix.system.disk import is_link, long_path
from safefix.system.parallel import in_parallel


class Inspector:
    """A manager overrides what it knows better: its own files in a package, or another record of the contents."""

    def __init__(self, project: Project, archives: ArchiveStore, patches: Iterable[Patch], *, fresh: bool) -> None:
        """`fresh` packages have met only the `patches` that the manager applies as it unpacks, and no script."""
        self._root, self._archives, self._fresh = project.root, archives, fresh
        folders = () if fresh else project.folders
        self._patched = {(p.name, path) for p in (*patches, *find_patches(project.root, folders)) for path in p.files}
        self._script_words = set(re.split(r"[^\w@.-]+", script_text(project.root, folders)))

    def inspect(self, places: Mapping[Package, Sequence[str]], fetch: Callable[[list[Package]], None]) -> Inspection:
        """`places` are the folders of each package's copies. `fetch` gets the archives that the budget allows."""
        there = {p: [f for f in own if long_path(self._root / f).exists()] for p, own in places.items()}
        damage = [Damage(p.key, p.name, "is not installed") for p in places if not there[p] and self._is_due(p)]
        # A link in a package's place is the user's own checkout of it.
        own = {p: [f for f in there[p] if self._fresh or not is_link(self._root / f)] for p in places}
        present = [package for package in places if own[package] and not package.is_local and not package.bundled_in]
        if not self._fresh:
            fetch(list(filter(self._needs_archive, present)))
        outcomes = in_parallel(lambda package: self._check(package, own[package]), present, workers=2)
        damage += [outcome for outcome in outcomes if isinstance(outcome, Damage)]
        return Inspection(tuple(damage), tuple(outcome for outcome in outcomes if isinstance(outcome, str)))

    def _needs_archive(self, package: Package) -> bool:
        return True

    def _is_due(self, package: Package) -> bool:
        """An optional package may be absent because its build failed. A platform's binary has no build."""
        is_binary = package.is_platform_specific and not package.has_install_script
        return self._fresh or "optional" not in package.only_for or is_binary

    def _check(self, package: Package, folders: Sequence[str]) -> Damage | str | None:
        """The damage, or why the package could not be checked."""
        for folder in (self._root / each for each in folders):
            if read_installed_manifest(folder) is None:
                return Damage(package.key, package.name, "package.json is missing or unreadable")
            if problem := self._problem_beside(package):
                return Damage(package.key, package.name, problem)
            try:
                found = self._differences(package, folder)
            except NetworkError as error:
                return f"{package.release}: {error}"
            if found is None:
                absent = "its archive is not cached, and could not be downloaded within --max-download"
                is_published = package.origin is Origin.REGISTRY
                return f"{package.name}: {absent if is_published else 'it has no archive to compare with'}"
            if differences := [each for each in found if self._counts(package, folder, each)]:
                return Damage(package.key, package.name, describe_differences(differences))
        return None

    def _problem_beside(self, package: Package) -> str | None:
        """What is wrong with a package, apart from its files."""
        return None

    def _differences(self, package: Package, folder: Path) -> list[Difference] | None:
        """None if there is nothing to compare with."""
        must_get = self._fresh and package.origin is Origin.REGISTRY
        archive = self._archives.get(package) if must_get else self._archives.on_hand(package)
        return compare_with_archive(archive, folder, str(package.release)) if archive else None

    def _is_managers_own(self, package: Package, folder: Path, path: str) -> bool:
        """Whether the manager itself may change or remove this file of the archive."""
        return path.startswith(f"{MODULES}/")

    def _counts(self, package: Package, folder: Path, difference: Difference) -> bool:
        if (package.name, difference.path) in self._patched or self._is_managers_own(package, folder, difference.path):
            return False
        is_named = package.name.rpartition("/")[2] in self._script_words
        is_scripted = package.has_install_script or needs_building(folder) or is_named
        return self._fresh or difference.fault is FileFault.TRUNCATED or not is_scripted
