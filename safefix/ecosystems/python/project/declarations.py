"""The requirements that a `pyproject.toml` declares, wherever it declares them."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from safefix.ecosystems.python.project.pyproject import at
from safefix.model.declaration import Declaration, DeclarationKind
from safefix.model.errors import InputError
from safefix.model.project import Files, KeyPath
from safefix.system.formats import cite

STANDARD_LISTS = (("project", "dependencies"), ("project", "optional-dependencies"), ("dependency-groups",))
"""Each leads to a list of requirements, or to a table of such lists."""


def requirement_texts(document: Any, place: KeyPath) -> Iterator[tuple[KeyPath, str]]:
    found = at(document, *place)
    lists = {(*place, key): own for key, own in found.items()} if isinstance(found, dict) else {place: found}
    for path, items in lists.items():
        if isinstance(items, list):
            yield from (((*path, index), text) for index, text in enumerate(items) if isinstance(text, str))


@lru_cache(maxsize=4096)
def parse_requirement(text: str) -> Requirement | None:
    try:
        return Requirement(text)
    except InvalidRequirement:
        return None


def declare(
    files: Files, file: str, place: KeyPath, text: str, kind: DeclarationKind = DeclarationKind.DEPENDENCY
) -> Declaration:
    try:
        requirement = Requirement(text)
    except InvalidRequirement as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{cite(files, file, place)}: not a valid requirement: {cause}") from error
    return Declaration(file, place, canonicalize_name(requirement.name), text, kind)


def specifiers_of(declaration: Declaration) -> SpecifierSet:
    requirement = parse_requirement(declaration.spec)
    return requirement.specifier if requirement else SpecifierSet()
