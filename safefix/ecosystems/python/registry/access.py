"""Logins and proxies, as Python's installers find them."""

import base64
import netrc
import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import unquote, urlsplit


def variable(environ: Mapping[str, str], name: str) -> str | None:
    """Those for proxies are written in either case."""
    return environ.get(name.upper()) or environ.get(name) or None


def origin_of(url: str) -> tuple[str, str]:
    address = urlsplit(url)
    return address.scheme, address.netloc.rpartition("@")[2].lower()


def login_in(address: str) -> str | None:
    """`user:password`, where an address has them."""
    written = re.match(r"\w+://([^/:@]*):?([^/]*)@", address)
    return f"{unquote(written[1])}:{unquote(written[2])}" if written else None


def netrc_login(environ: Mapping[str, str], home: Path, url: str) -> str | None:
    try:
        entry = netrc.netrc(environ.get("NETRC") or home / ".netrc").hosts.get(urlsplit(url).hostname or "")
    except (OSError, ValueError, netrc.NetrcParseError):
        return None
    return f"{entry[0]}:{entry[2]}" if entry else None


def basic(user: str | None, password: str | None) -> str:
    return "Basic " + base64.b64encode(f"{user or ''}:{password or ''}".encode()).decode()
