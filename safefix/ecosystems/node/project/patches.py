"""What a project changes in its installed packages on purpose."""

import posixpath
import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from safefix.ecosystems.node.project.manifest import INSTALL_SCRIPTS, read_installed_manifest, strings, table
from safefix.ecosystems.node.specs import split_name
from safefix.model.errors import InputError
from safefix.model.rule import Source
from safefix.model.units import MB
from safefix.system.text import read_bytes

PROJECT_SCRIPTS = (*INSTALL_SCRIPTS, "prepare")
_PATCH_FOLDER = re.compile(r"--patch-dir[= ]+[\"']?([^\s\"';&|]+)")
_PATCHED_FILE = re.compile(r"^(?:\+\+\+|---|rename from) (?:[ab]/)?(?:.*/)?node_modules/([^\t\r\n]+)", re.MULTILINE)
_DIFFED_FILE = re.compile(r"^(?:\+\+\+ b/|--- a/|rename from )([^\t\r\n]+)", re.MULTILINE)


@dataclass(frozen=True)
class Patch:
    name: str
    source: Source
    files: frozenset[str]
    """Paths in the package."""


def project_scripts(root: Path, folder: str) -> dict[str, str]:
    """The scripts that a plain install runs for a workspace, and a fix does not."""
    scripts = table(read_installed_manifest(root / folder) or {}, "scripts")
    return {event: text for event in PROJECT_SCRIPTS for text in strings(scripts.get(event))}


def find_patches(root: Path, folders: Iterable[str]) -> list[Patch]:
    """patch-package names them `name+1.0.0.patch`, `@scope+name+1.0.0.patch` or `parent++name+1.0.0.patch`."""
    patches = []
    for folder in sorted(folders):
        named = _PATCH_FOLDER.findall(" ".join(project_scripts(root, folder).values()))
        for file in sorted(
            {file for place in ("patches", *named) for file in (root / folder / place).glob("**/*.patch")}
        ):
            parts = file.stem.rpartition("++")[2].split("+")
            length = 2 if parts[0].startswith("@") else 1
            if len(parts) > length and parts[length][:1].isdigit() and file.is_relative_to(root):
                name = "/".join(parts[:length])
                touched = frozenset(path.removeprefix(name + "/") for path in _PATCHED_FILE.findall(_text(file)))
                patches.append(Patch(name, Source(file.relative_to(root).as_posix(), 1, file.name), touched))
    return patches


def declared_patches(root: Path) -> list[Patch]:
    """Those of npm 12's `patchedDependencies`, which npm applies as it unpacks."""
    patches = []
    for selector, written in table(read_installed_manifest(root) or {}, "patchedDependencies").items():
        file = root / str(written)
        if file.is_file() and file.resolve().is_relative_to(root.resolve()) and not Path(written).is_absolute():
            source = Source(posixpath.normpath(written), 1, file.name)
            patches.append(Patch(split_name(selector)[0], source, files_in_diff(_text(file))))
    return patches


def files_in_diff(text: str) -> frozenset[str]:
    return frozenset(_DIFFED_FILE.findall(text))


def script_text(root: Path, folders: Iterable[str]) -> str:
    """The project's install scripts and the files that they name, in which to look for a package's name."""
    texts = []
    for folder in folders:
        for script in project_scripts(root, folder).values():
            try:
                words = shlex.split(script)
            except ValueError:
                words = script.split()
            texts += [
                script,
                *(_text(root / folder / word) for word in words if re.search(r"\.([cm]?[jt]s|sh|py)$", word)),
            ]
    return "\n".join(texts)


def _text(file: Path) -> str:
    try:
        return read_bytes(file, limit=20 * MB).decode(errors="replace") if file.is_file() else ""
    except (InputError, OSError, ValueError):
        return ""
