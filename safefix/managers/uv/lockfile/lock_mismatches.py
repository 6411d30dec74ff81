"""Whether the lockfile was made for what the manifests declare."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from packaging.requirements import Requirement
from packaging.version import Version

from safefix.ecosystems.python.project.declarations import declare, requirement_texts, specifiers_of
from safefix.ecosystems.python.project.pyproject import PYPROJECT, at, manifest_path, strings, table
from safefix.ecosystems.python.versions import allows, floor_of, parse_range, parse_version
from safefix.managers.uv.context import UvContext
from safefix.managers.uv.declarations.manifests import CONSTRAINTS, OVERRIDES, dynamic_fields, is_limit
from safefix.managers.uv.lockfile.parse import Entry
from safefix.managers.uv.workspace import LOCKFILE
from safefix.model.declaration import Declaration
from safefix.model.errors import InputError
from safefix.model.project import ROOT, Files, normal_name
from safefix.system.connection import redact
from safefix.system.formats import cite
from safefix.system.formats.toml_file import parse_toml

Row = dict[str, Any]
Problems = Iterator[tuple[str, str]]
"""Each is a place and what is wrong there."""
_ADDRESSED = {"git", "url", "path", "editable", "directory", "virtual", "workspace"}
_BASE = ""
"""The section of a member's dependencies and extras, where each other section is a group."""


def check_in_step(context: UvContext, files: Files) -> None:
    for place, problem in _Comparison(context, files).problems():
        raise InputError(f"{LOCKFILE} is out of step with {place}: {problem}. Run 'uv lock' to bring it in step")


