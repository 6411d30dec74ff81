"""A project's requirements files together: which includes which, and the ranges that their sources declare."""

import posixpath
from collections.abc import Iterator, Mapping
from functools import cache, cached_property

from safefix.ecosystems.python.project.declarations import STANDARD_LISTS, declare, requirement_texts
from safefix.ecosystems.python.project.pyproject import PYPROJECT
from safefix.managers.pip.files.find import inside
from safefix.managers.pip.files.parse import Line, RequirementsFile
from safefix.model.declaration import Declaration, DeclarationKind
from safefix.model.project import Files, Project
from safefix.system.formats.toml_file import parse_toml

REQUIRES, CONSTRAINS = "--requirement", "--constraint"


class Requirements:
    """Of one state of the project's files."""

    def __init__(self, project: Project, files: Files, environ: Mapping[str, str]) -> None:
        self._root, self.files = project.root, files
        texts = (path for path in files if posixpath.basename(path) != PYPROJECT)
        self.parsed = {path: RequirementsFile.parse(path, files[path], environ) for path in texts}
        self.subtrees = [workspace.folder for workspace in project.workspaces if workspace.folder in files]
        self.closure, self.limits = cache(self._closure), cache(self._limits)

    def named_by(self, path: str, option: str) -> Iterator[tuple[str, str | None]]:
        """Each file as it is written, and from the root if it lies in the project."""
        return ((written, inside(self._root, path, written)) for written in self.parsed[path].values(option))

    def sources_of(self, path: str) -> list[str]:
        """The files that it may have been compiled from. A compiler names them from the folder in which it ran."""
        file = self.parsed[path]
        words = [*file.command, *(w.strip("()") for line in file.lines for each in line.via for w in each.split()[1:])]
        named = {word.rpartition("=")[2] for word in words if word.endswith((".in", PYPROJECT))}
        found = (inside(self._root, base, word) for word in sorted(named) for base in ("", path))
        sibling = [f"{posixpath.splitext(path)[0]}.in"] if file.is_complete or path.endswith(".txt") else []
        return list(dict.fromkeys([*filter(None, found), *sibling]))

    def _following(self, starts: list[str], *options: str) -> list[str]:
        found = [path for path in starts if path in self.parsed]
        for path in found:
            named = (each for option in options for _, each in self.named_by(path, option))
            found += [each for each in dict.fromkeys(named) if each and each in self.parsed and each not in found]
        return found

    def _closure(self, path: str) -> list[str]:
        """The file, and those that installing it installs."""
        return self._following([path], REQUIRES)

    def lines(self, path: str) -> list[Line]:
        return [line for each in self.closure(path) for line in self.parsed[each].lines]

    def constraints(self, path: str) -> list[Line]:
        """Those that pip heeds as it installs the file."""
        others = (each for each in self._following([path], REQUIRES, CONSTRAINS) if each not in self.closure(path))
        return [line for each in others for line in self.parsed[each].lines]

    def linked(self, path: str) -> list[str]:
        """Every file that has to agree with this one."""
        return self._following([path, *self.sources_of(path)], REQUIRES, CONSTRAINS)

    def _limits(self, path: str) -> list[Declaration]:
        """The ranges that hold for the file's pins. A pin of a compiled file is no range, but one of its source is."""
        found: list[Declaration] = []
        sources = [source for each in self.closure(path) for source in self.sources_of(each) if source in self.files]
        required = self._following([path, *sources], REQUIRES)
        for each in self._following([path, *sources], REQUIRES, CONSTRAINS):
            kind = DeclarationKind.DEPENDENCY if each in required else DeclarationKind.CONSTRAINT
            own = (line for line in self.parsed[each].lines if each.endswith(".in") or not line.pin)
            found += (Declaration(each, (line.start,), line.name, line.text, kind) for line in own)
        for each in (source for source in sources if source not in self.parsed):
            document = parse_toml(self.files[each], each)
            texts = (pair for place in STANDARD_LISTS for pair in requirement_texts(document, place))
            found += (declare(self.files, each, place, text) for place, text in texts)
        return found

    @cached_property
    def implied(self) -> dict[Line, Declaration]:
        """A pin that was asked for, and for which no range is written anywhere, keeps to its major (or 0.x minor)."""
        found = {}
        pinned = {line.name for file in self.parsed.values() for line in file.lines if line.pin}
        ranged = {
            each.name
            for path in self.subtrees
            for each in self.limits(path)
            if each.file not in self.subtrees or each.spec != each.name
        }
        for file in (file for path, file in self.parsed.items() if not path.endswith(".in")):
            for line in (line for line in file.lines if line.name not in ranged):
                is_asked_for = (
                    not line.parents
                    or not line.parents <= pinned
                    or len(line.parents) < sum(each[:2] != "-c" for each in line.via)
                )
                if line.pin and is_asked_for and not (line.parents and not file.is_complete):
                    series = f"{line.pin.major}" if line.pin.major else f"0.{line.pin.minor}"
                    epoch = f"{line.pin.epoch}!" if line.pin.epoch else ""
                    found[line] = Declaration(file.path, (line.start,), line.name, f"{line.name}=={epoch}{series}.*")
        return found

    @cached_property
    def declarations(self) -> list[Declaration]:
        return list(
            dict.fromkeys([*(each for path in self.subtrees for each in self.limits(path)), *self.implied.values()])
        )
