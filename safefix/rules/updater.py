"""Finds the place where a project's own updater has git restore the lockfile, which undoes a local fix."""

import posixpath
import re
from collections.abc import Collection, Iterator

from safefix.model.rule import MANIFESTS, Source, Updater

_REACH = 60
_CODE = re.compile(r"\.(?:py|[cm]?[jt]s|(?:ba|z)?sh|ps1|bat|cmd|rb|go|rs|mk)$|(?:^|/)(?:package\.json|[^./]+)$")
_ON_A_SERVER = re.compile(r"(?:^|/)\.?(?:github|gitlab|circleci|ci)/")
_UPDATING = re.compile(r"update|upgrade", re.IGNORECASE)
_GIT = r"""git\w*\b[^\n;&|]{0,60}?["'\s]"""
_RESTORE = re.compile(rf"""{_GIT}(?:restore\b(?!.*--staged)|checkout\b(?!.*--(?:ours|theirs)))""", re.IGNORECASE)
_OF_PATHS = re.compile(r"""restore|["'\s]--["'\s]""")
_OF_A_VARIABLE = re.compile(r"""(?:restore|--)["']?[\s,]+(?:["']?\$|\*|\.\.\.|[A-Za-z_]\w*\s*[\])])|\]\s*\+|xargs""")
_RESET = re.compile(rf"""{_GIT}reset["',\s]+--hard""", re.IGNORECASE)
_SAYS_ONLY = re.compile(r"""\s*(?:#|//|/?\*|rem\b|echo\b|print\w*\b|console\.|log\w*[.( ]|Write-|["'`]{3})""")
_STARTS_ROUTINE = re.compile(
    r"""\s*(?:(?:export |async |pub )*(?:def|function|func|fn) |[\w-]+\(\)\s*\{|"[^"]+":\s*")|[\w.-]+:(?!=)"""
)


class UpdaterSearch:
    """Is shown the project's files by the rule reader, so that the tree is read once."""

    def __init__(self, lockfiles: Collection[str]) -> None:
        self._lockfiles = lockfiles

    def wants(self, path: str, data: bytes) -> bool:
        is_code = bool(_CODE.search(path)) and not _ON_A_SERVER.search(path)
        return is_code and (_may_reset(path, data) or any(name.encode() in data for name in self._lockfiles))

    def updaters_in(self, path: str, data: bytes) -> Iterator[Updater]:
        lines = data.decode(errors="replace").split("\n")
        for lockfile in self._lockfiles:
            yield from _restores(path, lines, lockfile) if lockfile.encode() in data else ()
            yield from _resets(path, lines, lockfile) if _may_reset(path, data) else ()


def _may_reset(path: str, data: bytes) -> bool:
    return bool(_UPDATING.search(posixpath.basename(path))) and b"--hard" in data and b"stash" not in data


def _restores(path: str, lines: list[str], lockfile: str) -> Iterator[Updater]:
    for index, line in enumerate(lines):
        if ("checkout" not in line and "restore" not in line) or _SAYS_ONLY.match(line) or not _RESTORE.search(line):
            continue
        routine = _routine_up_to(lines, index)
        code = "\n".join(each for each in routine if not _SAYS_ONLY.match(each))
        is_meant = lockfile in line or (lockfile in code and _OF_PATHS.search(line) and _OF_A_VARIABLE.search(line))
        if is_meant and _UPDATING.search("\n".join([path, *routine])):
            spares = any(name in code and name not in line for name in MANIFESTS)
            yield Updater(lockfile, Source(path, index + 1, line.strip()), spares_edited_manifest=spares)


def _resets(path: str, lines: list[str], lockfile: str) -> Iterator[Updater]:
    """An update script that throws every local change away."""
    for index, line in enumerate(lines):
        if "--hard" in line and _RESET.search(line) and not _SAYS_ONLY.match(line):
            yield Updater(lockfile, Source(path, index + 1, line.strip()), resets_everything=True)


def _routine_up_to(lines: list[str], index: int) -> list[str]:
    """From the start of the function, recipe or script that holds a line."""
    earliest = max(0, index - _REACH)
    start = next((at for at in range(index, earliest, -1) if _STARTS_ROUTINE.match(lines[at])), earliest)
    return lines[start : index + 1]
