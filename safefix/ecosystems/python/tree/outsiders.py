"""Packages in the environment that the lockfile does not have, such as those installed by hand."""

from collections.abc import Collection, Iterable, Iterator

from packaging.requirements import Requirement

from safefix.ecosystems.python.project.declarations import parse_requirement
from safefix.ecosystems.python.tree.environment import Distribution, Environment
from safefix.ecosystems.python.versions import allows, version_key
from safefix.model.graph import Package
from safefix.model.project import normal_name, without_suffix


def requirements_of(
    environment: Environment, found: Distribution, extras: Collection[str] = ()
) -> Iterator[Requirement]:
    for requirement in filter(None, map(parse_requirement, found.requirements or ())):
        if environment.machine.holds(str(requirement.marker or ""), extras):
            yield requirement


def needed_by_outsiders(environment: Environment, present: Iterable[Distribution], locked: Collection[str]) -> set[str]:
    """Names, at any depth."""
    by_name, needed = {each.name: each for each in present}, set[str]()
    pending = [each for name, each in by_name.items() if name not in locked]
    while pending:
        names = {normal_name(each.name) for each in requirements_of(environment, pending.pop())} & by_name.keys()
        pending += [by_name[name] for name in names - needed]
        needed |= names
    return needed


def outsiders_ranges(environment: Environment, locked: Collection[str], changed: Collection[str]) -> Iterator[str]:
    """uv does not see an outsider's ranges when it resolves."""
    by_name = {each.name: each for each in environment.distributions()}
    for outsider in (each for name, each in sorted(by_name.items()) if name not in locked):
        for requirement in requirements_of(environment, outsider):
            new = by_name.get(normal_name(requirement.name))
            if new and new.name in changed and not allows(requirement.specifier, version_key(new.version)):
                yield f"{outsider.name}, which is not in uv.lock, needs {requirement} and now has {new.version}"


def unmet_requirements(environment: Environment) -> dict[tuple[str, str], str]:
    """As `pip check` finds them: a clause for each, by the names of the package and of what it needs."""
    by_name, found = {each.name: each for each in environment.distributions()}, {}
    for name, each in by_name.items():
        for requirement in requirements_of(environment, each):
            other = by_name.get(normal_name(requirement.name))
            if other is None or not allows(requirement.specifier, version_key(other.version)):
                has = f"has {other.version}" if other else "lacks it"
                found[name, normal_name(requirement.name)] = f"{name} needs {requirement}, and {has}"
    return found


def requested_by(environment: Environment | None, package: Package, name: str) -> str | None:
    """All that an installed package asks of another, under any marker or extra, as one requirement."""
    own = without_suffix(package.name)
    installed = (each for each in (environment.distributions() if environment else ()) if each.name == own)
    lines = [line for each in installed if package.version in ("", each.version) for line in each.requirements or ()]
    asked = [each for each in map(parse_requirement, lines) if each and normal_name(each.name) == name]
    return name + ",".join(str(clause) for each in asked for clause in each.specifier) if asked else None
