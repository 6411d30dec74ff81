"""Walks a project for the files that may state a rule, and reads them as UTF-8."""

import errno
import json
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from charset_normalizer import from_bytes

from safefix.model.units import MB, format_size
from safefix.rules.scan.origins import is_for_end_users, is_silent_file, is_silent_folder
from safefix.rules.tools import LOCKFILE_NAME
from safefix.system.checkout import Checkout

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


class Tree:
    def __init__(self, root: Path, workspaces: frozenset[str], manifests: frozenset[str]) -> None:
        """A folder with one of the manifests is another project, unless it is a workspace."""
        self._other_project = _OTHER_PROJECT | manifests
        self._root, self._checkout = os.path.realpath(root), Checkout(root)
        self._ways_in = {folder.rsplit("/", up)[0] for folder in workspaces for up in range(folder.count("/") + 1)}

    @property
    def skipped(self) -> list[str]:
        """A sentence for each folder that could not be listed."""
        return [f"{folder} was not read: {why}" for folder, why in self._checkout.unread]

    def walk(self) -> Iterator[str]:
        """The relative POSIX path of each file whose name and place let it state a rule."""
        for prefix, entries in self._checkout.walk(
            lambda path: path in self._ways_in or not is_silent_folder(path.rpartition("/")[2]),
            lambda path, entries: path not in self._ways_in and not self._other_project.isdisjoint(entries),
        ):
            # A link's target is read under its own name, if it lies in the project at all.
            files = (name for name, entry in entries.items() if entry.is_file(follow_symlinks=False))
            yield from (prefix + name for name in files if _is_wanted(name))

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
        return self._checkout.is_ignored(path)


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
