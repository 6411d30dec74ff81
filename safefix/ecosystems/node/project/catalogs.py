"""Catalogs: ranges that the root writes down once, and that workspaces refer to as `catalog:NAME`."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from functools import cached_property

from safefix.ecosystems.node.project.declared import Declared
from safefix.ecosystems.node.project.manifest import Manifest, table
from safefix.model.declaration import Declaration, DeclarationKind
from safefix.model.errors import InputError
from safefix.model.project import KeyPath

CatalogTable = tuple[str, KeyPath, Manifest]
"""A catalog's name, its place and its entries."""


def catalog_of(spec: str) -> str | None:
    return (spec.removeprefix("catalog:").strip() or "default") if spec.startswith("catalog:") else None


def catalog_tables(holder: Manifest, place: KeyPath = ()) -> Iterator[CatalogTable]:
    """Of the mapping at `place`, which has `catalog` and `catalogs`."""
    yield "default", (*place, "catalog"), table(holder, "catalog")
    for name in table(holder, "catalogs"):
        yield name, (*place, "catalogs", name), table(holder["catalogs"], name)


class DeclaredWithCatalogs(Declared):
    catalog_file: str

    @abstractmethod
    def _catalog_tables(self) -> Iterable[CatalogTable]: ...

    @cached_property
    def catalogs(self) -> dict[tuple[str, str], Declaration]:
        """By the catalog's name and the package's."""
        return {
            (catalog, name): Declaration(self.catalog_file, (*place, name), name, spec, DeclarationKind.CATALOG)
            for catalog, place, entries in self._catalog_tables()
            for name, spec in entries.items()
            if isinstance(spec, str)
        }

    def followed(self, written: Declaration) -> Declaration:
        if (catalog := catalog_of(written.spec)) is None:
            return written
        if (catalog, written.name) not in self.catalogs:
            raise InputError(
                f'{self.cite(written)}: {written.name} is not in the "{catalog}" catalog of {self.catalog_file}'
            )
        return self.catalogs[catalog, written.name]
