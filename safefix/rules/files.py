"""Walks a project for the files that may state a rule, and reads them as UTF-8."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from safefix.model.project import ROOT
from safefix.model.units import MB, format_size
from safefix.rules import legacy
from safefix.rules.origins import is_silent_file, is_silent_folder
from safefix.system.text import sniff_encoding

MAX_BYTES = 2 * MB
_OTHER_PROJECT = frozenset({".git", "pyvenv.cfg", "CACHEDIR.TAG"})
_DATA = """7z a avif bin bmp br bz2 class csv dat db dll dmg doc docx dylib eot exe gif gz icns ico
    ipynb jar jpeg jpg jsonl lock lockb map mo mov mp3 mp4 ndjson node npy npz o ogg onnx otf parquet pdf pem
    pkl png po ppt pptx psd pyc pyd sarif so sqlite sum svg tar tgz tif tiff tsv ttf wasm wav webm webp whl
    woff woff2 xls xlsx xz zip zst"""
_DATA_SUFFIXES = frozenset(_DATA.split())
_NOT_PROSE = re.compile(r"^\.?safefix\.toml$|-lock\.ya?ml$|\.\d$|(?i:^(?:licen[cs]e|copying|copyright|notice|authors))")
_READ_JSON = re.compile(r"^(?:package|tasks|project|deno|opencode|cli|.*settings.*|.*permissions.*)\.json$")
_STRAY_NULS = 2
_MINIFIED_LINE = 1000
_CODE = (".js", ".mjs", ".cjs")

_Ignore = tuple[str, Callable[[str], bool | None]]
"""A .gitignore's folder, and its answer for a path below that folder."""


class Tree:
    def __init__(self, root: Path, workspaces: frozenset[str]) -> None:
        self._root = os.path.realpath(root)
        self._workspaces = workspaces
        self._ways_in = {folder.rsplit("/", up)[0] for folder in workspaces for up in range(folder.count("/") + 1)}
        self._ignores: dict[str, tuple[_Ignore, ...]] = {}
        self.skipped: list[str] = []

    def files(self) -> Iterator[tuple[str, bytes]]:
        """Each file's relative POSIX path and its text in UTF-8, with `\\n` for every line end."""
        pending: list[tuple[str, tuple[_Ignore, ...]]] = [("", self._ignore("", ".git/info/exclude"))]
        while pending:
            prefix, ignores = pending.pop()
            entries = self._entries(prefix)
            names = {entry.name for entry in entries}
            if prefix and self._is_another_project(prefix[:-1], names):
                continue
            if ".gitignore" in names:
                ignores = self._ignore(prefix, ".gitignore") + ignores
            for entry in entries:
                path = prefix + entry.name
                if entry.is_dir(follow_symlinks=False):
                    if path in self._ways_in or not (is_silent_folder(entry.name) or _is_ignored(f"{path}/", ignores)):
                        pending.append((f"{path}/", ignores))
                elif _is_wanted(entry.name) and (data := self._read(entry, path, ignores)):
                    yield path, data

    def is_ignored(self, path: str) -> bool:
        """Asked only of the few files that say something, since matching every file is slow."""
        folders = ["", *(path[: slash.end()] for slash in re.finditer("/", path))]
        ignores = [ignore for folder in reversed(folders) for ignore in self._ignore(folder, ".gitignore")]
        return _is_ignored(path, (*ignores, *self._ignore("", ".git/info/exclude")))

    def _is_another_project(self, folder: str, names: set[str]) -> bool:
        return folder not in self._ways_in and not names.isdisjoint(_OTHER_PROJECT)

    def _entries(self, prefix: str) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(os.path.join(self._root, prefix)) as entries:
                return list(entries)
        except OSError as error:
            self.skipped.append(f"{prefix or ROOT} was not read: {error.strerror}")
            return []

    def _ignore(self, prefix: str, name: str) -> tuple[_Ignore, ...]:
        path = os.path.join(self._root, prefix, name)
        if path not in self._ignores:
            self._ignores[path] = ((prefix, _read_ignore(path)),) if os.path.isfile(path) else ()
        return self._ignores[path]

    def _read(self, entry: os.DirEntry[str], path: str, ignores: tuple[_Ignore, ...]) -> bytes | None:
        try:
            # A link's target is read under its own name, if it lies in the project at all.
            if not entry.is_file(follow_symlinks=False):
                return None
            with open(entry.path, "rb", buffering=0) as file:
                size = os.fstat(file.fileno()).st_size
                is_too_large = size > MAX_BYTES
                data = _as_utf8(file.read(4096 if is_too_large else size))
        except OSError as error:
            problem = error.strerror
        else:
            if not data or (path.endswith(_CODE) and len(data) > _MINIFIED_LINE * (data.count(b"\n") + 1)):
                return None
            if not is_too_large:
                return data
            problem = f"larger than the limit of {format_size(MAX_BYTES)}"
        if not _is_ignored(path, ignores):
            self.skipped.append(f"{path} was not read: {problem}")
        return None


def _is_wanted(name: str) -> bool:
    suffix = name.rpartition(".")[2].lower() if "." in name else ""
    if suffix == "json":
        return bool(_READ_JSON.match(name))
    return suffix not in _DATA_SUFFIXES and not _NOT_PROSE.search(name) and not is_silent_file(name)


def _read_ignore(path: str) -> Callable[[str], bool | None]:
    from pathspec import GitIgnoreSpec

    patterns: list[Any] = []
    with suppress(OSError), open(path, "rb") as file:
        for line in _as_utf8(file.read(MAX_BYTES)).decode(errors="replace").split("\n"):
            # Git passes over a pattern that it cannot read.
            with suppress(ValueError, re.error):
                patterns += GitIgnoreSpec.from_lines([line]).patterns
    spec = GitIgnoreSpec(patterns)
    return lambda below: spec.check_file(below).include


def _is_ignored(path: str, ignores: tuple[_Ignore, ...]) -> bool:
    answers = (check(path[len(prefix) :]) for prefix, check in ignores)
    return next((answer for answer in answers if answer is not None), False)


def _as_utf8(data: bytes) -> bytes:
    """Empty for a binary."""
    mark, encoding = sniff_encoding(data)
    data = data[len(mark) :]
    if encoding != "utf-8":
        data = data.decode(encoding, errors="replace").encode()
    if data.count(b"\0", 0, 4096) > _STRAY_NULS:
        return b""
    if not data.isascii():
        data = legacy.as_utf8(data)
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data
