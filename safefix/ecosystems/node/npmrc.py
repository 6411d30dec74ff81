"""npm's settings, read as npm reads them, without the cost of starting it."""

import base64
import json
import os
import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from safefix.model.errors import InputError
from safefix.system.connection import Access, Connection
from safefix.system.text import decode, read_bytes

Layer = dict[str, list[str]]
_VARIABLE = re.compile(r"(?<!\\)\$\{([^${}?]+)(\?)?\}")
_PREFIX = "npm_config_"


def parse_npmrc(text: str, environ: Mapping[str, str]) -> Layer:
    def expand(raw: str) -> str:
        return _VARIABLE.sub(lambda match: environ.get(match[1], "" if match[2] else match[0]), _unquote(raw.strip()))

    layer: Layer = {}
    for line in re.split(r"[\r\n]+", text):
        if line.strip().startswith("["):
            break
        if line.strip()[:1] not in ("", ";", "#"):
            raw_key, equals, raw_value = line.partition("=")
            key, value = expand(raw_key), expand(raw_value) if equals else "true"
            if key.endswith("[]"):
                layer.setdefault(key[:-2], []).append(value)
            else:
                layer[key] = [value]
    return layer


def _unquote(raw: str) -> str:
    if len(raw) > 1 and raw[0] == raw[-1] and raw[0] in "'\"":
        with suppress(ValueError):
            return str(json.loads(raw))
        return raw[1:-1] if raw[0] == "'" else raw
    uncommented = re.split(r"(?<!\\)[;#]", raw)[0]
    return re.sub(r"\\([;#\\])", r"\1", uncommented).strip()


def _environment_layer(environ: Mapping[str, str]) -> Layer:
    layer: Layer = {}
    for variable, value in environ.items():
        if variable.lower().startswith(_PREFIX) and value:
            key = variable[len(_PREFIX) :]
            layer[key if key.startswith("//") else re.sub(r"(?!^)_", "-", key).lower()] = value.split("\n\n")
    return layer


@dataclass
class Npmrc:
    root: Path
    environ: Mapping[str, str] = field(repr=False)
    layers: list[Layer] = field(repr=False)
    """Strongest first: variables, project, user, global, built in."""

    @classmethod
    def load(cls, root: Path, environ: Mapping[str, str], builtin: Path | None = None) -> "Npmrc":
        def layer(file: Path | None) -> Layer:
            if file is None or not os.path.isfile(file):
                return {}
            return parse_npmrc(decode(read_bytes(file), str(file)), environ)

        settings = cls(root, environ, [_environment_layer(environ), layer(root / ".npmrc"), layer(builtin)])
        settings.layers.insert(-1, layer(settings.path("userconfig") or settings.home / ".npmrc"))
        prefix = settings.path("prefix") or _node_prefix(environ)
        settings.layers.insert(-1, layer(settings.path("globalconfig") or (prefix and prefix / "etc" / "npmrc")))
        return settings

    @property
    def home(self) -> Path:
        return Path(self.environ.get("HOME") or Path.home())

    @property
    def project_layer(self) -> Layer:
        return self.layers[1]

    def values(self, key: str) -> list[str]:
        found = next((layer[key] for layer in self.layers if key in layer), [])
        return [value for value in found if value not in ("", "null", "undefined")]

    def text(self, key: str) -> str | None:
        return next(reversed(self.values(key)), None)

    def is_on(self, key: str, default: bool = False) -> bool:
        value = self.text(key)
        return default if value is None else value not in ("false", "0")

    def number(self, key: str) -> float | None:
        value = self.text(key) or ""
        return float(value) if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", value) else None

    def path(self, key: str) -> Path | None:
        value = self.text(key)
        if value is None:
            return None
        return self.home / value[2:] if value[:2] in ("~/", "~\\") else self.root / value

    def scoped_registry(self, name: str) -> str | None:
        return self.text(f"{name.partition('/')[0]}:registry") if name.startswith("@") else None

    def access(self, url: str) -> Access:
        """The credentials of the longest `//host/path` that the address lies under."""
        address = urlsplit(url)
        host = address.netloc.rpartition("@")[2].lower().removesuffix(":443" if address.scheme == "https" else ":80")
        if address.scheme == "http" and self._is_only_known_by_tls(host):
            return Access()
        folders = address.path.split("/")
        for depth in range(len(folders), 0, -1):
            place = f"//{host}{'/'.join(folders[:depth])}"
            for prefix in (f"{place}/:", f"{place}:"):
                certificate, key = self.path(prefix + "certfile"), self.path(prefix + "keyfile")
                access = Access(
                    self._authorization(prefix), (str(certificate), str(key)) if certificate and key else None
                )
                if access != Access():
                    return access
        return Access()

    def _is_only_known_by_tls(self, host: str) -> bool:
        """A redirect or a lockfile must not move a token onto plain HTTP."""
        keys = {key for layer in self.layers for key in layer if key == "registry" or key.endswith(":registry")}
        addresses = [urlsplit(self.text(key) or "") for key in keys]
        return not any(
            a.scheme == "http" and a.netloc.rpartition("@")[2].lower().removesuffix(":80") == host for a in addresses
        )

    def _authorization(self, prefix: str) -> str | None:
        if token := self.text(prefix + "_authToken"):
            return f"Bearer {token}"
        if basic := self.text(prefix + "_auth"):
            return f"Basic {basic}"
        user, password = self.text(prefix + "username"), self.text(prefix + "_password")
        if not user or not password:
            return None
        try:
            return "Basic " + base64.b64encode(user.encode() + b":" + base64.b64decode(password + "==")).decode()
        except ValueError as error:
            raise InputError(f".npmrc: {prefix}_password is not base64") from error

    def connection(self) -> Connection:
        variables = {name.lower(): value for name, value in self.environ.items() if value}
        configured = next((v for key in ("https-proxy", "proxy") if (v := self.text(key)) and v != "false"), None)
        direct = ",".join(self.values("noproxy")) or variables.get("no_proxy", "")
        ca_file, extra, retries = (
            self.path("cafile"),
            variables.get("node_extra_ca_certs"),
            self.number("fetch-retries"),
        )
        timeout = (self.number("fetch-timeout") or 0) / 1000
        return Connection(
            access=self.access,
            http_proxy=configured or variables.get("https_proxy") or variables.get("http_proxy"),
            https_proxy=configured or variables.get("https_proxy"),
            no_proxy=tuple(entry.strip() for entry in direct.split(",") if entry.strip()),
            verify=self.is_on("strict-ssl", default=True),
            ca_file=str(ca_file) if ca_file and ca_file.exists() else None,
            ca_text="\n".join(self.values("ca")) or None,
            extra_ca_file=extra if extra and os.path.isfile(extra) else None,
            retries=Connection.retries if retries is None else min(int(retries), 5),
            timeout_seconds=min(timeout, 300) or Connection.timeout_seconds,
        )


def _node_prefix(environ: Mapping[str, str]) -> Path | None:
    if prefix := environ.get("PREFIX"):
        return Path(prefix)
    node = shutil.which("node", path=environ.get("PATH"))
    return Path(node).resolve().parents[0 if os.name == "nt" else 1] if node else None
