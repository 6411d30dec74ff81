"""How each package of an install is come by: from uv's cache, by a download, or by a build."""

import os
import re
from collections.abc import Collection
from dataclasses import replace

from safefix.ecosystems.python.project.pyproject import at, strings
from safefix.ecosystems.python.registry.wheels import Archive, WheelReader, WheelSource
from safefix.managers.uv.context import UvContext
from safefix.managers.uv.install.cache import WheelCache, is_spoiled, unpacked_files
from safefix.managers.uv.lockfile.graph import as_uv
from safefix.managers.uv.lockfile.parse import Entry
from safefix.managers.uv.lockfile.wheels import sdist_of, wheel_for
from safefix.model.graph import Graph
from safefix.model.plan import Target
from safefix.model.project import Installed
from safefix.system.parallel import in_parallel

_OWN_BACKEND = re.compile(r"\s*uv[-_.]build\s*(?:[<>=!~][^@]*)?")


class WheelSourceFinder:
    def __init__(self, context: UvContext) -> None:
        self._context = context
        self._cache, self._reader = WheelCache(context.config.cache), WheelReader(context.client)
        self._cached: dict[Archive, tuple[dict[str, int] | None, bool]] = {}

    def sources(self, target: Target, installed: Installed | None, budget: int | None = None) -> dict[str, WheelSource]:
        """Without a budget, only what is known already."""
        graph, on_disk = as_uv(target.graph), installed.packages if installed else {}

        def source(key: str) -> WheelSource:
            entry = graph.entries[key]
            wheel = wheel_for(entry, graph.machine, self._context.root)
            if wheel is None or self._context.config.builds_from_source(entry.name):
                return self._by_build(entry)
            return self._as_wheel(entry, wheel, budget, is_repair=on_disk.get(key) == entry.release)

        keys = sorted(target.written & graph.entries.keys())
        return dict(zip(keys, in_parallel(source, keys), strict=True))

    def uncached(self, graph: Graph, keys: Collection[str], budget: int) -> dict[str, WheelSource]:
        """As a machine with an empty cache would come by them."""
        locked = as_uv(graph)

        def source(key: str) -> WheelSource:
            entry = locked.entries[key]
            if (wheel := wheel_for(entry, locked.machine, self._context.root)) is None:
                return self._by_build(entry)
            return self._by_download(entry, wheel, budget)

        own = [key for key in keys if key in locked.entries]
        return dict(zip(own, in_parallel(source, own), strict=True))

    def _as_wheel(self, entry: Entry, wheel: Archive, budget: int | None, *, is_repair: bool) -> WheelSource:
        if wheel not in self._cached:
            is_off = self._context.config.is_on("no-cache")
            folder = None if is_off else self._cache.find(entry, wheel)
            skips = is_off or (folder is not None and is_spoiled(folder, by_hash=is_repair))
            self._cached[wheel] = unpacked_files(folder) if folder and not skips else None, skips
        files, skips_cache = self._cached[wheel]
        if files is not None:
            return WheelSource(entry.release, True, 0, files, is_cached=True)
        return replace(self._by_download(entry, wheel, budget), skips_cache=skips_cache)

    def _by_download(self, entry: Entry, wheel: Archive, budget: int | None) -> WheelSource:
        # Behind a proxy index, the address in the lockfile is not the one to ask.
        is_unread = budget is None or bool(self._context.config.index_proxy)
        listing = self._reader.known(wheel) if is_unread else self._reader.read(wheel, budget or 0)
        return WheelSource(entry.release, True, listing.archive_bytes, listing.files)

    def _by_build(self, entry: Entry) -> WheelSource:
        if entry.folder:
            system = at(self._context.manifest_at(entry.folder), "build-system")
            # uv's own backend only copies files.
            is_plain = at(system, "build-backend") == "uv_build" and not at(system, "backend-path")
            is_plain &= all(map(_OWN_BACKEND.fullmatch, strings(system, "requires")))
            return WheelSource(entry.release, False, 0, runs_code=not is_plain)
        sdist = sdist_of(entry, self._context.root)
        is_local = sdist is not None and os.path.isfile(sdist.address)
        return WheelSource(entry.release, False, 0 if is_local else sdist.size if sdist else None, runs_code=True)
