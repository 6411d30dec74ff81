"""What `npm install` may touch: more than any lockfile diff shows."""

import os
import posixpath
from pathlib import Path

from safefix.ecosystems.node.project.manifest import programs
from safefix.ecosystems.node.tree.folders import TreeListing
from safefix.ecosystems.node.tree.paths import MODULES, home_of, modules_of, slot, split_slot
from safefix.managers.npm.lockfile.parse import Entry
from safefix.managers.npm.tree import HIDDEN_LOCKFILE, hidden_entries, local_folders
from safefix.model.plan import Target
from safefix.system.disk import long_path
from safefix.system.transaction import Footprint


def at_risk(root: Path, target: Target, listing: TreeListing) -> set[str]:
    """Installed paths that npm may replace or remove though the plan does not change them."""
    recorded = hidden_entries(root) or {}
    everything = listing.packages.keys() | listing.links
    unplanned = everything - target.written - target.removed
    disturbed = {path for path in unplanned if not _npm_leaves_alone(root, target, path, recorded.get(path), listing)}
    return disturbed | (unplanned & target.graph.only_optional_peers)


def _npm_leaves_alone(root: Path, target: Target, path: str, recorded: Entry | None, listing: TreeListing) -> bool:
    package = target.graph.packages.get(path)
    if package is None or recorded is None or path in listing.links or path not in target.wanted:
        return False
    if package.bundled_in:
        return True
    if not package.integrity or recorded.get("integrity") != package.integrity:
        return False
    return all(os.path.exists(root / file) for file in bin_files(path, recorded))


def bin_files(path: str, manifest: Entry) -> list[str]:
    owner = (split_slot(path) or ("", ""))[0]
    suffixes = ("", ".cmd", ".ps1") if os.name == "nt" else ("",)
    return [slot(owner, f".bin/{name}{suffix}") for name in programs(manifest) for suffix in suffixes]


def footprints(root: Path, target: Target, listing: TreeListing) -> list[Footprint]:
    planned = {path for path in target.written | target.removed if split_slot(path)}
    linked = {path for path in planned if os.path.lexists(long_path(root / path))} | at_risk(root, target, listing)
    # A retired folder left by an earlier run has the very name that npm would use again.
    linked |= {path for path in listing.hidden if path[-9:-8] == "-" and not path.endswith(".safefix-snapshot")}
    # Command shims on Windows are written in place.
    copied = {HIDDEN_LOCKFILE, *(path for path in listing.hidden if path.endswith("/.bin"))}
    # Any package may gain a `node_modules` of its own, so those of the new tree are listed too.
    listed = {*listing.containers, *(posixpath.dirname(path) for path in target.graph.packages if split_slot(path))}
    listed |= {posixpath.dirname(folder) for folder in listed if not folder.endswith(MODULES)}
    homes: dict[str, tuple[list[str], ...]] = {modules_of(owner): ([], [], []) for owner in local_folders(target.graph)}
    for index, paths in enumerate((linked, copied, listed)):
        for path in sorted(paths):
            homes.setdefault(home_of(f"{path}/"), ([], [], []))[index].append(path)
    return [Footprint(home, *paths) for home, paths in homes.items()]
