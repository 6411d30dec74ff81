"""The indexes that pip would ask, and which names are public."""

import os
import re
import sys
from functools import cache, cached_property
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from packaging.version import Version

from safefix.ecosystems.python.registry.index import WITHHOLDING, IndexPage, read_page
from safefix.ecosystems.python.registry.wheels import WheelReader
from safefix.managers.pip.settings import PipSettings
from safefix.model.errors import InputError, NetworkError
from safefix.system import process
from safefix.system.connection import without_credentials
from safefix.system.http import Client


def without_pip_settings(environ: dict[str, str]) -> dict[str, str]:
    kept = {name: value for name, value in environ.items() if not name.startswith(("PIP_", "UV_"))}
    return {**kept, "PIP_CONFIG_FILE": os.devnull, "PIP_DISABLE_PIP_VERSION_CHECK": "1"}


class Indexes:
    def __init__(self, root: Path, settings: PipSettings) -> None:
        self._root, self._settings, self._read = root, settings, cache(self._read_page)
        self._named = [*settings.words("index-url")[-1:], *settings.words("extra-index-url")]
        self._flat = settings.words("find-links")
        self.client = Client(settings.connection([*self._named, *self._flat]))
        self.wheels = WheelReader(self.client)

    @cached_property
    def default(self) -> str:
        """The public index, by the help text of a pip or a uv that is not the project's own."""
        environ = without_pip_settings(dict(self._settings.environ))
        found = [process.find_program(name, environ.get("PATH")) for name in ("uv", "pip", "pip3")]
        others = (
            [each, *(["pip"] if Path(each).stem == "uv" else [])]
            for each in found
            if each and self._root not in Path(each).parents
        )
        for program in ([sys.executable, "-I", "-m", "pip"], *others):
            said = process.run(
                [*program, "install", "--help"], cwd=Path(program[0]).parent, env=environ, timeout=60
            ).stdout
            if address := re.search(r"(?s)index-url.*?default:?\s+<?(https://[^\s>)]+)", said):
                return address[1]
        raise InputError(
            "no setting names an index, and neither pip nor uv is at hand to tell its own. Set PIP_INDEX_URL"
        )

    @cached_property
    def addresses(self) -> list[str]:
        """Of the indexes, with any login. The main one comes first."""
        if self._settings.is_on("no-index"):
            return []
        return self._named if self._settings.words("index-url") else [self.default, *self._named]

    def page(self, name: str, locked: Version | None = None) -> IndexPage:
        """From the first source that has the locked version: the same name elsewhere can be another package."""
        sources = [*((each, False) for each in self.addresses), *((each, True) for each in self._flat)]
        pages = []
        for address, is_flat in sources:
            pages.append(page := self._read(address, name, is_flat))
            if locked in page.listed if locked else page.listed:
                return page
        return next((page for page in pages if page.listed), None) or next(
            iter(pages), IndexPage(problem="no index is set")
        )

    def _read_page(self, address: str, name: str, is_flat: bool) -> IndexPage:
        if address.startswith("file:"):
            address = url2pathname(urlsplit(address).path)
        try:
            return read_page(self.client, without_credentials(address), name, is_flat=is_flat)
        except NetworkError as error:
            if error.status not in WITHHOLDING:
                raise
            return IndexPage(problem=f"the index answers HTTP {error.status} for the page of {name}")

    def is_public(self, name: str) -> bool:
        """Whether it may be sent to a public service. A mirror cannot be told from a private index."""
        if not self._named and not self._flat and not self._settings.is_on("no-index"):
            return True
        is_asked = any(each.rstrip("/") == self.default.rstrip("/") for each in self.addresses)
        return is_asked and bool(self._read(self.default, name, False).listed)
