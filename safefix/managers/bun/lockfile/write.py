"""Writes bun.lock as Bun would. A row that stays keeps its text."""

import copy
import json
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from safefix.ecosystems.node.project.manifest import SECTIONS, Manifest, strings, table
from safefix.ecosystems.node.tree.popular_first import Nesting
from safefix.managers.bun.declarations import BunDeclared
from safefix.managers.bun.lockfile.parse import BunLockfile, LockEntry
from safefix.model.project import ROOT, Release

_FIELD_ORDER = ("dependencies", "optionalDependencies", "peerDependencies", "optionalPeers", "bundled")
_PLATFORMS = {
    "os": ("aix", "android", "darwin", "freebsd", "linux", "openbsd", "sunos", "win32"),
    "cpu": ("arm", "arm64", "ia32", "mips", "mipsel", "ppc", "ppc64", "s390", "s390x", "x32", "x64"),
    "libc": ("glibc", "musl"),
}
_WITH_PARENT_OVERRIDES = 3


def new_entry(release: Release, address: str, integrity: str, manifest: Manifest) -> LockEntry:
    """What Bun records of a published manifest. A name stands in one section only."""
    fields: dict[str, Any] = {}
    taken: set[str] = set()
    for section in ("optionalDependencies", "dependencies", "peerDependencies"):
        own = sorted(table(manifest, section).items())
        fields[section] = {name: spec for name, spec in own if isinstance(spec, str) and name not in taken}
        taken |= fields[section].keys()
    meta = table(manifest, "peerDependenciesMeta")
    fields["optionalPeers"] = [name for name in fields["peerDependencies"] if table(meta, name).get("optional")]
    for key, known in _PLATFORMS.items():
        if (listed := strings(manifest.get(key))) and listed != ["any"]:
            words = [word for word in listed if word.removeprefix("!") in known] or ["none"]
            fields[key] = words if words[1:] else words[0]
    fields |= {"bin": manifest["bin"]} if manifest.get("bin") else {"binDir": table(manifest, "directories").get("bin")}
    return LockEntry([str(release), address, _in_order(fields), integrity])


def _in_order(fields: Manifest) -> dict[str, Any]:
    return {key: fields[key] for key in (*_FIELD_ORDER, *fields) if fields.get(key)}


def with_declarations(document: Manifest, was: BunDeclared, now: BunDeclared) -> Manifest:
    """The lockfile holds a copy of each range and override."""
    document = copy.deepcopy(dict(document))
    for folder, manifest in now.manifests.items():
        entry = table(document["workspaces"], "" if folder == ROOT else folder)
        for section in (each for each in SECTIONS if table(manifest, each) != table(was.manifests[folder], each)):
            entry[section] = {
                name: table(manifest, section).get(name, old) for name, old in table(entry, section).items()
            }
    for (catalog, name), each in now.catalogs.items():
        entries = table(table(document, "catalogs"), catalog) or table(document, "catalog")
        entries |= {name: each.spec} if name in entries else {}
    if (overrides := _overrides(now)) != _overrides(was):
        is_flat = all(isinstance(value, str) and "@" not in key[1:] for key, value in overrides.items())
        document |= {"overrides": overrides} | ({} if is_flat else {"lockfileVersion": _WITH_PARENT_OVERRIDES})
    # New overrides go where Bun has them.
    return dict(sorted(document.items(), key=lambda section: section[0].startswith("catalog")))


def _overrides(declared: BunDeclared) -> dict[str, Any]:
    found: dict[str, dict[str, str]] = {}
    for parent, target, each in declared.overrides:
        key, inner = (parent, target) if parent else (target, ".")
        # A key with a range always has an object.
        found.setdefault(key, {})[inner] = declared.referenced(each).spec
    flat = {key: own["."] for key, own in found.items() if own.keys() == {"."} and "@" not in key[1:]}
    return {key: flat.get(key) or dict(sorted(found[key].items())) for key in sorted(found)}


def dump_lockfile(
    old: BunLockfile, document: Manifest, rows: Mapping[Nesting, LockEntry], bundled: Collection[Nesting] = ()
) -> bytes:
    """`document` has the sections other than `packages`."""
    head = "".join(f"  {line}\n" for key in document if key != "packages" for line in _lines(key, document[key]))
    places = sorted(rows, key=lambda place: (len(place), place))
    body = "\n".join(f"    {_inline('/'.join(at))}: {_row(rows[at], is_bundled=at in bundled)},\n" for at in places)
    packages = f"{{\n{body}  }}" if body else "{}"
    return old.style.with_newlines(f'{{\n{head}  "packages": {packages}\n}}\n')


def _row(entry: LockEntry, *, is_bundled: bool) -> str:
    if is_bundled == bool(entry.fields.get("bundled")):
        return entry.text or _inline(entry.row)
    fields = _in_order({**entry.fields, "bundled": is_bundled})
    return _inline([fields if each is entry.fields else each for each in entry.row])


def _inline(value: object) -> str:
    if isinstance(value, dict) and value:
        return "{ " + ", ".join(f"{_inline(key)}: {_inline(each)}" for key, each in value.items()) + " }"
    return f"[{', '.join(map(_inline, value))}]" if isinstance(value, list) else json.dumps(value, ensure_ascii=False)


def _lines(key: str | None, value: object) -> Iterator[str]:
    label = "" if key is None else f"{_inline(key)}: "
    if not (isinstance(value, dict | list) and value):
        yield f"{label}{_inline(value)},"
        return
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    members = value.items() if isinstance(value, dict) else ((None, each) for each in value)
    yield from (label + opening, *(f"  {line}" for member in members for line in _lines(*member)), f"{closing},")
