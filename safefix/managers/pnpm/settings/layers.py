"""pnpm's settings, read as pnpm reads them, and the folders that it keeps outside the project."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from safefix.ecosystems.node.project.manifest import table
from safefix.ecosystems.node.project.npmrc import Npmrc, NpmrcLayer, parse_npmrc, read_npmrc
from safefix.ecosystems.node.versions import Version, version_key
from safefix.managers.pnpm.names import WORKSPACE_FILE
from safefix.managers.pnpm.settings import credentials
from safefix.managers.pnpm.settings.layouts import dashed
from safefix.managers.pnpm.settings.routes import is_route, read_routes
from safefix.system.connection import Connection, public_address
from safefix.system.formats.yaml_file import parse_yaml
from safefix.system.text import read_bytes

_TIMEOUT_SECONDS = 60
_VARIABLE = re.compile(r"\$\{([^${}:?-]+)(?:\?|(:?)-([^${}]*))?\}")
_FOR_NETWORK = re.compile(r"//.*|@.*|registry|.*proxy|ca|cafile|cert|key|strict-ssl").fullmatch
# What says where a request goes, or what it carries.
_SENSITIVE = re.compile(r"//.*|(.*:)?registry|.*proxy|_auth.*|_password|username|cafile|cert|key|user-agent").fullmatch
# The first release of each major that keeps variables out of a project's addresses and credentials.
_STOPPED_EXPANDING = {10: "10.34.2", 11: "11.5.3"}

# For each kind of folder: on Linux, on macOS, and below LOCALAPPDATA on Windows.
_FOLDERS = {
    "data": (".local/share/pnpm", "Library/pnpm", "pnpm"),
    "cache": (".cache/pnpm", "Library/Caches/pnpm", "pnpm-cache"),
    "config": (".config/pnpm", "Library/Preferences/pnpm", "pnpm/config"),
}


def own_folder(kind: str, environ: Mapping[str, str]) -> Path:
    if kind == "data" and environ.get("PNPM_HOME"):
        return Path(environ["PNPM_HOME"])
    if base := environ.get(f"XDG_{kind.upper()}_HOME"):
        return Path(base, "pnpm")
    on_linux, on_macos, on_windows = _FOLDERS[kind]
    if os.name == "nt" and (local := environ.get("LOCALAPPDATA")):
        return Path(local, on_windows)
    return Path(environ.get("HOME") or Path.home(), on_macos if sys.platform == "darwin" else on_linux)


@dataclass
class PnpmSettings(Npmrc):
    major: int = 0
    project_npmrc: NpmrcLayer = field(default_factory=dict, repr=False)
    """As it is written, less what pnpm ignores."""
    routed: frozenset[str] = frozenset()
    """The scopes and prefixes that `registries` or `namedRegistries` gives a registry."""
    errors: list[str] = field(default_factory=list)
    """Why it is unknown where requests would go. A project can be read in spite of them, but no request is made."""
    ignored: list[str] = field(default_factory=list)
    """A sentence, without its full stop, for each address or credential that is not used."""
    _tokens: dict[str, str] = field(default_factory=dict, repr=False)

    def _authorization(self, prefix: str) -> str | None:
        if not (helper := self.text(prefix + "tokenHelper")):
            return super()._authorization(prefix)
        if helper not in self._tokens:
            self._tokens[helper] = credentials.from_helper(helper, self.environ, self.major)
        return self._tokens[helper]

    def connection(self) -> Connection:
        usual, direct = super().connection(), ",".join(self.values("no-proxy"))
        for_http = self.text("http-proxy")
        return replace(
            usual,
            http_proxy=for_http if for_http and for_http != "false" else usual.http_proxy,
            no_proxy=tuple(filter(None, map(str.strip, direct.split(",")))) or usual.no_proxy,
            timeout_seconds=usual.timeout_seconds if self.number("fetch-timeout") else _TIMEOUT_SECONDS,
        )


def load_settings(
    root: Path, environ: Mapping[str, str], written: Mapping[str, Any], major: int, running: str, flags: Sequence[str]
) -> PnpmSettings:
    """`written` are the settings of pnpm-workspace.yaml and package.json, and `flags` are those of a command.

    `running` is the version of the pnpm that would be started, if that is known. A project cannot choose it.
    """
    settings = PnpmSettings(root, environ, [], major=major)
    by_flags = parse_npmrc("\n".join(flag.removeprefix("--") for flag in flags), {})
    if major < 11:
        _add_layers_of_10(settings, written, version_key(running))
    else:
        _add_layers(settings, written, version_key(running))
    settings.layers.insert(0, by_flags)
    settings.ignored += credentials.unused(settings.layers)
    return settings


def _add_layers_of_10(settings: PnpmSettings, written: Mapping[str, Any], running: Version) -> None:
    environ, as_npm = settings.environ, Npmrc.load(settings.root, settings.environ).without_project()
    variables = as_npm.layers[0]
    user = _user_npmrc(Npmrc(settings.root, environ, [variables]).path("userconfig"), settings)
    machine_wide = _user_npmrc(own_folder("config", environ) / "rc", settings)
    npmrc, routes, workspace = _project_layers(settings, written, running, is_trusted=False)
    if running.major == 10 and any(isinstance(entry, dict) for entry in table(written, "registries").values()):
        settings.errors.append(f'{WORKSPACE_FILE}: pnpm 10 does not read "registries" that are listed by address')
    # The variable gives way to every other setting of the workspace file.
    default = {key: value for key, value in variables.items() if key == "registry"}
    settings.layers += [routes, default, workspace, variables, npmrc, user, machine_wide, *as_npm.layers[1:]]


def _add_layers(settings: PnpmSettings, written: Mapping[str, Any], running: Version) -> None:
    """From 11 on, variables begin with `pnpm_config_`, and .npmrc is for registries and credentials alone."""
    root, environ = settings.root, settings.environ
    file = own_folder("config", environ) / "config.yaml"
    document = parse_yaml(read_bytes(file), str(file)) if os.path.isfile(file) else {}
    kept = {name: v for name, v in environ.items() if re.fullmatch("(?i)npm_config_(//.*|userconfig)", name)}
    kept |= {name[1:]: value for name, value in environ.items() if name.lower().startswith("pnpm_config_")}
    variables = {k: v for k, v in Npmrc.load(root, kept).layers[0].items() if not k.endswith("tokenHelper")}
    machine_wide = _expanded(_as_layer(document), environ)
    chooser = Npmrc(root, environ, [variables, machine_wide])
    user_file = chooser.path("npmrc-auth-file") or chooser.path("userconfig")
    is_trusted = user_file is not None and os.path.abspath(user_file) == str(root / ".npmrc")
    npmrc, routes, workspace = _project_layers(settings, written, running, is_trusted=is_trusted)
    files = [npmrc, _user_npmrc(file.with_name("auth.ini"), settings), _user_npmrc(user_file, settings)]
    for layer in files:
        for key in [key for key in layer if not _FOR_NETWORK(key)]:
            del layer[key]
    own_routes = read_routes(document, str(file), settings.errors, lambda text: _expand(text, environ))
    settings.routed |= {key.rpartition(":")[0] for key in own_routes if key != "registry"}
    declared = [variables, workspace, routes, machine_wide, own_routes, *files]
    first = credentials.from_variable(environ, declared, settings.errors)
    last = credentials.from_document(document.get("_auth"), f"{file}: _auth", declared, settings.errors)
    tokens = {key: value for key, value in last.items() if not is_route(key)}
    default = {key: value for key, value in variables.items() if key == "registry"}
    settings.layers += [default, _expanded(first, environ), _expanded(tokens, environ), *declared, last]


def _user_npmrc(file: Path | None, settings: Npmrc) -> NpmrcLayer:
    return credentials.scoped(_expanded(read_npmrc(file or settings.home / ".npmrc", None), settings.environ))


def _project_layers(
    settings: PnpmSettings, written: Mapping[str, Any], running: Version, *, is_trusted: bool
) -> list[NpmrcLayer]:
    """Its .npmrc, its routes and its other settings. `is_trusted` is for an .npmrc that the user names as their own."""
    threshold = _STOPPED_EXPANDING.get(running.major)
    expands = threshold is not None and running < version_key(threshold)

    def admitted(layer: NpmrcLayer, label: str) -> NpmrcLayer:
        kept = {}
        for key, values in layer.items():
            shown = f"//{public_address(f'http:{key}').removeprefix('http://')}/:{key.rpartition(':')[2]}"
            place = f"{label}: {shown if key.startswith('//') else key}"
            if key.endswith("tokenHelper"):
                settings.errors.append(f"{place} is never run from a project's settings. Put it in your own .npmrc")
            elif expands or "${" not in "".join([key, *values]) or not (_SENSITIVE(key) or "${" in key):
                kept[key] = values
            else:
                found = settings.errors if is_route(key) and settings.major >= 11 else settings.ignored
                found.append(f"{place} is not used, since pnpm expands no variable there. Put it in your own .npmrc")
        return kept

    npmrc = read_npmrc(settings.root / ".npmrc", None)
    settings.project_npmrc = {} if is_trusted else admitted(npmrc, ".npmrc")
    routes = admitted(read_routes(written, WORKSPACE_FILE, settings.errors, str), WORKSPACE_FILE)
    settings.routed |= {key.rpartition(":")[0] for key in routes if key != "registry"}
    layers = [npmrc if is_trusted else settings.project_npmrc, routes, admitted(_as_layer(written), WORKSPACE_FILE)]
    settings.project_layers = [credentials.scoped(_expanded(layer, settings.environ)) for layer in layers]
    return settings.project_layers


def _expand(text: str, environ: Mapping[str, str]) -> str:
    def value(match: re.Match[str]) -> str:
        found = environ.get(match[1])
        return (match[3] or "") if found is None or (match[2] and not found) else found

    return _VARIABLE.sub(value, text)


def _expanded(layer: NpmrcLayer, environ: Mapping[str, str]) -> NpmrcLayer:
    return {_expand(key, environ): [_expand(value, environ) for value in values] for key, values in layer.items()}


def _as_layer(written: Mapping[str, Any]) -> NpmrcLayer:
    """The settings that are no mapping, and those of the linker. Credentials do not count in a YAML file."""
    linker = table(written, "nodeLinker")
    hoist = table(linker, "hoist")
    grouped = {"nodeLinker": linker.get("type"), "hoistPattern": hoist.get("private")}
    grouped |= {"publicHoistPattern": hoist.get("public")}
    return {
        dashed(key): [
            str(each).lower() if isinstance(each, bool) else each
            for each in (value if isinstance(value, list) else [value])
            if isinstance(each, str | bool)
        ]
        for key, value in (*written.items(), *grouped.items())
        if not isinstance(value, dict | None) and not key.startswith(("//", "_"))
    }
