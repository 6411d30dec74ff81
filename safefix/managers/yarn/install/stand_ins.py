"""The files that Yarn reads during an install, so that it fetches nothing and leaves absent workspaces absent."""

import glob
from collections.abc import Mapping
from pathlib import Path

from safefix.ecosystems.node.project.manifest import manifest_path, table, text_of
from safefix.managers.yarn.context import YarnContext
from safefix.managers.yarn.lockfile.parse import LockEntry, YarnLockfile
from safefix.managers.yarn.lockfile.write import dump_lockfile
from safefix.model.graph import EdgeKind
from safefix.model.plan import Target
from safefix.model.project import ROOT, Files
from safefix.system.text import Style


def entries_to_fetch(context: YarnContext, files: Files, target: Target) -> dict[str, LockEntry]:
    """By descriptor. Yarn fetches even the groups that it omits, and would fetch other platforms' packages too."""
    declared, packages = context.declared(files), target.graph.packages

    def is_needed(entry: LockEntry, kind: EdgeKind) -> bool:
        package = packages.get(str(entry.release))
        is_unwanted = "optional" in target.scope.omit or package is None or not package.fits_machine
        return kind is not EdgeKind.OPTIONAL or not is_unwanted

    asked = declared.descriptors(target.graph.workspaces_among(target.wanted))
    return context.lockfile(files).below([*asked, *declared.forced], is_needed)


def stand_in_lockfile(
    lockfile: YarnLockfile, fetched: Mapping[str, LockEntry], archives: Mapping[LockEntry, Path]
) -> bytes:
    """With the path of each archive that the cache lacks, and without the optional packages that are not fetched."""
    entries = {}
    for entry in dict.fromkeys(fetched.values()):
        optional = table(entry.fields, "optionalDependencies").items()
        fields = {**entry.fields, "optionalDependencies": {n: spec for n, spec in optional if f"{n}@{spec}" in fetched}}
        if entry in archives:
            _, mark, sha1 = text_of(entry.fields, "resolved").partition("#")
            fields["resolved"] = f"file:{archives[entry].as_posix()}{mark}{sha1}"
        entries[entry] = LockEntry(entry.descriptors, fields)
    return dump_lockfile(lockfile, lockfile.by_descriptor | {each: entries[entry] for each, entry in fetched.items()})


def stand_in_manifest(context: YarnContext, files: Files, target: Target) -> Files:
    """The root's, with only the workspaces that are to be installed. Nothing if those are all of them."""
    folders = target.graph.workspaces_among(target.wanted)
    if folders == target.graph.starts.keys():
        return {}
    manifest, path = context.declared(files).manifests[ROOT], manifest_path(ROOT)
    patterns = [glob.escape(folder) for folder in sorted(folders - {ROOT})]
    return {
        path: Style.of(files[path]).dump_json(
            {**manifest, "workspaces": {**table(manifest, "workspaces"), "packages": patterns}}
        )
    }
