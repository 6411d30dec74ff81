"""Yarn's settings: npm's, and below them those of each .yarnrc."""

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from safefix.ecosystems.node.project.manifest import Manifest, table
from safefix.ecosystems.node.project.npmrc import Npmrc, NpmrcLayer
from safefix.managers.yarn.lockfile.parse import words_of
from safefix.system.text import decode, read_bytes

_PATHS = ("cache-folder", "cafile")


def load_yarn_settings(root: Path, environ: Mapping[str, str]) -> Npmrc:
    settings = Npmrc.load(root, environ)
    own = {name[5:].lower().replace("_", "-"): [v] for name, v in environ.items() if name.upper().startswith("YARN_")}
    files = [_read_yarnrc(folder / ".yarnrc") for folder in dict.fromkeys((root, *root.parents, settings.home))]
    settings.layers[1:1] = [own]
    settings.layers += files
    settings.project_layers += files[:1] if root != settings.home else []
    return settings


def _read_yarnrc(file: Path) -> NpmrcLayer:
    """A default flag, such as `--install.ignore-engines true`, counts as the setting of that name."""
    layer = {}
    for line in decode(read_bytes(file)).splitlines() if os.path.isfile(file) else ():
        if len(words := words_of(line)) > 1:
            key = re.sub(r"^--(?:install\.|\*\.)?|:$", "", words[0])
            layer[key] = [str(file.parent / os.path.expanduser(words[-1])) if key in _PATHS else words[-1]]
    return layer


def cache_folder(settings: Npmrc) -> Path:
    environ = settings.environ
    if configured := settings.path("cache-folder"):
        return configured / "v6"
    if sys.platform == "win32":
        return Path(environ.get("LOCALAPPDATA") or settings.home / "AppData/Local", "Yarn/Cache/v6")
    if xdg := environ.get("XDG_CACHE_HOME"):
        return Path(xdg, "yarn/v6")
    if sys.platform == "darwin":
        return settings.home / "Library/Caches/Yarn/v6"
    return (Path("/usr/local/share") if os.getuid() == 0 else settings.home) / ".cache/yarn/v6"


def unsupported_setting(settings: Npmrc, root: Manifest) -> str:
    """A sentence on the layout that safefix cannot install, or an empty one."""
    found = {
        "Plug'n'Play": table(root, "installConfig").get("pnp"),
        "modules-folder": settings.text("modules-folder"),
        "--flat": root.get("flat") is True or settings.is_on("flat"),
    }
    what = next((name for name, is_on in found.items() if is_on), "")
    return what and f"{what} is not supported with Yarn 1: safefix can audit such a project, but not install it."
