"""Lets uv lock without a build, and without a package that the index withholds, by telling it what it would learn.

A dynamic version gets a fixed one. A locked package that has no wheel, or cannot be fetched, gets a wheel that holds
only the requirements that are known of it. Both are taken out of the resulting lockfile again.
"""

import json
import os
import re
import zipfile
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from safefix.ecosystems.python.project.pyproject import at, manifest_path
from safefix.managers.uv.context import UvContext
from safefix.managers.uv.declarations.manifests import dynamic_fields
from safefix.managers.uv.lockfile.parse import Entry, UvLockfile
from safefix.model.project import ROOT, Files, normal_name
from safefix.system.formats.toml_file import parse_layout
from safefix.system.text import decode

_TAG = "-py3-none-any.whl"


@dataclass(frozen=True)
class StandIns:
    versions: dict[str, tuple[str, str]]
    """By manifest, the package's name and the version that stands for its dynamic one."""
    requirements: dict[Entry, list[str]]
    """Of the packages that get a wheel."""
    needs_build: dict[str, set[str]]
    """By folder, the dynamic fields that nothing can stand in for."""

    def write_wheels(self, folder: Path) -> list[str]:
        """Returns the flags that have uv take them. Unlike a constraint, a flag is not recorded in the lockfile."""
        flags = []
        for entry, requirements in self.requirements.items():
            marker = " or ".join(f"({each})" for each in entry.markers)
            address = _write_wheel(folder, entry, requirements).as_uri()
            flags.append(f"--upgrade-package={entry.name} @ {address}{marker and ' ; '}{marker}")
        return flags

    def put_in(self, files: Files) -> dict[str, bytes]:
        result = dict(files)
        for file, (_, version) in self.versions.items():
            document: Any = parse_layout(decode(result[file]))
            document["project"]["dynamic"].remove("version")
            document["project"]["version"] = version
            result[file] = document.as_string().encode()
        return result

    def take_out(self, lockfile: str) -> str:
        for name, _ in self.versions.values():
            lockfile = re.sub(rf'(?m)^(\[\[package]]\nname = "{re.escape(name)}"\n)version = .*\n', r"\1", lockfile)
        for entry in self.requirements:
            source = rf'source = \{{ path = "[^"]*{re.escape(_wheel_stem(entry))}{_TAG}" }}'
            block = rf'(?ms)^\[\[package]]\nname = "{entry.name}"\n[^\n]*\n{source}.*?(?=^\n\[\[package]]|\Z)'
            lockfile = re.sub(block, partial(_with_own_archives, entry), lockfile)
            own = f"source = {_inline({entry.place.kind: entry.place.address})}"
            lockfile = own.join(re.split(source, lockfile))
        return lockfile


def find_stand_ins(
    context: UvContext, files: Files, *, may_build: bool, moving: Collection[str] = (), withheld: Collection[str] = ()
) -> StandIns:
    """`moving` are the packages that must be free to take another version."""
    lockfile, environment = context.lockfile(files), context.environment
    installed = {each.name: each for each in environment.distributions()} if environment else {}
    rows = context.config.value("dependency-metadata")
    given = {normal_name(str(at(row, "name"))) for row in (rows if isinstance(rows, list) else ())}
    folders = [path for path in context.local_paths(lockfile) if (context.root / path).is_dir()]
    manifests = {**context.manifests(files).documents, **{path: context.manifest_at(path) for path in folders}}
    names = {entry.folder: entry.name for entry in lockfile.entries}
    asked_for = {each.name for entry in lockfile.entries if not entry.folder for each in entry.dependencies}
    versions, needs_build = {}, {}
    for folder, manifest in manifests.items():
        name, dynamic = normal_name(str(at(manifest, "project", "name") or names.get(folder))), dynamic_fields(manifest)
        # uv reads a folder with an absolute path where it lies, and would build it if the given metadata did not fit.
        is_given = name in given and not os.path.isabs(folder)
        if not dynamic or is_given or (folder == ROOT and "project" not in manifest):
            continue
        # Any version will do, unless a published package asks for a range of this one.
        if dynamic == {"version"} and manifest_path(folder) in files and (name in installed or name not in asked_for):
            versions[manifest_path(folder)] = name, installed[name].version if name in installed else "0"
        else:
            needs_build[folder] = dynamic
    requirements = {}
    for entry in replaceable(lockfile):
        name = entry.name
        has_wheels = any(each.wheels for each in lockfile.by_name[name])
        if name in withheld or not (may_build or has_wheels or name in moving or name in given):
            found = installed.get(name)
            known = found.requirements if found and found.version == entry.version else None
            requirements[entry] = _as_locked(entry, lockfile) if known is None else known
    return StandIns(versions, requirements, needs_build)


def replaceable(lockfile: UvLockfile) -> list[Entry]:
    """The entries that a wheel can stand in for. Several of one name must be told apart by their markers."""
    return [
        entry
        for own in lockfile.by_name.values()
        if all(each.is_from_index for each in own) and len({each.markers for each in own}) == len(own)
        for entry in own
    ]


def _as_locked(entry: Entry, lockfile: UvLockfile) -> list[str]:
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


def _wheel_stem(entry: Entry) -> str:
    return f"{entry.name.replace('-', '_')}-{entry.parsed_version}"


def _write_wheel(folder: Path, entry: Entry, requirements: list[str]) -> Path:
    stem = _wheel_stem(entry)
    extras = sorted({*entry.extras, *re.findall(r"""extra\s*==\s*['"]([\w.-]+)""", " ".join(requirements))})
    lines = ["Metadata-Version: 2.1", f"Name: {entry.name}", f"Version: {entry.parsed_version}"]
    lines += [*(f"Provides-Extra: {each}" for each in extras), *(f"Requires-Dist: {each}" for each in requirements)]
    wheel = folder / f"{stem}{_TAG}"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr(f"{stem}.dist-info/METADATA", "\n".join(lines) + "\n")
        archive.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{stem}.dist-info/RECORD", "")
    return wheel


def _with_own_archives(entry: Entry, block: re.Match[str]) -> str:
    """What uv wrote for the stand-in's wheel, with the entry's own archives in place of that."""
    archives = f"sdist = {_inline(entry.sdist)}\n" if entry.sdist else ""
    if entry.wheels:
        archives += "wheels = [\n" + "".join(f"    {_inline(wheel)},\n" for wheel in entry.wheels) + "]\n"
    text = re.sub(r"(?m)^wheels = \[\n(?: .*\n)*]\n", lambda _: archives, block[0])
    return re.sub(r"(?s)\n\[package\.metadata].*", "", text)


def _inline(value: Any) -> str:
    """As uv writes it, which tomlkit does not."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_inline(each)}" for key, each in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False, default=str)
