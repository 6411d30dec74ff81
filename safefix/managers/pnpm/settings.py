"""pnpm's settings, read as pnpm reads them, and the folders that it keeps outside the project."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from safefix.ecosystems.node.manifest import table
from safefix.ecosystems.node.npmrc import Layer, Npmrc, parse_npmrc
from safefix.managers.pnpm.yaml_text import parse_mapping
from safefix.system.text import decode, read_bytes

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


def load_settings(
    root: Path, environ: Mapping[str, str], written: Mapping[str, Any], major: int, flags: Sequence[str]
) -> Npmrc:
    """`written` are the settings of pnpm-workspace.yaml and package.json; `flags` are those of a command."""
    config = own_folder("config", environ)
    by_flags = parse_npmrc("\n".join(flag.removeprefix("--") for flag in flags), {})
    if major < 11:
        settings = Npmrc.load(root, environ)
        settings.layers.insert(3, _ini_layer(config / "rc", environ))
        settings.layers[:0] = [by_flags, _as_layer(written, environ)]
        return settings
    # From 11 on, variables begin with `pnpm_config_`, and .npmrc is for registries and credentials alone.
    renamed = {name[1:]: value for name, value in environ.items() if name.lower().startswith("pnpm_config_")}
    plain = {name: value for name, value in environ.items() if not name.lower().startswith("npm_config_")}
    user = {name: value for name, value in environ.items() if name.lower() == "npm_config_userconfig"}
    settings = Npmrc.load(root, {**plain, **user, **renamed})
    variables, *files = settings.layers
    files.insert(1, _ini_layer(config / "auth.ini", environ))
    is_for_network = re.compile(r"//|@|registry|.*proxy|ca|cafile|strict-ssl").match
    files = [{key: value for key, value in layer.items() if is_for_network(key)} for layer in files]
    file = config / "config.yaml"
    machine_wide = parse_mapping(read_bytes(file), str(file)) if os.path.isfile(file) else {}
    settings.layers = [by_flags, variables, _as_layer(written, environ), _as_layer(machine_wide, environ), *files]
    return settings


def _ini_layer(file: Path, environ: Mapping[str, str]) -> Layer:
    return parse_npmrc(decode(read_bytes(file), str(file)), environ) if os.path.isfile(file) else {}


def _as_layer(written: Mapping[str, Any], environ: Mapping[str, str]) -> Layer:
    def text(value: str | bool) -> str:
        if isinstance(value, bool):
            return str(value).lower()
        return re.sub(r"\$\{(\w+)(?::?-([^}]*))?\}", lambda match: environ.get(match[1]) or match[2] or "", value)

    scopes = {
        "registry" if scope == "default" else f"{scope}:registry": address
        for scope, address in table(written, "registries").items()
    }
    return {
        re.sub("[A-Z]", lambda capital: f"-{capital[0].lower()}", key): [
            text(each) for each in (value if isinstance(value, list) else [value]) if isinstance(each, str | bool)
        ]
        for key, value in {**scopes, **written}.items()
        if not isinstance(value, dict | None)
    }
