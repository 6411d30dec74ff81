"""The ranges that a project writes down, in any ecosystem."""

from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple, Protocol

from safefix.model.graph import Edge, Graph, Package
from safefix.model.project import Files, KeyPath, Release


class DeclarationKind(StrEnum):
    DEPENDENCY = "dependency"
    PEER = "peer"
    CATALOG = "catalog"
    """A range that several workspaces refer to."""
    OVERRIDE = "override"
    """Replaces what some dependents ask for."""
    CONSTRAINT = "constraint"
    """Limits the one version that the whole project gets."""


class Declaration(NamedTuple):
    file: str
    place: KeyPath
    name: str
    spec: str
    """The whole string, as it is written."""
    kind: DeclarationKind = DeclarationKind.DEPENDENCY


class Versioning(Protocol):
    """An ecosystem's versions and ranges."""

    def sort_key(self, version: str) -> Any: ...

    def range_of(self, declaration: Declaration) -> str:
        """As reports show it."""

    def floor_of(self, declaration: Declaration) -> str:
        """The lowest version that it allows."""

    def allows(self, declaration: Declaration, release: Release) -> bool: ...

    def is_major_step(self, declaration: Declaration, old: str, new: str) -> bool:
        """Whether leaving the range for `new` takes `--allow-major`, and not just `--bump-pins`."""

    def loosened(self, declaration: Declaration, locked: Release | None, *, across_majors: bool) -> str | None:
        """A wider spec, for one search. None if it may not change: within a major, only a pin may."""

    def admitting(self, declaration: Declaration, version: str) -> str:
        """The spec moved to this version, in its author's style."""

    def describe_leaving(self, declaration: Declaration, version: str) -> str: ...


class Declarations(Protocol):
    """A manager's role: where its projects write ranges down. `ecosystems/declarations.py` does the rest."""

    @property
    def versioning(self) -> Versioning: ...

    def read(self, files: Files) -> Sequence[Declaration]: ...

    def locked_for(self, declaration: Declaration, files: Files, graph: Graph) -> Release | None:
        """The published version that a declaration leads to."""

    def overridden(self, files: Files, graph: Graph) -> Mapping[Declaration, Sequence[tuple[Package, Edge]]]:
        """For every override, the dependencies that it replaces. `graph` may be older than `files`."""

    def editable(self, file: str, document: Any) -> Iterable[KeyPath]:
        """The parts of a manifest that a plan may change."""
