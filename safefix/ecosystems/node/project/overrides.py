"""Overrides, which replace what other packages ask for: nested ones, and those that name one parent."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from safefix.ecosystems.node.project.manifest import Manifest, dependencies, manifest_path, section_of, table
from safefix.ecosystems.node.specs import parse_spec, split_name
from safefix.ecosystems.node.versions import parse_range
from safefix.model.declaration import Declaration, DeclarationKind
from safefix.model.errors import InputError
from safefix.model.graph import Graph
from safefix.model.project import ROOT, KeyPath, Release

_FILE = manifest_path(ROOT)
_MAX_DEPTH = 50
REMOVED = "-"
"""The value of an override that takes a dependency away."""


@dataclass(eq=False)
class Override:
    """A rule, and also the context of rules that holds below the package that it matches."""

    name: str = ""
    matching: str = ""
    """The range in the key, if any."""
    value: str = ""
    declaration: Declaration | None = None
    """Where the value is written. None for a rule that only opens a context."""
    parent: "Override | None" = None
    children: dict[str, list["Override"]] = field(default_factory=dict)
    by_text: bool = False
    """Whether `matching` has to be the very range that is asked for, and not just overlap with it."""

    def lineage(self) -> Iterator["Override"]:
        rule: Override | None = self
        while rule:
            yield rule
            rule = rule.parent

    def descendants(self) -> Iterator["Override"]:
        for rules in self.children.values():
            for rule in rules:
                yield rule
                yield from rule.descendants()

    def follow(self, name: str, spec: str) -> tuple["Override", "Override | None"]:
        """The context below a dependency, and the rule that replaces its spec, if one does."""
        for context in self.lineage():
            for rule in (*context.children.get(name, ()), *([context] if context.name == name else ())):
                if rule._covers(spec):
                    return rule, rule if rule.value not in ("", "*") else None
        return self, None

    def _covers(self, spec: str) -> bool:
        asked = parse_spec(self.name, spec).range
        key, wanted = parse_range(self.matching), parse_range(asked) if asked is not None else None
        return self.matching in ("", "*") or key is None or wanted is None or key.intersects(wanted)


def read_overrides(root: Manifest) -> Override:
    top = Override()
    _add_rules(top, table(root, "overrides"), ("overrides",), root)
    return top


def _add_rules(parent: Override, rules: Mapping[str, Any], place: KeyPath, root: Manifest) -> None:
    if len(place) > _MAX_DEPTH:
        raise InputError(f'package.json: "overrides" is nested more than {_MAX_DEPTH} levels deep')
    for key, written in rules.items():
        if key == "." or not isinstance(written, str | dict):
            continue
        name, matching = split_name(key)
        value, where = (written, (*place, key)) if isinstance(written, str) else (written.get("."), (*place, key, "."))
        own = Declaration(_FILE, where, name, value, DeclarationKind.OVERRIDE) if isinstance(value, str) else None
        own = _referenced(own.spec[1:], root) if own and own.spec.startswith("$") else own
        rule = Override(name, matching, own.spec if own else matching, own, parent)
        parent.children.setdefault(name, []).append(rule)
        if isinstance(written, dict):
            _add_rules(rule, written, (*place, key), root)


def _referenced(name: str, root: Manifest) -> Declaration:
    for declared, spec, kind in dependencies(root, with_dev=True):
        if declared == name:
            return Declaration(_FILE, (section_of(kind), name), name, spec)
    raise InputError(f'package.json: the override "${name}" refers to a dependency that is not declared')


def contexts_of(graph: Graph, top: Override) -> dict[str, Override]:
    """Each package's context: the most specific one that any dependent hands down."""
    contexts = dict.fromkeys(graph.starts.values(), top)
    queue = deque(contexts if top.children else ())
    while queue:
        key = queue.popleft()
        for edge in graph.packages[key].edges if key in graph.packages else ():
            below, known = contexts[key].follow(edge.name, edge.spec)[0], contexts.get(edge.target or "")
            if edge.target and (known is None or (known is not below and known in below.lineage())):
                contexts[edge.target] = below
                queue.append(edge.target)
    return contexts


@dataclass(eq=False)
class ParentOverrides(Override):
    """Overrides that hold everywhere, or one level down from a parent and no further."""

    below: list["ParentOverrides"] = field(default_factory=list)
    """At the top: one for each parent that a rule names."""

    @classmethod
    def of(cls, rules: Iterable[tuple[str, str, Declaration]], *, by_text: bool = False) -> "ParentOverrides":
        """Each rule has a parent, which may be empty, and a target. Both are a name, or `name@range`."""
        top, parents = cls(), dict[str, ParentOverrides]()
        # The more specific rule holds.
        for parent, target, declaration in sorted(rules, key=lambda rule: not split_name(rule[1])[1]):
            if parent and parent not in parents:
                parents[parent] = cls(*split_name(parent), parent=top)
                top.children.setdefault(parents[parent].name, [])
            owner = parents.get(parent, top)
            rule = Override(*split_name(target), declaration.spec, declaration, owner, by_text=by_text)
            owner.children.setdefault(rule.name, []).append(rule)
        top.below = sorted(parents.values(), key=lambda context: not context.matching)
        for context in top.below:
            for general in (each for each in top.below if each.name == context.name and not each.matching):
                context.children = {**general.children, **context.children}
        return top

    def descendants(self) -> Iterator[Override]:
        yield from super().descendants()
        yield from (rule for context in self.below for rule in context.descendants())

    def follow(self, name: str, spec: str) -> tuple[Override, Override | None]:
        top = self.parent if isinstance(self.parent, ParentOverrides) else self
        rules = (rule for context in (self, top) for rule in context.children.get(name, ()))
        rule = next((rule for rule in rules if _overlaps(rule, spec)), None)
        spec = rule.value if rule else spec
        return next((each for each in top.below if each.name == name and _overlaps(each, spec)), top), rule

    def follow_into(self, release: Release) -> Override:
        """The rules for the dependencies of one version."""
        parents = (each for each in self.below if each.name == release.name)
        return next((each for each in parents if _overlaps(each, release.version)), self)


def _overlaps(rule: Override, spec: str) -> bool:
    if not rule.matching or rule.matching == spec:
        return True
    key, asked = parse_range(rule.matching), parse_spec(rule.name, spec).range
    wanted = None if asked is None else parse_range(asked)
    return key is not None and wanted is not None and key.intersects(wanted) and not rule.by_text


def split_selector(selector: str) -> tuple[str, str]:
    """`parent@1>name@<2` as its parent, which may be empty, and its target."""
    cut = re.search(r"[^ |@]>", selector)
    return (selector[: cut.start() + 1], selector[cut.end() :]) if cut else ("", selector)
