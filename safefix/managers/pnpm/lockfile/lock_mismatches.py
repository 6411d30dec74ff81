"""Whether the lockfile still says what the project's files ask for."""

from collections.abc import Iterable, Iterator

from safefix.ecosystems.node.project.catalogs import catalog_of
from safefix.ecosystems.node.project.manifest import manifest_path, strings, table
from safefix.ecosystems.node.project.npmrc import Npmrc
from safefix.ecosystems.node.project.overrides import REMOVED
from safefix.managers.pnpm.declarations import PnpmDeclared
from safefix.managers.pnpm.lockfile.parse import SECTIONS, PnpmLockfile
from safefix.managers.pnpm.names import WORKSPACE_FILE, is_runtime
from safefix.managers.pnpm.settings.layouts import dashed
from safefix.model.declaration import Declaration
from safefix.model.graph import EdgeKind
from safefix.system.files import digest

# Those that a lockfile records, with their defaults.
_LOCKED_SETTINGS = {
    "autoInstallPeers": "true",
    "dedupePeers": "false",
    "excludeLinksFromLockfile": "false",
    "injectWorkspacePackages": "false",
    "peersSuffixMaxLength": "1000",
}


def mismatches(lockfile: PnpmLockfile, declared: PnpmDeclared) -> Iterator[str]:
    """Each as the place and the problem."""
    locked = table(lockfile.document, "overrides")
    for selector, written in declared.overrides.items():
        if locked.get(selector) != written.spec:
            yield f"{declared.cite(written)}: it does not have the override {selector}: {written.spec}"
    # A config dependency can bring overrides of its own.
    if not table(declared.settings, "configDependencies"):
        for selector in locked.keys() - declared.overrides.keys():
            yield f"{WORKSPACE_FILE} and package.json: they no longer override {selector}"
    for folder in sorted(lockfile.importers.keys() - declared.manifests.keys()):
        if lockfile.importers[folder]:
            yield f"{WORKSPACE_FILE}: {folder} is locked, but is not one of its workspaces"
    yield from workspace_mismatches(lockfile, declared, declared.manifests)


def may_be_outdated(lockfile: PnpmLockfile, declared: PnpmDeclared, settings: Npmrc) -> bool:
    """Whether it may have been made with other settings than the present ones. Only pnpm can tell for sure."""
    document, locked = lockfile.document, table(lockfile.document, "settings")
    patches = table(document, "patchedDependencies")
    hashes = {selector: table(patches, selector).get("hash", entry) for selector, entry in patches.items()}
    written = {
        selector: digest(declared.files.get(path, b"").replace(b"\r\n", b"\n"))
        for selector, path in declared.patch_files.items()
    }
    ignored = "ignoredOptionalDependencies"
    optional = (
        (folder, each.name)
        for folder in declared.manifests
        for each, kind in declared.direct(folder)
        if kind is EdgeKind.OPTIONAL
    )
    return (
        hashes != written
        or bool(document.get("packageExtensionsChecksum") or declared.settings.get("packageExtensions"))
        or set(strings(document.get(ignored))) != set(settings.values(dashed(ignored)))
        or any(str(locked.get(k, v)).lower() != (settings.text(dashed(k)) or v) for k, v in _LOCKED_SETTINGS.items())
        or any(name not in table(lockfile.importers.get(f, {}), "optionalDependencies") for f, name in optional)
    )


def workspace_mismatches(lockfile: PnpmLockfile, declared: PnpmDeclared, folders: Iterable[str]) -> Iterator[str]:
    for folder in folders:
        yield from _in_workspace(lockfile, declared, folder)


def _in_workspace(lockfile: PnpmLockfile, declared: PnpmDeclared, folder: str) -> Iterator[str]:
    importer, direct = lockfile.importers.get(folder, {}), list(declared.direct(folder))
    locked = {name: table(importer[s], name).get("specifier") for s in SECTIONS for name in table(importer, s)}
    overridden = {written.name for written in declared.overrides.values()}
    omits_links = table(lockfile.document, "settings").get("excludeLinksFromLockfile") is True
    for written, kind in direct:
        if written.name not in locked:
            rule = declared.rules.follow(written.name, written.spec)[1]
            is_left_out = (rule and rule.value == REMOVED) or (omits_links and written.spec.startswith("link:"))
            if kind in (EdgeKind.PROD, EdgeKind.DEV) and not is_left_out:
                yield f"{declared.cite(written)}: {written.name}@{written.spec} is not locked"
        elif written.name not in overridden and (problem := _difference(lockfile, declared, written, locked)):
            yield problem
    if "pnpmfileChecksum" not in lockfile.document and "packageExtensionsChecksum" not in lockfile.document:
        for name in sorted(locked.keys() - {written.name for written, _ in direct}):
            if not is_runtime(str(locked[name])):
                yield f"{manifest_path(folder)}: it no longer has {name}"


def _difference(
    lockfile: PnpmLockfile, declared: PnpmDeclared, written: Declaration, locked: dict[str, object]
) -> str | None:
    was = locked[written.name]
    if was == written.spec and (catalog := catalog_of(written.spec)):
        written = declared.followed(written)
        was = table(table(table(lockfile.document, "catalogs"), catalog), written.name).get("specifier", written.spec)
    # Paths and peers are respelled when they are locked.
    if was == written.spec or written.spec.startswith(("link:", "file:")) or written.place[0] == "peerDependencies":
        return None
    return f"{declared.cite(written)}: {written.name}@{written.spec} is locked as {was}"
