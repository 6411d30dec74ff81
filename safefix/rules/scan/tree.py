"""Walks a project for the files that may state a rule, and reads them as UTF-8."""

import errno
import json
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from charset_normalizer import from_bytes

from safefix.model.project import ROOT
from safefix.model.units import MB, format_size
from safefix.rules.scan.origins import is_for_end_users, is_silent_file, is_silent_folder
from safefix.rules.tools import LOCKFILE_NAME
from safefix.system.gitignore import Pattern, is_ignored, is_tracked, parse_ignore
from safefix.system.text import MAX_FILE_BYTES

_STRAY_NULS = 2

MAX_BYTES = 2 * MB
_OTHER_PROJECT = frozenset({".git", "pyvenv.cfg", "CACHEDIR.TAG"})
_DATA = """7z a avif bin bmp br bz2 class csv dat db dll dmg doc docx dylib eot exe gif gz icns ico
    ipynb jar jpeg jpg jsonl lock lockb map mo mov mp3 mp4 ndjson node npy npz o ogg onnx otf parquet pdf pem
    pkl png po ppt pptx psd pyc pyd sarif so sqlite sum svg tar tgz tif tiff tsv ttf wasm wav webm webp whl
    woff woff2 xls xlsx xz zip zst"""
_DATA_SUFFIXES = frozenset(_DATA.split())
_NOT_PROSE = re.compile(
    rf"^\.?safefix\.toml$|^(?:{LOCKFILE_NAME})$|\.\d$|(?i:^(?:licen[cs]e|copying|copyright|notice|authors))"
)
_READ_JSON = re.compile(r"^(?:package|composer|tasks|project|deno|opencode|cli|.*settings.*|.*permissions.*)\.json$")
_MINIFIED_LINE = 1000
_CODE = (".js", ".mjs", ".cjs")
_HEAD = 4096


@dataclass(frozen=True)
class Folder:
    prefix: str
    """Its relative POSIX path with a slash, or nothing for the root."""
    patterns: tuple[Pattern, ...]
    is_ignored: bool = False
    """If so, only the files that git tracks count."""


class Tree:
    def __init__(self, root: Path, workspaces: frozenset[str], manifests: frozenset[str]) -> None:
        """A folder with one of the manifests is another project, unless it is a workspace."""
        self._other_project = _OTHER_PROJECT | manifests
        self._root = os.path.realpath(root)
        self._ways_in = {folder.rsplit("/", up)[0] for folder in workspaces for up in range(folder.count("/") + 1)}
        self._folders: dict[str, Folder] = {}
        self.skipped: list[str] = []
        """A sentence for each folder that could not be listed."""

    def walk(self) -> Iterator[str]:
        """The relative POSIX path of each file whose name and place let it state a rule."""
        pending = [Folder("", self._patterns("", ".git/info/exclude"))]
        while pending:
            folder = pending.pop()
            prefix, entries = folder.prefix, self._entries(folder.prefix)
            if prefix and prefix[:-1] not in self._ways_in and not self._other_project.isdisjoint(entries):
                continue
            if ".gitignore" in entries:
                folder = Folder(prefix, self._patterns(prefix, ".gitignore") + folder.patterns, folder.is_ignored)
            self._folders[prefix] = folder
            for name, entry in entries.items():
                if entry.is_dir(follow_symlinks=False):
                    pending += self._subfolder(folder, name)
                # A link's target is read under its own name, if it lies in the project at all.
                elif _is_wanted(name) and entry.is_file(follow_symlinks=False):
                    yield prefix + name

    def read(self, path: str, is_worth_decoding: Callable[[str, bytes], bool]) -> bytes:
        """In UTF-8, and empty for a binary or a minified file. Raises OSError for a file that has to be skipped."""
        with open(f"{self._root}/{path}", "rb", buffering=0) as file:
            size = os.fstat(file.fileno()).st_size
            data = file.read(size if size <= MAX_BYTES else _HEAD)
        # The test looks for ASCII, which UTF-16 hides between NULs.
        if size <= MAX_BYTES and b"\0" not in data[:8] and not is_worth_decoding(path, data):
            return b""
        text = as_utf8(data)
        if not text or (path.endswith(_CODE) and len(text) > _MINIFIED_LINE * (text.count(b"\n") + 1)):
            return b""
        if size > MAX_BYTES and not is_for_end_users(path):
            raise OSError(errno.EFBIG, f"larger than the limit of {format_size(MAX_BYTES)}")
        return text

    def is_ignored(self, path: str) -> bool:
        """For a file that the walk has reached. Asked only of the few that say something, since matching is slow."""
        folder = self._folders[path[: path.rfind("/") + 1]]
        is_matched = folder.is_ignored or is_ignored(folder.patterns, path, is_folder=False)
        return is_matched and not is_tracked(self._index, path, is_folder=False)

    def _subfolder(self, parent: Folder, name: str) -> Iterator[Folder]:
        path = parent.prefix + name
        if path in self._ways_in or not is_silent_folder(name):
            is_matched = parent.is_ignored or is_ignored(parent.patterns, path, is_folder=True)
            if not is_matched or is_tracked(self._index, path, is_folder=True):
                yield Folder(f"{path}/", parent.patterns, is_matched)

    @cached_property
    def _index(self) -> bytes:
        return self._bytes_of(".git/index")

    def _patterns(self, prefix: str, name: str) -> tuple[Pattern, ...]:
        return parse_ignore(prefix, as_utf8(self._bytes_of(prefix + name)).decode(errors="replace"))

    def _bytes_of(self, path: str) -> bytes:
        """Empty if it cannot be read, which git passes over too."""
        whole = os.path.join(self._root, path)
        if not (os.path.isfile(whole) and os.access(whole, os.R_OK)):
            return b""
        with open(whole, "rb") as file:
            return file.read(MAX_FILE_BYTES)

    def _entries(self, prefix: str) -> dict[str, os.DirEntry[str]]:
        try:
            with os.scandir(os.path.join(self._root, prefix)) as entries:
                return {entry.name: entry for entry in entries}
        except OSError as error:
            self.skipped.append(f"{prefix or ROOT} was not read: {error.strerror}")
            return {}


def _is_wanted(name: str) -> bool:
    suffix = name.rpartition(".")[2].lower() if "." in name else ""
    if suffix == "json":
        return bool(_READ_JSON.match(name))
    return suffix not in _DATA_SUFFIXES and not _NOT_PROSE.search(name) and not is_silent_file(name)


def as_utf8(data: bytes) -> bytes:
    """With `\\n` for every line end. Empty for a binary."""
    encoding = json.detect_encoding(data)
    if encoding == "utf-8" and data.count(b"\0", 0, 4096) > _STRAY_NULS:
        return b""
    try:
        # Asked about any encoding at all, the library takes 2 in 100 UTF-8 files for something else.
        data = data.decode(encoding).encode()
    except UnicodeDecodeError:
        data = match.output() if (match := from_bytes(data).best()) else data
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
