"""Loosens the project's own pins for one search, and rewrites those that the search had to leave."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from safefix.ecosystems.node.project.manifest import dependencies, manifest_path, parse_manifest, section_of
from safefix.ecosystems.node.project.overrides import contexts_of, read_overrides
from safefix.ecosystems.node.specs import parse_spec
from safefix.ecosystems.node.versions import lowest_allowed, version_key
from safefix.model.graph import Graph
from safefix.model.project import ROOT, Files, KeyPath
from safefix.system.formats.json_file import with_strings

_SIMPLE = re.compile(r"(\^|~|=|v|)\d+\.\d+\.\d+(?:-[\w.-]+)?")


@dataclass(frozen=True)
class Pin:
    folder: str
    place: KeyPath
    name: str
    spec: str
    may_cross_major: bool

    @property
    def _range(self) -> str:
        return parse_spec(self.name, self.spec).range or ""

    def _with_range(self, text: str) -> str:
        """An alias keeps its `npm:name@`."""
        return self.spec.removesuffix(self._range) + text

    @property
    def loosened(self) -> str:
        floor = lowest_allowed(self._range)
        ceiling = f"<{floor.major + 1}.0.0" if floor.major else f"<0.{floor.minor + 1}.0"
        wider = f">={floor.major}.{floor.minor}.{floor.patch}" + ("" if self.may_cross_major else f" {ceiling}")
        return self._with_range(f"{self._range} || {wider}")

    def moved_to(self, version: str) -> str:
        simple = _SIMPLE.fullmatch(self._range)
        return self._with_range((simple[1] if simple else "^") + version)


def find_pins(files: Files, folders: Iterable[str], *, bump_pins: bool, majors: Collection[str]) -> list[Pin]:
    declared = [
        (folder, (section_of(kind), name), name, spec)
        for folder in sorted(folders)
        for name, spec, kind in dependencies(parse_manifest(files[manifest_path(folder)], folder), with_dev=True)
        if "peer" not in kind.groups
    ]
    root = parse_manifest(files[manifest_path(ROOT)], "package.json")
    rules = [rule for rule in read_overrides(root).descendants() if rule.value and rule.value != rule.matching]
    # npm insists that an override of one of the root's dependencies says the same as the dependency.
    twins = [
        (ROOT, (section_of(kind), name), name, spec)
        for name, spec, kind in dependencies(root, with_dev=True)
        if any(rule.name == name and rule.value == spec for rule in rules)
    ]
    written = dict.fromkeys([*declared, *twins, *((ROOT, r.place, r.name, r.value) for r in rules)])
    return [pin for each in written if (pin := pin_of(*each, bump_pins=bump_pins, majors=majors))]


def pin_of(
    folder: str, place: KeyPath, name: str, spec: str, *, bump_pins: bool, majors: Collection[str]
) -> Pin | None:
    """None unless the options let this range change."""
    asked = parse_spec(name, spec)
    is_major = name in majors or asked.name in majors
    may_change = asked.range and (is_major or (bump_pins and _SIMPLE.fullmatch(asked.range)))
    return Pin(folder, place, name, spec, is_major) if may_change else None


def rewritten(files: Files, specs: dict[Pin, str]) -> Files:
    """Every other byte of each manifest stays as it is."""
    edited = dict(files)
    for folder in {pin.folder for pin in specs}:
        text = files[manifest_path(folder)].decode(errors="surrogateescape")
        mark = "\ufeff" if text.startswith("\ufeff") else ""
        values = {pin.place: spec for pin, spec in specs.items() if pin.folder == folder}
        edited[manifest_path(folder)] = (mark + with_strings(text[len(mark) :], values)).encode(
            errors="surrogateescape"
        )
    return edited


def outgrown(pins: list[Pin], loose_files: Files, graph: Graph, before: Graph) -> dict[Pin, str]:
    """The new spec of each pin that does not admit what the loosened search chose."""
    top = read_overrides(parse_manifest(loose_files[manifest_path(ROOT)], "package.json"))
    contexts = contexts_of(graph, top)
    by_place = {(pin.folder, pin.place): pin for pin in pins}
    names = {pin.name for pin in pins}
    versions: dict[Pin, list[str]] = {}
    for package in graph.packages.values():
        for edge in package.edges:
            target = graph.packages.get(edge.target or "") if edge.name in names else None
            was = before.packages.get(edge.target or "")
            if target is None or target.is_local or (was and was.release == target.release):
                continue
            rule = contexts.get(package.key, top).follow(edge.name, edge.spec)[1]
            places = [(package.key, (section_of(edge.kind), edge.name)), *([(ROOT, rule.place)] if rule else [])]
            for pin in filter(None, map(by_place.get, places)):
                if not parse_spec(pin.name, pin.spec).accepts(target.name, target.version):
                    versions.setdefault(pin, []).append(target.version)
    moved = {pin: pin.moved_to(max(found, key=version_key)) for pin, found in versions.items()}
    in_root = {(pin.name, pin.spec): spec for pin, spec in moved.items() if pin.place[0] == "overrides"}
    return moved | {
        pin: in_root[pin.name, pin.spec]
        for pin in pins
        if pin.folder == ROOT and pin.place[0] != "overrides" and (pin.name, pin.spec) in in_root
    }
