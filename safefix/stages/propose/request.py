"""What a planner is asked for."""

import posixpath

from safefix.managers.kind import kinds
from safefix.managers.roles import Manager, Reader
from safefix.model.audit import Audit
from safefix.model.command import Command
from safefix.model.project import ROOT, Files, Scope
from safefix.model.project_state import ProjectState
from safefix.model.resolution import Request
from safefix.model.rule import RuleKind
from safefix.stages.propose.selection import selected, skipped_packages
from safefix.system.text import decode


def make_request(reader: Reader, audit: Audit) -> Request:
    assert audit.advisories, "a fix is planned from an audit"
    state, patched = audit.state, reader.patched()
    wanted = tuple(finding for finding in selected(audit) if finding.package not in patched)
    known = {f.identity for f in (*audit.findings, *(each.finding for each in audit.ignored))}
    required, forbidden = (
        tuple(rule.value for rule in state.rules.of_kind(kind))
        for kind in (RuleKind.REQUIRE_FLAG, RuleKind.FORBID_FLAG)
    )
    return Request(
        in_utf8(state.files),
        state.graph,
        state.scope,
        wanted,
        frozenset(known - {finding.identity for finding in wanted}),
        audit.advisories,
        state.settings,
        skipped_packages(audit).union(patched),
        required,
        forbidden_flags=forbidden,
    )


def in_utf8(files: Files) -> Files:
    """No manager reads a manifest or a lockfile in UTF-16, so a plan saves those as UTF-8."""
    names = {name for kind in kinds().values() for name in (*kind.manifests, *kind.lockfiles)}
    wide = (path for path, data in files.items() if posixpath.basename(path) in names and b"\0" in data[:4])
    return {**files, **converted} if (converted := {path: decode(files[path]).encode() for path in wide}) else files


def required_flags(manager: Manager, state: ProjectState) -> Command:
    """The flags that the project requires, read as a command so that safefix's own calls can keep to them."""
    flags = [word for rule in state.rules.of_kind(RuleKind.REQUIRE_FLAG) for word in rule.value.split()]
    return manager.commands.parse([*manager.kind.generic_fix, *flags], ROOT, ambient=False)


def install_scope(manager: Manager, state: ProjectState) -> Scope | None:
    """What a fix installs. None where it changes the lockfile alone."""
    return state.installed.scope if state.installed and not required_flags(manager, state).lockfile_only else None
