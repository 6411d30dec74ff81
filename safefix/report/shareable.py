"""Takes what belongs to one machine out of a report, so that equal projects give equal output."""

import re
import tempfile
from dataclasses import replace
from pathlib import Path

from safefix.model.report import Report
from safefix.model.verdict import Refusal, RefusalCode
from safefix.report.sanitize import replace_folder

_WITHOUT_FIGURES = {
    RefusalCode.LOW_DISK: "The machine has too little free disk space for this change.",
    RefusalCode.BUSY: "Another run holds the project's lock.",
}
_SCRATCH = re.compile(r"<temp>[\\/][\w.-]+")


def shareable(report: Report, top: Path | None = None) -> Report:
    """`top` is the folder of a recursive run, for one of its members."""
    usages = report.estimate.usages if report.estimate else ()
    folders = {usage.filesystem.mount: "<mount>" for usage in usages} | {tempfile.gettempdir(): "<temp>"}
    if top := top or report.root:
        folders[str(top)] = "."

    def general(text: str) -> str:
        for refusal in report.refusals:
            if refusal.code in _WITHOUT_FIGURES and refusal.message:
                text = text.replace(refusal.message, _WITHOUT_FIGURES[refusal.code])
        for folder in sorted(folders, key=len, reverse=True):
            text = replace_folder(text, folder, folders[folder])
        return _SCRATCH.sub("<temp>", text)

    def general_refusal(refusal: Refusal) -> Refusal:
        if refusal.code in _WITHOUT_FIGURES:
            return Refusal(refusal.code, _WITHOUT_FIGURES[refusal.code])
        return replace(refusal, message=general(refusal.message), instead=general(refusal.instead))

    plan = report.plan
    if plan:
        remaining = tuple(replace(left, advice=general(left.advice)) for left in plan.remaining)
        upgrades = (replace(u, test=u.test and replace(u.test, output=general(u.test.output))) for u in plan.upgrades)
        plan = replace(plan, remaining=remaining, upgrades=tuple(upgrades))
    return replace(
        report,
        plan=plan,
        members=tuple(shareable(member, top) for member in report.members),
        not_audited=tuple(replace(row, reason=general(row.reason)) for row in report.not_audited),
        comparison=report.comparison
        and replace(report.comparison, commands=tuple(map(general, report.comparison.commands))),
        suggestion=report.suggestion and replace(report.suggestion, command=general(report.suggestion.command)),
        refusals=tuple(dict.fromkeys(map(general_refusal, report.refusals))),
        alternatives=tuple(replace(item, outcome=general(item.outcome)) for item in report.alternatives),
        notes=tuple(map(general, report.notes)),
        warnings=tuple(map(general, report.warnings)),
        rules=replace(report.rules, warnings=tuple(map(general, report.rules.warnings))),
        error=report.error and general(report.error),
    )
