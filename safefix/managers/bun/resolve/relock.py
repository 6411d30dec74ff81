"""Carries the search's versions into bun.lock, and adds what the search leaves to Bun: peers and bundles."""

from collections import deque
from functools import cached_property

from safefix.ecosystems.node.project.manifest import bundled_names, integrity_of, table, text_of
from safefix.ecosystems.node.search.by_owner.walk import OwnerTree
from safefix.ecosystems.node.search.candidates import Candidates, need_of
from safefix.ecosystems.node.search.locked import Pick
from safefix.ecosystems.node.specs import Spec, parse_spec
from safefix.ecosystems.node.versions import version_key
from safefix.managers.bun.context import BunContext
from safefix.managers.bun.declarations import BunDeclared
from safefix.managers.bun.kind import LOCKFILE
from safefix.managers.bun.lockfile.graph import build_graph, needs_of
from safefix.managers.bun.lockfile.hoist import hoist
from safefix.managers.bun.lockfile.parse import LockEntry
from safefix.managers.bun.lockfile.write import dump_lockfile, new_entry, with_declarations
from safefix.model.errors import RejectedError
from safefix.model.graph import EdgeKind
from safefix.model.project import Files, Release

Links = dict[tuple[str, str], LockEntry | None]
"""By an owner's key and a name. None stands for what is still being fetched, or cannot be had."""


