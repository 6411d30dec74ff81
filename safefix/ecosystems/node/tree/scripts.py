"""Which install scripts a fix runs, and what it says of the rest."""

import shlex
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from safefix.ecosystems.node.project.manifest import has_install_script, read_installed_manifest
from safefix.ecosystems.node.project.patches import project_scripts
from safefix.model.errors import ManagerError
from safefix.model.graph import Graph, Package
from safefix.model.plan import Target
from safefix.model.project import Project, Scope
from safefix.model.units import listed
from safefix.system.files import remove


def needs_building(folder: Path) -> bool:
    manifest = read_installed_manifest(folder) or {}
    return has_install_script(manifest) or ((folder / "binding.gyp").is_file() and manifest.get("gypfile") is not False)


def deepest_first(packages: Iterable[Package], graph: Graph) -> list[Package]:
    """The order in which to run scripts, since one may use its package's dependencies."""
    order = list(graph.reachable(Scope(frozenset(graph.starts))))
    return sorted(packages, key=lambda each: -order.index(each.key))


class ScriptPolicy(ABC):
    """Scripts run for the packages that a fix writes, where the project's settings allow them."""

    def __init__(self, project: Project, *, is_off: bool) -> None:
        self._project, self._is_off = project, is_off
        self._dropped: list[str] = []

    @abstractmethod
    def _verdict(self, package: Package) -> bool | None:
        """None counts as no, and gets a note."""

    @abstractmethod
    def _places(self, target: Target) -> Mapping[str, Sequence[str]]:
        """By key, the folders of the written packages."""

    @abstractmethod
    def _build(self, packages: Sequence[Package], target: Target) -> None:
        """Raises ManagerError if a script fails."""

    @abstractmethod
    def _build_command(self, names: Sequence[str]) -> Sequence[str]:
        """What a person would type to run these packages' scripts."""

    def permitted(self, target: Target) -> list[Package]:
        """Whether or not they have a script."""
        return [package for package in _written(target) if self._verdict(package)] if self._is_on(target) else []

    def due(self, target: Target) -> list[Package]:
        return self._with_scripts(self.permitted(target), target)

    def run(self, target: Target) -> None:
        """A half-built optional package is worse than none, so it is removed, as the managers do."""
        due = self.due(target)
        for package in (package for package in due if self._may_drop(package)):
            try:
                self._build([package], target)
            except ManagerError:
                for folder in self._places(target).get(package.key, ()):
                    remove(self._project.root / folder)
                self._dropped.append(str(package.release))
        if required := [package for package in due if not self._may_drop(package)]:
            self._build(required, target)

    def notes(self, target: Target) -> list[str]:
        notes = [
            f"The optional package {each} was left out, since its install script failed." for each in self._dropped
        ]
        verdicts = (None,) if self._is_on(target) else (None, True)
        held = [package for package in _written(target) if self._verdict(package) in verdicts]
        if names := sorted({package.name for package in self._with_scripts(held, target)}):
            notes.append(
                f"Install scripts are not allowed here, and did not run, for {listed(names)}. "
                f"If they are needed, allow them and run `{shlex.join(self._build_command(names))}`."
            )
        root, manager, folders = self._project.root, self._project.manager, target.graph.workspaces_among(target.wanted)
        events = ", ".join(sorted({event for folder in folders for event in project_scripts(root, folder)}))
        if events and target.written and target.run_scripts:
            notes.append(f"The project's own scripts ({events}) did not run; use `{manager} run` if they are needed.")
        return notes

    def _may_drop(self, package: Package) -> bool:
        return "optional" in package.only_for

    def _is_on(self, target: Target) -> bool:
        return target.run_scripts and not self._is_off

    def _with_scripts(self, packages: list[Package], target: Target) -> list[Package]:
        """Most lockfiles do not say, so the copies on disk are asked too."""
        places, root = self._places(target) if packages else {}, self._project.root
        return [
            package
            for package in packages
            if package.has_install_script or any(needs_building(root / f) for f in places.get(package.key, ()))
        ]


def _written(target: Target) -> Iterator[Package]:
    packages = (target.graph.packages[key] for key in sorted(target.written))
    return (package for package in packages if not package.is_local and not package.bundled_in)
