"""Finds installed packages that are not what their archives held, broken links, and what killed installs leave."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Collection

from safefix.ecosystems.node.project.manifest import read_installed_manifest
from safefix.ecosystems.node.project.patches import find_patches, script_text
from safefix.ecosystems.node.tree.contents import Difference, FileFault, compare, describe
from safefix.ecosystems.node.tree.folders import slots
from safefix.ecosystems.node.tree.paths import MODULES
from safefix.managers.pnpm.context import PnpmContext
from safefix.managers.pnpm.install.package_files import PackageFiles
from safefix.managers.pnpm.install.scripts import needs_building
from safefix.managers.pnpm.install.store import Contents, StoredFile
from safefix.managers.pnpm.lockfile.graph import split_wire
from safefix.managers.pnpm.tree import disk
from safefix.model.graph import Graph, Origin, Package
from safefix.model.report import Damage, Inspection
from safefix.model.units import MB, listed
from safefix.system.parallel import in_parallel
from safefix.system.temporary_files import STAGED

_PATCHED_FILE = re.compile(r"^(?:\+\+\+ b/|--- a/|rename from )([^\t\r\n]+)", re.MULTILINE)


class PnpmInspector:
    def __init__(self, context: PnpmContext, package_files: PackageFiles, graph: Graph, *, fresh: bool) -> None:
        self._context, self._root, self._package_files, self._graph, self._fresh = (
            context,
            context.root,
            package_files,
            graph,
            fresh,
        )
        self._places = disk.places(context, graph)
        folders, files = () if fresh else context.project.folders, context.read_files()
        self._script_words = set(re.split(r"[^\w@.-]+", script_text(context.root, folders)))
        self._patched = {(patch.name, path) for patch in find_patches(context.root, folders) for path in patch.files}
        for file, written in context.declared(files).patches.values():
            paths = _PATCHED_FILE.findall(files.get(file, b"").decode(errors="replace"))
            self._patched |= {(written.name, path) for path in paths}

    def inspect(self, keys: Collection[str], budget: int) -> Inspection:
        everything = [self._graph.packages[key] for key in sorted(keys)]
        damage = [
            Damage(wire.key, wire.name, "the link is missing, or leads elsewhere")
            for wire in everything
            if split_wire(wire.key) and not disk.is_wired(self._context, wire.key)
        ]
        packages = [package for package in everything if not package.is_local]
        present = {p.key: p for p in packages if any((self._root / f).exists() for f in self._places.get(p.key, ()))}
        damage += [
            Damage(p.key, p.name, "is not installed") for p in packages if p.key not in present and self._is_due(p)
        ]
        if not self._fresh:
            unlisted = [package for package in present.values() if self._package_files.store.contents(package) is None]
            self._package_files.sizer.fetch(unlisted, budget)
        outcomes = in_parallel(self._check, present.values(), workers=2)
        damage += [outcome for outcome in outcomes if isinstance(outcome, Damage)]
        return Inspection(tuple(damage), tuple(outcome for outcome in outcomes if isinstance(outcome, str)))

    def _is_due(self, package: Package) -> bool:
        """An optional package may be absent because its build failed. A platform's binary has no build."""
        return self._fresh or "optional" not in package.only_for or package.is_platform_specific

    def _check(self, package: Package) -> Damage | str | None:
        """The damage, or why the package could not be checked."""
        folders = self._places[package.key]
        if any(read_installed_manifest(self._root / folder) is None for folder in folders):
            return Damage(package.key, package.name, "package.json is missing or unreadable")
        if problem := self._in_entry(package):
            return Damage(package.key, package.name, problem)
        archive = self._package_files.archives.on_hand(package)
        contents = None if archive else self._package_files.store.contents(package)
        if archive is None and contents is None:
            cause = "the store does not list it, and it could not be downloaded within --max-download"
            return (
                f"{package.name}: {cause if package.origin is Origin.REGISTRY else 'it has no archive to compare with'}"
            )
        for folder in folders:
            found = (
                compare(archive, self._root / folder, str(package.release))
                if archive
                else self._compare(contents or {}, folder)
            )
            if differences := [each for each in found if self._counts(package, folder, each)]:
                return Damage(package.key, package.name, describe(differences))
        return None

    def _in_entry(self, package: Package) -> str | None:
        if self._context.linker.is_hoisted:
            return None
        if names := disk.miswired(self._root, self._graph, package):
            return f"its link to {listed(names, 3)} is missing, or leads elsewhere"
        staged = (path for path in slots(self._root, f"{package.key}/{MODULES}") if STAGED.fullmatch(path))
        return next((f"{path.rpartition('/')[2]} is left from an install that never finished" for path in staged), None)

    def _compare(self, contents: Contents, folder: str) -> list[Difference]:
        """Some filesystems fold names that differ only in case."""
        spellings = Counter(unicodedata.normalize("NFC", path).casefold() for path in contents)
        return [
            Difference(path, fault)
            for path, file in contents.items()
            if spellings[unicodedata.normalize("NFC", path).casefold()] == 1
            and (fault := self._fault(file, os.path.join(self._root, folder, path)))
        ]

    def _fault(self, expected: StoredFile, file: str) -> FileFault | None:
        try:
            if os.path.getsize(file) == expected.size and expected.matches(file):
                return None
            with open(file, "rb") as stream:
                found = stream.read(MB)
            original = b""
            if self._package_files.store.status(expected):
                with open(self._package_files.store.place(expected), "rb") as stream:
                    original = stream.read(MB)
        except OSError:
            return FileFault.MISSING
        # pnpm rewrites a program's `#!` line that ends in CRLF.
        if original.startswith(b"#!") and found != original and found.startswith(original.replace(b"\r\n", b"\n", 1)):
            return None
        is_short = os.path.getsize(file) < expected.size or found.endswith(b"\0")
        return (
            FileFault.TRUNCATED
            if is_short and (not original or original.startswith(found.rstrip(b"\0")))
            else FileFault.ALTERED
        )

    def _counts(self, package: Package, folder: str, difference: Difference) -> bool:
        # pnpm makes its own links and shims in a package's `node_modules`.
        is_pnpms = difference.path.startswith(f"{MODULES}/" if self._context.linker.is_hoisted else f"{MODULES}/.bin/")
        if is_pnpms or (package.name, difference.path) in self._patched:
            return False
        is_scripted = needs_building(self._root / folder) or package.name.rpartition("/")[2] in self._script_words
        return self._fresh or difference.fault is FileFault.TRUNCATED or not is_scripted
