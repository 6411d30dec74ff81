"""The nested `dependencies` of lockfile versions 1 and 2, as npm derives them from `packages`."""

from collections.abc import Mapping

from safefix.ecosystems.node.project.manifest import text_of
from safefix.ecosystems.node.project.overrides import Override
from safefix.ecosystems.node.tree.paths import split_slot
from safefix.managers.npm.lockfile.graph import declared_by
from safefix.managers.npm.lockfile.parse import FLAGS, Entries, Entry, collated, in_lockfile_order


def legacy_entry(path: str, entry: Entry, context: Override | None = None) -> Entry:
    """Of a package from a registry, without what lies inside it. `context` has the overrides that hold below it."""
    legacy = {key: entry[key] for key in ("version", "resolved", "integrity", "extraneous", *FLAGS) if key in entry}
    if "name" in entry:
        legacy["version"] = f"npm:{entry['name']}@{text_of(entry, 'version')}"
    legacy |= {"bundled": True} if entry.get("inBundle") else {}
    return in_lockfile_order(legacy | _requires(path, entry, context))


def legacy_section(entries: Entries, old: Entries, contexts: Mapping[str, Override]) -> dict[str, Entry]:
    """`old` has the present section by path, for the links."""
    children: dict[str, list[tuple[str, str]]] = {}
    for path in entries:
        if parts := split_slot(path):
            children.setdefault(parts[0], []).append((parts[1], path))

    def section(owner: str, above: tuple[str, ...]) -> dict[str, Entry]:
        found = {}
        for name, path in sorted(children.get(owner, ()), key=lambda child: collated(child[0])):
            folder = text_of(entries[path], "resolved") if entries[path].get("link") else path
            if folder in above:
                continue
            own = legacy_entry(path, entries[path], contexts.get(path)) if folder == path else link(path, folder)
            inside = section(folder, (*above, owner))
            found[name] = own | ({"dependencies": inside} if inside else {})
        return found

    def link(path: str, folder: str) -> Entry:
        """Only its ranges can have changed. npm spells a `file:` dependency in its own way."""
        was = {key: value for key, value in old.get(path, {}).items() if key != "dependencies"}
        now = _requires(folder, entries.get(folder, {}), contexts.get(folder)).get("requires", {})
        ranges = {n: now.get(n, s) if not s.startswith("file:") else s for n, s in was.get("requires", {}).items()}
        return {"version": f"file:{folder}"} | was | ({"requires": ranges} if ranges else {})

    return section("", ())


def _requires(path: str, entry: Entry, context: Override | None) -> Entry:
    """A package with peers alone has an empty table."""
    declared = list(declared_by(path, entry))
    own = ((name, spec) for name, spec, kind in declared if "peer" not in kind.groups)
    rules = ((name, spec, context.follow(name, spec)[1] if context else None) for name, spec in own)
    return {"requires": {name: rule.value if rule else spec for name, spec, rule in rules}} if declared else {}
