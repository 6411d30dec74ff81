"""Bun's settings: its variables, then each bunfig.toml, then npm's files. They are kept under npm's keys."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from safefix.ecosystems.node.project.manifest import Manifest, strings, table, text_of
from safefix.ecosystems.node.project.npmrc import Npmrc, NpmrcLayer, credentials_for, with_dotenv
from safefix.system.connection import without_credentials
from safefix.system.formats.toml_file import parse_toml
from safefix.system.text import read_bytes

if TYPE_CHECKING:
    from safefix.ecosystems.node.registry.release_age import ReleaseAge

_PLAIN_KEYS = ("ca", "linker", "production", "dev", "optional", "peer", "minimumReleaseAge")


def load_bun_settings(root: Path, environ: Mapping[str, str]) -> Npmrc:
    settings = Npmrc.load(root, environ)
    variables = with_dotenv(environ, root / ".env", root / ".env.local")
    users = Path(environ.get("XDG_CONFIG_HOME") or settings.home, ".bunfig.toml")
    own, user = (_read_bunfig(file, variables) for file in (root / "bunfig.toml", users))
    # Of npm's variables, Bun reads the registry alone.
    registry = environ.get("BUN_CONFIG_REGISTRY") or "".join(settings.layers[0].get("registry", ()))
    settings.layers[:1] = [{"registry": [registry]} if registry else {}, own, user]
    settings.project_layers.append(own)
    if token := environ.get("BUN_CONFIG_TOKEN") or environ.get("NPM_CONFIG_TOKEN"):
        settings.layers[0]["default-token"] = [token]
    return settings


def _read_bunfig(file: Path, variables: Mapping[str, str]) -> NpmrcLayer:
    install = table(parse_toml(read_bytes(file), str(file)), "install") if file.is_file() else {}
    layer = {key: strings(install[key]) or [str(install[key]).lower()] for key in _PLAIN_KEYS if key in install}
    layer |= {"ignore-scripts": ["true"]} if install.get("ignoreScripts") else {}
    layer |= {"min-release-age-exclude": names} if (names := strings(install.get("minimumReleaseAgeExcludes"))) else {}
    paths = {"cafile": text_of(install, "cafile"), "cache-dir": text_of(install, "cache")}
    paths["cache-dir"] = paths["cache-dir"] or text_of(table(install, "cache"), "dir")
    layer |= {key: [path] for key, path in paths.items() if path}
    scopes = {f"@{scope.lstrip('@')}:registry": written for scope, written in table(install, "scopes").items()}
    for key, written in {"registry": install.get("registry"), **scopes}.items():
        layer |= _registry(key, written if isinstance(written, dict) else {"url": written}, variables)
    return layer


def _registry(key: str, written: Manifest, variables: Mapping[str, str]) -> NpmrcLayer:
    url, token, user, password = (
        re.sub(r"\$\{?(\w+)\}?", lambda found: variables.get(found[1], ""), text_of(written, field))
        for field in ("url", "token", "username", "password")
    )
    if not url:
        return {"default-token": [token]} if token and key == "registry" else {}
    inline = unquote(urlsplit(url).netloc.rpartition("@")[0])
    token, basic = token or (inline[1:] if inline.startswith(":") else ""), f"{user}:{password}" if user else inline
    return {key: [without_credentials(url)], **credentials_for(url, token, basic)}


def cache_folder(settings: Npmrc) -> Path:
    environ = settings.environ
    if named := environ.get("BUN_INSTALL_CACHE_DIR") or settings.path("cache-dir"):
        return settings.root / named
    home = environ.get("BUN_INSTALL") or Path(environ.get("XDG_CACHE_HOME") or settings.home, ".bun")
    return Path(home, "install/cache")


def bun_release_age(settings: Npmrc) -> "ReleaseAge | None":
    from safefix.ecosystems.node.registry.release_age import ReleaseAge

    if not (seconds := min(settings.number("minimumReleaseAge") or 0, 1 << 31)):
        return None
    wait, exempt = timedelta(seconds=seconds), tuple(settings.values("min-release-age-exclude"))
    return ReleaseAge(f"minimumReleaseAge={seconds:.0f}", datetime.now(UTC) - wait, wait, exempt)
