"""Packages in the environment that the lockfile does not have, such as those from `uv pip install`."""

from collections.abc import Collection, Iterable, Iterator

from packaging.requirements import Requirement

from safefix.ecosystems.python.project.declarations import parse_requirement
from safefix.ecosystems.python.tree.environment import Distribution, Environment
from safefix.ecosystems.python.versions import allows, version_key
from safefix.model.project import normal_name


def _requirements(environment: Environment, found: Distribution) -> Iterator[Requirement]:
    for requirement in filter(None, map(parse_requirement, found.requirements or ())):
        if environment.machine.holds(str(requirement.marker or ""), ()):
            yield requirement


def needed_by_outsiders(environment: Environment, present: Iterable[Distribution], locked: Collection[str]) -> set[str]:
    """Names, at any depth."""
    by_name, needed = {each.name: each for each in present}, set[str]()
    pending = [each for name, each in by_name.items() if name not in locked]
    while pending:
        names = {normal_name(each.name) for each in _requirements(environment, pending.pop())} & by_name.keys()
        pending += [by_name[name] for name in names - needed]
        needed |= names
    return needed


def broken_ranges(environment: Environment, locked: Collection[str], changed: Collection[str]) -> Iterator[str]:
    """uv does not see an outsider's ranges when it resolves."""
    by_name = {each.name: each for each in environment.distributions()}
    for outsider in (each for name, each in sorted(by_name.items()) if name not in locked):
        for requirement in _requirements(environment, outsider):
            new = by_name.get(normal_name(requirement.name))
            if new and new.name in changed and not allows(requirement.specifier, version_key(new.version)):
                yield f"{outsider.name}, which is not in uv.lock, needs {requirement} and now has {new.version}."
