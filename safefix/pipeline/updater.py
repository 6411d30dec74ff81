"""Finds the place where a project's own updater has git restore the lockfile, which undoes a local fix."""

import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from safefix.model.project import Project
from safefix.model.rule import Source
from safefix.rules.files import Tree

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
_MANIFEST = re.compile(r"package\.json|pyproject\.toml")


@dataclass(frozen=True)
class Updater:
    lockfile: str
    source: Source
    spares_edited_manifest: bool
    """Whether it keeps a lockfile whose manifest has changed too."""

    def undoes(self, changed: Collection[str]) -> bool:
        beside = [path for path in changed if posixpath.dirname(path) == posixpath.dirname(self.lockfile)]
        return self.lockfile in changed and not (self.spares_edited_manifest and any(map(_MANIFEST.search, beside)))


def find_updater(project: Project) -> Updater | None:
    if project.lockfile is None:
        return None
    tree, name = Tree(project.root, project.folders), project.lockfile.encode()
    named: list[Updater] = []
    resets: list[Updater] = []
    for path, data in tree.files():
        if not _CODE.search(path) or _ON_A_SERVER.search(path):
            continue
        if name in data:
            named += _restores(path, data.decode(errors="replace").split("\n"), project.lockfile)
        if _UPDATING.search(posixpath.basename(path)) and b"stash" not in data:
            resets += _resets(path, data.decode(errors="replace").split("\n"), project.lockfile)
    found = (each for group in (named, resets) for each in sorted(group, key=lambda each: each.source))
    return next((each for each in found if not tree.is_ignored(each.source.file)), None)


def _restores(path: str, lines: list[str], lockfile: str) -> Iterator[Updater]:
    for index, line in enumerate(lines):
        if ("checkout" not in line and "restore" not in line) or _SAYS_ONLY.match(line) or not _RESTORE.search(line):
            continue
        routine = _routine_up_to(lines, index)
        code = "\n".join(each for each in routine if not _SAYS_ONLY.match(each))
        is_meant = lockfile in line or (lockfile in code and _OF_PATHS.search(line) and _OF_A_VARIABLE.search(line))
        if is_meant and _UPDATING.search("\n".join([path, *routine])):
            spares = bool(_MANIFEST.search(code)) and not _MANIFEST.search(line)
            yield Updater(lockfile, Source(path, index + 1, line.strip()), spares)


def _resets(path: str, lines: list[str], lockfile: str) -> Iterator[Updater]:
    """An update script that throws every local change away."""
    for index, line in enumerate(lines):
        if "--hard" in line and _RESET.search(line) and not _SAYS_ONLY.match(line):
            yield Updater(lockfile, Source(path, index + 1, line.strip()), False)


def _routine_up_to(lines: list[str], index: int) -> list[str]:
    """From the start of the function, recipe or script that holds a line."""
    earliest = max(0, index - _REACH)
    start = next((at for at in range(index, earliest, -1) if _STARTS_ROUTINE.match(lines[at])), earliest)
    return lines[start : index + 1]


def updater_notes(project: Project, changed: Collection[str]) -> list[str]:
    updater = find_updater(project) if project.lockfile in changed else None
    if updater is None or not updater.undoes(changed):
        return []
    return [
        f"This fix will not last: the project's updater restores {updater.lockfile} ({updater.source}). "
        "`--format patch` writes the change, to send upstream."
    ]
