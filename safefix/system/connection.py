"""How to reach a registry: proxies, certificates and credentials."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import urlsplit

_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")


@dataclass(frozen=True)
class Access:
    authorization: str | None = field(default=None, repr=False)
    certificate: tuple[str, str] | None = None


def no_access(_url: str) -> Access:
    return Access()


@dataclass(frozen=True)
class Connection:
    access: Callable[[str], Access] = no_access
    http_proxy: str | None = field(default=None, repr=False)
    https_proxy: str | None = field(default=None, repr=False)
    no_proxy: tuple[str, ...] = ()
    verify: bool = True
    ca_file: str | None = None
    ca_text: str | None = None
    extra_ca_file: str | None = None
    retries: int = 3
    timeout_seconds: float = 20

    def proxy_for(self, url: str) -> str | None:
        address = urlsplit(url)
        host = f".{address.hostname}"
        if any(entry == "*" or host.endswith("." + entry.lower().lstrip("*.")) for entry in self.no_proxy):
            return None
        return self.https_proxy if address.scheme == "https" else self.http_proxy


def without_credentials(text: str) -> str:
    return _CREDENTIALS.sub("", text)


def public_address(url: str) -> str:
    """Without the user, the password and the query, where tokens hide."""
    return without_credentials(url).partition("?")[0]
