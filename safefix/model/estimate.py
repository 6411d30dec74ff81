"""What a plan costs."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path


@dataclass(frozen=True)
class Filesystem:
    mount: str
    total_bytes: int
    free_bytes: int
    free_inodes: int | None = None
    """None where the filesystem has no such limit, or does not tell."""
    block_bytes: int = 4096
    folder_bytes: int = 4096
    links_cost_inodes: bool = False
    has_hard_links: bool = True


@dataclass(frozen=True)
class Usage:
    """A plan's demand on one filesystem."""

    filesystem: Filesystem
    roles: tuple[str, ...]
    """Any of `project`, `cache` and `temp`."""
    min_free_bytes: int
    net_bytes: int = 0
    peak_bytes: int = 0
    upper_bytes: int = 0
    inodes: int = 0

    @property
    def shortfall(self) -> int:
        return max(0, self.min_free_bytes + self.upper_bytes - self.filesystem.free_bytes)

    @property
    def lacks_inodes(self) -> bool:
        return self.filesystem.free_inodes is not None and self.inodes > self.filesystem.free_inodes


@dataclass(frozen=True)
class Size:
    """One package's cost, as well as it is known."""

    download_bytes: int
    """Zero if the archive is cached."""
    disk_bytes: int
    upper_bytes: int
    inodes: int
    exact: bool
    folders: int = 1


@dataclass(frozen=True)
class ScriptDownload:
    """What a package's install script is known to fetch."""

    package: str
    download_bytes: int
    tree_bytes: int
    """What it adds to the installed tree."""
    outside_bytes: int
    goes_to: str
    switch: str = ""
    """The environment setting that turns it off."""


@dataclass(frozen=True)
class Estimate:
    download_bytes: int = 0
    """Package archives that were not cached when the run began."""
    net_bytes: int = 0
    """Growth of the installed tree."""
    exact: bool = True
    unknown: tuple[str, ...] = ()
    usages: tuple[Usage, ...] = ()
    script_downloads: tuple[ScriptDownload, ...] = ()
    hypothetical: bool = False
    """Nothing is installed here: the figures are for a machine that has the scope installed, and gate nothing."""
    builds: tuple[str, ...] = ()
    """Names of the packages that cannot be installed without running their build code."""
    archives: frozenset[tuple[str, int]] = frozenset()
    """The name and size of each download, by which those that two projects share count once."""

    @property
    def project(self) -> Usage | None:
        return next((usage for usage in self.usages if "project" in usage.roles), None)

    @property
    def peak_bytes(self) -> int:
        return self.project.peak_bytes if self.project else 0

    @property
    def upper_bytes(self) -> int:
        return self.project.upper_bytes if self.project else 0

    @property
    def total_download_bytes(self) -> int:
        return self.download_bytes + sum(script.download_bytes for script in self.script_downloads)

    @property
    def fails_only_on_its_bound(self) -> bool:
        """Whether measuring exactly might turn a refusal into a pass."""
        fits = all(u.filesystem.free_bytes - u.peak_bytes // 2 >= u.min_free_bytes for u in self.usages)
        return not self.exact and fits and any(usage.shortfall or usage.lacks_inodes for usage in self.usages)


def merge_usages(usages: Iterable[Usage]) -> tuple[Usage, ...]:
    """One row for each filesystem."""
    merged: dict[str, Usage] = {}
    for usage in usages:
        first = merged.setdefault(usage.filesystem.mount, usage)
        if first is not usage:
            merged[usage.filesystem.mount] = replace(
                first,
                min_free_bytes=max(first.min_free_bytes, usage.min_free_bytes),
                roles=tuple(dict.fromkeys(first.roles + usage.roles)),
                net_bytes=first.net_bytes + usage.net_bytes,
                peak_bytes=first.peak_bytes + usage.peak_bytes,
                upper_bytes=first.upper_bytes + usage.upper_bytes,
                inodes=first.inodes + usage.inodes,
            )
    return tuple(merged.values())


def merge_estimates(estimates: Iterable[Estimate]) -> Estimate:
    """One budget for several managers. Where some really install, the hypothetical ones do not count."""
    everything = list(estimates)
    parts = [part for part in everything if not part.hypothetical] or everything
    archives = frozenset().union(*(part.archives for part in parts))
    repeated = sum(size for part in parts for _, size in part.archives) - sum(size for _, size in archives)
    return Estimate(
        download_bytes=sum(part.download_bytes for part in parts) - repeated,
        archives=archives,
        net_bytes=sum(part.net_bytes for part in parts),
        exact=all(part.exact for part in parts),
        unknown=tuple(dict.fromkeys(line for part in parts for line in part.unknown)),
        usages=merge_usages(usage for part in parts for usage in part.usages),
        script_downloads=tuple(script for part in parts for script in part.script_downloads),
        hypothetical=any(part.hypothetical for part in parts),
        builds=tuple(name for part in parts for name in part.builds),
    )


@dataclass(frozen=True)
class Demand:
    """Space needed under one folder."""

    folder: Path
    role: str
    """`project`, `cache` or `temp`."""
    net_bytes: int
    peak_bytes: int
    upper_bytes: int
    inodes: int

    def plus(self, size: int) -> "Demand":
        net, peak, upper = self.net_bytes + size, self.peak_bytes + size, self.upper_bytes + size
        return replace(self, net_bytes=net, peak_bytes=peak, upper_bytes=upper)


@dataclass(frozen=True)
class Cost:
    download_bytes: int
    net_bytes: int
    demands: tuple[Demand, ...]
    exact: bool
    unknown: tuple[str, ...] = ()
    script_downloads: tuple[ScriptDownload, ...] = ()
    builds: tuple[str, ...] = ()
    """Names of the packages that cannot be installed without running their build code."""
    archives: frozenset[tuple[str, int]] = frozenset()
    """The name and size of each download."""
