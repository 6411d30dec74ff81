"""The ranges that `--bump-pins` and `--allow-major` may change, in manifests, catalogs and overrides."""

from collections.abc import Mapping

from safefix.ecosystems.node.project.manifest import manifest_path, parse_manifest, table
from safefix.ecosystems.node.project.pins import Pin, pin_of
from safefix.ecosystems.node.search.by_owner.walk import OwnerTree
from safefix.ecosystems.node.specs import parse_spec
from safefix.ecosystems.node.versions import version_key
from safefix.managers.pnpm.declarations.declared import PnpmDeclared, Written
from safefix.managers.pnpm.names import WORKSPACE_FILE
from safefix.model.project import ROOT, Files, Scope
from safefix.model.settings import Settings
from safefix.system.formats import edited
from safefix.system.formats.yaml_file import with_entries
from safefix.system.text import Style, decode

_MANIFEST = manifest_path(ROOT)


def find_pins(declared: PnpmDeclared, scope: Scope, settings: Settings) -> dict[Written, Pin]:
    """A package that is named can be held by a workspace out of scope, if it comes in as a peer."""
    in_scope = (
        written
        for (folder, name), written in declared.ranges.items()
        if folder in scope.workspaces or name in settings.allow_major
    )
    found = {
        written: pin_of(*written, bump_pins=settings.bump_pins, majors=settings.allow_major)
        for written in (*in_scope, *declared.overrides.values())
        if written.place[0] != "peerDependencies"
    }
    return {written: pin for written, pin in found.items() if pin}


def rewritten(files: Files, specs: Mapping[Written, str]) -> Files:
    """Every other byte of each file stays as it is."""
    result = dict(files)
    for file in {written.file for written in specs}:
        values = {written.place: spec for written, spec in specs.items() if written.file == file}
        result[file] = edited(file, files[file], values)
    return result


def outgrown(pins: Mapping[Written, Pin], declared: PnpmDeclared, tree: OwnerTree) -> dict[Written, str]:
    """The new range of each pin that does not admit what the loosened search chose."""
    versions: dict[Written, list[str]] = {}
    for owner, links in tree.links.items():
        for alias, link in links.items():
            own = declared.ranges.get((owner, alias)) if isinstance(owner, str) else None
            for written in (own, declared.written_for(link.rule) if link.rule else None):
                if written and written in pins and not parse_spec(alias, written.spec).accepts(*link.pick.release):
                    versions.setdefault(written, []).append(link.pick.release.version)
    return {written: pins[written].moved_to(max(found, key=version_key)) for written, found in versions.items()}


def can_override(declared: PnpmDeclared) -> bool:
    """From pnpm 11 overrides stand in the workspace file alone, and a fix makes no new files."""
    return declared.reads_manifest_settings or WORKSPACE_FILE in declared.files


def with_new_overrides(files: Files, declared: PnpmDeclared, tree: OwnerTree) -> Files:
    """Each is exact, and for one version of one parent, so it lapses when that parent moves on."""
    overrides = {
        f"{owner}>{alias}": link.pick.release.version
        for owner, links in sorted(tree.links.items(), key=lambda item: str(item[0]))
        for alias, link in links.items()
        if link.needs_override
    }
    if not overrides:
        return files
    is_in_manifest = declared.overrides and not table(declared.workspace, "overrides")
    if WORKSPACE_FILE in files and not is_in_manifest:
        style, text = Style.of(files[WORKSPACE_FILE]), decode(files[WORKSPACE_FILE])
        place = declared.grouped("overrides", "rules")[0]
        return {**files, WORKSPACE_FILE: style.encode(with_entries(text, place, overrides, style.newline))}
    manifest = parse_manifest(files[_MANIFEST], _MANIFEST)
    own = table(manifest, "pnpm")
    manifest["pnpm"] = {**own, "overrides": {**table(own, "overrides"), **overrides}}
    return {**files, _MANIFEST: Style.of(files[_MANIFEST]).dump_json(manifest)}
