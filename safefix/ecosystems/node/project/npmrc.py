"""npm's settings, read as npm reads them, without the cost of starting it."""

import base64
import json
import os
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from safefix.model.command import Command
from safefix.model.errors import InputError
from safefix.system.connection import Access, Connection
from safefix.system.process import find_program
from safefix.system.text import decode, read_bytes

NpmrcLayer = dict[str, list[str]]
_VARIABLE = re.compile(r"(?<!\\)\$\{([^${}?]+)(\?)?\}")
_PREFIX = "npm_config_"
_SECTION = re.compile(r"\[[^\]]*\]\s*")
_SCOPE = re.compile(r"/(@[^/]+)/")
_DEFAULT_TIMEOUT_SECONDS = 300
# The keys that say where packages come from and how to get there. None names a program or another file of settings.
_NETWORK_KEY = re.compile(
    r"(@[\w.~-]+:)?registry|//[\w.:/@~%+-]+:(_authToken|_auth|_password|username|email|certfile|keyfile)"
    r"|_auth|always-auth|ca|cafile|cert|key|strict-ssl|proxy|https?-proxy|no-?proxy|local-address|maxsockets|user-agent"
    r"|fetch-(timeout|retries|retry-(factor|mintimeout|maxtimeout))"
)


class _Expanded(str):
    written: str
    """With its `${NAME}`, so that a copy of the file holds no token."""


def parse_npmrc(text: str, environ: Mapping[str, str] | None) -> NpmrcLayer:
    """Without an environment, `${NAME}` stays as it is written."""

    def expand(raw: str) -> str:
        written = _unquote(raw.strip())
        if environ is None or "${" not in written:
            return written
        value = _Expanded(_VARIABLE.sub(lambda match: environ.get(match[1], "" if match[2] else match[0]), written))
        value.written = written
        return value

    layer: NpmrcLayer = {}
    for line in re.split(r"[\r\n]+", text):
        if _SECTION.fullmatch(line):
            break
        if line.strip()[:1] not in ("", ";", "#"):
            raw_key, equals, raw_value = line.partition("=")
            key, value = expand(raw_key), expand(raw_value) if equals else "true"
            if key.endswith("[]"):
                layer.setdefault(key[:-2], []).append(value)
            else:
                layer[key] = [value]
    return layer


def read_npmrc(file: Path | None, environ: Mapping[str, str] | None) -> NpmrcLayer:
    return parse_npmrc(decode(read_bytes(file)), environ) if file and os.path.isfile(file) else {}


def with_dotenv(environ: Mapping[str, str], *files: Path) -> dict[str, str]:
    """The variables that a manager's settings can refer to. Of the files, a later one wins."""
    written = (pair for file in files for pair in read_npmrc(file, None).items())
    return {name.removeprefix("export ").strip(): values[-1] for name, values in written} | dict(environ)


def _unquote(raw: str) -> str:
    if len(raw) > 1 and raw[0] == raw[-1] and raw[0] in "'\"":
        with suppress(ValueError):
            return str(json.loads(raw))
        return raw[1:-1] if raw[0] == "'" else raw
    uncommented = re.split(r"(?<!\\)[;#]", raw)[0]
    return re.sub(r"\\([;#\\])", r"\1", uncommented).strip()


def _environment_layer(environ: Mapping[str, str]) -> NpmrcLayer:
    layer: NpmrcLayer = {}
    for variable, value in environ.items():
        if variable.lower().startswith(_PREFIX) and value:
            key = variable[len(_PREFIX) :]
            layer[key if key.startswith("//") else re.sub(r"(?!^)_", "-", key).lower()] = value.split("\n\n")
    return layer


