"""Lets uv lock without running a build, by telling it in the scratch copy what a build would have told it.

A dynamic version gets a fixed one, and a locked package that has no wheel gets the requirements that are known of it.
Both are taken out of the resulting lockfile again.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import tomlkit

from safefix.ecosystems.python.pyproject import PYPROJECT, at, manifest_path
from safefix.managers.uv.context import Context
from safefix.managers.uv.lockfile import Entry, Lockfile
from safefix.managers.uv.manifests import dynamic_fields
from safefix.managers.uv.workspace import SETTINGS_FILE
from safefix.model.project import ROOT, Files, normal_name
from safefix.system.text import decode

_METADATA = "dependency-metadata"


@dataclass(frozen=True)
class StandIns:
    versions: dict[str, tuple[str, str]]
    """By manifest, the package's name and the version that stands for its dynamic one."""
    metadata: tuple[dict[str, Any], ...]
    needs_build: dict[str, set[str]]
    """By folder, the dynamic fields that nothing can stand in for."""

    def flags(self) -> list[str]:
        """`--no-build` alone would rule such a package out. Held to its version, it has nothing left to build."""
        return [
            flag
            for each in self.metadata
            for flag in (f"--no-binary-package={each['name']}", f"--upgrade-package={each['name']}=={each['version']}")
        ]

    def put_in(self, files: Files) -> dict[str, bytes]:
        result = dict(files)
        for file, (_, version) in self.versions.items():
            document: Any = tomlkit.parse(decode(result[file], file))
            document["project"]["dynamic"].remove("version")
            document["project"]["version"] = version
            result[file] = document.as_string().encode()
        if self.metadata:
            file = SETTINGS_FILE if SETTINGS_FILE in files else PYPROJECT
            # Written anew, since the layout of a file that only uv reads does not matter.
            whole = tomlkit.parse(decode(result[file], file)).unwrap()
            settings = whole if file == SETTINGS_FILE else whole.setdefault("tool", {}).setdefault("uv", {})
            settings[_METADATA] = [*settings.get(_METADATA, ()), *self.metadata]
            result[file] = tomlkit.dumps(whole).encode()
        return result

    def take_out(self, lockfile: str) -> str:
        for name, _ in self.versions.values():
            lockfile = re.sub(rf'(?m)^(\[\[package]]\nname = "{re.escape(name)}"\n)version = .*\n', r"\1", lockfile)
        for each in self.metadata:
            block = rf'(?m)^\[\[manifest\.{_METADATA}]]\nname = "{re.escape(each["name"])}"\n(?:.+\n)*\n'
            lockfile = re.sub(block, "", lockfile)
        return lockfile


def find_stand_ins(context: Context, files: Files, *, may_build: bool, moving: Collection[str] = ()) -> StandIns:
    """`moving` are the packages that must be free to take another version."""
    lockfile, environment = context.lockfile(files), context.environment
    installed = {each.name: each for each in environment.distributions()} if environment else {}
    rows = context.config.value(_METADATA)
    given = {normal_name(str(at(row, "name"))) for row in (rows if isinstance(rows, list) else ())}
    folders = [path for path in context.local_paths(lockfile) if (context.root / path).is_dir()]
    manifests = {**context.manifests(files).documents, **{path: context.manifest_at(path) for path in folders}}
    names = {entry.folder: entry.name for entry in lockfile.entries}
    asked_for = {each.name for entry in lockfile.entries if not entry.folder for each in entry.dependencies}
    versions, needs_build = {}, {}
    for folder, manifest in manifests.items():
        name, dynamic = normal_name(str(at(manifest, "project", "name") or names.get(folder))), dynamic_fields(manifest)
        if not dynamic or name in given or (folder == ROOT and "project" not in manifest):
            continue
        # Any version will do, unless a published package asks for a range of this one.
        if dynamic == {"version"} and manifest_path(folder) in files and (name in installed or name not in asked_for):
            versions[manifest_path(folder)] = name, installed[name].version if name in installed else "0"
        else:
            needs_build[folder] = dynamic
    metadata = []
    for name, (entry, *others) in lockfile.by_name.items():
        if entry.is_from_index and not (may_build or others or entry.wheels or name in moving or name in given):
            found = installed.get(name)
            known = found.requirements if found and found.version == entry.version else None
            requirements = _as_locked(entry, lockfile) if known is None else known
            extras = sorted({*entry.extras, *re.findall(r"""extra\s*==\s*['"]([\w.-]+)""", " ".join(requirements))})
            metadata.append(
                {"name": name, "version": entry.version, "requires-dist": requirements, "provides-extras": extras}
            )
    return StandIns(versions, tuple(metadata), needs_build)


def _as_locked(entry: Entry, lockfile: Lockfile) -> list[str]:
    """The lockfile records no ranges, so only the locked versions are known to do."""
    requirements = []
    for extra, dependencies in {"": entry.dependencies, **entry.extras}.items():
        for each in dependencies:
            version = lockfile.targets(each)[0].version
            own = each.marker if "extra" not in each.marker else ""
            marker = " and ".join(f"({test})" for test in (own, extra and f"extra == '{extra}'") if test)
            extras = f"[{','.join(each.extras)}]" if each.extras else ""
            requirements.append(f"{each.name}{extras}{version and '=='}{version}{marker and '; '}{marker}")
    return requirements
