"""Adds up a plan's demands on each filesystem, the transaction's own included."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from safefix.managers.roles import Installer
from safefix.model.change import FileChange
from safefix.model.estimate import Cost, Demand, Estimate, Usage, merge_estimates, merge_usages
from safefix.model.plan import Target
from safefix.model.project_state import ProjectState
from safefix.model.proposal import Proposal
from safefix.model.settings import Settings
from safefix.model.units import KB, MB
from safefix.system.disk import filesystem_of, occupied_by
from safefix.system.transaction import Footprint, outermost

_MEASURING_BUDGET = 10 * MB
_JOURNAL_BYTES, _JOURNAL_ENTRY_BYTES, _STATE_INODES = 32 * KB, 300, 17


def estimate(parts: Sequence[tuple[Installer, Proposal]], *, may_download: bool) -> Estimate:
    """One budget for all managers. Each step downloads more, and is taken only if it can change the verdict."""
    limit = parts[0][1].state.settings.max_download

    def within(budget: int) -> Estimate:
        return merge_estimates(_estimate(*part, budget // len(parts)) for part in parts)

    found = within(0)
    if may_download and found.total_download_bytes <= limit and any(proposal.target for _, proposal in parts):
        # Never zero, so that cached archives are read.
        found = within(max(len(parts), min(_MEASURING_BUDGET, limit)))
        if found.fails_only_on_its_bound and found.total_download_bytes <= limit:
            found = within(limit)
    return found


def _estimate(installer: Installer, proposal: Proposal, budget: int) -> Estimate:
    state, target, files = proposal.state, proposal.target, proposal.plan.files
    demands = [_files_demand(state.project.root, files)] if files or target else []
    if target is None:
        return Estimate(usages=usages_of(demands, state.settings))
    cost = installer.cost(target, state.installed, budget)
    snapshots = (_snapshot_demand(state.project.root, each) for each in installer.footprints(target, state.installed))
    usages = usages_of([*demands, *cost.demands, *snapshots], state.settings)
    return replace(_of(cost, state), usages=usages, builds=cost.builds)


def _of(cost: Cost, state: ProjectState) -> Estimate:
    """Each manager has a cache of its own, so only projects of one manager share a download."""
    archives = frozenset((f"{state.project.manager} {name}", size) for name, size in cost.archives)
    return Estimate(
        cost.download_bytes, cost.net_bytes, cost.exact, cost.unknown, (), cost.script_downloads, archives=archives
    )


def hypothetical_estimate(installer: Installer, forward: Target, backward: Target, state: ProjectState) -> Estimate:
    """For a machine that has the scope installed. What the old packages occupy is what reinstalling them would add."""
    cost, undoing = (installer.cost(target, None, 0) for target in (forward, backward))
    usages = usages_of([demand for demand in cost.demands if demand.role == "project"], state.settings)
    net = cost.net_bytes - undoing.net_bytes
    return replace(
        _of(cost, state), net_bytes=net, exact=cost.exact and undoing.exact, usages=usages, hypothetical=True
    )


def planning_usages(temp: Path, caches: Iterable[Path], input_bytes: int, settings: Settings) -> tuple[Usage, ...]:
    """The least that planning needs: copies of the inputs, and a little metadata. The watchdog guards the rest."""
    demands = [Demand(temp, "temp", 0, 2 * input_bytes, 4 * input_bytes + 100 * KB, 40)]
    demands += [Demand(cache, "cache", 0, 0, 100 * KB, 20) for cache in caches]
    return usages_of(demands, settings)


def usages_of(demands: Iterable[Demand], settings: Settings) -> tuple[Usage, ...]:
    disks: dict[Path, Usage] = {}
    usages = []
    for demand in demands:
        if demand.folder not in disks:
            disk = filesystem_of(demand.folder)
            disks[demand.folder] = Usage(disk, (), settings.min_free_on(disk.total_bytes))
        figures = {key: getattr(demand, key) for key in ("net_bytes", "peak_bytes", "upper_bytes", "inodes")}
        usages.append(replace(disks[demand.folder], roles=(demand.role,), **figures))
    return merge_usages(usages)


def _files_demand(root: Path, files: Sequence[FileChange]) -> Demand:
    """Each file stands three times for a moment: old, saved and new. The undo record keeps a small copy."""
    size = sum(max(len(change.after or b""), len(change.before or b"")) + 4096 for change in files)
    return Demand(root, "project", 0, size + size // 3, 3 * size + _JOURNAL_BYTES, _STATE_INODES + 2 * len(files))


def _snapshot_demand(root: Path, footprint: Footprint) -> Demand:
    home = root / footprint.home
    if not home.exists():
        return Demand(root, "project", 0, 0, _JOURNAL_ENTRY_BYTES, 0)
    disk = filesystem_of(home)
    linked, copied = (
        occupied_by(root / path for path in outermost(paths)) for paths in (footprint.linked, footprint.copied)
    )
    size = copied.bytes + (linked.folders * disk.folder_bytes if disk.has_hard_links else linked.bytes)
    inodes = copied.files + copied.folders + linked.folders
    inodes += linked.files if disk.links_cost_inodes or not disk.has_hard_links else len(footprint.linked)
    # The journal names every entry of the listed folders, and is rewritten beside itself.
    journal = 2 * _JOURNAL_ENTRY_BYTES * (len(footprint.linked) + 2 * len(footprint.listed))
    names = sum(60 * len(list((root / folder).iterdir())) for folder in footprint.listed if (root / folder).is_dir())
    return Demand(
        home, "project", 0, size, size + linked.files * 64 + journal + 2 * names + disk.block_bytes, inodes + 3
    )
