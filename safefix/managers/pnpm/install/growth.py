"""How much a target adds to the tree, as `du` counts it, and to the disk, where the store shares its files."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from safefix.ecosystems.node.tree.occupancy import rounded_up
from safefix.ecosystems.node.tree.paths import MODULES
from safefix.managers.pnpm.install.store import Contents, Store
from safefix.model.estimate import Filesystem, Size
from safefix.model.graph import Package

_FILES_PER_FOLDER = 8
# A longer target no longer fits in the link's inode.
_SHORT_LINK = 60


@dataclass
class Growth:
    """Adds up new packages. A file counts once, however many of them have it."""

    disk: Filesystem
    store: Store
    kept: frozenset[int]
    """The inodes of the files that stay in the tree."""
    is_linked: bool
    tree_bytes: int = 0
    unshared_bytes: int = 0
    """The part of that which is not a hard link into the store."""
    store_bytes: int = 0
    doubt_bytes: int = 0
    """What estimated packages may take beyond their estimates."""
    inodes: int = 0
    store_inodes: int = 0
    """At most."""
    indexed_files: int = 0
    _in_tree: set[str] = field(default_factory=set)
    _in_store: set[str] = field(default_factory=set)

    def add_unshared(self, size: int, inodes: int) -> None:
        self.tree_bytes += size
        self.unshared_bytes += size
        self.inodes += inodes

    def add_listed(self, contents: Contents, *, is_copied: bool) -> None:
        names: dict[str, int] = {".": 0}
        for path in contents:
            folder, _, name = path.rpartition("/")
            if folder and folder not in names:
                names |= {str(each): names.get(str(each), 0) for each in PurePosixPath(path).parents}
            names[folder or "."] += 8 + rounded_up(len(name), 4)
        # A folder that outgrows its block gains an index, and blocks that are about three quarters full.
        block = self.disk.block_bytes
        blocks = sum(1 if size < block - 24 else 1 + -(-size * 4 // (3 * block)) for size in names.values())
        self.add_unshared(blocks * self.disk.folder_bytes, len(names))
        self.indexed_files += len(contents)
        for file in contents.values():
            size, status = rounded_up(file.size, block), self.store.status(file)
            if status is None and file.name not in self._in_store:
                self._in_store.add(file.name)
                self.store_bytes, self.store_inodes = self.store_bytes + size, self.store_inodes + 1
            if is_copied or not self.is_linked:
                self.add_unshared(size, 1)
                continue
            self.inodes += self.disk.links_cost_inodes
            if file.name not in self._in_tree and not (status and status.st_ino in self.kept):
                self._in_tree.add(file.name)
                self.tree_bytes += size

    def add_estimated(self, size: Size, *, is_copied: bool, is_first: bool) -> None:
        """`is_first` is false for a further copy of one archive."""
        folders = min(size.disk_bytes, size.folders * self.disk.folder_bytes)
        is_linked = self.is_linked and not is_copied
        self.add_unshared(folders if is_linked else size.disk_bytes, size.folders)
        self.inodes += size.inodes if self.disk.links_cost_inodes or not is_linked else 0
        if is_first:
            self.tree_bytes += size.disk_bytes - folders if is_linked else 0
            self.store_bytes, self.store_inodes = (
                self.store_bytes + size.disk_bytes - folders,
                self.store_inodes + size.inodes,
            )
            self.indexed_files += size.folders * _FILES_PER_FOLDER
            self.doubt_bytes += max(0, size.upper_bytes - size.disk_bytes)

    def add_entry(self, package: Package, packages: Mapping[str, Package]) -> None:
        """A folder of the virtual store around its package: the links to its dependencies, and their folders."""
        targets = {e.name: packages[e.target] for e in package.edges if e.target and packages[e.target].fits_machine}
        scopes = {name.partition("/")[0] for name in (package.name, *targets) if name.startswith("@")}
        texts = (
            "../" * (2 + name.count("/")) + f"{target.key.rpartition('/')[2]}/{MODULES}/{target.name}"
            for name, target in targets.items()
        )
        long_links = sum(len(text) >= _SHORT_LINK for text in texts)
        self.add_unshared((2 + len(scopes) + long_links) * self.disk.folder_bytes, 2 + len(scopes) + len(targets))
