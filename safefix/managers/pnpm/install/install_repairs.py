"""Repairs around a filtered install, after which pnpm's records are stale and old versions remain."""

import json
import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from safefix.ecosystems.node.project.manifest import programs, read_installed_manifest
from safefix.ecosystems.node.tree.folders import slots
from safefix.ecosystems.node.tree.paths import MODULES
from safefix.managers.pnpm.lockfile.blocks import texts_of, with_blocks
from safefix.managers.pnpm.names import CURRENT_LOCKFILE, HOISTED, LINKED_SKILLS, MODULES_RECORD
from safefix.managers.pnpm.tree import links
from safefix.model.plan import Target
from safefix.model.project import Scope
from safefix.system.files import make_junction, remove, write_atomically


def _read(file: Path) -> str:
    return file.read_text(encoding="utf-8", errors="replace") if file.is_file() else ""


def record_groups(root: Path, scope: Scope) -> None:
    """pnpm deletes a tree that was installed with other groups, instead of adding the difference."""
    edited = text = _read(root / MODULES_RECORD)
    for group in ("dev", "optional"):
        value = str(group not in scope.omit).lower()
        edited = re.sub(rf'(\b{group}Dependencies"?: )(?:true|false)', rf"\g<1>{value}", edited, count=1)
    if edited != text:
        write_atomically(root / MODULES_RECORD, edited.encode())


@contextmanager
def skills_unrecorded(root: Path) -> Iterator[None]:
    """pnpm removes the links to agent skills that its record lists, once it is told to link none."""

    def rewrite(skills: list[str]) -> None:
        record = json.loads(_read(root / MODULES_RECORD))
        write_atomically(root / MODULES_RECORD, json.dumps({**record, LINKED_SKILLS: skills}, indent=2).encode())

    text = _read(root / MODULES_RECORD)
    linked = json.loads(text).get(LINKED_SKILLS) if LINKED_SKILLS in text and text.startswith("{") else None
    if linked:
        rewrite([])
    yield
    if linked:
        rewrite(linked)


def forget(root: Path, planned: str, snapshots: Collection[str]) -> None:
    """pnpm does not look at the links of a package whose dependencies its record shows as up to date."""
    if record := _read(root / CURRENT_LOCKFILE):
        wanted, recorded = texts_of(planned, "snapshots"), texts_of(record, "snapshots")
        untrue = {
            each: f"  {json.dumps(each)}: {{}}" for each in snapshots if recorded.get(each) == wanted.get(each, "")
        }
        if untrue:
            write_atomically(root / CURRENT_LOCKFILE, with_blocks(record, "snapshots", untrue).encode())


def record_as_installed(root: Path, planned: str, snapshots: Collection[str]) -> None:
    """After a filtered install, pnpm 10 writes the old dependencies back over the new ones in its record."""
    if record := _read(root / CURRENT_LOCKFILE):
        wanted = texts_of(planned, "snapshots")
        mended = with_blocks(record, "snapshots", {each: wanted[each] for each in snapshots if each in wanted})
        if mended != record:
            write_atomically(root / CURRENT_LOCKFILE, mended.encode())


def hoisted_links(root: Path) -> dict[str, str]:
    """By path, the folder of the virtual store that each link in the two shared folders leads to."""
    paths = (path for folder in (HOISTED, MODULES) for path in slots(root, folder))
    return {path: key for path in paths if (key := links.entry_behind(root, path))}


def remove_link(root: Path, path: str) -> None:
    """With the shims of its package's programs."""
    folder = path[: path.rindex(MODULES) + len(MODULES)]
    for name in programs(read_installed_manifest(root / path) or {}):
        for suffix in ("", ".cmd", ".CMD", ".ps1"):
            remove(root / folder / ".bin" / (name + suffix))
    remove(root / path)


def mend_hoisting(root: Path, before: Mapping[str, str], target: Target, unlinked: Collection[str]) -> None:
    """Leads each hoisted link of a version that goes to one that stays. pnpm misses those deep in the tree."""
    now, packages = hoisted_links(root), target.graph.packages
    staying = {
        packages[key].name: key
        for key in (*sorted(target.wanted), *sorted(target.written))
        if not packages[key].is_local
    }
    for path, key in {**before, **now}.items():
        if key not in target.removed or path in unlinked:
            continue
        name = path.rpartition(f"{MODULES}/")[2]
        if name not in staying:
            remove_link(root, path)
            continue
        remove(root / path)
        _link(root / staying[name] / MODULES / name, root / path)


def _link(folder: Path, link: Path) -> None:
    link.parent.mkdir(exist_ok=True)
    if os.name == "nt":
        make_junction(folder, link)
    else:
        link.symlink_to(os.path.relpath(folder, link.parent))
