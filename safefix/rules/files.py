"""Goes through a project's files once, and gathers what they say."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Protocol

from safefix.managers.kind import kinds
from safefix.model.project import ROOT, Project, Workspace
from safefix.model.rule import Hint, Rule, Updater
from safefix.rules.names import Names
from safefix.rules.passage import Claim, File
from safefix.rules.places import Places
from safefix.rules.scan.anchors import Anchors
from safefix.rules.scan.origins import without_own_report
from safefix.rules.scan.tree import Tree
from safefix.system.second_core import in_child
from safefix.system.shell_wrappers import ANCHORED, read_scripts

_MANY_FILES = 1000
_MOST_MENTIONS = 500
_LONGEST_LINE = 10_000

Item = Rule | Claim | Hint | Updater | str
"""A string says why a file had to be skipped."""


class UpdaterFinder(Protocol):
    """The search for an updater, which shares the walk."""

    def wants(self, path: str, data: bytes) -> bool: ...

    def updaters_in(self, path: str, data: bytes) -> Iterable[Updater]: ...


class FileReader:
    def __init__(
        self, projects: Sequence[Project], workspaces: Sequence[Workspace], search: UpdaterFinder | None
    ) -> None:
        root, managers = projects[0].root, frozenset(project.manager for project in projects)
        self._names, self._search, self._scripts = Names(workspaces), search, cache(partial(_scripts, root))
        self._tree = Tree(
            root, self._names.folders, frozenset(kinds()[name].ecosystem.manifests[0] for name in managers)
        )
        self._anchors = Anchors(self._names, managers, self._scripts(ROOT))
        self._places = Places(root, self._names, managers)

    def read(self) -> list[Item]:
        paths = list(self._tree.walk())
        if len(paths) < _MANY_FILES:
            return [*self._tree.skipped, *self._read(paths)]
        with in_child(lambda: self._read(paths[1::2])) as other_half:
            return [*self._tree.skipped, *self._read(paths[::2]), *other_half()]

    def _read(self, paths: Sequence[str]) -> list[Item]:
        items: list[Item] = []
        for path in paths:
            try:
                found = list(self._items_of(path))
            except OSError as error:
                found = [f"{path} was not read: {error.strerror}"]
            except RecursionError:
                found = [f"{path} was not read: it is nested too deeply"]
            items += found if found and not self._tree.is_ignored(path) else ()
        return items

    def _is_worth_decoding(self, path: str, data: bytes) -> bool:
        return self._anchors.may_hold_one(path, data) or bool(self._search and self._search.wants(path, data))

    def _items_of(self, path: str) -> Iterator[Item]:
        data = self._tree.read(path, self._is_worth_decoding)
        if data and self._search and self._search.wants(path, data):
            yield from self._search.updaters_in(path, data)
        if not (focus := data and self._anchors.focus(path, data)):
            return
        if len(focus.lines) > _MOST_MENTIONS:
            yield f"{path} was not read: it has over {_MOST_MENTIONS} mentions, like a log"
            return
        # Imported late: most projects have nothing to parse, and the guard runs before every install of an agent.
        from safefix.rules.prose import read_file

        file = File(path, _typed_lines(path, without_own_report(data)), focus.lines, focus.has_commands, self._scripts)
        yield from read_file(file, self._names, self._places)
        yield from file.problems


def _typed_lines(path: str, data: bytes) -> str:
    """Without the lines that are too long to have been typed, such as embedded images."""
    lines = data.decode(errors="replace").replace("\u00a0", " ").replace("\0", "").split("\n")
    return "\n".join([line if len(line) < _LONGEST_LINE or path.endswith(".json") else "" for line in lines])


def _scripts(root: Path, folder: str) -> Mapping[str, str]:
    return {} if ANCHORED.match(folder) or folder.startswith("..") else read_scripts(root / folder)
