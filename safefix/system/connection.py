"""How to reach a registry: proxies, certificates and credentials."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import urlsplit

_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")
_WEB_ADDRESS = re.compile(r"""(https?://[^/?#\s"'`<>()]+)[^\s"'`<>]*(?<![.,:;)])""", re.IGNORECASE)
_SECRET = re.compile(r"\bnpm_[A-Za-z0-9]{30,}|(?:(?<=Bearer )|(?<=Basic )|(?<=_authToken=)|(?<=_auth=))(?!realm=)\S+")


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
    insecure_hosts: tuple[str, ...] = ()
    """Each `host` or `host:port` whose certificate is not checked."""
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
        proxy = self.https_proxy if address.scheme == "https" else self.http_proxy
        # To npm a bare `socks` means version 5, with names looked up by the proxy.
        return proxy and re.sub("^socks://", "socks5h://", proxy)

    def verifies(self, url: str) -> bool:
        address = urlsplit(url)
        return self.verify and {address.hostname, f"{address.hostname}:{address.port or 443}"}.isdisjoint(
            self.insecure_hosts
        )


def without_credentials(text: str) -> str:
    return _CREDENTIALS.sub("", text)


def public_address(url: str) -> str:
    """The origin alone: a token can stand in the user, the path or the query."""
    return re.sub(r"(?<![:/])[/?#].*", "", without_credentials(url), flags=re.DOTALL)


def redact(output: str) -> str:
    """What a package manager printed, without tokens, and with each address cut to its origin."""
    return _SECRET.sub("***", _WEB_ADDRESS.sub(r"\1", without_credentials(output)))
