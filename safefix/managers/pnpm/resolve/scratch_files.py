"""The files of a scratch copy. A clone is untrusted, so its settings are written afresh from the keys listed here."""

import json
import posixpath
import re
from collections.abc import Mapping
from typing import Any

from safefix.ecosystems.node.project.manifest import SECTIONS, Manifest, manifest_path, parse_manifest, table, text_of
from safefix.ecosystems.node.project.npmrc import Npmrc
from safefix.managers.pnpm.context import PnpmContext
from safefix.managers.pnpm.names import WORKSPACE_FILE, is_runtime
from safefix.managers.pnpm.settings.layouts import dashed
from safefix.model.errors import PlanError
from safefix.model.project import ROOT, Files
from safefix.system.formats.yaml_file import dump_yaml, parse_yaml, with_changes
from safefix.system.text import Style, decode

# What decides the versions and the text of a lockfile. None names a program, code to load, or a folder to write in.
_RESOLVING = frozenset(
    """
    addMissingPeerTypes allowedDeprecatedVersions allowNonAppliedPatches allowUnusedPatches autoDedupe autoInstallPeers
    autoInstallPeersFromHighestMatch blockExoticSubdeps catalog catalogMode catalogs dedupeInjectedDeps
    dedupePeerDependents dedupePeers disallowWorkspaceCycles excludeLinksFromLockfile ignoreCompatibilityDb
    ignoredOptionalDependencies ignoreWorkspaceCycles ignoreWorkspaceRootCheck injectWorkspacePackages
    linkWorkspacePackages lockfile lockfileIncludeTarballUrl minimumReleaseAge minimumReleaseAgeExclude
    minimumReleaseAgeIgnoreMissingTime minimumReleaseAgeStrict nodeVersion offline overrides packageExtensions
    patchedDependencies peerDependencyRules peersSuffixMaxLength preferOffline preferWorkspacePackages
    projectScopedOptionalPeers referenceTime registrySupportsTimeField resolutionMode resolvePeersFromWorkspaceRoot
    saveCatalogName saveExact savePeer savePrefix saveWorkspaceProtocol strictPeerDependencies supportedArchitectures
    trustLockfile trustPolicy trustPolicyExclude trustPolicyIgnoreAfter update updateConfig
    """.split()  # noqa: SIM905
)
_NETWORK = frozenset(
    """
    fetchRetries fetchRetryFactor fetchRetryMaxtimeout fetchRetryMintimeout fetchTimeout httpProxy httpsProxy
    localAddress maxsockets namedRegistries networkConcurrency noProxy noproxy proxy registries registry strictSsl
    """.split()  # noqa: SIM905
)
_NUMBERS = re.compile(r"fetch.*|maxsockets|minimumReleaseAge|.*(Concurrency|MaxLength|IgnoreAfter)").fullmatch
_OF_MANIFESTS = frozenset(
    {*SECTIONS, "name", "version", "private", "peerDependenciesMeta", "dependenciesMeta", "resolutions", "deprecated"}
    | {"bin", "directories", "os", "cpu", "libc", "bundleDependencies", "bundledDependencies", "publishConfig"}
)
# A patch or a `file:` dependency can name any file, and so could bring one of these along.
_READ_BY_PNPM = re.compile(r"\.npmrc|\.?pnpmfile\..*|pnpm-workspace\.ya?ml|package\.(yaml|json5?)", re.IGNORECASE)


def for_scratch(context: PnpmContext, files: Files) -> dict[str, bytes]:
    copy = {name: data for name, data in files.items() if not _READ_BY_PNPM.fullmatch(posixpath.basename(name))}
    importers = {manifest_path(folder): entry for folder, entry in context.lockfile(files).importers.items()}
    for name in (name for name in files if posixpath.basename(name) == "package.json"):
        manifest = _manifest(parse_manifest(files[name], name), importers.get(name))
        manifest |= json.loads(context.program.bare_manifest) if name == manifest_path(ROOT) else {}
        copy[name] = json.dumps(manifest, indent=2).encode()
    own = context.settings.project_npmrc
    npmrc = Npmrc(context.root, context.environ, [own], [own])
    copy[".npmrc"] = npmrc.scratch_npmrc({dashed(key) for key in _RESOLVING} | {"network-concurrency"})
    if WORKSPACE_FILE in files:
        # To pnpm a folder is a pattern.
        folders = [re.sub(r"[][{}()*!]", "?", folder) for folder in sorted(context.project.folders - {ROOT})]
        settings = {"packages": folders, **_settings(parse_yaml(files[WORKSPACE_FILE], WORKSPACE_FILE))}
        copy[WORKSPACE_FILE] = dump_yaml(settings)
    return copy


def _settings(written: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: int(value) if _NUMBERS(key) and isinstance(value, str) and re.fullmatch("[0-9]{1,15}", value) else value
        for key, value in written.items()
        if key in _RESOLVING or key in _NETWORK or re.fullmatch(r"@[\w.~-]+:registry", key)
    }


def _manifest(manifest: Manifest, importer: Manifest | None) -> dict[str, Any]:
    """`importer` is a workspace's part of the lockfile."""
    kept = {key: value for key, value in manifest.items() if key in _OF_MANIFESTS}
    # With `engines.runtime` or `devEngines`, pnpm would download a runtime. One that is locked stays locked.
    if engines := {key: value for key, value in table(manifest, "engines").items() if isinstance(value, str)}:
        kept["engines"] = {key: spec for key, spec in engines.items() if key != "pnpm" or importer is None}
    for section in SECTIONS:
        locked = table(importer or {}, section)
        specs = {name: text_of(table(locked, name), "specifier") for name in locked}
        if runtimes := {name: spec for name, spec in specs.items() if is_runtime(spec)}:
            kept[section] = {**runtimes, **table(manifest, section)}
    return kept | ({"pnpm": own} if (own := _settings(table(manifest, "pnpm"))) else {})


def carried_over(files: Files, before: Files, after: Files) -> dict[str, bytes]:
    """The project's files with the edits that pnpm made to the copy's, and all else as it was."""
    edited = dict(files)
    for name in (name for name in files if before.get(name) != after.get(name)):
        style = Style.of(files[name])
        if name == WORKSPACE_FILE:
            old, new = (parse_yaml(each[name], name) for each in (before, after))
            text = with_changes(decode(files[name]), old, new, style.newline)
            if text is None:
                raise PlanError(f"{name}: pnpm changes it in a way that safefix cannot write back")
            edited[name] = style.encode(text)
        elif posixpath.basename(name) == "package.json":
            real, old, new = (parse_manifest(each[name], name) for each in (files, before, after))
            if (merged := _merged(real, old, new)) != real:
                edited[name] = style.dump_json(merged)
    return edited


def _merged(real: Manifest, old: Manifest, new: Manifest) -> dict[str, Any]:
    merged = dict(real)
    for key in (key for key in {**old, **new} if key in (*SECTIONS, "dependenciesMeta", "peerDependenciesMeta")):
        # A runtime is only written as a dependency in the copy, and pnpm moves it to `devEngines`.
        was, now = ({n: s for n, s in table(each, key).items() if not is_runtime(str(s))} for each in (old, new))
        if was != now:
            merged[key] = {**{n: s for n, s in table(real, key).items() if is_runtime(str(s))}, **now}
            if not merged[key]:
                del merged[key]
    return merged
