"""What `--only` and `--skip` select."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from safefix.model.audit import Audit
from safefix.model.declaration import Declarations
from safefix.model.finding import Finding
from safefix.model.graph import Graph
from safefix.model.project import is_named
from safefix.model.project_state import ProjectState


def selected(audit: Audit) -> list[Finding]:
    settings = audit.state.settings
    wanted = {finding for word in settings.only for finding in _named_by(word, audit)}
    return [f for f in audit.findings if (f in wanted or not settings.only) and not f.is_named(settings.skip)]


def _named_by(word: str, audit: Audit) -> list[Finding]:
    """A package that has no advisory itself stands for those that come through it."""
    if own := [finding for finding in audit.findings if finding.is_named([word])]:
        return own
    below = audit.state.graph.walk(_keys_named(audit.state.graph, [word]), lambda *_: True)
    return [finding for finding in audit.findings if not below.keys().isdisjoint(finding.paths)]


def skipped_packages(audit: Audit) -> frozenset[str]:
    graph = audit.state.graph
    return frozenset(graph.packages[key].name for key in _keys_named(graph, audit.state.settings.skip))


def _keys_named(graph: Graph, words: Sequence[str]) -> list[str]:
    packages = graph.packages.items() if words else ()
    aliased = {e.target for _, p in packages if p.is_local for e in p.edges if is_named(e.name, words)}
    return [
        key for key, package in packages if not package.is_local and (key in aliased or is_named(package.name, words))
    ]


def unmatched_words(audited: Sequence[tuple[Declarations, Audit]]) -> dict[str, str]:
    """By option and word, a warning for each name or pattern that matches nothing."""
    return {warning.partition(": ")[0]: warning for warning in _unmatched(audited)}


def skipped_in_vain(audits: Sequence[Audit]) -> Iterator[str]:
    for word in audits[0].state.settings.skip:
        if any(_is_behind(audit.state, word) for audit in audits):
            yield f"--skip {word}: the lockfile has another version than is installed, and any install brings that."


def _unmatched(audited: Sequence[tuple[Declarations, Audit]]) -> Iterator[str]:
    audits = [audit for _, audit in audited]
    settings, findings = audits[0].state.settings, [finding for audit in audits for finding in audit.findings]
    locked = {package.name for audit in audits for package in audit.state.graph.packages.values()}
    for word in settings.only:
        if not any(_named_by(word, audit) for audit in audits):
            hint = _hint(word, {finding.package for finding in findings})
            yield f"--only {word}: no advisory in scope has that name or is in that package.{hint}"
    for word in settings.skip:
        named = any(_keys_named(audit.state.graph, [word]) for audit in audits)
        if not named and not any(finding.is_named([word]) for finding in findings):
            yield f"--skip {word}: no package or advisory here has that name.{_hint(word, locked)}"
    for word in settings.allow_major:
        if not any(is_named(name, [word]) for role, audit in audited for name in _declared_names(role, audit)):
            declared = {name for role, audit in audited for name in _declared_names(role, audit)}
            is_indirect = any(is_named(name, [word]) for name in locked)
            hint = " For an indirect one, use --overrides." if is_indirect else _hint(word, declared)
            yield f"--allow-major {word}: the project declares no dependency of that name.{hint}"


def _is_behind(state: ProjectState, word: str) -> bool:
    locked = {package.release for package in state.graph.packages.values()}
    return any(release not in locked and is_named(release.name, [word]) for release in state.on_disk.values())


def _declared_names(role: Declarations, audit: Audit) -> Iterator[str]:
    """An alias goes by both its names."""
    graph = audit.state.graph
    yield from (each.name for each in role.read(audit.state.files))
    edges = (edge for package in graph.packages.values() if package.is_local for edge in package.edges)
    yield from (graph.packages[edge.target].name for edge in edges if edge.target)


def _hint(word: str, names: set[str]) -> str:
    return "".join(f" Did you mean {name}?" for name in get_close_matches(word[:100], sorted(names - {word}), 1, 0.75))
