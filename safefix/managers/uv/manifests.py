"""What the members' `pyproject.toml` files declare, and whether the lockfile agrees."""

import posixpath
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from packaging.specifiers import SpecifierSet

from safefix.ecosystems.python.declarations import STANDARD_LISTS, Declaration, cite, declare, requirement_texts
from safefix.ecosystems.python.pyproject import at, manifest_path, strings, table
from safefix.ecosystems.python.versions import parse_range
from safefix.managers.uv.lockfile import Entry, Lockfile
from safefix.managers.uv.parts import Part
from safefix.managers.uv.workspace import LOCKFILE, groups_of
from safefix.model.errors import InputError
from safefix.model.project import ROOT, Files, Project, normal_name
from safefix.system.toml import parse_toml

OVERRIDES, CONSTRAINTS = ("tool", "uv", "override-dependencies"), ("tool", "uv", "constraint-dependencies")
MEMBER_LISTS = (*STANDARD_LISTS, ("tool", "uv", "dev-dependencies"))
ALL_LISTS = (*MEMBER_LISTS, OVERRIDES, CONSTRAINTS)
_ADDRESSED = {"git", "url", "path", "editable", "directory", "virtual"}


def is_override(declaration: Declaration) -> bool:
    return declaration.place[:3] == OVERRIDES


def is_limit(declaration: Declaration) -> bool:
    """An override or a constraint, which limits a package without asking for it."""
    return declaration.place[:3] in (OVERRIDES, CONSTRAINTS)


def local_paths(folder: str, manifest: dict[str, Any]) -> list[str]:
    """The folders and archives that a manifest takes packages from, relative to the project or absolute."""
    sources = table(manifest, "tool", "uv", "sources").values()
    paths = (at(each, "path") for source in sources for each in (source if isinstance(source, list) else [source]))
    return [posixpath.normpath(posixpath.join(folder, path)) for path in paths if isinstance(path, str)]


def dynamic_fields(manifest: dict[str, Any]) -> set[str]:
    """Those that uv needs for a lock and can only get from the package's build backend."""
    project = table(manifest, "project")
    if not project or ("dependencies" not in project and table(manifest, "tool", "poetry")):
        return {"metadata"}
    return {"version", "dependencies", "optional-dependencies", "requires-python"} & set(strings(project, "dynamic"))


class Manifests:
    def __init__(self, project: Project, files: Files) -> None:
        self.files = files
        members = dict.fromkeys(Part.of(workspace.folder).member for workspace in project.workspaces)
        self.documents = {folder: parse_toml(files[manifest_path(folder)], manifest_path(folder)) for folder in members}

    @property
    def has_root_project(self) -> bool:
        return "project" in self.documents[ROOT]

    def name_of(self, member: str) -> str:
        return normal_name(str(at(self.documents[member], "project", "name") or ""))

    def default_groups(self, member: str) -> list[str]:
        manifest = self.documents[member]
        wanted = at(manifest, "tool", "uv", "default-groups")
        named = ["dev"] if wanted is None else map(normal_name, strings(manifest, "tool", "uv", "default-groups"))
        return list(groups_of(manifest)) if wanted == "all" else [each for each in named if each in groups_of(manifest)]

    @cached_property
    def declarations(self) -> list[Declaration]:
        return [
            declare(self.files, manifest_path(folder), place, text)
            for folder, manifest in self.documents.items()
            for section in (ALL_LISTS if folder == ROOT else MEMBER_LISTS)
            for place, text in requirement_texts(manifest, section)
        ]

    def in_force(self, name: str) -> list[Declaration]:
        """An override takes the place of every requirement, but not of a constraint."""
        own = [each for each in self.declarations if each.name == name]
        return [each for each in own if is_limit(each)] if any(map(is_override, own)) else own

    def check_in_step(self, lockfile: Lockfile) -> None:
        locked = {entry.folder: entry for entry in lockfile.entries if entry.folder}
        for folder, manifest in self.documents.items():
            file, entry = manifest_path(folder), locked.get(folder)
            own = [each for each in self.declarations if each.file == file and not is_limit(each)]
            if "project" not in manifest and entry:
                raise InputError(f"{file}: has no [project] table, though {LOCKFILE} has it as {entry.name}")
            if "project" not in manifest:
                groups = table(lockfile.document, "manifest", "dependency-groups")
                self._compare(file, own, [row for rows in groups.values() for row in _rows(rows)])
            elif entry is None or entry.name != self.name_of(folder):
                raise _out_of_step(file, "it does not have that member")
            elif not dynamic_fields(manifest) - {"version"}:
                self._compare(file, [each for each in own if each.name != entry.name], _recorded(entry))
        named = {self.name_of(folder) for folder in self.documents}
        if gone := sorted(set(strings(lockfile.document, "manifest", "members")) - named):
            raise _out_of_step(manifest_path(ROOT), f"{gone[0]} is no longer a member")
        for section, key in ((OVERRIDES, "overrides"), (CONSTRAINTS, "constraints")):
            if own := [each for each in self.declarations if each.place[:3] == section]:
                self._compare(manifest_path(ROOT), own, _rows(at(lockfile.document, "manifest", key)))

    def _compare(self, file: str, declared: list[Declaration], rows: Iterable[Mapping[str, Any]]) -> None:
        ranges: dict[str, set[SpecifierSet | None]] = {}
        for row in rows:
            specifiers = None if _ADDRESSED & row.keys() else parse_range(str(row.get("specifier", "")))
            ranges.setdefault(str(row.get("name")), set()).add(specifiers)
        for each in declared:
            if not ranges.get(each.name, set()) & {None, each.specifiers}:
                raise _out_of_step(str(cite(self.files, file, each.place)), f"it was not locked for {each.text}")
        if dropped := sorted(ranges.keys() - {each.name for each in declared}):
            raise _out_of_step(file, f"{dropped[0]} is no longer asked for")


def _rows(rows: Any) -> list[dict[str, Any]]:
    return [row for row in rows if isinstance(row, dict)] if isinstance(rows, list) else []


def _recorded(entry: Entry) -> list[dict[str, Any]]:
    sections = (at(entry.metadata, "requires-dist"), *table(entry.metadata, "requires-dev").values())
    return [row for rows in sections for row in _rows(rows) if row.get("name") != entry.name]


def _out_of_step(place: str, problem: str) -> InputError:
    return InputError(f"{LOCKFILE} is out of step with {place}: {problem}. Run 'uv lock' to bring it in step")
