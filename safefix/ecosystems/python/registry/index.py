"""The versions that an index offers, through the simple repository API or from a folder."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urljoin

from packaging.utils import canonicalize_name
from packaging.version import Version

from safefix.ecosystems.python.versions import floor_of, parse_range, parse_version
from safefix.model.errors import InputError, NetworkError
from safefix.system.connection import public_address
from safefix.system.formats.json_file import parse_json_object
from safefix.system.http import Client
from safefix.system.text import read_bytes

WITHHOLDING = (403, 404, 410, 451)
"""The statuses with which an index keeps back one package or archive."""
_ACCEPT = "application/vnd.pypi.simple.v1+json, text/html;q=0.1"
_FILENAME = re.compile(r"([^-]+)-([^-]+)-.+\.whl|(.+)-([^-]+)\.(?:tar\.gz|zip)")


@dataclass(frozen=True)
class IndexFile:
    name: str
    python: str = ""
    is_yanked: bool = False
    uploaded: str = ""
    has_provenance: bool = False
    metadata: str = ""
    """The address of its core metadata, if the index serves that as a file."""


@dataclass(frozen=True)
class Published:
    version: Version
    wheels: tuple[str, ...]
    oldest_python: Version
    uploaded: datetime | None
    has_provenance: bool = False
    metadata: str = ""


@dataclass(frozen=True)
class IndexPage:
    published: tuple[Published, ...] = ()
    """In rising order, without the yanked ones."""
    listed: frozenset[Version] = frozenset()
    problem: str = ""
    """Why nothing is listed, as a clause."""


def named_by(filename: str) -> tuple[str, Version] | None:
    """The package and the version of an archive."""
    match = _FILENAME.fullmatch(filename)
    version = parse_version(match[2] or match[4]) if match else None
    return (canonicalize_name(match[1] or match[3]), version) if match and version else None


def read_page(client: Client, index: str, name: str, *, is_flat: bool = False) -> IndexPage:
    """A flat index lists the files of all packages on one page."""
    is_remote = index.startswith(("http://", "https://"))
    files = _remote_files(client, index, name, is_flat) if is_remote else _local_files(Path(index), name)
    versions = {file: named[1] for file in files if (named := named_by(file.name)) and named[0] == name}
    by_version: dict[Version, list[IndexFile]] = {}
    for file, version in versions.items():
        if not file.is_yanked:
            by_version.setdefault(version, []).append(file)
    published = tuple(
        Published(
            version,
            tuple(file.name for file in own if file.name.endswith(".whl")),
            min(floor_of(parse_range(python)) for python in {file.python for file in own}),
            min(filter(None, (_moment(file.uploaded) for file in own)), default=None),
            any(file.has_provenance for file in own),
            next((file.metadata for file in own if file.metadata), ""),
        )
        for version, own in sorted(by_version.items())
    )
    return IndexPage(published, frozenset(versions.values()), "" if versions else f"the index lists no files of {name}")


def _remote_files(client: Client, index: str, name: str, is_flat: bool) -> list[IndexFile]:
    address = index if is_flat else f"{index.rstrip('/')}/{name}/"
    reply = client.request("GET", address, headers={"Accept": _ACCEPT})
    if "json" in reply.headers.get("Content-Type", ""):
        with suppress(InputError, AttributeError, KeyError, TypeError):
            return list(_json_files(reply.body, address))
    else:
        files = _links(reply.body, address)
        if any(named_by(file.name) for file in files) or (not files and _is_empty_listing(reply.body, name)):
            return files
    raise NetworkError(f"{public_address(address)}: the answer for {name} is not a list of packages")


def _is_empty_listing(page: bytes, name: str) -> bool:
    """Unlike a proxy's sign-in page, it has no text, or names its package or its format."""
    text = re.sub(r"<[^>]*>", "", page.decode(errors="replace")).strip()
    return not text or name in canonicalize_name(text) or b"pypi:" in page


def _json_files(body: bytes, page: str) -> Iterator[IndexFile]:
    for row in parse_json_object(body, "the answer")["files"]:
        python, uploaded = (str(row.get(key) or "") for key in ("requires-python", "upload-time"))
        metadata = _metadata_address(page, str(row.get("url"))) if row.get("core-metadata") else ""
        yield IndexFile(
            str(row["filename"]), python, bool(row.get("yanked")), uploaded, bool(row.get("provenance")), metadata
        )


def _metadata_address(page: str, file: str) -> str:
    with suppress(ValueError):
        return urljoin(page, file.partition("#")[0]) + ".metadata"
    return ""


def _local_files(folder: Path, name: str) -> list[IndexFile]:
    page = next((each for each in (folder / name / "index.html", folder) if each.is_file()), None)
    return _links(read_bytes(page)) if page else [IndexFile(file.name) for file in folder.glob("*")]


class _Links(HTMLParser):
    def __init__(self, address: str) -> None:
        super().__init__()
        self._address = address
        self.files: list[IndexFile] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        link = {key: value or "" for key, value in attrs}
        if tag == "a" and "href" in link:
            name = unquote(re.split(r"[#?]", link["href"])[0].rpartition("/")[2])
            python, uploaded = link.get("data-requires-python", ""), link.get("data-upload-time", "")
            metadata = (
                _metadata_address(self._address, link["href"]) if self._address and "data-core-metadata" in link else ""
            )
            self.files.append(
                IndexFile(name, python, "data-yanked" in link, uploaded, "data-provenance" in link, metadata)
            )


def _links(page: bytes, address: str = "") -> list[IndexFile]:
    parser = _Links(address)
    parser.feed(page.decode(errors="replace"))
    return parser.files


def _moment(text: str) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
