"""What is installed in a layout that safefix cannot change, read only so that it is audited."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from safefix.ecosystems.node.project.manifest import text_of
from safefix.ecosystems.node.tree.folders import entries_of, linked_releases
from safefix.ecosystems.node.tree.paths import MODULES
from safefix.managers.pnpm.context import PnpmContext
from safefix.managers.pnpm.lockfile.parse import PnpmLockfile
from safefix.model.errors import InputError
from safefix.model.graph import Graph
from safefix.model.project import Installed, Release, Scope
from safefix.system.formats.yaml_file import parse_yaml
from safefix.system.text import read_bytes


def read_other_tree(context: PnpmContext, graph: Graph, why: str, omit: frozenset[str]) -> Installed | None:
    """Every workspace counts as installed, so all of the lockfile is audited, and with it whatever else is found."""
    root, name = context.root, context.settings.text("modules-dir") or MODULES
    homes = sorted({posixpath.normpath(posixpath.join(f, each)) for f in graph.starts for each in (MODULES, name)})
    if not any(entries_of(root, home) for home in homes) and not (root / ".pnp.cjs").exists():
        return None
    linked = dict(linked_releases(root, homes, graph.starts))
    # Where nothing is linked, pnpm's record is all that tells the versions in use.
    found = linked or {path: release for home in homes for path, release in _recorded(root, home)}
    locked = {package.release: key for key, package in graph.packages.items() if not package.is_local}
    packages = {locked.get(release, path): release for path, release in found.items()}
    return Installed(Scope(frozenset(graph.starts), omit), packages, frozenset(graph.starts.values()), unsupported=why)


def _recorded(root: Path, home: str) -> Iterator[tuple[str, Release]]:
    stores = [f"{home}/.pnpm"]
    with suppress(InputError):
        record = parse_yaml(read_bytes(root / home / ".modules.yaml"), home)
        stores.append(posixpath.normpath(posixpath.join(home, text_of(record, "virtualStoreDir"))))
    for store in stores:
        with suppress(InputError):
            current = PnpmLockfile.of(parse_yaml(read_bytes(root / store / "lock.yaml"), store))
            yield from ((f"{store}/{release}", release) for release in map(current.release, current.packages))
