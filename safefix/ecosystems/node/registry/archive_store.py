"""Gets package archives: from the manager's cache where it has them, or else into the scratch folder."""

import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from safefix.ecosystems.node.registry.archive import ArchiveError, Integrity
from safefix.ecosystems.node.registry.client import Registry
from safefix.model.errors import NetworkError
from safefix.model.graph import Origin, Package
from safefix.model.units import GB
from safefix.system.connection import public_address
from safefix.system.files import digest

MAX_ARCHIVE_BYTES = 2 * GB
Answer = TypeVar("Answer")


def archive_id(package: Package) -> str:
    """Equal for the copies of a package that share one download."""
    return package.integrity or f"{package.release} {package.address}"


class ArchiveStore:
    def __init__(self, registry: Registry, root: Path, scratch: Path, cached: Callable[[Package], Path | None]) -> None:
        self.registry = registry
        self._root, self._folder, self._cached = root, scratch / "archives", cached
        self._folder.mkdir(exist_ok=True)
        self._answered_at: dict[str, str] = {}

    def can_get(self, package: Package) -> bool:
        return package.origin is Origin.REGISTRY or self.already_had(package) is not None

    def already_had(self, package: Package) -> Path | None:
        """The archive, if it needs no download."""
        if package.address and package.address.startswith("file:"):
            file = self._root / package.address.removeprefix("file:")
            return file if file.is_file() else None
        return self._cached(package)

    def downloaded(self, package: Package) -> Path | None:
        file = self._place(package)
        return file if file.exists() else None

    def on_hand(self, package: Package) -> Path | None:
        return self.already_had(package) or self.downloaded(package)

    def get(self, package: Package, limit: int = MAX_ARCHIVE_BYTES) -> Path:
        """Checked against the lockfile's integrity."""
        if file := self.on_hand(package):
            return file
        file = self._place(package)
        partial = file.with_suffix(f".{threading.get_ident()}")
        try:
            with partial.open("wb") as sink:
                self.ask(package, lambda url: self.registry.client.request("GET", url, limit=limit, into=sink))
            integrity = Integrity.parse(self._integrity(package))
            if integrity and not integrity.matches(partial):
                source = public_address(self.address(package))
                raise ArchiveError(f"the archive of {package.release} at {source} does not match its integrity")
            os.replace(partial, file)
        except NetworkError as error:
            if not error.is_refusal:
                raise
            raise NetworkError(f"the archive of {package.release}: {error}", error.status) from error
        finally:
            partial.unlink(missing_ok=True)
        return file

    def _integrity(self, package: Package) -> str | None:
        return package.integrity

    def address(self, package: Package) -> str:
        """Where the archive was found, or else where it is expected."""
        return self._answered_at.get(archive_id(package)) or self._addresses(package)[0]

    def ask(self, package: Package, request: Callable[[str], Answer]) -> Answer:
        """Tries each address that the archive may have."""
        known = self._answered_at.get(archive_id(package))
        failures = []
        for url in [known] if known else [*self._addresses(package), None]:
            try:
                if url is None and (package.address or not (url := self.registry.listed_address(package.release))):
                    break
                answer = request(str(url))
            except NetworkError as error:
                if not error.is_refusal:
                    raise
                failures.append(error)
            else:
                self._answered_at[archive_id(package)] = str(url)
                return answer
        raise failures[0]

    def _addresses(self, package: Package) -> list[str]:
        """A lockfile may name another mirror than the configured one. The integrity makes either as good."""
        usual, locked = self.registry.usual_address(package.release), package.address
        if not locked:
            return [usual]
        is_elsewhere = not locked.startswith(self.registry.base_for(package.name))
        is_same_file = locked.endswith(usual[usual.rindex("/-/") :])
        return [usual, locked] if is_elsewhere and is_same_file and package.integrity else [locked]

    def _place(self, package: Package) -> Path:
        return self._folder / digest(archive_id(package).encode(errors="replace"))[:32]
