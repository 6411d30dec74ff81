"""The JSON document, which report.schema.json describes."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from safefix.model.change import Change
from safefix.model.comparison import Comparison, Growth, Weighed
from safefix.model.estimate import Estimate, ScriptDownload, Usage
from safefix.model.finding import Finding
from safefix.model.plan import Plan, Remaining
from safefix.model.report import Alternative, Ignored, Overview, Report, Suggestion
from safefix.model.rule import Rule, RuleConflict, Source
from safefix.model.upgrade import Upgrade
from safefix.model.verdict import Refusal
from safefix.report.sanitize import redact, web_address

SCHEMA_VERSION = 1

_MEMBERS_KEYS = (
    "status",
    "exit_code",
    "error",
    "audited",
    "rules",
    "alternatives",
    "suggestion",
    "tests",
    "estimate",
    "refusals",
)

Document = dict[str, Any]


def render(report: Report) -> str:
    return dumps(report_document(report))


def dumps(document: Mapping[str, object]) -> str:
    """Any document as redacted ASCII, which is safe in every encoding, terminal and CI log."""
    text = json.dumps(_redacted(document), indent=2)
    return text.replace("##", "#\\u0023").replace("\x7f", "\\u007f") + "\n"


def _redacted(value: object) -> object:
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, Mapping):
        return {key: _redacted(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_redacted(item) for item in value]
    return value


def report_document(report: Report) -> Document:
    rules = report.rules
    return {
        "schema": SCHEMA_VERSION,
        "command": report.command,
        "status": report.status.value,
        "exit_code": int(report.exit_code),
        "error": report.error,
        "audited": report.audited,
        "projects": [_overview(project) for project in report.projects],
        "rules": [rule_document(rule) for rule in rules.rules],
        "proposals": [rule_document(rule) for rule in rules.proposals],
        "disabled_rules": [rule_document(rule) for rule in rules.disabled],
        "conflicts": [conflict_document(conflict) for conflict in rules.conflicts],
        "hints": [{"source": source_document(hint.source), "why": hint.why} for hint in rules.hints],
        "skipped": list(rules.skipped),
        "findings": [finding_document(finding) for finding in report.findings],
        "out_of_scope": [finding_document(finding) for finding in report.out_of_scope],
        "ignored": [_ignored(ignored) for ignored in report.ignored],
        "alternatives": [_alternative(alternative) for alternative in report.alternatives],
        "plan": _plan(report.plan) if report.plan else None,
        "suggestion": _suggestion(report.suggestion) if report.suggestion else None,
        "tests": {"command": report.tests.command, "runs": report.tests.count} if report.tests else None,
        "estimate": _estimate(report.estimate) if report.estimate else None,
        "refusals": [_refusal(refusal) for refusal in report.refusals],
        "damage": [{"path": item.path, "name": item.name, "problem": item.problem} for item in report.damage],
        "notes": list(report.notes),
        "warnings": list(report.all_warnings),
        "not_audited": [{"file": row.file, "reason": row.reason} for row in report.not_audited],
        "baseline": _comparison(report.comparison) if report.comparison else None,
        "results": [_result(member) for member in report.members],
    }


def _result(member: Report) -> Document:
    """What has no sum, or must be told apart. The long lists are in the whole, where each row names its project."""
    document = report_document(replace(member, findings=(), out_of_scope=(), ignored=(), plan=None, comparison=None))
    return {"project": member.project, **{key: document[key] for key in _MEMBERS_KEYS}}


def _comparison(comparison: Comparison) -> Document:
    return {
        "name": comparison.baseline,
        "cleared": [finding_document(finding) for finding in comparison.cleared],
        "cost": _growth(comparison.growth) if comparison.growth else None,
    }


def _growth(growth: Growth) -> Document:
    return {
        "download_bytes": growth.download_bytes,
        "disk_bytes": growth.disk_bytes,
        "exact": growth.exact,
        "unknown": list(growth.unknown),
        "added": [_weighed(each) for each in growth.added],
        "removed": [_weighed(each) for each in growth.removed],
        "new_install_scripts": [_weighed(each) for each in growth.new_scripts],
        "script_downloads": [_script_download(script) for script in growth.script_downloads],
        "excluded": [{**vars(need), "source": _optional_source(need.source)} for need in growth.excluded_needs],
    }


def _weighed(item: Weighed) -> Document:
    return {
        "package": item.release.name,
        "version": item.release.version,
        "download_bytes": item.download_bytes,
        "disk_bytes": item.disk_bytes,
        "through": item.through,
        "project": item.project,
    }


def rule_document(rule: Rule) -> Document:
    return {
        "kind": rule.kind.value,
        "value": rule.value,
        "sources": [source_document(source) for source in rule.sources],
        "tools": sorted(rule.tools),
    }


def conflict_document(conflict: RuleConflict) -> Document:
    return {"holds": rule_document(conflict.holds), "yields": rule_document(conflict.yields), "why": conflict.why}


def source_document(source: Source) -> Document:
    return {"file": source.file, "line": source.line, "text": source.text, "authority": source.authority.value}


def finding_document(finding: Finding) -> Document:
    advisory = finding.advisory
    return {
        "id": advisory.id,
        "package": finding.package,
        "version": finding.version,
        "severity": advisory.severity.value,
        "title": advisory.title,
        "url": web_address(advisory.url),
        "affected": advisory.affected,
        "score": advisory.score if advisory.score is not None and 0 <= advisory.score <= 10 else None,
        "aliases": list(advisory.aliases),
        "paths": list(finding.paths),
        "dependency_path": list(finding.trail),
        "workspaces": list(finding.workspaces),
        "locked_at": _optional_source(finding.locked_at),
        "new": finding.is_new,
        "project": finding.project,
    }


def _optional_source(source: Source | None) -> Document | None:
    return source_document(source) if source else None


def _overview(project: Overview) -> Document:
    return {
        "name": project.name,
        "manager": project.manager,
        "lockfile": project.lockfile,
        "installed": project.installed,
        "in_scope": list(project.in_scope),
        "left_out": list(project.left_out),
        "omit": list(project.omit),
        "project": project.project,
    }


def _ignored(ignored: Ignored) -> Document:
    ignore = ignored.ignore
    return {
        **finding_document(ignored.finding),
        "reason": ignore.reason,
        "expires": ignore.expires.isoformat() if ignore.expires else None,
        "source": _optional_source(ignore.source),
    }


def _alternative(alternative: Alternative) -> Document:
    return {
        "kind": alternative.kind,
        "command": alternative.command,
        "outcome": alternative.outcome,
        "chosen": alternative.chosen,
        "refused": alternative.refused,
        "source": _optional_source(alternative.source),
    }


def _plan(plan: Plan) -> Document:
    return {
        "strategy": plan.strategy,
        "commands": list(plan.commands),
        "upgrades": [_upgrade(upgrade) for upgrade in plan.upgrades],
        "changes": [_change(change) for change in plan.changes],
        "edits": [
            {"name": edit.name, "from": edit.old, "to": edit.new, "source": source_document(edit.source)}
            for edit in plan.edits
        ],
        "files": [file.path for file in plan.files],
        "fixed": [finding_document(finding) for finding in plan.fixed],
        "introduced": [finding_document(finding) for finding in plan.introduced],
        "remaining": [_remaining(remaining) for remaining in plan.remaining],
        "breaks": [
            {"name": item.name, "description": item.description, "source": _optional_source(item.source)}
            for item in plan.breaks
        ],
    }


def _upgrade(upgrade: Upgrade) -> Document:
    lead, test = upgrade.leads[0], upgrade.test
    return {
        "name": upgrade.name,
        "kind": upgrade.kind.value,
        "from": lead.old,
        "to": lead.new,
        "direct": lead.is_direct,
        "changes": [_change(change) for change in upgrade.changes],
        "clears": list(dict.fromkeys(finding.advisory.id for finding in upgrade.clears)),
        "risks": list(dict.fromkeys(risk.kind.value for risk in upgrade.risks)),
        "risk_details": [
            {
                "risk": risk.kind.value,
                "package": risk.release.name,
                "version": risk.release.version,
                "detail": risk.detail,
            }
            for risk in upgrade.risks
        ],
        "unknown_risks": [kind.value for kind in upgrade.unknown_risks],
        "link": web_address(upgrade.link),
        "test": None if test is None else "passed" if test.has_passed else "failed",
        "test_output": test.output if test else "",
        "project": upgrade.project,
    }


def _suggestion(suggestion: Suggestion) -> Document:
    steps = [(upgrade, upgrade.leads[0]) for upgrade in suggestion.upgrades]
    return {
        "command": suggestion.command,
        "test": suggestion.test,
        "install_first": suggestion.install_first,
        "clears": _identities(suggestion.clears),
        "costs": _identities(suggestion.costs),
        "upgrades": [{"name": each.name, "kind": each.kind.value, "from": s.old, "to": s.new} for each, s in steps],
    }


def _identities(findings: Iterable[Finding]) -> list[Document]:
    return [{"package": name, "id": advisory} for name, advisory in dict.fromkeys(each.identity for each in findings)]


def _change(change: Change) -> Document:
    return {
        "path": change.path,
        "name": change.name,
        "from": change.old,
        "to": change.new,
        "on_disk": change.on_disk,
        "clears": list(dict.fromkeys(finding.advisory.id for finding in change.clears)),
        "project": change.project,
    }


def _remaining(remaining: Remaining) -> Document:
    return {
        **finding_document(remaining.finding),
        "dependency_path": list(remaining.path),
        "reason": remaining.reason.value,
        "advice": remaining.full_advice,
        "source": _optional_source(remaining.source),
    }


def _estimate(estimate: Estimate) -> Document:
    return {
        "download_bytes": estimate.download_bytes,
        "net_bytes": estimate.net_bytes,
        "peak_bytes": estimate.peak_bytes,
        "upper_bytes": estimate.upper_bytes,
        "exact": estimate.exact,
        "unknown": list(estimate.unknown),
        "hypothetical": estimate.hypothetical,
        "total_download_bytes": estimate.total_download_bytes,
        "filesystems": [_usage(usage) for usage in estimate.usages],
        "script_downloads": [_script_download(script) for script in estimate.script_downloads],
    }


def _usage(usage: Usage) -> Document:
    return {
        "mount": usage.filesystem.mount,
        "roles": list(usage.roles),
        "total_bytes": usage.filesystem.total_bytes,
        "free_bytes": usage.filesystem.free_bytes,
        "min_free_bytes": usage.min_free_bytes,
        "net_bytes": usage.net_bytes,
        "peak_bytes": usage.peak_bytes,
        "upper_bytes": usage.upper_bytes,
        "shortfall_bytes": usage.shortfall,
        "inodes": usage.inodes,
        "free_inodes": usage.filesystem.free_inodes,
    }


def _script_download(script: ScriptDownload) -> Document:
    return {
        "package": script.package,
        "download_bytes": script.download_bytes,
        "tree_bytes": script.tree_bytes,
        "outside_bytes": script.outside_bytes,
        "goes_to": script.goes_to,
        "switch": script.switch,
    }


def _refusal(refusal: Refusal) -> Document:
    return {
        "code": refusal.code.value,
        "message": refusal.message,
        "sources": [source_document(source) for source in refusal.sources],
        "cost": refusal.cost,
        "instead": refusal.instead,
        "override": refusal.override,
    }
