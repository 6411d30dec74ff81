"""Finds a project's requirements files. Each is a subtree, whose folder is the file's path."""

import os
import posixpath
import re
from contextlib import suppress
from pathlib import Path

from safefix.ecosystems.python.project.exports import EXPORT_HEADER
from safefix.model.errors import InputError
from safefix.model.project import Project, Workspace
from safefix.system.text import decode, read_bytes

FOLDER = "requirements"
NAMES = re.compile(rf"(?:^|/)(?:(?:[^/]*[-_.])?requirements(?:[-_.][^/]*)?\.txt|{FOLDER}/[^/]+\.txt)$", re.IGNORECASE)
ENVIRONMENTS = (".venv", "venv", "env", ".env")
_USUAL = ("requirements", "base", "main", "common", "prod", "production")
_INCLUDE = re.compile(r"""(?m)^[ \t]*(?:-r[ \t]*|--requirement[ \t=]+)["']?([^\s"']+)""")
_PIN = re.compile(r"(?m)^[ \t]*[\w.-]+[ \t]*(?:\[.*])?[ \t(]*===?[ \t]*\d|^[ \t]*(?:-c|--constraint)")


def files_in(root: Path) -> list[str]:
    """Those with the usual names, the likeliest to be installed first. What uv exported follows uv.lock."""
    paths: list[str] = []
    for prefix in ("", f"{FOLDER}/"):
        with suppress(OSError):
            paths += (prefix + name for name in os.listdir(root / prefix) if NAMES.search(prefix + name))
    own = [path for path in paths if "constraint" not in path.lower() and os.path.isfile(root / path)]
    if os.path.isfile(root / "uv.lock"):
        own = [path for path in own if not EXPORT_HEADER.match(text_of(root / path))]
    rank = {name: index for index, name in enumerate(_USUAL)}
    return sorted(own, key=lambda path: (rank.get(Path(path).stem, len(rank)), path))


def text_of(file: Path) -> str:
    """Empty if it cannot be read, which is reported when the project is."""
    try:
        return decode(read_bytes(file)).replace("\r", "\n")
    except InputError:
        return ""


def inside(root: Path, file: str, written: str) -> str | None:
    """The path that one file names, from the root. None if it is an address, or leaves the project."""
    path = posixpath.normpath(posixpath.join(posixpath.dirname(file), written.replace("\\", "/")))
    is_plain = not re.match(r"\.\.(/|$)|/", path) and not re.search("[:\0]", written)
    return path if is_plain and (root / path).resolve().is_relative_to(root.resolve()) else None


def find_root(start: Path) -> Path | None:
    for folder in (start, *start.parents):
        if files_in(folder):
            return folder.parent if folder.name == FOLDER else folder
    return None


def describe(root: Path, _lockfile: str | None = None) -> Project:
    """With nothing pinned and no environment there is nothing to audit, and so no lockfile."""
    paths, has_pins = files_in(root), False
    for path in paths:
        text = text_of(root / path)
        has_pins |= bool(_PIN.search(text))
        included = (inside(root, path, written) for written in _INCLUDE.findall(text))
        paths += [each for each in dict.fromkeys(included) if each and each not in paths and (root / each).is_file()]
    is_auditable = paths and (has_pins or any((root / name / "pyvenv.cfg").is_file() for name in ENVIRONMENTS))
    return Project(root, root.name, "pip", paths[0] if is_auditable else None, tuple(Workspace(p, p) for p in paths))
