"""How uv's indexes are reached: proxies, certificates and logins."""

import base64
import netrc
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from urllib.parse import unquote, urlsplit

from safefix.managers.uv.config import Config, Index
from safefix.system.connection import Access, Connection


def anonymous_connection(config: Config) -> Connection:
    def proxy_setting(name: str) -> str | None:
        return config.environ.get(name.upper()) or config.environ.get(name) or None

    def proxy(scheme: str) -> str | None:
        return config.value(f"{scheme}-proxy") or proxy_setting(f"{scheme}_proxy") or proxy_setting("all_proxy")

    bundle, retries = config.environ.get("SSL_CERT_FILE", ""), config.environ.get("UV_HTTP_RETRIES", "")
    timeout = config.environ.get("UV_HTTP_TIMEOUT", "")
    return Connection(
        http_proxy=proxy("http"),
        https_proxy=proxy("https"),
        no_proxy=(*(proxy_setting("no_proxy") or "").replace(",", " ").split(), *config.words("no-proxy")),
        extra_ca_file=bundle if os.path.isfile(bundle) else None,
        retries=min(int(retries), 10) if retries.isdecimal() else 3,
        timeout_seconds=int(timeout) if timeout.isdecimal() and int(timeout) else 30,
    )


def index_connection(config: Config, indexes: Sequence[Index]) -> Connection:
    """A login goes to its own index's scheme, host and port, and nowhere else."""
    logins = [(index.address, login) for index in indexes if (login := _login(config, index))]
    certificate = config.environ.get("SSL_CLIENT_CERT")

    def access(url: str) -> Access:
        own = [(address, login) for address, login in logins if _origin(address) == _origin(url)]
        # Of several indexes on one host, the one whose address shares the longest start.
        own.sort(key=lambda pair: -_shared_folders(pair[0], url))
        login = own[0][1] if own else _from_netrc(config, urlsplit(url).hostname or "")
        header = f"Basic {base64.b64encode(login.encode()).decode()}" if login else None
        return Access(header, (certificate, certificate) if certificate else None)

    return replace(anonymous_connection(config), access=access)


def _origin(url: str) -> tuple[str, str]:
    address = urlsplit(url)
    return address.scheme, address.netloc.rpartition("@")[2].lower()


def _shared_folders(one: str, other: str) -> int:
    pairs = zip(urlsplit(one).path.split("/"), urlsplit(other).path.split("/"), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _login(config: Config, index: Index) -> str | None:
    prefix = f"UV_INDEX_{re.sub(r'[^A-Za-z0-9]', '_', index.name).upper()}"
    user, password = (config.environ.get(f"{prefix}_{part}", "") for part in ("USERNAME", "PASSWORD"))
    if index.name and (user or password):
        return f"{user}:{password}"
    written = re.match(r"\w+://([^/:@]*):?([^/]*)@", index.address)
    return f"{unquote(written[1])}:{unquote(written[2])}" if written else None


def _from_netrc(config: Config, host: str) -> str | None:
    try:
        entry = netrc.netrc(config.environ.get("NETRC") or config.home / ".netrc").hosts.get(host)
    except (OSError, ValueError, netrc.NetrcParseError):
        return None
    return f"{entry[0]}:{entry[2]}" if entry else None
