"""What a plan changes in the project's own manifests, and which of that is breaking."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from safefix.ecosystems.node.project.manifest import SECTIONS, dependencies, manifest_path, parse_manifest, section_of
from safefix.ecosystems.node.specs import parse_spec, split_name
from safefix.ecosystems.node.versions import Version, lowest_allowed, version_key
from safefix.model.graph import Graph
from safefix.model.plan import Break, Edit
from safefix.model.project import Files, KeyPath
from safefix.model.rule import Source
from safefix.system.formats import cite
from safefix.system.formats.json_file import spans
from safefix.system.text import decode


@dataclass(frozen=True)
class _Declared:
    place: KeyPath
    spec: str
    locked: tuple[str, str] | None
    """The name and version that it resolves to."""


def compare_manifests(
    before: tuple[Files, Graph], after: tuple[Files, Graph]
) -> tuple[tuple[Edit, ...], tuple[Break, ...]]:
    edits: list[Edit] = []
    breaks: list[Break] = []
    for folder in before[1].starts:
        file = manifest_path(folder)
        old, new = _declared(*before, folder), _declared(*after, folder)
        for name in dict.fromkeys([*old, *new]):
            was, now = old.get(name), new.get(name)
            if was == now:
                continue
            source = cite(before[0], file, was.place) if was else cite(after[0], file, new[name].place)
            if (was and was.spec) != (now and now.spec):
                edits.append(Edit(source, name, was.spec if was else None, now.spec if now else None))
            breaks += _breaks(name, was, now, source)
    for edit in _override_edits(before[0], after[0]):
        edits.append(edit)
        floors = (lowest_allowed(parse_spec(edit.name, spec or "").range or "") for spec in (edit.old, edit.new))
        breaks.append(moved(edit.name, f"its override {edit.old} becomes {edit.new}", edit.source, *floors))
    return tuple(edits), tuple(breaks)


def _declared(files: Files, graph: Graph, folder: str) -> dict[str, _Declared]:
    file = manifest_path(folder)
    edges = graph.packages[folder].edges if folder in graph.packages else ()
    targets = {edge.name: graph.packages[edge.target] for edge in edges if edge.target}
    locked = {name: (package.name, package.version) for name, package in targets.items() if not package.is_local}
    return {
        name: _Declared((section_of(kind), name), spec, locked.get(name))
        for name, spec, kind in dependencies(parse_manifest(files[file], file), with_dev=True)
    }


def _breaks(name: str, was: _Declared | None, now: _Declared | None, source: Source) -> Iterator[Break]:
    if was is None or now is None:
        verb = "removed from" if now is None else "added to"
        yield Break(name, f"{name} is {verb} {source.file}", source, is_upgrade=False)
    elif was.locked and now.locked:
        asked, old, new = parse_spec(name, was.spec), version_key(was.locked[1]), version_key(now.locked[1])
        # A lockfile that was out of step has to move, and the manifest's author has asked for that.
        if new < old and asked.accepts(*was.locked):
            yield Break(name, f"{name} is downgraded from {was.locked[1]} to {now.locked[1]}", source, is_upgrade=False)
        elif was.spec != now.spec and not asked.accepts(*now.locked):
            yield moved(name, f"{now.locked[1]} leaves the declared range {was.spec}", source, old, new)


def moved(name: str, what: str, source: Source, old: Version, new: Version) -> Break:
    return Break(name, f"{name}: {what}", source, is_upgrade=new >= old, crosses_major=old.line != new.line)


def _override_edits(before: Files, after: Files) -> Iterator[Edit]:
    file = manifest_path(".")
    if before[file] != after[file]:
        old, new = _override_values(before[file]), _override_values(after[file])
        for place in dict.fromkeys([*old, *new]):
            if old.get(place) != new.get(place):
                name = split_name(str(next(key for key in reversed(place) if key != ".")))[0]
                yield Edit(cite(before if place in old else after, file, place), name, old.get(place), new.get(place))


def _override_values(data: bytes) -> Mapping[KeyPath, str]:
    text = decode(data)
    values = ((place, text[span.start : span.end]) for place, span in spans(text) if place[:1] == ("overrides",))
    return {place: value[1:-1] for place, value in values if value.startswith('"')}


def edits_only_dependencies(path: str, before: bytes, after: bytes) -> bool:
    def rest(data: bytes) -> dict[str, object]:
        edited = (*SECTIONS, "peerDependenciesMeta", "bundleDependencies", "overrides")
        return {key: value for key, value in parse_manifest(data, path).items() if key not in edited}

    return path.rpartition("/")[2] == "package.json" and rest(before) == rest(after)
