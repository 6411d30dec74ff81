"""Which install scripts a project allows, and running those of single packages."""

from collections.abc import Callable, Sequence

from safefix.ecosystems.node.project.manifest import INSTALL_SCRIPTS, read_installed_manifest, table
from safefix.ecosystems.node.tree.hoisted import Copies
from safefix.ecosystems.node.tree.scripts import ScriptPolicy, deepest_first
from safefix.managers.berry.context import BerryContext
from safefix.model.graph import Package
from safefix.model.plan import Target
from safefix.model.project import ROOT


class BerryScripts(ScriptPolicy):
    def __init__(self, context: BerryContext, run_job: Callable[[object, str], None]) -> None:
        super().__init__(context.project, is_off=False)
        self._context, self._run_job = context, run_job

    def _verdict(self, package: Package) -> bool | None:
        """From version 9 of the lockfile, scripts are off by default."""
        context, files = self._context, self._context.files_at_start
        meta = table(context.declared(files).manifests[ROOT], "dependenciesMeta")
        built = (table(meta, package.name) | table(meta, str(package.release))).get("built")
        if isinstance(built, bool):
            return built
        return context.yarnrc.is_on("enableScripts", context.lockfile(files).version < 9) or None

    def _places(self, target: Target) -> Copies:
        return self._context.copies(target.graph)

    def _build_command(self, names: Sequence[str]) -> list[str]:
        return ["yarn", "rebuild", *names]

    def _build(self, packages: Sequence[Package], target: Target) -> None:
        places = self._places(target)
        for package in deepest_first(packages, target.graph):
            steps = []
            for folder in (self._context.root / path for path in places.get(package.key, ())):
                scripts = table(read_installed_manifest(folder) or {}, "scripts")
                # In place of a missing `install`, the plugin runs node-gyp.
                events = [e if e in scripts else "" for e in INSTALL_SCRIPTS if e in scripts or e == "install"]
                due = (event for event in events if event or (folder / "binding.gyp").is_file())
                steps += [{"release": str(package.release), "folder": str(folder), "event": event} for event in due]
            self._run_job({"build": steps}, f"running the scripts of {package.release}")
