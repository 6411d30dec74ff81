"""Forces fixes past their parents' ranges, with `override-dependencies`."""

from collections.abc import Callable
from dataclasses import replace

from packaging.version import Version

from safefix.ecosystems.declarations import loosened_ranges, outgrown_ranges, rewritten
from safefix.ecosystems.python.project.pyproject import PYPROJECT
from safefix.managers.uv.context import UvContext
from safefix.managers.uv.declarations.manifests import OVERRIDES, is_override
from safefix.managers.uv.declarations.role import UvDeclarations
from safefix.managers.uv.lockfile.parse import Entry, UvLockfile
from safefix.managers.uv.resolve.search import UvSearch
from safefix.model.change import UpgradeKind
from safefix.model.project import Files, Release
from safefix.model.resolution import Request
from safefix.system.formats.toml_file import with_item
from safefix.system.text import Style, decode


def with_overrides(context: UvContext, files: Files, request: Request, search: Callable[[Files], UvSearch]) -> Files:
    """Parents come first, since a new version may do without what lies below it."""
    tried: set[str] = set()
    while entry := next((each for each in _vulnerable(context, files, request) if each.name not in tried), None):
        tried.add(entry.name)
        is_taken = any(is_override(each) for each in context.manifests(files).in_force(entry.name))
        if is_taken or not request.bounds.may_edit(entry.name, UpgradeKind.OVERRIDE):
            continue
        role, now = UvDeclarations(context), replace(request, files=files, graph=context.read_graph(files))
        # The project's own range may have to give way too, which it could not while the parent's stood.
        loose = loosened_ranges(role, context.manifests(files).in_force(entry.name), now)
        plain = search(rewritten(files, loose))
        fix = plain.best_fix(entry, across_majors=request.settings.overrides == "any")
        # Where uv reaches the fix unaided, no parent's range is what holds it back.
        if fix is None or plain.can_move(entry, [fix]):
            continue
        chosen = ((each, Release(entry.name, str(fix.version))) for each in loose)
        raised = rewritten(files, outgrown_ranges(role.versioning, loose, chosen))
        text = with_item(
            decode(raised[PYPROJECT]), OVERRIDES, _requirement(context.lockfile(files), entry, fix.version)
        )
        forced = search({**raised, PYPROJECT: Style.of(files[PYPROJECT]).with_newlines(text)})
        files = forced.result if forced.can_move(entry, [fix]) else files
    return files


def _vulnerable(context: UvContext, files: Files, request: Request) -> list[Entry]:
    """An override gives every platform one version, so a package that is locked in several is passed over."""
    graph = context.read_graph(files)
    needed = (graph.entries[key] for key in graph.reachable(request.scope) if key in graph.entries)
    single = [each for each in needed if each.is_from_index and not graph.lockfile.by_name[each.name][1:]]
    found = request.advisories.lookup([each.release for each in single])
    return [e for e in single if any((e.name, a.id) not in request.tolerated for a in found.get(e.release, ()))]


def _requirement(lockfile: UvLockfile, entry: Entry, version: Version) -> str:
    """It replaces every requirement whole, so it has to repeat their extras and their markers."""
    lists = [own for e in lockfile.entries for own in (e.dependencies, *e.extras.values(), *e.groups.values())]
    askers = [each for own in (*lists, *lockfile.root_groups.values()) for each in own if each.name == entry.name]
    extras, markers = sorted({extra for each in askers for extra in each.extras}), sorted({a.marker for a in askers})
    text = entry.name + (f"[{','.join(extras)}]" if extras else "") + f"=={version}"
    if not all(markers) or any("extra" in marker for marker in markers):
        return text
    return f"{text} ; {' or '.join(f'({marker})' for marker in markers) if markers[1:] else markers[0]}"
