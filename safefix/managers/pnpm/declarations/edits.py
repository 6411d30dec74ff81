"""What a plan changes in manifests, catalogs and overrides, and which of that is breaking."""

from collections.abc import Iterator

from safefix.ecosystems.node.project.breaking import compare_manifests, edits_only_dependencies, moved
from safefix.ecosystems.node.project.manifest import parse_manifest, table
from safefix.ecosystems.node.specs import parse_spec, split_name
from safefix.ecosystems.node.versions import Version, lowest_allowed, version_key
from safefix.managers.pnpm.context import PnpmContext
from safefix.managers.pnpm.declarations.declared import PnpmDeclared, Written, split_selector
from safefix.managers.pnpm.names import WORKSPACE_FILE
from safefix.model.graph import Graph
from safefix.model.plan import Break, Edit
from safefix.model.resolution import Resolution
from safefix.system.formats.yaml_file import parse_yaml
from safefix.system.text import Style


def compare(context: PnpmContext, before: Resolution, after: Resolution) -> tuple[tuple[Edit, ...], tuple[Break, ...]]:
    edits, breaks = compare_manifests((before.files, before.graph), (after.files, after.graph))
    old, new = context.declared(before.files), context.declared(after.files)
    found = [*_catalog_edits(old, new, after.graph), *_override_edits(old, new, before.graph)]
    return (
        tuple(dict.fromkeys([*edits, *(edit for edit, _ in found)])),
        tuple(dict.fromkeys([*breaks, *(each for _, each in found if each)])),
    )


def _floor(written: Written) -> Version:
    return lowest_allowed(parse_spec(written.name, written.spec).range or "")


def _catalog_edits(old: PnpmDeclared, new: PnpmDeclared, graph: Graph) -> Iterator[tuple[Edit, Break | None]]:
    for key in dict.fromkeys([*old.catalogs, *new.catalogs]):
        was, now = old.catalogs.get(key), new.catalogs.get(key)
        if was == now:
            continue
        source = old.cite(was) if was else new.cite(new.catalogs[key])
        edit = Edit(source, key[1], was.spec if was else None, now.spec if now else None)
        users = {folder for (folder, _), written in new.ranges.items() if written == now}
        edges = (edge for folder in users for edge in graph.packages[folder].edges if edge.name == key[1])
        locked = [graph.packages[edge.target].release for edge in edges if edge.target]
        outside = [release for release in locked if was and not parse_spec(was.name, was.spec).accepts(*release)]
        if was and outside:
            what = f"{outside[0].version} leaves the catalog's range {was.spec}"
            yield edit, moved(was.name, what, source, _floor(was), version_key(outside[0].version))
        else:
            yield edit, None


def _override_edits(old: PnpmDeclared, new: PnpmDeclared, before: Graph) -> Iterator[tuple[Edit, Break]]:
    for selector in dict.fromkeys([*old.overrides, *new.overrides]):
        was, now = old.overrides.get(selector), new.overrides.get(selector)
        if was and now and was.spec != now.spec:
            edit = Edit(old.cite(was), was.name, was.spec, now.spec)
            what = f"its override {was.spec} becomes {now.spec}"
            yield edit, moved(was.name, what, edit.source, _floor(was), _floor(now))
        elif now and not was:
            edit = Edit(new.cite(now), selector, None, now.spec)
            what = f"a new override, {selector}, holds it at {now.spec}"
            yield edit, moved(now.name, what, edit.source, _replaced(selector, now, before), _floor(now))
        elif was and not now:
            edit = Edit(old.cite(was), selector, was.spec, None)
            yield edit, Break(was.name, f"the override {selector} is removed", edit.source, is_upgrade=False)


def _replaced(selector: str, written: Written, graph: Graph) -> Version:
    """The version that a new override takes the place of."""
    parent, matching = split_name(split_selector(selector)[0])
    parents = [p for p in graph.packages.values() if not parent or (p.name, p.version) == (parent, matching)]
    targets = [e.target for package in parents for e in package.edges if e.name == written.name and e.target]
    versions = [version_key(graph.packages[key].version) for key in targets if not graph.packages[key].is_local]
    return min(versions, default=_floor(written))


def edits_only_ranges(path: str, before: bytes, after: bytes) -> bool:
    def settings(data: bytes) -> dict[str, object]:
        document = parse_yaml(data, path)
        return {key: value for key, value in document.items() if key not in ("catalog", "catalogs", "overrides")}

    def without_overrides(data: bytes) -> bytes:
        manifest = parse_manifest(data, path)
        own = {key: value for key, value in table(manifest, "pnpm").items() if key != "overrides"}
        return Style.of(data).dump_json({**manifest, "pnpm": own, "resolutions": None})

    if path == WORKSPACE_FILE:
        return settings(before) == settings(after)
    return path.endswith(".json") and edits_only_dependencies(path, without_overrides(before), without_overrides(after))
