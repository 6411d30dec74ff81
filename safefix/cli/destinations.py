"""Which format goes where."""

import argparse
import os
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from safefix.model.errors import InputError

FORMATS = ("text", "json", "markdown", "sarif", "github", "patch")

_STANDARD_OUTPUT = ("-", "/dev/stdout")
_MANAGED_FOLDERS = ("site-packages", ".git", ".safefix")
# Besides the files of the managers that safefix knows.
_PROJECT_FILES = (
    *("safefix.toml", "requirements*.txt", "requirements*.in", "constraints*.txt", "pylock*.toml", "setup.py"),
    *("setup.cfg", "pipfile", "pipfile.lock", "poetry.lock", "pdm.lock", "deno.json", "deno.jsonc", "deno.lock"),
)


@dataclass(frozen=True)
class Destination:
    format: str
    path: Path | None
    """None for standard output."""


def read_destinations(formats: Sequence[str], output: str | None) -> tuple[Destination, ...]:
    """Reads each `--format FORMAT[=FILE]`. The one without a file, text by default, goes to `--output`."""
    named = [_read(value) for value in dict.fromkeys(formats)]
    main = list(dict.fromkeys(destination.format for destination in named if destination.path is None)) or ["text"]
    if len(main) > 1:
        raise InputError(f"--format {main[0]} and {main[1]} cannot share one output; write --format {main[1]}=FILE")
    first = Destination(main[0], None if output is None else _path(output))
    destinations = (first, *(destination for destination in named if destination.path))
    taken: set[str] = set()
    for path in (destination.path for destination in destinations if destination.path):
        check_writable(path)
        if os.path.realpath(path) in taken:
            raise InputError(f"cannot write two formats to {path}")
        taken.add(os.path.realpath(path))
    return destinations


def output_options(words: Sequence[str]) -> argparse.Namespace:
    """`format` and `output`, from a command line that may not parse otherwise."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--format", action="append", nargs="?", default=[])
    parser.add_argument("--output", nargs="?")
    return parser.parse_known_args(words)[0]


def check_writable(path: Path) -> None:
    """Creates and changes nothing."""
    if _is_project_file(path):
        problem = "a report would overwrite a project's own file"
    elif os.path.isdir(path):
        problem = "it is a folder"
    elif not os.path.isdir(path.parent):
        problem = f"there is no folder {path.parent}"
    elif not os.access(path if os.path.exists(path) else path.parent, os.W_OK):
        problem = "permission denied"
    else:
        return
    raise InputError(f"cannot write to {path}: {problem}")


def _is_project_file(path: Path) -> bool:
    from safefix.managers.kind import kinds

    own = (name for kind in kinds().values() for name in (*kind.lockfiles, *kind.manifests, *kind.settings))
    patterns = [*_PROJECT_FILES, *own]
    managed = [*_MANAGED_FOLDERS, *(kind.ecosystem.tree for kind in kinds().values())]
    names = path.name.lower(), os.path.basename(os.path.realpath(path)).lower()
    folders = set(Path(os.path.realpath(path)).parts)
    # Tools keep their reports in `node_modules/.cache`.
    is_installed = path.exists() and not folders.isdisjoint(managed) and ".cache" not in folders
    return is_installed or any(fnmatch(name, pattern) for name in names for pattern in patterns)


def repository_prefix(root: Path | None) -> str:
    """The project's folder from the top of its git repository, as `web/`; empty at the top or outside of one."""
    if root is None:
        return ""
    from safefix.system.checkout import repository_top

    folder = root.resolve()
    return "".join(f"{part}/" for part in folder.relative_to(repository_top(folder) or folder).parts)


def _read(value: str) -> Destination:
    name, has_file, file = value.partition("=")
    if name not in FORMATS:
        raise InputError(f"--format {name!r} is unknown; choose from {', '.join(FORMATS)}")
    return Destination(name, _path(file) if has_file else None)


def _path(file: str) -> Path | None:
    if not file:
        raise InputError("the name of an output file is empty")
    if file.endswith(("/", os.sep)):
        raise InputError(f"cannot write to {file}: it is a folder")
    return None if file in _STANDARD_OUTPUT else Path(os.path.expanduser(file))
