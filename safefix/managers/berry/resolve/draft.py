"""A first yarn.lock for the search's versions. It is enough for a graph, and for Yarn to complete."""

import json
from collections.abc import Mapping
from urllib.parse import quote

from safefix.ecosystems.node.project.manifest import Manifest, strings, table, text_of
from safefix.ecosystems.node.registry.locked_hosts import usual_path
from safefix.ecosystems.node.search.candidates import Candidates
from safefix.ecosystems.node.specs import parse_spec, split_name
from safefix.managers.berry.context import BerryContext
from safefix.managers.berry.lockfile.graph import Walk
from safefix.managers.berry.lockfile.parse import METADATA, BerryLockfile, LockEntry, descriptor_of, spec_of
from safefix.managers.yarn.kind import LOCKFILE
from safefix.model.errors import RejectedError
from safefix.model.graph import EdgeKind, Graph
from safefix.model.project import Files, Release


def draft_lockfile(
    context: BerryContext, candidates: Candidates, files: Files, graph: Graph, chosen: Mapping[str, Release]
) -> Files:
    """Descriptors get their `chosen` version, and the rest stay. `graph` is that of the old lockfile in `files`."""
    old, declared, catalog = context.lockfile(files), context.declared(files), candidates.catalog
    entries, locked = dict(old.entries), dict[str, LockEntry | None]()

    def entry_for(release: Release | None) -> LockEntry | None:
        if release and str(release) not in entries and (manifest := catalog.complete_manifest(release)):
            entries[str(release)] = _new_entry(release, manifest)
        return entries.get(str(release))

    def lookup(descriptor: str) -> LockEntry | None:
        if descriptor in chosen:
            locked[descriptor] = entry_for(chosen[descriptor])
        elif found := old.find(descriptor):
            locked[descriptor := found] = old.by_descriptor[found]
        elif descriptor not in locked:
            name, spec = split_name(descriptor)
            known = [*chosen.values(), *(entry.release for entry in old.entries.values() if entry.protocol == "npm")]
            locked[descriptor] = entry_for(candidates.default_for(parse_spec(name, spec_of(spec)), known))
        return locked[descriptor]

    def walk() -> None:
        locked.clear()
        walked = Walk(context.project, declared, context.extensions, lookup)
        for folder in graph.starts:
            # What Yarn adds by itself stands in no manifest.
            extra = (e[:3] for e in graph.packages[folder].edges if e.kind is EdgeKind.OPTIONAL)
            walked.add(folder, None, [each for each in extra if (folder, each[0]) not in declared.ranges])

    catalog.settle(walk)
    if missing := next((descriptor for descriptor, entry in locked.items() if entry is None), None):
        why = catalog.unavailable.get(split_name(missing)[0], "no published version fits")
        raise RejectedError(f"{missing} cannot be locked: {why}")
    return {**files, LOCKFILE: _dump(old, {descriptor: entry for descriptor, entry in locked.items() if entry})}


def _dump(old: BerryLockfile, locked: Mapping[str, LockEntry]) -> bytes:
    """With the workspaces, and the patches of what stays."""
    descriptors: dict[LockEntry, list[str]] = {}
    for descriptor, entry in locked.items():
        descriptors.setdefault(entry, []).append(descriptor)
    for descriptor, entry in (pair for pair in old.by_descriptor.items() if pair[0] not in locked):
        source = old.find(descriptor_of(*split_name(descriptor))) if entry.protocol == "patch" else None
        if entry.protocol == "workspace" or (source and locked.get(source) is old.by_descriptor[source]):
            descriptors.setdefault(entry, []).append(descriptor)
    return _as_yaml({METADATA: old.metadata} | {", ".join(own): entry.fields for entry, own in descriptors.items()})


def dropped_entries(old: BerryLockfile, draft: BerryLockfile) -> bytes:
    """To append to a draft. Yarn adds node-gyp by itself, and has to find that locked, with its checksum."""
    dropped = ((key, entry) for key, entry in old.by_descriptor.items() if key not in draft.by_descriptor)
    return _as_yaml({key: entry.fields for key, entry in dropped if entry.protocol == "npm"})


def _as_yaml(document: Mapping[str, object]) -> bytes:
    # JSON is YAML too, and `?` admits a key of any length.
    return "".join(f"? {json.dumps(key)}\n: {json.dumps(fields)}\n" for key, fields in document.items()).encode()


def _new_entry(release: Release, manifest: Manifest) -> LockEntry:
    address, optional = text_of(table(manifest, "dist"), "tarball"), table(manifest, "optionalDependencies")
    elsewhere = "" if address.endswith(usual_path(release)) else f"::__archiveUrl={quote(address, safe='')}"
    conditions = [
        f"{'!' * (v[0] == '!')}{key}={v.lstrip('!')}"
        for key in ("os", "cpu", "libc")
        for v in strings(manifest.get(key))
        if v
    ]
    fields = {
        "version": release.version,
        "resolution": f"{release.name}@npm:{release.version}{elsewhere}",
        "dependencies": table(manifest, "dependencies") | optional,
        "peerDependencies": table(manifest, "peerDependencies"),
        "dependenciesMeta": {name: {"optional": True} for name in optional},
        "conditions": " & ".join(conditions),
        "languageName": "node",
        "linkType": "hard",
    }
    return LockEntry({key: value for key, value in fields.items() if value})
