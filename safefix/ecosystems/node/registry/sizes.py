"""Package sizes, from the best source that the budget allows. docs/estimates.md lists the sources."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from safefix.ecosystems.node.project.manifest import table
from safefix.ecosystems.node.registry.archive import unpacked_size
from safefix.ecosystems.node.registry.archive_store import ArchiveStore, archive_id
from safefix.model.errors import NetworkError
from safefix.model.estimate import Filesystem, Size
from safefix.model.graph import Origin, Package
from safefix.model.project import Release
from safefix.system.http import Reply
from safefix.system.parallel import in_parallel

# Medians over whole trees: allocated bytes for each byte of tar, and bytes of tar for each byte of gzip.
_ALLOCATION, _COMPRESSION, _WORST_COMPRESSION = 1.2, 4.5, 12
_LAST_FOUR = {"Range": "bytes=-4", "Accept-Encoding": "identity"}


@dataclass(frozen=True)
class _SizeProbe:
    archive_bytes: int | None = None
    tar_bytes: int | None = None
    refusal: str = ""
    """The registry's answer, if it will not serve the archive."""


class Sizer:
    def __init__(self, store: ArchiveStore, disk: Filesystem) -> None:
        self._store, self._disk = store, disk
        self._probes: dict[str, _SizeProbe] = {}
        self._exact: dict[str, Size] = {}
        self._serves_ranges: dict[str, bool] = {}
        self._lists_sizes = True
        self._spent = 0

    def measure(self, packages: Iterable[Package], budget: int) -> dict[str, Size | None]:
        """By `archive_id`; None where nothing could be learnt. With no budget, no archive is read through."""
        archives = {archive_id(package): package for package in packages}
        readable = [package for package in archives.values() if self._store.can_get(package)]
        self.fetch(readable, budget)
        sizes = in_parallel(lambda package: self._size(package, scan=budget > 0), readable, workers=8)
        return dict.fromkeys(archives) | dict(zip(map(archive_id, readable), sizes, strict=True))

    def fetch(self, packages: Iterable[Package], budget: int) -> None:
        """Learns the size of each archive that is not on hand, and downloads the smallest within the budget."""
        archives = {archive_id(p): p for p in packages if p.origin is Origin.REGISTRY}
        absent = [package for package in archives.values() if not self._store.on_hand(package)]
        # One request to each registry first, to learn whether it serves byte ranges.
        in_parallel(self._probe, {self._store.registry.base_for(p.name): p for p in absent}.values())
        in_parallel(self._probe, absent, workers=24)
        self._download_within(absent, budget)

    def unavailable(self, packages: Iterable[Package]) -> dict[Release, str]:
        archived = [package for package in packages if not package.bundled_in]
        self.fetch(archived, 0)
        probes = ((package.release, self._probes.get(archive_id(package))) for package in archived)
        return {release: probe.refusal for release, probe in probes if probe and probe.refusal}

    def tar_bytes(self, package: Package) -> int | None:
        """The length of a measured archive once it is decompressed, where its trailer has told."""
        file = self._store.on_hand(package)
        probe = _probe_file(file) if file else self._probes.get(archive_id(package), _SizeProbe())
        return probe.tar_bytes if (probe.tar_bytes or 0) >= (probe.archive_bytes or 0) // 2 else None

    def _archive_bytes(self, package: Package) -> int | None:
        return self._probes.get(archive_id(package), _SizeProbe()).archive_bytes

    def _probe(self, package: Package) -> None:
        if archive_id(package) not in self._probes:
            try:
                self._probes[archive_id(package)] = self._store.ask(package, self._ask_size)
            except NetworkError as error:
                self._probes[archive_id(package)] = _SizeProbe(refusal=str(error) if error.is_refusal else "")

    def _ask_size(self, url: str) -> _SizeProbe:
        client, host = self._store.registry.client, "/".join(url.split("/")[:3])
        if not self._serves_ranges.get(host):
            # HEAD first: a server that ignores Range would answer a GET with the whole archive.
            try:
                head = client.request("HEAD", url, headers=_LAST_FOUR)
            except NetworkError as error:
                # A signed address is valid for GET alone.
                if error.status not in (400, 405, 501) and not error.is_refusal:
                    raise
            else:
                offered = head.status == 206 or head.headers.get("Accept-Ranges") == "bytes"
                if not self._serves_ranges.setdefault(host, offered):
                    return _SizeProbe(_total_length(head))
        try:
            reply = client.request("GET", url, headers=_LAST_FOUR, limit=4, cut_short=True)
        except NetworkError as error:
            if error.status != 416:
                raise
            self._serves_ranges[host] = False
            return _SizeProbe()
        self._serves_ranges[host] = reply.status == 206
        return _SizeProbe(_total_length(reply), int.from_bytes(reply.body, "little") if reply.status == 206 else None)

    def _download_within(self, packages: list[Package], budget: int) -> None:
        chosen, unsized = [], []
        for package in sorted(packages, key=lambda p: (self._archive_bytes(p) or 0, p.key)):
            size = self._archive_bytes(package)
            if size is None:
                unsized.append(package)
            elif self._spent + size <= budget:
                self._spent += size
                chosen.append(package)
        in_parallel(lambda package: self._download(package, self._archive_bytes(package) or 0), chosen)
        for package in unsized:
            if self._spent < budget:
                self._spent += in_parallel(lambda p: self._download(p, budget - self._spent), [package])[0]

    def _download(self, package: Package, limit: int) -> int:
        """Returns the bytes to charge to the budget."""
        try:
            return self._store.get(package, limit).stat().st_size
        except NetworkError as error:
            return 0 if error.status else limit

    def _size(self, package: Package, *, scan: bool) -> Size | None:
        key, file = archive_id(package), self._store.on_hand(package)
        if file is None:
            return self._from_metadata(package) or _from_probe(self._probes[key], self._disk)
        download = 0 if self._store.already_had(package) else file.stat().st_size
        if scan and key not in self._exact:
            self._exact[key] = unpacked_size(file, str(package.release), self._disk)
        size = self._exact.get(key) or _from_probe(_probe_file(file), self._disk)
        return size and replace(size, download_bytes=download)

    def _from_metadata(self, package: Package) -> Size | None:
        manifest = self._store.registry.manifest(package.release) if self._lists_sizes else None
        dist = table(manifest or {}, "dist")
        content, files, block = dist.get("unpackedSize"), dist.get("fileCount"), self._disk.block_bytes
        if not isinstance(content, int) or not isinstance(files, int) or min(content, files) <= 0:
            # Some mirrors strip the sizes. Stop asking for them where a Range request gives the size.
            self._lists_sizes = self._lists_sizes and self._probes[archive_id(package)].tar_bytes is None
            return None
        download = self._archive_bytes(package) or round(content / _COMPRESSION)
        expected, upper = content + block * (files + 1), content + 2 * block * files + block
        return Size(download, expected, upper, 2 * files + 1, False, files // 4 + 1)


def why_unsized(package: Package) -> str:
    cause = "the registry does not tell its size" if package.origin is Origin.REGISTRY else "it is not from a registry"
    return f"{package.release if package.version else package.name}: {cause}"


def _total_length(reply: Reply) -> int | None:
    length = reply.headers.get("Content-Range" if reply.status == 206 else "Content-Length", "").rpartition("/")[2]
    return int(length) or None if length.isdecimal() and len(length) < 16 else None


def _probe_file(file: Path) -> _SizeProbe:
    with file.open("rb") as stream:
        stream.seek(max(0, file.stat().st_size - 4))
        return _SizeProbe(file.stat().st_size, int.from_bytes(stream.read(), "little"))


def _from_probe(probe: _SizeProbe, disk: Filesystem) -> Size | None:
    if probe.archive_bytes is None:
        return None
    # A trailer smaller than the archive has wrapped at 4 GB, or is not a gzip trailer.
    if probe.tar_bytes is not None and probe.tar_bytes >= probe.archive_bytes // 2:
        likely = most = probe.tar_bytes
    else:
        likely, most = round(probe.archive_bytes * _COMPRESSION), probe.archive_bytes * _WORST_COMPRESSION
    expected, upper = (
        round(likely * _ALLOCATION) + 2 * disk.block_bytes,
        (most // 1024 + 3) * max(disk.block_bytes, 4096),
    )
    return Size(probe.archive_bytes, expected, upper, most // 1024 + 1, False, likely // 50_000 + 1)
