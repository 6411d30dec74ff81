"""The text report's estimate, with a bar for each filesystem."""

from math import ceil

from safefix.model.estimate import Usage
from safefix.model.report import Report
from safefix.model.units import counted, format_size
from safefix.report import upgrade_wording, wording
from safefix.report.digest import shown_estimate
from safefix.report.page import Page, Part
from safefix.report.text_packages import show_rest

_BAR_CELLS = 20
_MOST_UNKNOWN = 5


def show_cost(page: Page, report: Report) -> None:
    estimate = shown_estimate(report)
    if estimate is None:
        return
    peak = f", {format_size(estimate.peak_bytes)} at the peak" if estimate.peak_bytes else ""
    if not estimate.exact and estimate.upper_bytes > estimate.peak_bytes:
        peak += f" (up to {format_size(estimate.upper_bytes)})"
    page.say((wording.cost(estimate), "bold"), peak, hang=2)
    if estimate.hypothetical:
        page.say((wording.HYPOTHETICAL, "dim"))
    else:
        for usage in estimate.usages:
            _usage(page, usage, name_roles=len(estimate.usages) > 1)
    for script in estimate.script_downloads:
        page.field("Script", wording.script_download(script))
    unknown = wording.unknowns(estimate)
    if report.plan and (risks := upgrade_wording.unknown_risks(report.plan.upgrades)):
        unknown.insert(0, risks)
    for index, line in enumerate(unknown[:_MOST_UNKNOWN]):
        page.field(("" if index else "Unknown", "yellow"), line)
    show_rest(page, len(unknown) - _MOST_UNKNOWN)


def _usage(page: Page, usage: Usage, *, name_roles: bool) -> None:
    disk = usage.filesystem
    room = f"{format_size(disk.free_bytes)} free, {format_size(usage.min_free_bytes)} must remain"
    page.say(disk.mount, "  [", *_bar(usage), "]  ", room, hang=2)
    if name_roles:
        page.say((f"{', '.join(usage.roles)}: needs up to {format_size(usage.upper_bytes)}", "dim"), indent=2)
    if usage.shortfall:
        page.say((f"{format_size(usage.shortfall)} short", "bold red"), indent=2)
    if usage.lacks_inodes:
        page.say((f"needs {counted(usage.inodes, 'inode')}, and {disk.free_inodes:,} are free", "bold red"), indent=2)


def _bar(usage: Usage) -> list[Part]:
    """What is used, what the plan may take, and what stays free."""
    total = max(usage.filesystem.total_bytes, 1)
    taken = min(_BAR_CELLS, max(0, ceil(_BAR_CELLS * usage.upper_bytes / total - 0.1)))
    used = min(_BAR_CELLS - taken, max(0, round(_BAR_CELLS * (total - usage.filesystem.free_bytes) / total)))
    style = "red" if usage.shortfall or usage.lacks_inodes else "green"
    return [("█" * used, style), ("▒" * taken, "yellow"), ("░" * (_BAR_CELLS - used - taken), "dim")]