class _Comparison:
    def __init__(self, context: UvContext, files: Files) -> None:
        self._context, self._files = context, files
        self._manifests, self._lockfile = context.manifests(files), context.lockfile(files)
        self._recorded = table(self._lockfile.document, "manifest")
        # Preview features of uv merge ranges and leave out limits, so that only the locked versions can tell.
        self._is_terse = bool(context.config.value("preview-features")) or context.config.is_on("preview")

    def problems(self) -> Problems:
        manifests = self._manifests
        locked = {entry.folder: entry for entry in self._lockfile.entries if entry.folder}
        for folder in manifests.documents:
            yield from self._of_member(folder, locked.get(folder))
        for folder, entry in locked.items():
            if folder not in manifests.documents and manifest_path(folder) in self._files:
                yield from self._of_path_dependency(folder, entry)
        named = {manifests.name_of(folder) for folder in manifests.documents}
        for name in sorted(set(strings(self._recorded, "members")) - named):
            yield PYPROJECT, f"{name} is no longer a member"
        for section, key in ((OVERRIDES, "overrides"), (CONSTRAINTS, "constraints")):
            yield from self._of_limits(section, [row for row in _rows(self._recorded.get(key)) if "name" in row])
        yield from self._of_python()

    def _of_member(self, folder: str, entry: Entry | None) -> Problems:
        file, manifest, name = manifest_path(folder), self._manifests.documents[folder], self._manifests.name_of(folder)
        own = [each for each in self._manifests.declarations if each.file == file and not is_limit(each)]
        own = [each for each in own if each.name != name]
        if "project" not in manifest and entry:
            raise InputError(f"{file}: has no [project] table, though {LOCKFILE} has it as {entry.name}")
        if "project" not in manifest:
            yield from self._of_sections(folder, own, table(self._recorded, "dependency-groups"))
        elif entry is None or entry.name != name:
            yield file, "it does not have that member"
        elif not dynamic_fields(manifest) - {"version"}:
            # A preview feature of uv leaves the metadata out.
            if entry.metadata is not None or not _needed_by(entry):
                sections = {_BASE: at(entry.metadata, "requires-dist"), **table(entry.metadata, "requires-dev")}
                yield from self._of_sections(folder, own, sections)
            yield from self._of_versions(own, entry)

    def _of_path_dependency(self, folder: str, entry: Entry) -> Problems:
        file = manifest_path(folder)
        manifest = parse_toml(self._files[file], file)
        if (
            not dynamic_fields(manifest) - {"version"}
            and not self._is_terse
            and "dependency-metadata" not in self._recorded
        ):
            rows = _rows(at(entry.metadata, "requires-dist"))
            for place, text in requirement_texts(manifest, ("project", "dependencies")):
                each = declare(self._files, file, place, text)
                if each.name != entry.name and not any(
                    row.get("name") == each.name and _has_range_of(each, row) for row in rows
                ):
                    yield self._unlocked(each)

    def _of_sections(self, folder: str, declared: list[Declaration], sections: dict[str, Any]) -> Problems:
        for each in declared:
            if not any(self._is_row_of(folder, each, row) for row in _rows(sections.get(_section_of(each)))):
                yield self._unlocked(each)
        names = {each.name for each in declared} | {self._manifests.name_of(folder)}
        for name in sorted({str(row.get("name")) for rows in sections.values() for row in _rows(rows)} - names):
            yield manifest_path(folder), f"{name} is no longer asked for"

    def _of_limits(self, section: tuple[str, ...], rows: list[Row]) -> Problems:
        own = [each for each in self._manifests.declarations if each.place[:3] == section]
        for each in own:
            is_recorded = any(row["name"] == each.name and _has_range_of(each, row) for row in rows)
            if not is_recorded and not (self._is_terse and self._is_met(each)):
                yield self._unlocked(each)
        if not any(section[-1] in layer.values for layer in self._context.layers if layer.file.name != PYPROJECT):
            for name in sorted({row["name"] for row in rows} - {each.name for each in own}):
                yield PYPROJECT, f"{name} is no longer in {section[-1]}"

    def _of_versions(self, declared: list[Declaration], entry: Entry) -> Problems:
        """A merge of two lockfiles can leave the recorded requirement right and the rest wrong."""
        if self._recorded.keys() & {"overrides", "excludes", "dependency-metadata"}:
            return
        for each in declared:
            if ";" not in each.spec and not (each.name in _needed_by(entry) and self._is_met(each)):
                yield self._unlocked(each)

    def _of_python(self) -> Problems:
        documents = self._manifests.documents.values()
        wanted = [str(text) for manifest in documents if (text := at(manifest, "project", "requires-python"))]
        locked = self._lockfile.requires_python
        if wanted and locked and max(map(_floor, wanted)) != _floor(locked):
            yield PYPROJECT, f"it was locked for Python {locked}"

    def _is_met(self, declaration: Declaration) -> bool:
        entries = [each for each in self._lockfile.by_name.get(declaration.name, ()) if not each.folder]
        readable = [each.parsed_version for each in entries if each.is_from_index and parse_version(each.version)]
        return (
            not entries
            or len(readable) < len(entries)
            or any(allows(specifiers_of(declaration), each) for each in readable)
        )

    def _is_row_of(self, folder: str, declaration: Declaration, row: Row) -> bool:
        if row.get("name") != declaration.name:
            return False
        if not _has_range_of(declaration, row) and not (self._is_terse and self._is_met(declaration)):
            return False
        requirement, machine = Requirement(declaration.spec), self._context.machine
        if set(map(normal_name, requirement.extras)) - set(strings(row, "extras")):
            return False
        # uv rewrites markers, so they are compared by what they mean here.
        is_extra = declaration.place[1] == "optional-dependencies"
        extras = [normal_name(str(declaration.place[2]))] if is_extra else []
        source = self._source_of(folder, declaration.name)
        is_split = isinstance(source, list) or bool({"marker", "extra", "group"} & table(source).keys())
        # A group's own `requires-python` is added to its markers.
        has_own_python = _section_of(declaration) and at(
            self._manifests.documents[folder], "tool", "uv", "dependency-groups"
        )
        try:
            is_wanted = not has_own_python and machine.holds(str(requirement.marker or ""), extras)
            is_lost = is_wanted and not machine.holds(str(row.get("marker", "")), extras)
        except (KeyError, ValueError):
            is_lost = False
        return is_split or (not is_lost and self._has_source(requirement, table(source), row))

    def _source_of(self, folder: str, name: str) -> Any:
        tables = (table(self._manifests.documents[each], "tool", "uv", "sources") for each in (folder, ROOT))
        return next((source for own in tables for key, source in own.items() if normal_name(key) == name), None)

    def _has_source(self, requirement: Requirement, source: Row, row: Row) -> bool:
        config = self._context.config
        is_member = normal_name(requirement.name) in map(self._manifests.name_of, self._manifests.documents)
        if is_member or config.is_on("no-sources") or config.words("no-sources-package"):
            return True
        references = (str(source[key]) for key in ("rev", "tag", "branch") if key in source)
        is_addressed = bool(requirement.url or _ADDRESSED & source.keys())
        is_same_commit = all(each in unquote(str(row.get("git"))) for each in references)
        return is_addressed == bool(_ADDRESSED & row.keys()) and is_same_commit

    def _unlocked(self, declaration: Declaration) -> tuple[str, str]:
        place = str(cite(self._files, declaration.file, declaration.place))
        return place, f"it was not locked for {redact(declaration.spec)}"


def _rows(rows: Any) -> list[Row]:
    return [row for row in rows if isinstance(row, dict)] if isinstance(rows, list) else []


def _needed_by(entry: Entry) -> set[str]:
    sections = (entry.dependencies, *entry.extras.values(), *entry.groups.values())
    return {each.name for section in sections for each in section}


def _section_of(declaration: Declaration) -> str:
    if declaration.place[0] == "dependency-groups":
        return normal_name(str(declaration.place[1]))
    return _BASE if declaration.place[0] == "project" else "dev"


def _has_range_of(declaration: Declaration, row: Row) -> bool:
    return bool(_ADDRESSED & row.keys()) or parse_range(str(row.get("specifier", ""))) == specifiers_of(declaration)


def _floor(text: str) -> Version:
    return Version(floor_of(parse_range(text)).base_version)
