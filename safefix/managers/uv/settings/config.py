"""uv's settings as uv sees them: variables, then the project's file, the user's and the system's."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from safefix.ecosystems.python.project.pyproject import PYPROJECT, at, strings
from safefix.managers.uv.workspace import SETTINGS_FILE
from safefix.model.project import normal_name
from safefix.system.connection import without_credentials
from safefix.system.formats.toml_file import parse_toml
from safefix.system.text import read_bytes

_TRUE = ("1", "true", "yes", "on", "y", "t")


@dataclass(frozen=True)
class Index:
    address: str
    """With any login that it was written with."""
    name: str = ""
    is_flat: bool = False
    settings: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """Its table in a settings file."""
    file: Path | None = None

    def is_at(self, address: str) -> bool:
        return _comparable(self.address) == _comparable(address)


def _comparable(address: str) -> str:
    return without_credentials(address).rstrip("/").removeprefix("./")


@dataclass(frozen=True)
class SettingsFile:
    file: Path
    values: dict[str, Any]


class Config:
    def __init__(self, root: Path, environ: Mapping[str, str], *, with_project: bool = True) -> None:
        self.root, self.environ, self._with_project = root, environ, with_project
        self.home = Path(environ.get("USERPROFILE" if os.name == "nt" else "HOME") or Path.home())

    @cached_property
    def of_user(self) -> "Config":
        """Without the project's file."""
        return Config(self.root, self.environ, with_project=False)

    def is_in_checkout(self, path: Path) -> bool:
        """Whether it could have come with a clone, or is reached through a link that did."""
        places = (Path(os.path.abspath(path)), Path(os.path.realpath(path)))
        return any(place.is_relative_to(self._checkout) for place in places)

    @cached_property
    def _checkout(self) -> Path:
        """A repository that holds the home folder is the user's own."""
        root, home = self.root.resolve(), self.home.resolve()
        folders = (each for each in (root, *root.parents) if not home.is_relative_to(each))
        return next((each for each in folders if os.path.lexists(each / ".git")), root)

    @cached_property
    def project_layer(self) -> SettingsFile | None:
        """The nearest file with settings, which may lie above the project."""
        if not self._with_project or self._has_switch("UV_NO_CONFIG") or self.environ.get("UV_CONFIG_FILE"):
            return None
        files = (folder / name for folder in (self.root, *self.root.parents) for name in (SETTINGS_FILE, PYPROJECT))
        return next(filter(None, map(self._load, files)), None)

    @cached_property
    def layers(self) -> list[SettingsFile]:
        environ = self.environ
        if named := environ.get("UV_CONFIG_FILE"):
            return list(filter(None, [self._load(self.root / named)]))
        if os.name == "nt":
            user, system = environ.get("APPDATA"), environ.get("PROGRAMDATA")
        else:
            shared = [*environ.get("XDG_CONFIG_DIRS", "/etc/xdg").split(":"), "/etc"]
            system = next((each for each in shared if os.path.isfile(Path(each, "uv", SETTINGS_FILE))), None)
            user = environ.get("XDG_CONFIG_HOME") or str(self.home / ".config")
        folders = [user, None if self._has_switch("UV_NO_SYSTEM_CONFIG") else system]
        others = [self._load(Path(folder, "uv", SETTINGS_FILE)) for folder in folders if folder]
        return [] if self._has_switch("UV_NO_CONFIG") else list(filter(None, (self.project_layer, *others)))

    def label(self, file: Path) -> str:
        return file.relative_to(self.root).as_posix() if file.is_relative_to(self.root) else str(file)

    def _load(self, file: Path) -> SettingsFile | None:
        if not os.path.isfile(file):
            return None
        label = self.label(file)
        document = parse_toml(read_bytes(file, label), label)
        values = at(document, "tool", "uv") if file.name == PYPROJECT else document
        return SettingsFile(file, values) if isinstance(values, dict) else None

    def _has_switch(self, variable: str) -> bool:
        return self.environ.get(variable, "").lower() in _TRUE

    def value(self, key: str) -> Any:
        if text := self.environ.get(_variable(key)):
            return text
        return next((layer.values[key] for layer in self.layers if key in layer.values), None)

    def is_on(self, key: str) -> bool:
        return str(self.value(key)).lower() in _TRUE

    def words(self, key: str, variable: str = "") -> list[str]:
        """A list that adds up over the layers."""
        own = self.environ.get(variable or _variable(key), "").split()
        return [*own, *(word for layer in self.layers for word in strings(layer.values, key))]

    def builds_from_source(self, name: str) -> bool:
        return self.is_on("no-binary") or name in map(normal_name, self.words("no-binary-package"))

    @cached_property
    def cache(self) -> Path:
        if named := self.value("cache-dir"):
            return Path(os.path.normpath(self.root / os.path.expanduser(str(named))))
        if os.name == "nt":
            return Path(self.environ.get("LOCALAPPDATA") or self.home / "AppData/Local", "uv", "cache")
        return Path(self.environ.get("XDG_CACHE_HOME") or self.home / ".cache", "uv")

    @cached_property
    def environment(self) -> Path:
        return Path(os.path.normpath(self.root / (self.environ.get("UV_PROJECT_ENVIRONMENT") or ".venv")))

    @cached_property
    def index_proxy(self) -> str:
        """The setting, if any, by which uv reaches an index at another address than the lockfile has."""
        if self._has_switch("UV_DEFAULT_INDEX_IS_PROXY"):
            return "UV_DEFAULT_INDEX_IS_PROXY"
        return "proxy-index" if self.value("proxy-index") else ""

    @cached_property
    def indexes(self) -> list[Index]:
        """Every index that the settings name."""
        variables = ("UV_DEFAULT_INDEX", "UV_INDEX")
        named = [word for variable in variables for word in self.environ.get(variable, "").split()]
        matches = filter(None, (re.fullmatch(r"(?:([\w.-]+)=)?(.+)", word) for word in named))
        found = [Index(match[2], match[1] or "") for match in matches]
        found += [index for layer in self.layers for index in indexes_in(layer)]
        found += [Index(str(url)) for url in (self.value("index-url"), *self.words("extra-index-url")) if url]
        flat = (address for word in self.words("find-links") for address in word.split(","))
        return [*found, *(Index(address, is_flat=True) for address in flat)]


def indexes_in(layer: SettingsFile) -> list[Index]:
    rows = layer.values.get("index")
    return [
        Index(row["url"], str(row.get("name", "")), row.get("format") == "flat", row, layer.file)
        for row in (rows if isinstance(rows, list) else ())
        if isinstance(at(row, "url"), str)
    ]


def _variable(key: str) -> str:
    return f"UV_{key.upper().replace('-', '_')}"
