"""Yarn's settings: its variables, then each .yarnrc.yml from the project upwards, then the user's."""

import base64
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from safefix.ecosystems.node.project.manifest import Manifest, strings, table, text_of
from safefix.ecosystems.node.project.npmrc import Npmrc, NpmrcLayer, credentials_for, with_dotenv
from safefix.ecosystems.node.specs import split_name
from safefix.model.errors import InputError
from safefix.system.formats.yaml_file import parse_yaml
from safefix.system.text import read_bytes

if TYPE_CHECKING:
    from safefix.ecosystems.node.registry.client import Registry
    from safefix.ecosystems.node.registry.release_age import ReleaseAge

YARNRC = ".yarnrc.yml"
_VARIABLE = re.compile(r"\$\{(\w+)(?:(:?)-([^}]*))?\}")
_PATHS = ("cacheFolder", "globalFolder", "yarnPath", "pnpUnpluggedFolder", "httpsCaFilePath", "caFilePath")
_AS_NPM_KEYS = {"npmRegistryServer": "registry", "httpProxy": "proxy", "httpsProxy": "https-proxy"}
_AS_NPM_KEYS |= {"httpsCaFilePath": "cafile", "caFilePath": "cafile", "enableStrictSsl": "strict-ssl"}
_MINUTES = {"ms": 1 / 60_000, "s": 1 / 60, "m": 1, "": 1, "h": 60, "d": 1440, "w": 10080}


class BerrySettings:
    def __init__(self, root: Path, environ: Mapping[str, str]) -> None:
        self.root, self.environ, self.home = root, environ, Path(environ.get("HOME") or Path.home())
        name, variables = environ.get("YARN_RC_FILENAME") or YARNRC, with_dotenv(environ, root / ".env.yarn")
        own = [_read(folder / name, variables) for folder in (root, *root.parents) if folder != self.home]
        given = {_camel_case(key[5:]): value for key, value in environ.items() if key.upper().startswith("YARN_")}
        self._sources, self._users = [given, *own, _read(self.home / YARNRC, variables)], len(own) + 1
        layers = list(map(_as_npmrc, self._sources))
        self.npmrc = Npmrc(root, environ, layers, layers[1:-1])
        """How to reach the registries, under npm's keys. Yarn reads none of npm's own files."""

    def get(self, key: str) -> Any:
        """Tables are merged."""
        found = [source[key] for source in self._sources if source.get(key) is not None]
        if found and all(isinstance(each, dict) for each in found):
            return {name: value for each in reversed(found) for name, value in each.items()}
        return next(iter(found), None)

    def is_on(self, key: str, default: bool) -> bool:
        return default if self.get(key) is None else self.get(key) not in (False, "false", "0")

    def path(self, key: str, default: Path) -> Path:
        return self.root / value if isinstance(value := self.get(key), str) else default

    @property
    def global_cache(self) -> Path:
        if sys.platform == "win32":
            usual = Path(self.environ.get("LOCALAPPDATA") or self.home / "AppData/Local", "Yarn/Berry")
        else:
            usual = Path(xdg, "yarn/berry") if (xdg := self.environ.get("XDG_DATA_HOME")) else self.home / ".yarn/berry"
        return self.path("globalFolder", usual) / "cache"

    def credentials(self, registry: "Registry") -> Iterator[NpmrcLayer]:
        """A token in the user's own file that names no registry goes only to one that the user's settings choose."""
        for index, source in enumerate(self._sources):
            for address in table(source, "npmRegistries"):
                yield _credentials(re.sub("^//", "https://", address), table(source["npmRegistries"], address))
            for scope, entry in [
                *((f"@{n}", table(source["npmScopes"], n)) for n in table(source, "npmScopes")),
                ("", source),
            ]:
                address, own = registry.base_for(scope), self.npmrc.without_project()
                users = own.scoped_registry(scope) or own.text("registry")
                is_users = address.rstrip("/") == users.rstrip("/") if users else not self._names_registry(scope)
                if index < self._users or is_users:
                    yield _credentials(address, entry, scope)

    def _names_registry(self, scope: str) -> bool:
        return bool(self.npmrc.scoped_registry(scope) or self.npmrc.text("registry"))

    def release_age(self, lockfile_version: int) -> "ReleaseAge | None":
        """The Yarn that writes version 10 waits for a day by default."""
        from safefix.ecosystems.node.registry.release_age import ReleaseAge

        written = str(self.get("npmMinimalAgeGate") or ("1d" if lockfile_version >= 10 else "0"))
        if not (found := re.fullmatch(r"(\d{0,7}\.?\d{1,7}) ?(ms|[smhdw]|)", written)):
            raise InputError(f"{YARNRC}: npmMinimalAgeGate is {written!r}; write minutes, or a time such as 3d")
        wait = timedelta(minutes=min(float(found[1]) * _MINUTES[found[2]], 1 << 25))
        exempt = tuple(each for each in strings(self.get("npmPreapprovedPackages")) if not split_name(each)[1])
        return ReleaseAge(f"npmMinimalAgeGate={written}", datetime.now(UTC) - wait, wait, exempt) if wait else None


def _read(file: Path, variables: Mapping[str, str]) -> dict[str, Any]:
    def variable(found: re.Match[str]) -> str:
        value = variables.get(found[1])
        return (found[3] or "") if value is None or (found[2] and not value) else value

    def expanded(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: expanded(each) for key, each in value.items()}
        return _VARIABLE.sub(variable, value) if isinstance(value, str) else value

    source: dict[str, Any] = expanded(parse_yaml(read_bytes(file), str(file))) if file.is_file() else {}
    return source | {key: str(file.parent / source[key]) for key in _PATHS if text_of(source, key)}


def _camel_case(name: str) -> str:
    return re.sub("_(.)", lambda found: found[1].upper(), name.lower())


def _as_npmrc(source: Manifest) -> NpmrcLayer:
    written = ((own, source.get(key)) for key, own in _AS_NPM_KEYS.items())
    layer = {key: strings(value) or [str(value).lower()] for key, value in written if value not in (None, "")}
    scopes = (
        (name, text_of(table(source["npmScopes"], name), "npmRegistryServer")) for name in table(source, "npmScopes")
    )
    return layer | {f"@{name}:registry": [address] for name, address in scopes if address}


def _credentials(address: str, entry: Manifest, scope: str = "") -> NpmrcLayer:
    ident = text_of(entry, "npmAuthIdent")
    with suppress(ValueError):
        ident = ident if ":" in ident else base64.b64decode(ident).decode()
    return credentials_for(address, text_of(entry, "npmAuthToken"), ident, scope)
