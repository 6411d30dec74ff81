"""How uv's indexes are reached: proxies, certificates and logins."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import takewhile
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from safefix.ecosystems.python.project.pyproject import at
from safefix.ecosystems.python.registry.access import basic, login_in, netrc_login, origin_of, variable
from safefix.managers.uv.settings.config import Config, Index
from safefix.model.errors import InputError
from safefix.system.connection import Access, Connection
from safefix.system.formats.toml_file import parse_toml
from safefix.system.text import read_bytes

_TIMEOUTS = ("UV_HTTP_TIMEOUT", "UV_REQUEST_TIMEOUT", "HTTP_TIMEOUT")
_CLOUDS = ("UV_S3_ENDPOINT_URL", "UV_GCS_ENDPOINT_URL", "UV_AZURE_ENDPOINT_URL")


def anonymous_connection(config: Config) -> Connection:
    proxy_setting = partial(variable, config.environ)

    def proxy(scheme: str) -> str | None:
        return config.value(f"{scheme}-proxy") or proxy_setting(f"{scheme}_proxy") or proxy_setting("all_proxy")

    bundle, insecure = config.environ.get("SSL_CERT_FILE", ""), config.words("allow-insecure-host", "UV_INSECURE_HOST")
    return Connection(
        http_proxy=proxy("http"),
        https_proxy=proxy("https"),
        no_proxy=(*(proxy_setting("no_proxy") or "").replace(",", " ").split(), *config.words("no-proxy")),
        extra_ca_file=bundle if os.path.isfile(bundle) else None,
        verify="*" not in insecure,
        insecure_hosts=tuple(filter(None, map(_insecure_host, insecure))),
        retries=_number(config, ["UV_HTTP_RETRIES"], 3),
        timeout_seconds=_number(config, _TIMEOUTS, 30) or 30,
    )


def _number(config: Config, variables: Sequence[str], default: int) -> int:
    name = next((each for each in variables if config.environ.get(each)), None)
    if name and not config.environ[name].isdecimal():
        raise InputError(f"{name}: must be a whole number")
    return int(config.environ[name]) if name else default


def _insecure_host(entry: str) -> str | None:
    """An entry for `http://` says nothing about that host's certificate."""
    match = re.match(r"(?:https://)?(?!http://|https://)([^/]+)", entry.lower())
    return match[1] if match else None


def hidden_login(config: Config) -> str:
    """The setting, if any, that gives uv logins which safefix cannot get."""
    features = [each for word in config.words("preview-features") for each in word.split(",")]
    if config.value("keyring-provider") == "subprocess":
        return "keyring-provider"
    if config.is_on("preview") or "native-auth" in features:
        return "the native-auth preview feature"
    return next((name for name in _CLOUDS if config.environ.get(name)), "")


def index_connection(config: Config, indexes: Sequence[Index], store: Callable[[], Path | None]) -> Connection:
    """A login goes to its own index's scheme, host and port, and nowhere else. `store` finds `uv auth login`'s."""
    stored = cache(lambda: _stored_logins(store()))
    certificate = config.environ.get("SSL_CLIENT_CERT")

    def authorization(url: str) -> str | None:
        # Of several indexes on one host, the one whose address shares the longest start.
        own = [index for index in indexes if origin_of(index.address) == origin_of(url)]
        own.sort(key=lambda index: -_shared_folders(index.address, url))
        if own and own[0].settings.get("authenticate") == "never":
            return None
        logins = [login for index in own if (login := _login(config, index))]
        user, _, password = (logins[0] if logins else netrc_login(config.environ, config.home, url) or "").partition(
            ":"
        )
        if password:
            return basic(user, password)
        # An index's archives may lie outside the path that its login was stored for.
        row = _stored_for(stored(), url, user) or (_stored_for(stored(), own[0].address, user) if own else None)
        if row:
            return f"Bearer {row['token']}" if "token" in row else basic(row.get("username"), row.get("password"))
        return basic(user, "") if user else None

    def access(url: str) -> Access:
        return Access(authorization(url), (certificate, certificate) if certificate else None)

    return replace(anonymous_connection(config), access=access)


def _stored_logins(folder: Path | None) -> list[dict[str, Any]]:
    """`uv auth token` would need the user's name, which only this file tells."""
    if folder is None or not (file := folder / "credentials.toml").is_file():
        return []
    rows = parse_toml(read_bytes(file), str(file)).get("credential")
    return [row for row in rows if isinstance(at(row, "service"), str)] if isinstance(rows, list) else []


def _stored_for(rows: list[dict[str, Any]], url: str, user: str) -> dict[str, Any] | None:
    def covers(service: str) -> bool:
        return origin_of(service) == origin_of(url) and f"{urlsplit(url).path}/".startswith(
            urlsplit(service).path.rstrip("/") + "/"
        )

    fitting = (row for row in rows if covers(row["service"]) and user in ("", row.get("username")))
    return max(fitting, key=lambda row: len(row["service"]), default=None)


def _shared_folders(one: str, other: str) -> int:
    pairs = zip(urlsplit(one).path.split("/"), urlsplit(other).path.split("/"), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _login(config: Config, index: Index) -> str | None:
    prefix = f"UV_INDEX_{re.sub(r'[^A-Za-z0-9]', '_', index.name).upper()}"
    user, password = (config.environ.get(f"{prefix}_{part}", "") for part in ("USERNAME", "PASSWORD"))
    if index.name and (user or password):
        return f"{user}:{password}"
    return login_in(index.address)
