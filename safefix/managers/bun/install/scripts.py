"""Runs the install scripts of single packages, for which Bun has no command."""

from collections.abc import Sequence

from safefix.ecosystems.node.project.manifest import INSTALL_SCRIPTS, read_installed_manifest, table
from safefix.ecosystems.node.tree.hoisted import Copies
from safefix.ecosystems.node.tree.scripts import ScriptPolicy, deepest_first
from safefix.managers.bun.context import BunContext
from safefix.model.graph import Origin, Package
from safefix.model.plan import Target


class BunScripts(ScriptPolicy):
    def __init__(self, context: BunContext) -> None:
        super().__init__(context.project, is_off=context.settings.is_on("ignore-scripts"))
        self._context = context

    def _verdict(self, package: Package) -> bool | None:
        """The project's `trustedDependencies` replaces Bun's own list, which holds for published packages alone."""
        trusted = self._context.declared(self._context.files_at_start).trusted
        if trusted is None:
            return (package.origin is Origin.REGISTRY and package.name in self._context.program.default_trusted) or None
        return package.name in trusted or None

    def _places(self, target: Target) -> Copies:
        return self._context.copies(target.graph)

    def _build_command(self, names: Sequence[str]) -> list[str]:
        return ["bun", "pm", "trust", *names]

    def _build(self, packages: Sequence[Package], target: Target) -> None:
        places, program = self._places(target), self._context.program
        for package in deepest_first(packages, target.graph):
            for folder in (self._context.root / path for path in places.get(package.key, ())):
                scripts = table(read_installed_manifest(folder) or {}, "scripts")
                # `bun run install` runs `preinstall` and `postinstall` too.
                runs = [["run", event] for event in INSTALL_SCRIPTS if event in scripts]
                if "install" in scripts:
                    runs = [["run", "install"]]
                elif "preinstall" not in scripts and (folder / "binding.gyp").is_file():
                    runs.insert(0, ["x", "node-gyp", "rebuild"])
                for words in runs:
                    program.run(words, folder, action=f"{' '.join(words)} for {package.release}")
