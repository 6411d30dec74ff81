"""The versions that an index offers, through the simple repository API or from a folder."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit
from urllib.request import url2pathname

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
    address: str = ""
    """A URL, or a path on this machine."""
    sha256: str = ""
    size: int | None = None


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
    files: Mapping[Version, Sequence[IndexFile]] = field(default_factory=dict)
    """The yanked ones too, which a pin may still install."""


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
        by_version.setdefault(version, []).append(file)
    offered = {version: [file for file in own if not file.is_yanked] for version, own in by_version.items()}
    published = tuple(
        Published(
            version,
            tuple(file.name for file in own if file.name.endswith(".whl")),
            min(floor_of(parse_range(python)) for python in {file.python for file in own}),
            min(filter(None, (_moment(file.uploaded) for file in own)), default=None),
            any(file.has_provenance for file in own),
            next((file.metadata for file in own if file.metadata), ""),
        )
        for version, own in sorted(offered.items())
        if own
    )
    problem = "" if versions else f"the index lists no files of {name}"
    return IndexPage(published, frozenset(versions.values()), problem, by_version)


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
        address, size, hashes = _address(page, str(row.get("url"))), row.get("size"), row.get("hashes") or {}
        yield IndexFile(
            str(row["filename"]),
            python,
            bool(row.get("yanked")),
            uploaded,
            bool(row.get("provenance")),
            f"{address}.metadata" if address and (row.get("core-metadata") or row.get("dist-info-metadata")) else "",
            address,
            str(hashes.get("sha256", "")),
            size if isinstance(size, int) and size > 0 else None,
        )


def _address(page: str, link: str) -> str:
    """A page on the web cannot name a file on this machine."""
    with suppress(ValueError):
        address = urljoin(page, link.partition("#")[0])
        if address.startswith(("http://", "https://")):
            return address
        return url2pathname(urlsplit(address).path) if page.startswith("file:") else ""
    return ""


def _local_files(folder: Path, name: str) -> list[IndexFile]:
    page = next((each for each in (folder / name / "index.html", folder) if each.is_file()), None)
    if page:
        return _links(read_bytes(page), page.absolute().as_uri())
    return [IndexFile(file.name, address=str(file)) for file in folder.glob("*")]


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
            address, sha256 = _address(self._address, link["href"]), link["href"].partition("#sha256=")[2]
            metadata = f"{address}.metadata" if "://" in address and "data-core-metadata" in link else ""
            marks = "data-yanked" in link, uploaded, "data-provenance" in link
            self.files.append(IndexFile(name, python, *marks, metadata, address, sha256))


def _links(page: bytes, address: str) -> list[IndexFile]:
    parser = _Links(address)
    parser.feed(page.decode(errors="replace"))
    return parser.files


def _moment(text: str) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