class Relocker:
    def __init__(self, context: BunContext, candidates: Candidates, tree: OwnerTree) -> None:
        self._context, self._candidates, self._catalog, self._tree = context, candidates, candidates.catalog, tree
        self._in_scope = {pick.release for pick in tree.live}
        self._replaced = {str(pick.release): old.key for pick, old in tree.live.items() if old}

    def relock(self, old_files: Files, files: Files) -> Files:
        """`old_files` are those that the lockfile was written for."""
        context, self._old = self._context, self._context.lockfile(files)
        self._entries, self._bundled = dict(self._old.entries), set(self._old.bundled)
        self._was, self._now = context.declared(old_files), context.declared(files)
        links = self._catalog.settle(self._walk)
        if missing := next((pair for pair, entry in links.items() if entry is None), None):
            why = self._catalog.unavailable.get(missing[1], "no published version fits")
            raise RejectedError(f"{missing[1]}, which {missing[0]} needs, cannot be locked: {why}")
        graph = build_graph(context.project, self._now, lambda *pair: links.get(pair), context.machine)
        layout = hoist(graph, None, self._bundled)
        rows = {place: self._entries[key] for place, key in layout.items() if key in self._entries}
        bundled = {place for place in layout if (layout.get(place[:-1]), place[-1]) in self._bundled}
        document = with_declarations(self._old.document, self._was, self._now)
        return {**files, LOCKFILE: dump_lockfile(self._old, document, rows, bundled)}

    def _walk(self) -> Links:
        """Peers come last, when it is known which versions stay."""
        links: Links = {}
        reached: dict[str, LockEntry | None] = dict.fromkeys(self._now.manifests)
        needs, peers = deque[tuple[str, str, str, EdgeKind]](), deque[tuple[str, str, str, EdgeKind]]()

        def visit(owner: str) -> None:
            for need in needs_of(self._now, owner, reached[owner]):
                (peers if "peer" in need[2].groups else needs).append((owner, *need))

        for folder in self._now.manifests:
            visit(folder)
        while needs or peers:
            owner, name, spec, kind = (needs or peers).popleft()
            entry = self._link(
                owner, name, spec, kind, [each for each in reached.values() if each] if not needs else []
            )
            was_absent = owner in self._old.entries and self._old.target(owner, name) is None
            if entry or not (was_absent or "optional" in kind.groups):
                links[owner, name] = entry
            if entry and entry.key not in reached:
                reached[entry.key] = entry
                visit(entry.key)
        return links

    def _link(self, owner: str, name: str, spec: str, kind: EdgeKind, staying: list[LockEntry]) -> LockEntry | None:
        release = self._entries[owner].release if owner not in self._now.manifests else None
        if moved := self._tree.links.get(release or owner, {}).get(name):
            return self._entry(*moved.pick)
        wanted, old = _wanted(self._now, release, name, spec), self._old.target(self._replaced.get(owner, owner), name)
        if "peer" in kind.groups:
            return self._peer(wanted, kind, old, staying, release)
        old_spec = self._was.ranges[owner, name].spec if release is None else spec
        is_as_asked = self._is_locked(release) and wanted == _wanted(self._was, release, name, old_spec)
        if old and (shared := self._shared_fixes.get(old.release)) and wanted.accepts(*shared.release):
            return self._entry(*shared)
        if is_as_asked or (old and (not old.is_published or wanted.accepts(*old.release))):
            return old
        return self._resolve(wanted)

    @cached_property
    def _shared_fixes(self) -> dict[Release, Pick]:
        """Dependents out of scope follow these: a vulnerable copy left at the top could become a peer in scope."""
        successors = {old: new for old, new in self._tree.successors.items() if self._catalog.hits(old)}
        for entry in self._old.entries.values():
            for name, spec, kind in entry.dependencies():
                peer = self._old.target(entry.key, name) if "peer" in kind.groups else None
                if peer and (new := successors.get(peer.release)) and not parse_spec(name, spec).accepts(*new.release):
                    del successors[peer.release]
        return successors

    def _peer(
        self, wanted: Spec, kind: EdgeKind, old: LockEntry | None, staying: list[LockEntry], owner: Release | None
    ) -> LockEntry | None:
        """It follows the package that it had, and brings in a version only if it is required and has none."""
        if old and not old.is_published:
            return old
        successor = self._tree.successors.get(old.release) if old else None
        new, present = (
            self._entry(*successor) if successor else None,
            [e for e in staying if e.release.name == wanted.name],
        )
        is_left = old is not None and old.release not in self._in_scope and owner in self._in_scope
        is_staying = old is not None and any(each.key == old.key for each in present)
        own = [each for each in (new if is_left else None, old if is_staying else None, new) if each]
        is_met = old is not None and wanted.accepts(*old.release)
        if self._is_locked(owner) and not is_met:
            # What was wrong or absent is not this plan's to change.
            return next(iter(own), old if kind is EdgeKind.PEER else None)
        present.sort(key=lambda each: (each.release in self._in_scope, version_key(each.release.version)), reverse=True)
        fitting = next((each for each in (*own, *present) if wanted.accepts(*each.release)), None)
        if fitting or kind is EdgeKind.OPTIONAL_PEER:
            return fitting or next(iter(own), None)
        return old if is_met else next(iter(present), None) or self._resolve(wanted)

    def _is_locked(self, owner: Release | None) -> bool:
        return owner is None or str(owner) in self._old.entries

    def _resolve(self, wanted: Spec) -> LockEntry | None:
        release = self._candidates.default_for(wanted, (e.release for e in self._entries.values() if e.is_published))
        return self._entry(release) if release else None

    def _entry(self, release: Release, key: str | None = None) -> LockEntry | None:
        key = key if key in self._entries else str(release)
        if key not in self._entries and (manifest := self._catalog.complete_manifest(release)):
            address = self._context.hosts.address_for(release, text_of(table(manifest, "dist"), "tarball"))
            # An older Bun records no `libc`, and installs the builds for each.
            fields = manifest if self._has_libc else {**manifest, "libc": None}
            self._entries[key] = new_entry(release, address, integrity_of(manifest) or "", fields)
            self._bundled |= {(key, name) for name in bundled_names(manifest)}
        return self._entries.get(key)

    @cached_property
    def _has_libc(self) -> bool:
        return self._old.version > 1 or any("libc" in entry.fields for entry in self._old.entries.values())


def _wanted(declared: BunDeclared, owner: Release | None, name: str, spec: str) -> Spec:
    """After overrides. A workspace has no `owner`."""
    rules = declared.rules.follow_into(owner) if owner else declared.rules
    return need_of(rules, name, spec).spec if declared.overrides else parse_spec(name, spec)
