"""Finds installed packages that are not what their archives hold, and what killed installs leave behind."""

import re
from collections.abc import Collection

from safefix.ecosystems.node.project.manifest import has_install_script, read_installed_manifest
from safefix.ecosystems.node.project.patches import declared_patches, find_patches, script_text
from safefix.ecosystems.node.registry.archive_store import ArchiveStore
from safefix.ecosystems.node.registry.sizes import Sizer
from safefix.ecosystems.node.tree.contents import Difference, FileFault, compare, describe
from safefix.ecosystems.node.tree.folders import list_tree
from safefix.ecosystems.node.tree.paths import MODULES, name_in, split_slot
from safefix.managers.npm.context import NpmContext
from safefix.managers.npm.tree import local_folders
from safefix.model.errors import NetworkError
from safefix.model.graph import Graph, Origin, Package
from safefix.model.report import Damage, Inspection
from safefix.system.disk import is_link, long_path
from safefix.system.parallel import in_parallel
from safefix.system.temporary_files import RETIRED


class NpmInspector:
    def __init__(self, context: NpmContext, store: ArchiveStore, graph: Graph, *, fresh: bool) -> None:
        self._root, self._store, self._graph, self._fresh = context.root, store, graph, fresh
        folders = () if fresh else context.project.folders
        self._patches = [*find_patches(context.root, folders), *declared_patches(context.root)]
        self._script_words = set(re.split(r"[^\w@.-]+", script_text(context.root, folders)))

    def inspect(self, keys: Collection[str], sizer: Sizer, budget: int) -> Inspection:
        packages = [self._graph.packages[key] for key in sorted(keys) if split_slot(key)]
        absent = [package for package in packages if not long_path(self._root / package.key).exists()]
        damage = [Damage(p.key, p.name, "is not installed") for p in absent if self._must_be_there(p)]
        skipped = {package.key for package in absent}
        present = [p for p in packages if p.key not in skipped and not p.is_local and not p.bundled_in]
        if not self._fresh:
            # A link in a package's place is the user's own checkout of it.
            present = [package for package in present if not is_link(self._root / package.key)]
            sizer.fetch(present, budget)
            damage += self._leftovers()
        outcomes = in_parallel(self._check, present, workers=2)
        damage += [outcome for outcome in outcomes if isinstance(outcome, Damage)]
        return Inspection(tuple(damage), tuple(outcome for outcome in outcomes if isinstance(outcome, str)))

    def _must_be_there(self, package: Package) -> bool:
        """An optional package may be absent because its build failed. A platform's binary has no build."""
        is_binary = package.is_platform_specific and not package.has_install_script
        return self._fresh or "optional" not in package.only_for or is_binary

    def _leftovers(self) -> list[Damage]:
        found = []
        for path in list_tree(self._root, local_folders(self._graph)).hidden:
            folder, _, name = path.rpartition("/")
            match = RETIRED.fullmatch(name)
            if match and (
                f"{folder}/{match[1]}" in self._graph.packages or (self._root / path / "package.json").exists()
            ):
                found.append(
                    Damage(path, name_in(f"{folder}/{match[1]}"), "was set aside by an install that never finished")
                )
        return sorted(found, key=lambda damage: damage.path)

    def _check(self, package: Package) -> Damage | str | None:
        """The damage, or why the package could not be checked."""
        folder = self._root / package.key
        manifest = read_installed_manifest(folder)
        if manifest is None:
            return Damage(package.key, package.name, "package.json is missing or unreadable")
        try:
            must_get = self._fresh and package.origin is Origin.REGISTRY
            archive = self._store.get(package) if must_get else self._store.on_hand(package)
        except NetworkError as error:
            return f"{package.release}: {error}"
        if archive is None:
            cause = "its archive is not cached, and could not be downloaded within --max-download"
            return (
                f"{package.name}: {cause if package.origin is Origin.REGISTRY else 'it has no archive to compare with'}"
            )
        has_script = package.has_install_script or has_install_script(manifest)
        differences = [
            d for d in compare(archive, folder, str(package.release)) if self._counts(package, d, has_script)
        ]
        return Damage(package.key, package.name, describe(differences)) if differences else None

    def _counts(self, package: Package, difference: Difference, has_script: bool) -> bool:
        if bundled := split_slot(difference.path):
            name = "/".join(bundled[1].split("/")[: 2 if bundled[1].startswith("@") else 1])
            key = "/".join(filter(None, (package.key, bundled[0], MODULES, name)))
            # npm removes what an archive has in `node_modules` without bundling it.
            if key not in self._graph.packages or not self._graph.packages[key].bundled_in:
                return False
        if any(patch.name == package.name and difference.path in patch.files for patch in self._patches):
            return False
        if self._fresh:
            return True
        # npm 6 added its own fields to every manifest.
        if difference.path.endswith("package.json") and "_id" in (
            read_installed_manifest((self._root / package.key / difference.path).parent) or {}
        ):
            return False
        is_scripted = has_script or package.name.rpartition("/")[2] in self._script_words
        return difference.fault is FileFault.TRUNCATED or not is_scripted
