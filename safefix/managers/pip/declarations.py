"""The `Declarations` role for pip."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from safefix.ecosystems.python.project.declarations import STANDARD_LISTS, specifiers_of
from safefix.ecosystems.python.project.ranges import Pep440
from safefix.ecosystems.python.versions import allows
from safefix.managers.pip.context import PipContext
from safefix.managers.pip.graph import as_pip
from safefix.model.declaration import Declaration
from safefix.model.graph import Edge, Graph, Package
from safefix.model.project import Files, KeyPath, Release


@dataclass(frozen=True)
class PipDeclarations:
    context: PipContext
    versioning: Pep440 = field(default_factory=Pep440)

    def read(self, files: Files) -> list[Declaration]:
        return self.context.requirements(files).declarations

    def locked_for(self, declaration: Declaration, files: Files, graph: Graph) -> Release | None:
        pins = (line for own in as_pip(graph).pins.values() for line in own.values() if line.name == declaration.name)
        allowed = [line for line in pins if line.pin and allows(specifiers_of(declaration), line.pin)]
        own = [line for line in allowed if line.file == declaration.file]
        return next((line.release for line in own or allowed), None)

    def overridden(self, files: Files, graph: Graph) -> dict[Declaration, list[tuple[Package, Edge]]]:
        """pip has no overrides."""
        return {}

    def editable(self, file: str, document: Any) -> Iterable[KeyPath]:
        return STANDARD_LISTS
