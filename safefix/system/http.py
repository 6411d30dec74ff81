"""HTTP with bounded retries, waits and replies. Credentials are chosen anew for each address."""

import io
import ssl
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import IO, Any
from urllib.parse import urljoin
from weakref import WeakSet

import requests
import urllib3
from requests.adapters import HTTPAdapter

from safefix import __version__
from safefix.model.errors import InputError, NetworkError
from safefix.model.units import MB, format_size
from safefix.system.connection import Connection, public_address

MAX_REPLY_BYTES = 256 * MB
_MAX_REDIRECTS = 10
_MAX_RETRY_AFTER_SECONDS = 30
_GIVEN_UP_SECONDS = 10
_CONNECT_SECONDS = 20
_RETRIED_STATUSES = {408, 429, 500, 502, 503, 504}
_sessions: "WeakSet[requests.Session]" = WeakSet()


class _TooLargeError(NetworkError):
    def __init__(self, message: str, reply: "Reply") -> None:
        super().__init__(message)
        self.reply = reply


class _TransientError(NetworkError):
    def __init__(self, message: str, response: requests.Response | None = None) -> None:
        super().__init__(message, None if response is None else response.status_code)
        self.response = None if response is None else response.raw


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    body: bytes
    """Empty where it went to a file."""


def close_idle_connections() -> None:
    """Each project has its own client, and a hundred of them would use up the file descriptors. All stay usable."""
    for session in list(_sessions):
        session.close()


class Client:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._session = requests.Session()
        # Proxies and certificates come from the manager's settings, and `.netrc` is not ours to use.
        self._session.trust_env = False
        self._session.headers["User-Agent"] = f"safefix/{__version__}"
        self._headers = dict(self._session.headers)
        self._session.mount("http://", HTTPAdapter(pool_maxsize=32))
        self._session.mount("https://", _TlsAdapter(connection))
        self._unreachable: dict[str, tuple[float, NetworkError]] = {}
        _sessions.add(self._session)

    def request(
        self,
        method: str,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        body: bytes | None = None,
        limit: int = MAX_REPLY_BYTES,
        into: IO[bytes] | None = None,
        cut_short: bool = False,
    ) -> Reply:
        """Raises NetworkError for anything but success. With `cut_short`, a body over the limit is left unread."""
        host = public_address(url)
        since, failure = self._unreachable.get(host, (0.0, None))
        # Without this, each of hundreds of queued requests would wait out its own retries.
        if failure and time.monotonic() - since < _GIVEN_UP_SECONDS:
            raise failure
        # Applied here and not by the adapter, which would not retry a body that is cut short.
        retry = urllib3.Retry(self._connection.retries, backoff_factor=0.5)
        while True:
            try:
                return self._attempt(method, url, headers or {}, body, limit, into)
            except _TooLargeError as error:
                if cut_short:
                    return error.reply
                raise
            except _TransientError as error:
                try:
                    retry = _wait(retry, error)
                except urllib3.exceptions.HTTPError:
                    if error.status is None:
                        self._unreachable[host] = time.monotonic(), error
                    raise error from error.__cause__

    def _attempt(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes | None, limit: int, into: IO[bytes] | None
    ) -> Reply:
        shown = public_address(url)
        try:
            with self._follow(method, url, headers, body) as response:
                _check_status(response, shown)
                buffer = io.BytesIO()
                if method != "HEAD":
                    self._copy(response, into or buffer, limit, shown)
                return Reply(response.status_code, response.headers, buffer.getvalue())
        except requests.exceptions.SSLError as error:
            raise NetworkError(f"{shown}: the TLS connection failed; check the certificate settings") from error
        except requests.ConnectTimeout as error:
            raise _TransientError(f"{shown}: the connection timed out") from error
        except requests.exceptions.ProxyError as error:
            raise _TransientError(f"{shown}: the proxy failed; check the proxy settings") from error
        except (requests.Timeout, urllib3.exceptions.TimeoutError) as error:
            seconds = self._connection.timeout_seconds
            raise _TransientError(f"{shown}: no answer within {seconds:g} seconds") from error
        except (requests.ConnectionError, urllib3.exceptions.ProtocolError) as error:
            raise _TransientError(f"{shown}: the connection failed or was cut") from error
        except (requests.RequestException, urllib3.exceptions.HTTPError, ValueError) as error:
            # The library's own message can quote a header or an address with a password in it.
            raise NetworkError(f"{shown}: the request failed ({type(error).__name__})") from error

    def _follow(self, method: str, url: str, headers: Mapping[str, str], body: bytes | None) -> requests.Response:
        seconds = self._connection.timeout_seconds
        for _ in range(_MAX_REDIRECTS):
            access = self._connection.access(url)
            own = {"Authorization": access.authorization} if access.authorization else {}
            request = _prepared(method, url, {**self._headers, **headers, **own}, body)
            proxy = self._connection.proxy_for(url)
            # The adapter, since the session would read a redirect's whole body with no limit.
            response = self._session.get_adapter(url).send(
                request,
                stream=True,
                timeout=(min(_CONNECT_SECONDS, seconds), seconds),
                verify=self._connection.verifies(url),
                cert=access.certificate,
                proxies={"all": proxy} if proxy else {},
            )
            if not response.is_redirect:
                return response
            response.close()
            url = urljoin(url, response.headers["Location"])
        raise NetworkError(f"{public_address(url)}: too many redirects")

    def _copy(self, response: requests.Response, sink: IO[bytes], limit: int, shown: str) -> None:
        sink.seek(0)
        sink.truncate()
        started, received = time.monotonic(), 0
        too_large = _TooLargeError(
            f"{shown}: the reply is larger than the limit of {format_size(limit)}",
            Reply(response.status_code, response.headers, b""),
        )
        declared = response.headers.get("Content-Length", "")
        if declared.isdecimal() and int(declared) > limit:
            raise too_large
        while chunk := response.raw.read1(1 << 18, decode_content=True):
            received += len(chunk)
            if received > limit:
                raise too_large
            # Any steady transfer may finish; a trickle below 10 kB a second may not.
            if time.monotonic() - started > 2 * self._connection.timeout_seconds + received / 10_000:
                raise NetworkError(f"{shown}: the reply arrives too slowly")
            sink.write(chunk)


