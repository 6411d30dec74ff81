"""What the members' `pyproject.toml` files declare, and whether the lockfile agrees."""

import posixpath
from functools import cached_property
from typing import Any

from safefix.ecosystems.python.project.declarations import STANDARD_LISTS, declare, parse_requirement, requirement_texts
from safefix.ecosystems.python.project.pyproject import at, manifest_path, strings, table
from safefix.managers.uv.parts import Part
from safefix.managers.uv.workspace import groups_of
from safefix.model.declaration import Declaration, DeclarationKind
from safefix.model.project import ROOT, Files, KeyPath, Project, normal_name
from safefix.system.formats.toml_file import parse_toml

OVERRIDES, CONSTRAINTS = ("tool", "uv", "override-dependencies"), ("tool", "uv", "constraint-dependencies")
MEMBER_LISTS = (*STANDARD_LISTS, ("tool", "uv", "dev-dependencies"))
ALL_LISTS = (*MEMBER_LISTS, OVERRIDES, CONSTRAINTS)
_KINDS: dict[KeyPath, DeclarationKind] = dict.fromkeys((OVERRIDES, CONSTRAINTS), DeclarationKind.CONSTRAINT)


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
    fields = {"version", "dependencies", "optional-dependencies", "requires-python"} & set(strings(project, "dynamic"))
    # uv also turns to the backend for what it cannot read.
    texts = (text for place in STANDARD_LISTS[:2] for _, text in requirement_texts(manifest, place))
    is_readable = "version" in {*project, *fields} and all(map(parse_requirement, texts))
    return fields if is_readable else {"metadata"}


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
            declare(self.files, manifest_path(folder), place, text, _KINDS.get(section, DeclarationKind.DEPENDENCY))
            for folder, manifest in self.documents.items()
            for section in (ALL_LISTS if folder == ROOT else MEMBER_LISTS)
            for place, text in requirement_texts(manifest, section)
        ]

    def in_force(self, name: str) -> list[Declaration]:
        """An override takes the place of every requirement, but not of a constraint."""
        own = [each for each in self.declarations if each.name == name]
        return [each for each in own if is_limit(each)] if any(map(is_override, own)) else own