@dataclass
class Npmrc:
    root: Path
    environ: Mapping[str, str] = field(repr=False)
    layers: list[NpmrcLayer] = field(repr=False)
    """Strongest first: variables, project, user, global, built in."""
    project_layers: list[NpmrcLayer] = field(default_factory=list, repr=False)
    """Those of `layers` that the project wrote, or chose by naming their file."""

    @classmethod
    def load(cls, root: Path, environ: Mapping[str, str], builtin: Path | None = None) -> "Npmrc":
        own = read_npmrc(root / ".npmrc", environ)
        settings = cls(root, environ, [_environment_layer(environ), own, read_npmrc(builtin, environ)], [own])
        for file_of in (cls._user_file, cls._global_file):
            layer = read_npmrc(file := file_of(settings), environ)
            if file != file_of(settings.without_project()):
                settings.project_layers.append(layer)
            settings.layers.insert(-1, layer)
        return settings

    def _user_file(self) -> Path | None:
        return self.path("userconfig") or self.home / ".npmrc"

    def _global_file(self) -> Path | None:
        prefix = self.path("prefix") or _node_prefix(self.environ)
        return self.path("globalconfig") or (prefix and prefix / "etc" / "npmrc")

    def without_project(self) -> "Npmrc":
        """The user's and the machine's settings, which unlike a clone's are trusted."""
        layers = [layer for layer in self.layers if not any(layer is own for own in self.project_layers)]
        return replace(self, layers=layers, project_layers=[])

    def with_flags(self, flags: Iterable[str]) -> "Npmrc":
        """Each is spelled `--key` or `--key=value`."""
        pairs = (flag.removeprefix("--").partition("=") for flag in flags)
        variables = {f"npm_config_{key}": value or "true" for key, _, value in pairs}
        return replace(self, layers=[_environment_layer(variables), *self.layers])

    def scratch_npmrc(self, keys: Collection[str]) -> bytes:
        """A new .npmrc for a scratch copy: what the project says of the network and of `keys`, and nothing else."""
        own, lines = replace(self, layers=self.project_layers), []
        for key in sorted({key for layer in own.layers for key in layer if key in keys or _NETWORK_KEY.fullmatch(key)}):
            # A relative path means the real project.
            values = (
                [str(path)] if key.endswith("file") and key not in keys and (path := own.path(key)) else own.values(key)
            )
            name = f"{key}[]" if len(values) > 1 else key
            lines += [f"{name}={json.dumps(getattr(value, 'written', value))}\n" for value in values or ["null"]]
        return "".join(lines).encode()

    @property
    def home(self) -> Path:
        return Path(self.environ.get("HOME") or Path.home())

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
        """The credentials of the longest `//host/path` that the address lies under.

        Failing that, as in npm, those of the package's registry if it is on the same host.
        """
        if not any(key.startswith("//") for layer in self.layers for key in layer):
            return Access()
        registries = self._registries()
        # A redirect or a lockfile must not move a token onto plain HTTP.
        if url.startswith("http:") and _origin(url) not in map(_origin, registries):
            return Access()
        match = _SCOPE.search(unquote(urlsplit(url).path))
        scope = match[1] if match else ""
        own = self.scoped_registry(scope) or self.text("registry") or ""
        is_elsewhere_on_host = _origin(own) == _origin(url) and not url.startswith(tuple(registries))
        return self._access(url, scope) or (self._access(own, scope) if is_elsewhere_on_host else None) or Access()

    def _registries(self) -> list[str]:
        keys = {key for layer in self.layers for key in layer if key == "registry" or key.endswith(":registry")}
        return [address.rstrip("/") + "/" for key in keys if (address := self.text(key))]

    def _access(self, url: str, scope: str) -> Access | None:
        folders = urlsplit(url).path.split("/")
        places = [f"//{_origin(url)[1]}{'/'.join(folders[:depth])}" for depth in range(len(folders), 0, -1)]
        owners = [f"{scope}:", ""] if scope else [""]
        for prefix in (f"{place}{end}{owner}" for owner in owners for place in places for end in ("/:", ":")):
            certificate, key = self.path(prefix + "certfile"), self.path(prefix + "keyfile")
            access = Access(self._authorization(prefix), (str(certificate), str(key)) if certificate and key else None)
            if access != Access():
                return access
        return None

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
            timeout_seconds=timeout or _DEFAULT_TIMEOUT_SECONDS,
        )


def credentials_for(registry: str, token: str = "", basic: str = "", scope: str = "") -> NpmrcLayer:
    """Another manager's way to say it, as npm's keys. `basic` is `user:password`."""
    prefix = f"//{_origin(registry)[1]}{urlsplit(registry).path.rstrip('/')}/:{scope and f'{scope}:'}"
    values = {"_authToken": token, "_auth": base64.b64encode(basic.encode()).decode()}
    return {prefix + key: [value] for key, value in values.items() if value}


def _origin(url: str) -> tuple[str, str]:
    """The scheme, and the host with any port but the usual one."""
    address = urlsplit(url)
    host = address.netloc.rpartition("@")[2].lower()
    return address.scheme, host.removesuffix(":443" if address.scheme == "https" else ":80")


def _node_prefix(environ: Mapping[str, str]) -> Path | None:
    if prefix := environ.get("PREFIX"):
        return Path(prefix)
    node = find_program("node", environ.get("PATH"))
    return Path(node).resolve().parents[0 if os.name == "nt" else 1] if node else None


def redirected(environ: Mapping[str, str], root: Path, command: Command) -> dict[str, str]:
    """The environment, with a variable for each of the command's registry and cache flags."""
    settings = {}
    for flag in command.redirects:
        name, _, value = flag.removeprefix("--").partition("=")
        is_path = name in ("cache", "cache-folder", "userconfig", "globalconfig", "cafile") and not value.startswith(
            "~"
        )
        value = str(root / command.folder / value) if is_path else value or "true"
        settings[f"npm_config_{name.replace('-', '_')}"] = value
    return {key: value for key, value in environ.items() if key.lower() not in settings} | settings