def _prepared(method: str, url: str, headers: Mapping[str, Any], body: bytes | None) -> requests.PreparedRequest:
    """Without the session's cookies and hooks, which take a quarter of a small request's time."""
    request = requests.PreparedRequest()
    request.prepare_method(method)
    request.prepare_url(url, None)
    request.prepare_headers(headers)
    request.prepare_body(body, None)
    request.prepare_auth(None, url)
    return request


def _check_status(response: requests.Response, shown: str) -> None:
    status = response.status_code
    if status in _RETRIED_STATUSES:
        raise _TransientError(f"{shown}: HTTP {status}", response)
    if not 200 <= status < 300:
        raise NetworkError(f"{shown}: HTTP {status}", status)


def _wait(retry: urllib3.Retry, error: _TransientError) -> urllib3.Retry:
    """Raises urllib3's HTTPError where no further attempt is due."""
    timed_out = isinstance(error.__cause__, requests.Timeout | urllib3.exceptions.TimeoutError)
    # A timeout has already taken long, so it counts twice.
    retry = retry.increment().increment() if timed_out else retry.increment()
    if error.response is not None and (retry.get_retry_after(error.response) or 0) > _MAX_RETRY_AFTER_SECONDS:
        raise urllib3.exceptions.HTTPError
    retry.sleep(error.response)
    return retry


class _TlsAdapter(HTTPAdapter):
    """Trusts what the package manager trusts, with one context for each client certificate."""

    def __init__(self, connection: Connection) -> None:
        super().__init__(pool_maxsize=32)
        self._settings = connection
        self._contexts: dict[object, ssl.SSLContext] = {}

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        host, pool = super().build_connection_pool_key_attributes(request, verify, cert)
        if (cert, verify) not in self._contexts:
            self._contexts[cert, verify] = self._context(verify)
        pool["ssl_context"] = self._contexts[cert, verify]
        return host, pool

    def cert_verify(self, conn: Any, url: Any, verify: Any, cert: Any) -> None:
        """Left out: it would add the library's own authorities to those that the settings name."""

    def _context(self, verify: bool) -> ssl.SSLContext:
        settings = self._settings
        try:
            context = ssl.create_default_context(cafile=settings.ca_file, cadata=settings.ca_text)
            if not settings.ca_file and not settings.ca_text:
                for file in filter(None, (requests.certs.where(), settings.extra_ca_file)):  # type: ignore[attr-defined]
                    context.load_verify_locations(file)
        except (OSError, ValueError) as error:
            raise InputError(f"{settings.ca_file or 'the ca setting'}: cannot load certificates: {error}") from error
        # Python 3.13 rejects many company authorities that Node accepts.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if not verify:
            urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        return context
