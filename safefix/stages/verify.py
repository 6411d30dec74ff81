"""Compares the disk with the plan. The package manager's exit code counts for nothing here."""

from collections.abc import Mapping
from dataclasses import replace

from safefix.managers.roles import Installer, Reader
from safefix.model.errors import ApplyError
from safefix.model.plan import Target
from safefix.model.project import Files, Installed, Release, Scope
from safefix.model.project_state import ProjectState
from safefix.model.report import Damage, Inspection
from safefix.model.units import listed


def verify_files(reader: Reader, planned: Files) -> None:
    """From the disk: the manifest of a folder that is no longer a dependency is none of the manager's files."""
    files = {path: reader.project.root / path for path in planned}
    _fail_on(
        [
            f"{path} is not as planned"
            for path, file in files.items()
            if not file.is_file() or file.read_bytes() != planned[path]
        ]
    )


def verify_tree(
    reader: Reader, target: Target, expected: Mapping[str, Release], *, scripts_ran: bool = False
) -> Installed:
    installed = reader.read_installed(target.graph) or Installed(Scope(frozenset()))
    problems = []
    for key, release in expected.items():
        found, package = installed.packages.get(key), target.graph.packages.get(key)
        # An optional package is dropped if its script fails.
        may_be_gone = scripts_ran and package is not None and key in target.written and "optional" in package.only_for
        if found != release and not (found is None and may_be_gone):
            problems.append(f"{key} should be {release.version}, but is {(found and found.version) or 'missing'}")
    present = installed.packages.keys() | installed.links
    problems += [f"{key} should be gone" for key in sorted(target.removed & present)]
    unplanned = target.graph.workspaces_among(installed.links) - target.graph.workspaces_among(target.wanted)
    problems += [f"{folder} was installed" for folder in sorted(unplanned)]
    _fail_on(problems)
    return installed


def verify_contents(installer: Installer, target: Target) -> list[str]:
    """Returns a sentence for each package that had no archive to compare with."""
    inspection = installer.inspect(target.graph, target.written, fresh=True, budget=0)
    _fail_on([f"{damage.path}: {damage.problem}" for damage in inspection.damage])
    return list(inspection.unchecked)


def _fail_on(problems: list[str]) -> None:
    if problems:
        raise ApplyError(f"verification failed: {listed(problems, 3)}")


def find_damage(reader: Reader, installer: Installer, state: ProjectState, scope: Scope) -> Inspection:
    """What differs, in an installed tree, from the lockfile and from the packages' archives."""
    graph, wanted = state.graph, reader.select(state.graph, scope)
    swapped = [
        Damage(key, release.name, f"is {release.version}, but the lockfile has {graph.packages[key].version}")
        for key, release in state.on_disk.items()
        if key in wanted and release.version
        if release != graph.packages[key].release and not graph.packages[key].is_local
    ]
    keys = wanted - {each.path for each in swapped}
    found = installer.inspect(graph, keys, fresh=False, budget=state.settings.max_download)
    return replace(found, damage=tuple(sorted([*swapped, *found.damage], key=lambda each: each.path)))
