"""Lets Yarn write the lockfile, in a copy that has the manifests and nothing else of the project's."""

import json
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from safefix.ecosystems.node.project.manifest import SECTIONS, manifest_path, parse_manifest, strings, table, text_of
from safefix.ecosystems.node.registry.relay import DIRECT, relay
from safefix.ecosystems.node.registry.sizes import Sizer
from safefix.managers.berry.commands.program import SCRATCH_YARNRC
from safefix.managers.berry.context import BerryContext
from safefix.managers.berry.install.archives import archives_for_yarn, open_store
from safefix.managers.berry.lockfile.parse import BerryLockfile, LockEntry
from safefix.managers.berry.resolve.draft import dropped_entries
from safefix.managers.berry.tree.state import STATE
from safefix.managers.yarn.kind import LOCKFILE
from safefix.model.errors import PlanError
from safefix.model.graph import Package
from safefix.model.project import ROOT, Files
from safefix.model.resolution import Request
from safefix.model.units import format_size
from safefix.model.verdict import Refusal, RefusalCode, RefusedError
from safefix.system.disk import filesystem_of
from safefix.system.files import remove
from safefix.system.formats.json_file import with_member
from safefix.system.formats.yaml_file import parse_yaml
from safefix.system.parallel import in_parallel
from safefix.system.scratch import copy_into
from safefix.system.text import Style, decode, read_bytes

Run = tuple[str, Sequence[str]]
"""A workspace's folder, and a command's words."""
SCRATCH_CACHE = "berry/cache"
# The settings that bear on a lockfile. None names code.
_RESOLVING = (
    *("packageExtensions", "defaultSemverRangePrefix", "defaultProtocol", "enableTransparentWorkspaces"),
    *("npmMinimalAgeGate", "npmPreapprovedPackages", "approvedGitRepositories"),
)
_TARBALL = re.compile(rb'("tarball": ?")[^"]*?/((?:@[^/"]+/)?[^/"]+/-/[^/"]+\.tgz")')


