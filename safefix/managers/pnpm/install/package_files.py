"""What is known of each package's files: from the store's index, or from an archive that has been downloaded."""

from contextlib import suppress
from pathlib import Path

from safefix.ecosystems.node.project.manifest import has_install_script
from safefix.ecosystems.node.registry.archive import reading
from safefix.ecosystems.node.registry.archive_store import archive_id
from safefix.ecosystems.node.registry.sizes import Sizer
from safefix.ecosystems.node.tree.paths import MODULES
from safefix.managers.pnpm.context import PnpmContext
from safefix.managers.pnpm.install.store import Contents, Store, contents_of_archive
from safefix.managers.pnpm.settings.registries import Archives
from safefix.model.errors import InputError
from safefix.model.graph import Package
from safefix.model.units import MB
from safefix.system.disk import filesystem_of
from safefix.system.formats.json_file import parse_json_object
from safefix.system.text import read_bytes

_MANIFEST = "package.json"


class PackageFiles:
    def __init__(self, context: PnpmContext, scratch: Path) -> None:
        self.store = Store(context.store)
        self.archives = Archives(context.registry, context.root, scratch)
        self.sizer = Sizer(self.archives, filesystem_of(context.root / MODULES))
        self._contents: dict[str, Contents] = {}
        self._held: dict[str, bool] = {}

    def is_held(self, package: Package) -> bool:
        """Whether the store had it when this run first asked."""
        if (key := archive_id(package)) not in self._held:
            self._held[key] = self.store.holds(package)
        return self._held[key]

    def learn(self, package: Package, *, scan: bool) -> None:
        """Only with `scan` is an archive read through."""
        if (key := archive_id(package)) not in self._contents:
            archive = self.archives.on_hand(package) if scan else None
            contents = contents_of_archive(archive, str(package.release)) if archive else self.store.contents(package)
            if contents is not None:
                self._contents[key] = contents

    def contents(self, package: Package) -> Contents | None:
        return self._contents.get(archive_id(package))

    def needs_building(self, package: Package) -> bool | None:
        """None while its files are unknown."""
        contents = self.contents(package) or {}
        if _MANIFEST not in contents:
            return None
        with suppress(InputError):
            if self.store.status(contents[_MANIFEST]):
                data = read_bytes(Path(self.store.place(contents[_MANIFEST])))
            elif archive := self.archives.on_hand(package):
                with reading(archive, str(package.release)) as members:
                    data = next(member.open().read(MB) for member in members if member.path == _MANIFEST)
            else:
                return None
            return "binding.gyp" in contents or has_install_script(parse_json_object(data, _MANIFEST))
        return None
