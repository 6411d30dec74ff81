"""For a manager that lays the whole tree out anew at each install, so that any package may move."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from safefix.ecosystems.node.tree.folders import entries_of, list_tree
from safefix.ecosystems.node.tree.hoisted import Copies, copies_in, copies_of, own_checkouts
from safefix.ecosystems.node.tree.paths import MODULES, modules_of, path_of, split_slot
from safefix.ecosystems.node.tree.pricing import Prices
from safefix.model.estimate import Demand
from safefix.model.plan import Target
from safefix.system.disk import filesystem_of, occupied_by
from safefix.system.files import remove
from safefix.system.transaction import Footprint, Transaction


def whole_trees(root: Path, folders: Iterable[str], stores: Collection[str] = ()) -> list[Footprint]:
    """The `node_modules` of these workspaces. Hidden folders are left alone, apart from the named `stores`."""
    found = []
    for home in map(modules_of, sorted(folders)):
        children = entries_of(root, home)
        hidden = [path for path in children if path.startswith(f"{home}/.") and path not in stores]
        copied = [path for path in hidden if path == f"{home}/.bin" or not (root / path).is_dir()]
        found.append(Footprint(home, [path for path in children if path not in hidden], copied, [home]))
    return found


class TreeBefore:
    """The tree as an install finds it."""

    def __init__(self, root: Path, target: Target) -> None:
        self._root, self._target, self._listing = root, target, list_tree(root, target.graph.starts)
        self.copies, self._checkouts = copies_in(root, target.graph, self._listing), own_checkouts(root, target.graph)
        self._changed = target.written | target.removed

    def remove_changed(self) -> None:
        """No manager notices that a file of a package is damaged."""
        for path in (path for key in self._changed for path in self.copies.get(key, ())):
            remove(self._root / path)

    def restore_the_rest(self, transaction: Transaction) -> None:
        """Managers revert patches, delete built files and prune extras, in packages that the plan does not change."""
        root, graph = self._root, self._target.graph
        after, kept = copies_of(root, graph), {key: at for key, at in self.copies.items() if key not in self._changed}
        for key, paths in kept.items():
            for path in after.get(key, ()):
                transaction.put_back_contents(path, but=MODULES, saved_as=path if path in paths else paths[0])
        extras = (path for key, paths in kept.items() if key not in after for path in paths)
        folders, unowned = set(map(path_of, graph.starts)), (*self._listing.links, *self._listing.hidden)
        own = (path for path in unowned if (split_slot(path) or ("",))[0] in folders)
        transaction.put_back(path for path in sorted({*extras, *own}) if not os.path.lexists(root / path))
        transaction.put_back(self._checkouts)


def tree_demand(
    root: Path,
    target: Target,
    prices: Prices,
    on_disk: Copies,
    counts: tuple[Counter[str], Counter[str]],
    rewritten: Callable[[str], int] = lambda _: 0,
) -> Demand:
    """`counts` are each key's copies before and after, and `rewritten` those that stay and are written again.

    Old packages are freed only at the end, so all that is written counts towards the peak.
    """
    (before, after), block, graph = counts, filesystem_of(root / MODULES).block_bytes, target.graph
    gone = (root / path for key in target.written | target.removed for path in on_disk.get(key, ()))
    net, peak, most, inodes = -occupied_by(gone, skip=MODULES).bytes, 0, 0, 16
    for key in (key for key in target.wanted if not graph.packages[key].is_local):
        if key in target.written and (size := prices.size_of(graph.packages[key])):
            copies = max(1, after[key])
            net, peak = net + copies * size.disk_bytes, peak + copies * size.disk_bytes
            most, inodes = most + copies * (size.upper_bytes + 2 * block), inodes + copies * (size.inodes + 4)
        elif key in on_disk and ((more := after[key] - before[key]) or rewritten(key)):
            used, copies = occupied_by([root / on_disk[key][0]], skip=MODULES), rewritten(key) + max(0, more)
            net, peak, most = net + more * used.bytes, peak + copies * used.bytes, most + copies * used.bytes
            inodes += copies * (used.files + used.folders)
    # A package that only moves to another folder is written again, and which ones do is not known.
    return Demand(root / MODULES, "project", net, peak, most + most // 4 + 16 * block, inodes)
