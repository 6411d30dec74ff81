"""Downloads wheels and source archives into the scratch folder, each once, and checks them."""

import hashlib
import os
from collections.abc import Collection, Iterable
from pathlib import Path

from safefix.ecosystems.python.machine import PythonMachine
from safefix.ecosystems.python.registry.index import IndexFile
from safefix.ecosystems.python.registry.wheels import Archive
from safefix.model.errors import PlanError
from safefix.model.project import Release
from safefix.model.units import GB
from safefix.system.connection import public_address
from safefix.system.files import partial_name
from safefix.system.http import Client

_LARGEST = 8 * GB


def best_file(files: Iterable[IndexFile], machine: PythonMachine, hashes: Collection[str] = ()) -> IndexFile | None:
    """The one that pip would install: a wheel, or else the sources. With `hashes`, only one that has such a hash."""
    allowed = {each.name: each for each in files if not hashes or not each.sha256 or f"sha256:{each.sha256}" in hashes}
    sources = (name for name in allowed if not name.endswith(".whl"))
    return allowed.get(machine.best_wheel(allowed) or next(sources, ""))


def as_archive(file: IndexFile) -> Archive:
    return Archive(file.address, file.sha256, file.size)


def sha256_of(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


class Archives:
    def __init__(self, client: Client, scratch: Path) -> None:
        self._client, self.folder = client, scratch / "wheels"
        self.folder.mkdir(exist_ok=True)

    def on_hand(self, file: IndexFile) -> Path | None:
        path = self._place(file) if as_archive(file).is_remote else Path(file.address)
        return path if os.path.isfile(path) else None

    @property
    def downloaded(self) -> dict[str, int]:
        """Each file's size, by its name."""
        return {file.name: file.stat().st_size for file in self.folder.iterdir() if not file.name.startswith(".")}

    def get(self, release: Release, file: IndexFile, limit: int = _LARGEST) -> Path:
        if found := self.on_hand(file):
            return found
        partial = partial_name(path := self._place(file))
        try:
            with partial.open("wb") as sink:
                self._client.request("GET", file.address, limit=limit, into=sink)
            if file.sha256 and sha256_of(partial) != file.sha256:
                raise PlanError(
                    f"the archive of {release} at {public_address(file.address)} does not match its integrity"
                )
            os.replace(partial, path)
        finally:
            partial.unlink(missing_ok=True)
        return path

    def _place(self, file: IndexFile) -> Path:
        return self.folder / file.name.replace("\\", "/").rpartition("/")[2]
