"""Completes yarn.lock for a set of manifests, as `yarn install` would."""

from collections import deque
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property

from safefix.ecosystems.node.project.manifest import Manifest, integrity_of, table, text_of
from safefix.ecosystems.node.project.overrides import Override
from safefix.ecosystems.node.registry.locked_hosts import LockedHosts
from safefix.ecosystems.node.search.candidates import Candidates
from safefix.ecosystems.node.specs import LOCAL_SPECS, parse_spec, split_name
from safefix.ecosystems.node.versions import version_key
from safefix.managers.yarn.context import YarnContext
from safefix.managers.yarn.declarations import YarnDeclared
from safefix.managers.yarn.kind import LOCKFILE
from safefix.managers.yarn.lockfile.parse import LockEntry
from safefix.managers.yarn.lockfile.write import dump_lockfile
from safefix.model.errors import RejectedError
from safefix.model.project import ROOT, Files, Release


class Relocker:
    def __init__(self, context: YarnContext, candidates: Candidates, files: Files, *, prunes: bool = False) -> None:
        """Unless it `prunes`, as Yarn's commands do, it keeps the entries that `files` have no use for."""
        self._context, self._candidates, self._catalog = context, candidates, candidates.catalog
        self._old, was = context.lockfile(files), context.declared(files)
        in_use = self._old.below([*was.descriptors([ROOT, *was.members.values()]), *was.forced])
        self._unused = {each: e for each, e in self._old.by_descriptor.items() if each not in in_use and not prunes}
        published = (entry for entry in self._old.entries if entry.is_published)
        self._entries = {(name, entry.release): entry for entry in published for name in entry.names}

    def relock(self, files: Files, chosen: Mapping[str, Release], unlocked: Collection[str] = ()) -> Files:
        """Descriptors get their `chosen` version, and the `unlocked` ones the newest in range. The rest stay."""
        declared = self._context.declared(files)
        locked = self._catalog.settle(lambda: self._walk(declared, chosen, unlocked))
        if missing := next((descriptor for descriptor, entry in locked.items() if entry is None), None):
            why = self._catalog.unavailable.get(split_name(missing)[0], "no published version fits")
            raise RejectedError(f"{missing} cannot be locked: {why}")
        return {**files, LOCKFILE: dump_lockfile(self._old, self._unused | {d: e for d, e in locked.items() if e})}

    def _walk(
        self, declared: YarnDeclared, chosen: Mapping[str, Release], unlocked: Collection[str]
    ) -> dict[str, LockEntry | None]:
        """None stands for what is still being fetched, or cannot be had."""
        locked: dict[str, LockEntry | None] = {}
        old, top = self._old.by_descriptor, declared.rules
        queue = deque[tuple[str, str, Override | None]]((*split_name(each), None) for each in declared.forced)
        queue += ((name, spec, None) for name, spec, _ in declared.installed_by(ROOT))
        members = {folder: name for name, folder in declared.members.items()}
        for folder in declared.with_links([ROOT, *members])[1:]:
            version = text_of(declared.manifests.get(folder, {}), "version")
            rules = top.follow_into(Release(members.get(folder, folder), version))
            queue += ((name, spec, rules.follow(name, spec)[1]) for name, spec, _ in declared.installed_by(folder))
        while queue:
            name, spec, rule = queue.popleft()
            if (descriptor := f"{name}@{spec}") in locked or declared.member_for(name, spec):
                continue
            forced = f"{name}@{rule.value}" if rule else ""
            if forced in locked and (
                descriptor not in old or forced in chosen or locked[forced] is not old.get(forced)
            ):
                entry = locked[forced]
            elif rule and descriptor in old:
                entry = old[descriptor]
            elif descriptor in chosen:
                entry = self._entry(name, chosen[descriptor])
            elif descriptor in old and descriptor not in unlocked and declared.is_honoured(name, spec, old[descriptor]):
                entry = old[descriptor]
            elif spec.startswith(LOCAL_SPECS) and (twin := _local_twin(old, name)):
                descriptor, entry = twin, old[twin]
            else:
                entry = self._resolve(name, spec, locked, reuse=descriptor not in unlocked)
            locked[descriptor] = entry
            if entry:
                rules = top.follow_into(entry.release)
                queue += ((name, spec, rules.follow(name, spec)[1]) for name, spec, _ in entry.dependencies())
        return locked

    def _resolve(
        self, name: str, spec: str, locked: Mapping[str, LockEntry | None], *, reuse: bool
    ) -> LockEntry | None:
        wanted = parse_spec(name, spec)
        if wanted.range is None and wanted.tag is None:
            if entry := self._old.by_descriptor.get(f"{name}@{spec}"):
                return entry
            raise RejectedError(f"{name}@{spec} is not from a registry, so only Yarn can lock it")
        known = (entry.release for entry in locked.values() if entry and name in entry.names and entry.is_published)
        fitting = [each for each in known if wanted.accepts(*each)] if reuse and wanted.range is not None else []
        # A package that may not move, or that no version suits, stays as it is.
        if not (releases := fitting or self._candidates.newer(wanted, None)):
            return self._old.by_descriptor.get(f"{name}@{spec}")
        return self._entry(name, max(releases, key=lambda release: version_key(release.version)))

    def _entry(self, name: str, release: Release) -> LockEntry | None:
        if (name, release) not in self._entries and (manifest := self._catalog.manifest(release)):
            optional = table(manifest, "optionalDependencies")
            required = {key: spec for key, spec in table(manifest, "dependencies").items() if key not in optional}
            fields = {"version": release.version, "resolved": self._resolved(release, table(manifest, "dist"))}
            fields |= {"integrity": integrity} if (integrity := integrity_of(manifest)) else {}
            needs = {"dependencies": required, "optionalDependencies": optional}
            specs = {key: {k: v for k, v in own.items() if isinstance(v, str)} for key, own in needs.items()}
            spec = release.version if name == release.name else f"npm:{release}"
            self._entries[name, release] = LockEntry((f"{name}@{spec}",), {**fields, **specs})
        return self._entries.get((name, release))

    def _resolved(self, release: Release, dist: Manifest) -> str:
        address, sha1 = self._hosts.address_for(release, text_of(dist, "tarball")), text_of(dist, "shasum")
        return f"{address}#{sha1}" if sha1 else address

    @cached_property
    def _hosts(self) -> LockedHosts:
        locked = ((each.release, text_of(each.fields, "resolved").partition("#")[0]) for each in self._old.entries)
        return LockedHosts(self._context.registry, (each for each in locked if each[1]))


def _local_twin(descriptors: Iterable[str], name: str) -> str | None:
    """Yarn may have locked a local dependency under another spelling of its path."""
    return next((each for each in descriptors if each.startswith(tuple(f"{name}@{s}" for s in LOCAL_SPECS))), None)
