"""Refusals for disk space and download size."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from safefix.model.estimate import Estimate, Usage
from safefix.model.invocation import Invocation
from safefix.model.settings import Settings
from safefix.model.units import KB, MB, format_size, listed
from safefix.model.verdict import Refusal, RefusalCode

_SAFE_REMAINDER = 100 * MB
_PLANNING_BYTES = 150 * MB


@dataclass(frozen=True)
class Budget:
    estimate: Estimate
    settings: Settings


@dataclass(frozen=True)
class PlanningBudget:
    usages: Sequence[Usage]


def judge_limits(estimate: Estimate, settings: Settings, invocation: Invocation) -> list[Refusal]:
    refusals = _judge_disks(estimate.usages, invocation, "This needs", describe_cost(estimate))
    if estimate.total_download_bytes > settings.max_download:
        by_scripts = [
            f"{format_size(s.download_bytes)} by the install script of {s.package}" for s in estimate.script_downloads
        ]
        message = (
            f"This downloads {format_size(estimate.total_download_bytes)}"
            f"{' (' + ', '.join(by_scripts) + ')' if by_scripts else ''}, "
            f"and --max-download is {format_size(settings.max_download)}."
        )
        switches = [f"`{script.switch}`" for script in estimate.script_downloads if script.switch]
        override = f"To skip the script's download, set {' and '.join(switches)}." if switches else ""
        instead = (
            ""
            if refusals
            else invocation.with_options("--max-download", _rounded(estimate.total_download_bytes, up=True))
        )
        refusals.append(Refusal(RefusalCode.DOWNLOAD_LIMIT, message, (), describe_cost(estimate), instead, override))
    if estimate.builds and not settings.allow_build:
        message = f"Installing {listed(list(estimate.builds))} would run build code."
        override = f"If you trust that code, run `{invocation.with_options('--allow-build', replace=False)}`."
        refusals.append(Refusal(RefusalCode.RUNS_PROJECT_CODE, message, override=override))
    return refusals


def judge_room_to_plan(usages: Iterable[Usage], invocation: Invocation) -> list[Refusal]:
    return _judge_disks(usages, invocation, "Planning needs", "", reserve=_PLANNING_BYTES)


def describe_cost(estimate: Estimate) -> str:
    about = "" if estimate.exact else "about "
    growth = format_size(estimate.net_bytes, signed=True)
    unknown = ", and more that is unknown" if estimate.unknown else ""
    return f"{format_size(estimate.total_download_bytes)} to download, {about}{growth} on disk{unknown}"


def _judge_disks(
    usages: Iterable[Usage], invocation: Invocation, subject: str, cost: str, reserve: int = 0
) -> list[Refusal]:
    everything = list(usages)
    remainder = min((u.filesystem.free_bytes - u.upper_bytes for u in everything), default=0)
    remainder -= min(reserve, remainder // 2)
    is_safe = all(
        remainder >= min(_SAFE_REMAINDER, u.filesystem.total_bytes // 50) and not u.lacks_inodes
        for u in everything
        if u.shortfall or u.lacks_inodes
    )
    instead = (
        invocation.with_options("--min-free", _rounded(remainder * 9 // 10, up=False))
        if is_safe and remainder > 0
        else ""
    )
    refusals = []
    for usage in everything:
        disk, place = usage.filesystem, f"{usage.filesystem.mount} ({', '.join(usage.roles)})"
        if usage.shortfall:
            message = (
                f"{subject} up to {format_size(usage.upper_bytes)} on {place}, "
                f"which has {format_size(disk.free_bytes)} free, and {format_size(usage.min_free_bytes)} must remain."
            )
            refusals.append(
                Refusal(RefusalCode.LOW_DISK, message, (), cost, instead, f"Free {format_size(usage.shortfall)} there.")
            )
        elif usage.lacks_inodes:
            message = f"{subject} up to {usage.inodes:,} inodes on {place}, which has {disk.free_inodes:,} free."
            refusals.append(Refusal(RefusalCode.LOW_DISK, message, (), cost, override="Delete files there."))
    return refusals


def _rounded(size: int, *, up: bool) -> str:
    """Two significant digits, in a form that the options read back."""
    step = 10 ** max(0, len(str(size)) - 2)
    size = -(-size // step) * step if up else size // step * step
    unit, name = next(
        ((unit, name) for unit, name in ((1000 * MB, "GB"), (MB, "MB"), (KB, "kB")) if size >= unit), (1, "")
    )
    return f"{size / unit:g}{name}"