class ScratchYarn:
    def __init__(self, context: BerryContext, scratch: Path) -> None:
        self._context, self._scratch, self._store = context, scratch, open_store(context, scratch)
        self._sizer = Sizer(self._store, filesystem_of(scratch))

    def lock(self, files: Files, runs: Sequence[Run], request: Request) -> Files:
        """The files after these commands, with a checksum for each new entry. That takes the entry's archive."""
        context, manifests = (
            self._context,
            {path: files[path] for path in map(manifest_path, self._context.project.folders)},
        )
        old, draft = context.lockfile(context.files_at_start), context.lockfile(files)
        copy = self._copy(
            {**files, LOCKFILE: files[LOCKFILE] + dropped_entries(context.lockfile(request.files), draft)}
        )
        drafted = [entry for key, entry in draft.entries.items() if key not in old.entries and not entry.checksum]
        # An address in the usual place must be at the registry that Yarn knows, or Yarn records it.
        with relay(
            context.registry, request, lambda body: _TARBALL.sub(rb"\1%b\2" % address.encode(), body)
        ) as address:
            (copy / SCRATCH_YARNRC).write_text(json.dumps(self._settings(files, address)), encoding="utf-8")
            fetchable = self._make_fetchable(_lacking(draft, old), draft, request)
            self._run(copy, runs, [str(entry.release) for entry in drafted], fetchable)
            written = context.lockfile({LOCKFILE: (copy / LOCKFILE).read_bytes()})
            if (more := self._make_fetchable(_lacking(written, old), written, request)) and more != fetchable:
                self._run(copy, [(ROOT, ["install"])], [], more)
                written = context.lockfile({LOCKFILE: (copy / LOCKFILE).read_bytes()})
        text = re.sub(
            r"(?m)(^__metadata:\r?\n  version: )\d+", rf"\g<1>{old.version}", decode((copy / LOCKFILE).read_bytes())
        )
        edited = {path: _with_dependencies(data, (copy / path).read_bytes(), path) for path, data in manifests.items()}
        remove(copy)
        # Yarn 3 writes none where no entry has a checksum.
        if len({each.metadata.get("cacheKey") for each in (old, written)} - {None}) > 1:
            raise PlanError(f"this Yarn would change the cacheKey of {LOCKFILE}. Run 'yarn install' first")
        return {**files, **edited, LOCKFILE: Style.of(request.files[LOCKFILE]).with_newlines(text)}

    def count_copies(self, files: Files, scope: object) -> Counter[str]:
        """By `name@version`, how many copies an install makes in `node_modules`. It is done with empty packages."""
        context, copy, program = self._context, self._copy(files), self._context.program
        own = {"nodeLinker": "node-modules", "nmHoistingLimits": context.yarnrc.get("nmHoistingLimits") or "none"}
        settings = self._settings(files, "http://127.0.0.1") | own | {"enableNetwork": False}
        (copy / SCRATCH_YARNRC).write_text(json.dumps(settings), encoding="utf-8")
        empty = copy_into(self._scratch, context.root, {manifest_path(ROOT): b"{}"})
        job = {"lock": {"drafted": [], "fetchable": []}, "install": scope, "emptyFolder": str(empty)}
        launcher = program.for_planning(self._scratch, context.major)
        program.run(launcher, ["safefix-job"], copy, program.bare_environ, job, "install")
        state, counts = parse_yaml(read_bytes(copy / STATE), STATE), Counter[str]()
        remove(copy)
        for locator in state:
            if found := re.match(r"(.[^@]*)@(?:virtual:\w+#)?(?:npm:|patch:.*[:&]version=)([^:&]+)", locator):
                counts[f"{found[1]}@{found[2]}"] += len(strings(table(state, locator).get("locations")))
        return counts

    def _copy(self, files: Files) -> Path:
        paths = (*map(manifest_path, self._context.project.folders), LOCKFILE)
        return copy_into(self._scratch, self._context.root, {path: decode(files[path]).encode() for path in paths})

    def _settings(self, files: Files, address: str) -> dict[str, object]:
        context = self._context
        own = {key: context.yarnrc.get(key) for key in _RESOLVING}
        own |= {key: context.declared(files).yarnrc.get(key) for key in ("catalog", "catalogs")}
        # A checksum depends on the compression, which the cache key tells.
        cache_key = text_of(context.lockfile(files).metadata, "cacheKey")
        level = cache_key.partition("c")[2] or "mixed" if cache_key else context.yarnrc.get("compressionLevel")
        return {key: value for key, value in {**own, "compressionLevel": level}.items() if value is not None} | {
            "npmRegistryServer": address.rstrip("/"),
            "unsafeHttpWhitelist": ["127.0.0.1"],
            "globalFolder": str((self._scratch / SCRATCH_CACHE).parent),
            "enableGlobalCache": True,
            **dict.fromkeys(("enableImmutableInstalls", "enableHardenedMode", "enableStrictSettings"), False),
        }

    def _make_fetchable(
        self, lacking: Iterable[LockEntry], lockfile: BerryLockfile, request: Request
    ) -> dict[Package, Path | None]:
        """Each one's archive, or None where the global cache has its zip. Nothing if that is too much to download."""
        found: dict[Package, Path | None] = {}
        wanted = []
        for entry in filter(None, (lockfile.entries.get(str(each.release)) for each in lacking)):
            package = Package(entry.key, *entry.release, address=entry.address)
            if cached := next(self._context.zips(entry, self._context.cache), None):
                (self._scratch / SCRATCH_CACHE).mkdir(parents=True, exist_ok=True)
                shutil.copyfile(cached, self._scratch / SCRATCH_CACHE / cached.name)
                found[package] = None
            else:
                wanted.append(package)
        sizes = self._sizer.measure(wanted, 0).values()
        if (size := sum(each.download_bytes for each in sizes if each)) > request.settings.max_download:
            # Where the packages are to be installed, the plan is shown, and refused for the same download.
            if self._context.read_state().releases:
                return {}
            message = f"Yarn's checksums take {format_size(size)} of archives, which is above --max-download."
            raise RefusedError([Refusal(RefusalCode.DOWNLOAD_LIMIT, message, override="Raise it, or use --only.")])
        served = [package for package in wanted if package.release not in self._sizer.unavailable(wanted)]
        return found | dict(zip(served, in_parallel(self._store.get, served), strict=True))

    def _run(self, copy: Path, runs: Sequence[Run], drafted: list[str], fetchable: dict[Package, Path | None]) -> None:
        program = self._context.program
        launcher = program.for_planning(self._scratch, self._context.major)
        job = {"lock": {"drafted": drafted, "fetchable": [str(package.release) for package in fetchable]}}
        archives = archives_for_yarn({package: file for package, file in fetchable.items() if file})
        for folder, words in runs:
            environ = {**program.bare_environ, **DIRECT}
            program.run(
                launcher,
                [*words, "--mode=update-lockfile"],
                copy / folder,
                environ,
                {**job, "archives": archives},
                words[0],
            )


def _lacking(lockfile: BerryLockfile, old: BerryLockfile) -> list[LockEntry]:
    """The new entries that need a checksum. An optional package for one platform never has one."""
    optional = {
        name
        for entry in lockfile.entries.values()
        for name, meta in table(entry.fields, "dependenciesMeta").items()
        if isinstance(meta, dict) and meta.get("optional")
    }
    new = (entry for key, entry in lockfile.entries.items() if key not in old.entries and not entry.checksum)
    published = (entry for entry in new if entry.protocol in ("npm", "patch"))
    return [entry for entry in published if not ("conditions" in entry.fields and entry.release.name in optional)]


def _with_dependencies(data: bytes, written: bytes, label: str) -> bytes:
    """Yarn reformats every manifest. Only what it has changed in the dependencies is taken over."""
    was, now, text, style = parse_manifest(data, label), parse_manifest(written, label), decode(data), Style.of(data)
    changed = [key for key in (*SECTIONS, "peerDependenciesMeta") if table(was, key) != table(now, key)]
    for key in changed:
        text = with_member(text, key, table(now, key), style.indent, style.newline)
    return style.encode(text) if changed else data
