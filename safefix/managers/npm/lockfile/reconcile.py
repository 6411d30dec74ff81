"""Takes from npm's new lockfile only what really changed, and writes it in the old one's conventions."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from safefix.ecosystems.node.project.manifest import SECTIONS, table, text_of
from safefix.ecosystems.node.tree.paths import name_in, path_of, split_slot
from safefix.managers.npm.context import NpmContext
from safefix.managers.npm.lockfile.dropped import dropped_optionals, dropped_peers
from safefix.managers.npm.lockfile.graph import flags_of
from safefix.managers.npm.lockfile.legacy import legacy_entry
from safefix.managers.npm.lockfile.parse import (
    FLAGS,
    Entries,
    Entry,
    NpmLockfile,
    collated,
    in_lockfile_order,
    legacy_entries,
)
from safefix.model.errors import PlanError
from safefix.model.graph import Graph
from safefix.model.project import Files
from safefix.model.resolution import Resolution
from safefix.system.text import Style


def reconcile(
    context: NpmContext, before: Files, graph: Graph, after: Files, draft: Resolution | None = None
) -> tuple[Files, Graph]:
    """Returns the files to apply, and their graph.

    `after` holds what npm wrote, as version 2 or 3. It started from `draft`, or else from `before`.
    """
    name, old, new = context.lockfile_name, context.lockfile(before), context.lockfile(after)
    resolved = draft.graph if draft and draft.files is after else context.graph_of(new.entries, after)
    if any(
        entry.get("link") and _moved_link(old.entries.get(path), entry, after) for path, entry in new.entries.items()
    ):
        raise PlanError(f"{name}: a dependency on a folder by absolute path cannot be planned; make the path relative")
    merger = _Merger(context, old, _reflagged(old, new, graph, resolved))
    entries = {path: merger.merge(path, entry) for path, entry in new.entries.items()}
    given, given_graph = (context.lockfile(draft.files), draft.graph) if draft else (old, graph)
    peers = [] if given is new else dropped_peers(given_graph, context.unmet(after, resolved), entries)
    lost = {path: old.entries[path] for path in dropped_optionals(graph, resolved, entries)}
    lost |= {path: merger.merge(path, given.entries[path]) for path in peers}
    if lost:
        entries = dict(sorted((entries | lost).items(), key=lambda pair: collated(pair[0])))
    document = dict(old.document)
    if old.version > 1:
        document["packages"] = entries
    if old.version == 1 or "dependencies" in old.document:
        document["dependencies"] = merger.merge_legacy(new, lost)
    data = before[name] if document == old.document else Style.of(before[name]).dump_json(document)
    # A version 1 file has no place for peers and platforms, but the plan should still know them.
    full = (
        {path: {**new.entries.get(path, {}), **entry} for path, entry in entries.items()}
        if old.version == 1
        else entries
    )
    return {**after, name: data}, context.graph_of(
        _with_peers_from(new.entries, full) if old.version == 1 else full, after
    )


def _with_peers_from(complete: Entries, entries: Entries) -> Entries:
    return {
        path: entry | {key: complete[path].get(key, {}) for key in SECTIONS if path in complete}
        for path, entry in entries.items()
    }


def _moved_link(old: Entry | None, new: Entry, after: Files) -> bool:
    """npm records a linked folder relative to the project, which here is the scratch copy."""
    target = text_of(new, "resolved")
    return target.startswith("..") and target != (old or {}).get("resolved") and f"{target}/package.json" not in after


def _reflagged(old: NpmLockfile, new: NpmLockfile, before: Graph, after: Graph) -> set[str]:
    """Paths whose flags have a reason to change. Versions of npm disagree on flags, which is no reason."""
    if old.version > 1 and any(
        _needs(old.entries.get(p, {})) != _needs(new.entries.get(p, {})) for p in map(path_of, before.starts)
    ):
        return set(new.entries)
    was, now = flags_of(before), flags_of(after)
    return {key for key, flags in now.items() if was.get(key) != flags}


def _needs(entry: Entry) -> list[set[str]]:
    return [set(table(entry, section)) for section in SECTIONS]


class _Merger:
    def __init__(self, context: NpmContext, old: NpmLockfile, reflagged: set[str]) -> None:
        self._context, self._old, self._reflagged = context, old, reflagged
        self._by_release = {_identity(path, entry): entry for path, entry in old.entries.items() if split_slot(path)}
        self._bases: dict[str | None, Counter[str | None]] = {}
        for path, entry in old.entries.items():
            name, address = _identity(path, entry)[0], text_of(entry, "resolved")
            if (
                split_slot(path)
                and not entry.get("link")
                and not entry.get("inBundle")
                and (not address or f"/{name}/-/" in address)
            ):
                base = address.rpartition(f"{name}/-/")[0] or None
                self._bases.setdefault(context.settings.scoped_registry(name), Counter())[base] += 1

    def merge(self, path: str, entry: Entry) -> Entry:
        old = self._old.entries.get(path)
        if entry is old:
            return entry
        if split_slot(path) is None:
            is_same = old is not None and all(table(old, key) == table(entry, key) for key in SECTIONS)
            return old if old is not None and is_same and path not in self._reflagged else in_lockfile_order(entry)
        if old is not None and _is_same(path, old, entry):
            return _with_flags(old, entry) if path in self._reflagged else old
        twin = self._by_release.get(_identity(path, entry))
        if twin is not None and _is_same(path, twin, entry):
            # Only an alias has a name.
            named = {key: value for key, value in twin.items() if key != "name"}
            return _with_flags({"name": entry["name"]} | named if "name" in entry else named, entry)
        return in_lockfile_order(self._addressed(_identity(path, entry)[0], entry))

    def merge_legacy(self, new: NpmLockfile, lost: Entries) -> dict[str, Any]:
        """Rebuilds the nested `dependencies`, keeping each old entry that still holds."""
        old = dict(legacy_entries(self._old.document, self._old.label))
        merged: dict[str, Entry] = {}
        top: dict[str, Any] = {}
        entries = {**new.entries, **lost}
        put_back = ((path, legacy_entry(path, lost[path])) for path in sorted(lost) if split_slot(path))
        for path, entry in [*legacy_entries(new.document, new.label), *put_back]:
            was, modern = old.get(path), self._old.entries.get(path)
            is_unchanged = modern and _is_same(path, modern, entries.get(path, {}))
            if was and modern and is_unchanged and (path in lost or not modern.get("link")):
                kept = _with_flags(was, entry) if path in self._reflagged else was
            else:
                kept = self._addressed(_identity(path, entries.get(path, {}))[0], entry)
            merged[path] = {key: value for key, value in kept.items() if key != "dependencies"}
            if new.entries.get(path, {}).get("link"):
                merged.setdefault(text_of(new.entries[path], "resolved"), merged[path])
            owner, name = split_slot(path) or ("", path)
            (merged[owner].setdefault("dependencies", {}) if owner in merged else top)[name] = merged[path]
        return top

    def _addressed(self, name: str, entry: Entry) -> Entry:
        address = text_of(entry, "resolved")
        if not address.startswith(("http://", "https://")) or f"/{name}/-/" not in address:
            return entry
        settings = self._context.settings
        votes = self._bases.get(settings.scoped_registry(name))
        if votes:
            base = votes.most_common(1)[0][0]
        elif (
            settings.is_on("omit-lockfile-registry-resolved")
            if not self._bases
            else all(v.most_common(1)[0][0] is None for v in self._bases.values())
        ):
            base = None
        else:
            return entry
        if base is None:
            return {key: value for key, value in entry.items() if key != "resolved"}
        return entry | {"resolved": f"{base}{name}/-/{address.rpartition(f'{name}/-/')[2]}"}


def _identity(path: str, entry: Mapping[str, Any]) -> tuple[str, str]:
    return text_of(entry, "name") or name_in(path), text_of(entry, "version")


def _is_same(path: str, old: Entry, new: Entry) -> bool:
    addresses = text_of(old, "resolved"), text_of(new, "resolved")
    if any(address and "/-/" not in address for address in addresses) and not (
        old.get("integrity") and old["integrity"] == new.get("integrity")
    ):
        # Git and links are known by their address, in which npm may respell all but the commit.
        return addresses[0].rpartition("#")[2] == addresses[1].rpartition("#")[2] and _identity(path, old)[1] in (
            "",
            _identity(path, new)[1],
        )
    return _identity(path, old) == _identity(path, new) and bool(old.get("inBundle")) == bool(new.get("inBundle"))


def _with_flags(entry: Entry, model: Entry) -> Entry:
    if all(bool(entry.get(flag)) == bool(model.get(flag)) for flag in (*FLAGS, "extraneous")):
        return entry
    unflagged = {key: value for key, value in entry.items() if key not in (*FLAGS, "extraneous")}
    return in_lockfile_order(unflagged | {flag: True for flag in (*FLAGS, "extraneous") if model.get(flag)})
