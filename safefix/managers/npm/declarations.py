"""What an npm project declares: dependencies, and the root's nested `overrides`."""

from collections.abc import Iterator, Mapping
from functools import cached_property

from safefix.ecosystems.node.project.declared import Declared, override_of
from safefix.ecosystems.node.project.manifest import manifest_path
from safefix.ecosystems.node.project.overrides import Override, read_overrides
from safefix.ecosystems.node.specs import split_name
from safefix.ecosystems.node.tree.paths import name_in
from safefix.model.declaration import Declaration, DeclarationKind
from safefix.model.graph import Edge, Graph, Package
from safefix.model.project import ROOT, KeyPath, Scope

_MANIFEST = manifest_path(ROOT)
OTHER_PLACES: dict[str, list[KeyPath]] = {_MANIFEST: [("overrides",)]}


class NpmDeclared(Declared):
    dev_section_wins = True

    @cached_property
    def rules(self) -> Override:
        return read_overrides(self.manifests[ROOT])

    def others(self) -> Iterator[Declaration]:
        pending: list[tuple[KeyPath, str, object]] = [(("overrides",), "", self.manifests[ROOT].get("overrides"))]
        for place, name, value in pending:
            if isinstance(value, str):
                yield Declaration(_MANIFEST, place, name, value, DeclarationKind.OVERRIDE)
            elif isinstance(value, dict):
                pending += (((*place, key), name if key == "." else split_name(key)[0], value[key]) for key in value)

    def overrides_for(self, parent: Package, edge: Edge, version: str, graph: Graph) -> list[Declaration]:
        """It names the version that gives way, so it lapses when the parent's range moves on.

        npm 10 matches the key again with the new version, so that is named too. A version in the parent's key would
        pin the parent. Below a rule of its own, the parent sees no other.
        """
        context = self.contexts(graph).get(parent.key, self.rules)
        above = [each for each in context.lineage() if each.name] if context.name == name_in(parent.key) else []
        keys = [f"{each.name}@{each.matching}".removesuffix("@") for each in reversed(above)] or [name_in(parent.key)]
        key = f"{graph.packages[str(edge.target)].release} || {version}"
        return [override_of(("overrides", *keys, key), edge.name, version)]

    def in_scope(self, scope: Scope) -> list[Declaration]:
        return [*super().in_scope(scope), *self._twins]

    def with_twins(self, specs: Mapping[Declaration, str]) -> dict[Declaration, str]:
        """npm insists that an override of one of the root's dependencies says the same as the dependency."""
        return {**specs, **{twin: specs[rule] for twin, rule in self._twins.items() if rule in specs}}

    @cached_property
    def _twins(self) -> dict[Declaration, Declaration]:
        overrides = {(each.name, each.spec): each for each in self.others()}
        return {each: rule for each, _ in self.direct(ROOT) if (rule := overrides.get((each.name, each.spec)))}
