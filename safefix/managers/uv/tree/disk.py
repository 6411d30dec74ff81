"""Works out from an environment's contents which members, extras and groups were installed."""

from collections.abc import Collection, Iterable

from safefix.ecosystems.python.tree.environment import Distribution
from safefix.ecosystems.python.versions import version_key
from safefix.managers.uv.lockfile.graph import OMIT_PROJECT, OMIT_WORKSPACE, UvGraph
from safefix.managers.uv.parts import Part
from safefix.model.graph import Origin
from safefix.model.project import ROOT, Installed, Release, Scope


def by_key(graph: UvGraph, distributions: Iterable[Distribution]) -> dict[str, Distribution]:
    """Where one name is there twice, the copy that the lockfile does not have is the one to know about."""
    forks: dict[str, list[str]] = {}
    for key, entry in sorted(graph.entries.items()):
        forks.setdefault(entry.name, []).append(key)

    def key_of(found: Distribution) -> str:
        def unlikeness(key: str) -> tuple[bool, bool, bool]:
            package = graph.packages[key]
            is_other_build = version_key(package.version).local != version_key(found.version).local
            return not package.fits_machine, package.version != found.version, is_other_build

        return min(forks.get(found.name, ()), key=unlikeness, default=found.name)

    keyed = [(key_of(found), found) for found in distributions]
    keyed.sort(key=lambda pair: pair[0] not in graph.entries or graph.entries[pair[0]].version != pair[1].version)
    return dict(keyed)


def read_installed(graph: UvGraph, distributions: list[Distribution], usual: Collection[str]) -> Installed:
    """`usual` are the parts that a plain `uv sync` installs."""
    found = by_key(graph, distributions)
    links = frozenset(key for key in found if key in graph.packages and graph.packages[key].origin is Origin.LINK)
    packages = {key: Release(each.name, _version(graph, key, each)) for key, each in found.items() if key not in links}
    present = frozenset(found)
    omit = _omitted(graph, links)
    needs = {folder: _needs(graph, start, omit) for folder, start in graph.starts.items() if start in graph.packages}
    held = {folder for folder, own in needs.items() if own <= present and _shows(graph, folder, own, links)}
    # A usual part may have lost a package, or gained one in the lockfile. Any other must be whole, or a fix could
    # fetch gigabytes for a member that only shares a few packages with the rest.
    unexplained = present - graph.select(Scope(frozenset(held), omit))
    for folder in needs.keys() & usual:
        if needs[folder] & unexplained and (
            2 * len(needs[folder] & present) >= len(needs[folder]) or needs[folder] & links
        ):
            held.add(folder)
    held |= {entry.folder for key in links if (entry := graph.entries[key]).folder and entry.folder in needs}
    held = {
        folder for folder in held if (part := Part.of(folder)).member in held or (part.group and part.member == ROOT)
    }
    whole, without = Scope(frozenset(held)), Scope(frozenset(held), omit)
    return Installed(whole if graph.select(whole) == graph.select(without) else without, packages, links)


def _version(graph: UvGraph, key: str, found: Distribution) -> str:
    """Spelled as the lockfile spells it, where it is the same."""
    locked = graph.entries[key].version if key in graph.entries else ""
    return locked if locked and version_key(locked) == version_key(found.version) else found.version


def _omitted(graph: UvGraph, links: frozenset[str]) -> frozenset[str]:
    members = {key: entry.folder for key, entry in graph.entries.items() if entry.folder in graph.starts}
    absent = {folder for key, folder in members.items() if key not in links}
    if absent - {ROOT} and len(absent) == len(members):
        return frozenset({OMIT_WORKSPACE})
    return frozenset({OMIT_PROJECT} if ROOT in absent else ())


def _needs(graph: UvGraph, start: str, omit: frozenset[str]) -> frozenset[str]:
    """The packages that a part names itself, or through other members and through extras."""
    selected = graph.follow([start], omit)
    active = {graph.switches[key] for key in selected if key in graph.switches}
    own = graph.walk([start], lambda edge, to: to.origin is Origin.WORKSPACE and graph.is_taken(edge, active))
    edges = (edge for key in own for edge in graph.packages[key].edges if graph.is_taken(edge, active))
    return frozenset(edge.target for edge in edges if edge.target in selected and edge.target in graph.entries)


def _shows(graph: UvGraph, folder: str, needs: frozenset[str], links: frozenset[str]) -> bool:
    """A member that would be installed itself, is not, and needs nothing has left no sign of being wanted."""
    edges = graph.packages[graph.starts[folder]].edges
    own = {edge.target for edge in edges if edge.target and graph.packages[edge.target].origin is Origin.LINK}
    return bool(needs) or own <= links
