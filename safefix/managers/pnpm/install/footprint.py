"""What `pnpm install` may touch."""

from pathlib import Path

from safefix.ecosystems.node.tree.folders import entries_of
from safefix.ecosystems.node.tree.paths import MODULES
from safefix.managers.pnpm.context import PnpmContext
from safefix.managers.pnpm.names import CURRENT_LOCKFILE, HOISTED, VIRTUAL_STORE
from safefix.managers.pnpm.tree import disk
from safefix.model.graph import Origin
from safefix.model.plan import Target
from safefix.system.snapshot import HOME_STORE
from safefix.system.transaction import Footprint

_PNPMS_OWN = (".bin", ".modules.yaml", ".ignored", ".pnpm-", ".package-map")


def relinked(root: Path, target: Target) -> set[str]:
    """Installed packages that stay, but whose dependencies move."""
    kept = (target.graph.packages[key] for key in target.wanted - target.written)
    optional = () if "optional" in target.scope.omit else target.wanted
    return {p.key for p in kept if not p.is_local and disk.miswired(root, target.graph, p, optional)}


def _at_risk(root: Path, target: Target) -> set[str]:
    """Folders of the virtual store. pnpm prunes as it sees fit, and without its record it redoes them all."""
    packages = target.graph.packages
    # A script of one copy runs for the others too.
    releases = {packages[key].release for key in target.written}
    kept = (packages[key] for key in target.wanted - relinked(root, target))
    left_alone = {p.key for p in kept if p.origin is Origin.REGISTRY and p.release not in releases}
    return set(disk.entries(root)) - (left_alone if (root / CURRENT_LOCKFILE).is_file() else set())


def _inner_shims(root: Path, target: Target) -> list[str]:
    """pnpm writes these again for every package that has optional dependencies."""
    packages = (target.graph.packages[key] for key in sorted(target.wanted))
    own = (f"{p.key}/{MODULES}/{p.name}" for p in packages if any("optional" in e.kind.groups for e in p.edges))
    return [f"{folder}/{MODULES}" for folder in own if (root / folder).is_dir()]


def footprints(context: PnpmContext, target: Target) -> list[Footprint]:
    root, found = context.root, []
    for home in target.graph.starts.values():
        children = [path for path in entries_of(root, home) if path not in (VIRTUAL_STORE, f"{home}/{HOME_STORE}")]
        # Shims and records are written in place. pnpm leaves other tools' caches alone.
        copied = [path for path in children if path.removeprefix(f"{home}/").startswith(_PNPMS_OWN)]
        linked = [path for path in children if not path.removeprefix(f"{home}/").startswith(".")]
        listed = [home]
        if home == MODULES:
            copied += [CURRENT_LOCKFILE, HOISTED, *_inner_shims(root, target)]
            linked += [] if context.linker.is_hoisted else sorted(_at_risk(root, target))
            listed.append(VIRTUAL_STORE)
        found.append(Footprint(home, linked, copied, listed))
    return found
