"""The content half of npm's cache, where an archive lies under its digest."""

import os
import shutil
import threading
from contextlib import suppress
from pathlib import Path

from safefix.ecosystems.node.registry.archive import Integrity
from safefix.model.graph import Package


class ContentCache:
    def __init__(self, cache: Path) -> None:
        self._folder = cache / "_cacache"
        self._sound: set[Path] = set()

    def find(self, package: Package) -> Path | None:
        """A damaged entry counts as absent."""
        if (integrity := Integrity.parse(package.integrity)) is None:
            return None
        for digest in integrity.digests:
            file = self._place(integrity.algorithm, digest)
            with suppress(OSError):
                if file in self._sound or integrity.matches(file):
                    self._sound.add(file)
                    return file
        return None

    def add(self, archive: Path, integrity: Integrity) -> None:
        """Moves a checked archive in, so that npm does not download it again."""
        file = self._place(integrity.algorithm, integrity.digest_of(archive))
        partial = self._folder / "tmp" / f"safefix-{os.getpid()}-{threading.get_ident()}"
        for folder in (file.parent, partial.parent):
            folder.mkdir(parents=True, exist_ok=True)
        try:
            shutil.move(archive, partial)
            os.replace(partial, file)
        finally:
            partial.unlink(missing_ok=True)
        self._sound.add(file)

    def _place(self, algorithm: str, digest: str) -> Path:
        return self._folder / "content-v2" / algorithm / digest[:2] / digest[2:4] / digest[4:]
