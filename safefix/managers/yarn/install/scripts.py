"""Runs the install scripts of single packages, for which Yarn has no command."""

import os
from collections.abc import Sequence
from pathlib import Path

from safefix.ecosystems.node.project.manifest import INSTALL_SCRIPTS, read_installed_manifest, table
from safefix.ecosystems.node.tree.paths import MODULES, name_in
from safefix.ecosystems.node.tree.scripts import ScriptPolicy, deepest_first
from safefix.managers.yarn.context import YarnContext
from safefix.managers.yarn.record import record_built_files
from safefix.model.graph import Package
from safefix.model.plan import Target
from safefix.system.disk import walk


class YarnScripts(ScriptPolicy):
    def __init__(self, context: YarnContext) -> None:
        super().__init__(context.project, is_off=context.settings.is_on("ignore-scripts"))
        self._context, self._root = context, context.root

    def _verdict(self, package: Package) -> bool:
        return True

    def _places(self, target: Target) -> dict[str, list[str]]:
        return self._context.copies(target.graph)

    def _build_command(self, names: Sequence[str]) -> list[str]:
        return ["yarn", "install", "--force"]

    def _build(self, packages: Sequence[Package], target: Target) -> None:
        places, built = self._places(target), {}
        for package in deepest_first(packages, target.graph):
            for path in places.get(package.key, ()):
                before = _file_times(self._root / path)
                self._run_in(self._root / path, package)
                changed = _file_times(self._root / path).items() - before.items()
                built[f"{name_in(path)}@{package.version}"] = sorted(file for file, _ in changed)
        record_built_files(self._root, built)

    def _run_in(self, folder: Path, package: Package) -> None:
        """`yarn run install` runs `preinstall` and `postinstall` too."""
        scripts, program = table(read_installed_manifest(folder) or {}, "scripts"), self._context.program
        has_install = "install" in scripts or (folder / "binding.gyp").is_file()
        path = os.pathsep.join([str(self._root / MODULES / ".bin"), program.environ.get("PATH", "")])
        for event in ["install"] if has_install else [each for each in INSTALL_SCRIPTS if each in scripts]:
            program.run(
                ["--cwd", str(folder), "run", event], self._root, {"PATH": path}, f"run {event} for {package.release}"
            )


def _file_times(folder: Path) -> dict[str, int]:
    paths = (path for parent, names in walk(folder) for path in (parent, *(parent / name for name in names)))
    return {os.path.relpath(path, folder): path.lstat().st_mtime_ns for path in paths if path != folder}
