"""A baseline that is the JSON report of an earlier run."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from safefix.commands.job import Earlier
from safefix.ecosystems.osv import severity_named
from safefix.managers.kind import kinds
from safefix.managers.roles import Manager
from safefix.model.audit import Audit
from safefix.model.errors import InputError
from safefix.model.finding import Advisory, Finding
from safefix.model.project import ROOT
from safefix.report.json import SCHEMA_VERSION
from safefix.system.formats.json_file import parse_json_object
from safefix.system.text import read_bytes


class _Project(NamedTuple):
    folder: str
    name: str
    manager: str
    lockfile: str


class EarlierReport:
    def __init__(self, file: Path) -> None:
        self.label = file.name
        document = parse_json_object(read_bytes(file), str(file))
        if document.get("schema") != SCHEMA_VERSION or "findings" not in document:
            raise InputError(f"{file}: not a report of safefix. Write one with 'safefix audit --dry-run --format json'")
        if not document.get("audited"):
            raise InputError(f"{file}: its audit did not finish, so it does not say which advisories there were")
        try:
            self._projects = [
                _Project(*map(str, (row.get("project", ROOT), row["name"], row["manager"], row["lockfile"])))
                for row in document["projects"]
            ]
            self._not_audited = {row["file"] for row in document.get("not_audited", ())}
            # What stood when that run ended.
            rows = document["plan"]["remaining"] if document["status"] == "applied" else document["findings"]
            self._findings = [(_finding(row), str((row.get("locked_at") or {}).get("file"))) for row in rows]
        except (AttributeError, KeyError, TypeError) as error:
            raise InputError(f"{file}: damaged report ({type(error).__name__}: {error})") from error

    def has_already(self, folder: Path, file: str) -> bool:
        return file in self._not_audited

    def earlier(self, folder: str, manager: Manager, audit: Audit) -> Earlier:
        """Two recursive runs know a project by its folder. Others may have started anywhere, and go by its name."""
        alike = {kind.name for kind in kinds().values() if kind.ecosystem is manager.kind.ecosystem}
        own = [row for row in self._projects if row.manager in alike]
        here = [row for row in own if row.folder == folder]
        named = [row for row in (*here, *own) if row.name == manager.project.name]
        is_by_folder = folder != ROOT and any(row.folder != ROOT for row in self._projects)
        if (best := next(iter(here if is_by_folder else named or here), None)) is None:
            return Earlier(warnings=(f"{self.label} does not have this project, so every advisory counts as new.",))
        renamed = [f"{self.label} is of a project called {best.name}, and is taken for this one's."]
        others = {row.lockfile for row in self._projects if row is not best}
        found = (each for each, file in self._findings if each.project == best.folder and file not in others)
        return Earlier(
            tuple(replace(each, project=ROOT) for each in found), None, () if named or is_by_folder else tuple(renamed)
        )


def _finding(row: Any) -> Finding:
    text = {key: str(row[key]) for key in ("id", "title", "url", "affected", "package", "version")}
    aliases = tuple(map(str, row["aliases"]))
    advisory = Advisory(
        text["id"], severity_named(row["severity"]), text["title"], text["url"], text["affected"], None, aliases
    )
    paths, trail, workspaces = (tuple(map(str, row[key])) for key in ("paths", "dependency_path", "workspaces"))
    return Finding(
        advisory, text["package"], text["version"], paths, trail, workspaces, project=str(row.get("project", ROOT))
    )
