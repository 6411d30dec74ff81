"""pip's settings: its variables, each pip.conf, and the options in the requirements files."""

import configparser
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from safefix.ecosystems.python.registry.access import basic, login_in, netrc_login, origin_of, variable
from safefix.model.errors import InputError
from safefix.system.connection import Access, Connection
from safefix.system.text import decode, read_bytes

_LISTS = ("extra-index-url", "find-links", "trusted-host")


class PipSettings:
    def __init__(
        self, environ: Mapping[str, str], environment: Path | None, options: Iterable[tuple[str, str]] = ()
    ) -> None:
        """`options` are those of the requirements files, which outrank the rest or add to it."""
        self.environ, self._home = environ, Path(environ.get("HOME") or Path.home())
        uv_index = environ.get("UV_DEFAULT_INDEX") or environ.get("UV_INDEX_URL")
        self._values = {"index-url": uv_index} if uv_index else {}
        for file in filter(os.path.isfile, self._files(environment)):
            self._values |= _read(file)
        self._values |= {_key(name[4:]): value for name, value in environ.items() if name.startswith("PIP_") and value}
        for option, value in options:
            key = _key(option.removeprefix("--"))
            self._values[key] = f"{self._values.get(key, '')} {value}" if key in _LISTS else value or "true"

    def _files(self, environment: Path | None) -> Iterator[Path]:
        """The weakest first."""
        environ, home, named = self.environ, self._home, self.environ.get("PIP_CONFIG_FILE")
        if named == os.devnull:
            return
        if sys.platform == "win32":
            name, shared = "pip.ini", [Path(environ.get("PROGRAMDATA", ""), "pip")]
            own = [home / "pip", Path(environ.get("APPDATA") or home, "pip")]
        else:
            folders = (environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep)
            name, shared = "pip.conf", [*(Path(each, "pip") for each in folders), Path("/etc")]
            own = [home / ".pip", Path(environ.get("XDG_CONFIG_HOME") or home / ".config", "pip")]
            if sys.platform == "darwin":
                shared, own = (
                    [Path("/Library/Application Support/pip")],
                    [*own, home / "Library/Application Support/pip"],
                )
        places = [*shared, *([] if named and os.path.exists(named) else own), *([environment] if environment else [])]
        yield from (place / name for place in places if place.is_absolute())
        yield from [Path(named)] if named else []

    def text(self, key: str) -> str:
        return self._values.get(key, "").strip()

    def words(self, key: str) -> list[str]:
        return self.text(key).split()

    def is_on(self, key: str) -> bool:
        return self.text(key).lower() in ("1", "true", "yes", "on")

    @property
    def cutoff(self) -> datetime | None:
        """`uploaded-prior-to`: a moment, or a number of days such as `P3D`."""
        if not (written := self.text("uploaded-prior-to")):
            return None
        try:
            days = re.fullmatch(r"P(\d{1,5})D", written)
            return datetime.now(UTC) - timedelta(int(days[1])) if days else datetime.fromisoformat(written).astimezone()
        except ValueError as error:
            raise InputError(f"pip's uploaded-prior-to is {written!r}; write a date, or days such as P3D") from error

    def anonymous_connection(self) -> Connection:
        def proxy(scheme: str) -> str | None:
            return (
                self.text("proxy") or variable(self.environ, f"{scheme}_proxy") or variable(self.environ, "all_proxy")
            )

        bundle = self.text("cert") or self.environ.get("REQUESTS_CA_BUNDLE") or self.environ.get("SSL_CERT_FILE", "")
        return Connection(
            http_proxy=proxy("http"),
            https_proxy=proxy("https"),
            no_proxy=tuple((variable(self.environ, "no_proxy") or "").replace(",", " ").split()),
            extra_ca_file=bundle if os.path.isfile(bundle) else None,
            insecure_hosts=tuple(self.words("trusted-host")),
            retries=min(int(self.text("retries")), 5) if self.text("retries").isdecimal() else Connection.retries,
        )

    def connection(self, indexes: Sequence[str]) -> Connection:
        """A login in an index's address goes to that scheme, host and port, and nowhere else."""
        certificate = self.text("client-cert")

        def access(url: str) -> Access:
            logins = (login_in(index) for index in indexes if origin_of(index) == origin_of(url))
            login = next(filter(None, logins), None) or netrc_login(self.environ, self._home, url)
            return Access(basic(*login.split(":", 1)) if login else None, (certificate,) * 2 if certificate else None)

        return replace(self.anonymous_connection(), access=access)


def _key(name: str) -> str:
    return name.lower().replace("_", "-")


def _read(file: Path) -> dict[str, str]:
    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read_string(decode(read_bytes(file)))
    except configparser.Error as error:
        # Its message quotes the line, which may hold a password.
        raise InputError(f"{file}: is not a valid settings file ({type(error).__name__})") from error
    return {
        _key(key): value
        for section in ("global", "install")
        if section in parser
        for key, value in parser[section].items()
    }
