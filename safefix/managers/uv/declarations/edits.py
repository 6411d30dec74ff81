"""Changes to declared requirements: making them, and telling which are breaking."""

import re
from collections.abc import Mapping
from typing import Any

from packaging.version import Version

from safefix.ecosystems.python.project.declarations import Declaration
from safefix.ecosystems.python.project.pyproject import PYPROJECT, at, table
from safefix.ecosystems.python.project.ranges import admitting, loosened
from safefix.ecosystems.python.versions import allows, crosses_major, exact_version, next_breaking
from safefix.managers.uv.declarations.manifests import ALL_LISTS, Manifests, is_limit
from safefix.managers.uv.lockfile.parse import UvLockfile
from safefix.model.errors import InputError
from safefix.model.plan import Break, Edit
from safefix.model.project import Files
from safefix.model.settings import Settings
from safefix.system.connection import redact
from safefix.system.formats import cite, edited
from safefix.system.formats.toml_file import parse_toml


def rewritten(files: Files, texts: Mapping[Declaration, str]) -> Files:
    """Keeps comments, quotes and layout."""
    result = dict(files)
    for file in {declaration.file for declaration in texts}:
        result[file] = edited(
            file, files[file], {each.place: text for each, text in texts.items() if each.file == file}
        )
    return result


def locked_for(declaration: Declaration, lockfile: UvLockfile) -> Version | None:
    versions = lockfile.versions_of(declaration.name)
    return max((each for each in versions if allows(declaration.specifiers, each)), default=None)


def is_pin(declaration: Declaration) -> bool:
    """What `--bump-pins` may edit."""
    return is_limit(declaration) or exact_version(declaration.specifiers) is not None


def permitted_ranges(manifests: Manifests, lockfile: UvLockfile, settings: Settings) -> dict[Declaration, str]:
    """The ranges that `--bump-pins` and `--allow-major` let a search look through."""
    ranges = {}
    for each in manifests.declarations:
        if not each.specifiers or (locked := locked_for(each, lockfile)) is None:
            continue
        if each.name in settings.allow_major:
            ranges[each] = loosened(each.text, locked, across_majors=True)
        elif settings.bump_pins and is_pin(each) and not allows(each.specifiers, next_breaking(locked)):
            ranges[each] = loosened(each.text, locked, across_majors=False)
    return ranges


def outgrown(manifests: Manifests, before: UvLockfile, after: UvLockfile) -> dict[Declaration, tuple[Version, Version]]:
    """The declarations that the new lockfile has left behind, with the old version and the new."""
    moves = {}
    for each in manifests.declarations:
        old, versions = locked_for(each, before), after.versions_of(each.name)
        if old and versions and locked_for(each, after) is None and each in manifests.in_force(each.name):
            moves[each] = old, min((version for version in versions if version > old), default=max(versions))
    return moves


def following(manifests: Manifests, before: UvLockfile, after: UvLockfile) -> Files:
    """The manifests, edited to admit the new lockfile."""
    moves = outgrown(manifests, before, after)
    return rewritten(manifests.files, {each: admitting(each.text, new) for each, (_, new) in moves.items()})


def list_edits(before: Manifests, after: Manifests) -> tuple[Edit, ...]:
    def texts(manifests: Manifests) -> dict[tuple[Any, ...], Declaration]:
        return {(each.file, each.place[:-1], each.text): each for each in manifests.declarations}

    old, new = texts(before), texts(after)
    gone, edits = [each for key, each in old.items() if key not in new], []
    for each in (each for key, each in new.items() if key not in old):
        was = next((g for g in gone if (g.file, g.place[:-1], g.name) == (each.file, each.place[:-1], each.name)), None)
        gone = [other for other in gone if other is not was]
        edits.append(
            Edit(cite(after.files, each.file, each.place), each.name, _range(was) if was else None, _range(each))
        )
    return (*edits, *(Edit(cite(before.files, g.file, g.place), g.name, _range(g), None) for g in gone))


def _range(declaration: Declaration) -> str:
    return re.sub(r"^\s*[\w.-]+\s*(?:\[.*?])?", "", redact(declaration.text)).strip() or "*"


def list_breaks(manifests: Manifests, before: UvLockfile, after: UvLockfile) -> tuple[Break, ...]:
    breaks = {}
    for each, (old, new) in outgrown(manifests, before, after).items():
        source, is_major = cite(manifests.files, each.file, each.place), crosses_major(old, new) or not is_pin(each)
        breaks[each.name, new] = Break(
            each.name, f"{each.name} {new} is outside {_range(each)}", source, new > old, is_major
        )
    for each in manifests.declarations:
        was, now = locked_for(each, before), locked_for(each, after)
        if was and now and now < was and not is_limit(each):
            description = f"{each.name} goes back from {was} to {now}"
            breaks[each.name, now] = Break(each.name, description, cite(manifests.files, each.file, each.place), False)
    return tuple(breaks.values())


def edits_only_requirements(path: str, before: bytes, after: bytes) -> bool:
    try:
        return path.rpartition("/")[2] == PYPROJECT and _rest(before, path) == _rest(after, path)
    except InputError:
        return False


def _rest(data: bytes, path: str) -> dict[str, Any]:
    document = parse_toml(data, path)
    for *parents, key in ALL_LISTS:
        table(document, *parents).pop(key, None)
    sources = table(document, "tool", "uv", "sources")
    for name in [name for name, source in sources.items() if source == {"workspace": True}]:
        del sources[name]
    for *parents, key in (("tool", "uv", "sources"), ("tool", "uv"), ("tool",)):
        if at(document, *parents, key) == {}:
            del table(document, *parents)[key]
    return document
