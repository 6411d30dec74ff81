"""Which install scripts the project's settings allow, and running just those."""

import shlex
from pathlib import Path

from safefix.ecosystems.node.project.manifest import has_install_script, read_installed_manifest
from safefix.ecosystems.node.project.patches import project_scripts
from safefix.ecosystems.node.specs import split_name
from safefix.ecosystems.node.versions import satisfies
from safefix.managers.npm.commands.program import NpmError
from safefix.managers.npm.context import NpmContext
from safefix.model.graph import Package
from safefix.model.plan import Target
from safefix.model.units import listed
from safefix.system.files import remove

SCRIPT_SECONDS = 3600
# Well within the 8,191 characters of a Windows command line.
_BATCH = 40


class NpmScripts:
    def __init__(self, context: NpmContext, scratch: Path) -> None:
        self._context, self._scratch = context, scratch
        self._dropped: list[str] = []

    def candidates(self, target: Target) -> list[Package]:
        written = (target.graph.packages[key] for key in sorted(target.written))
        return [p for p in written if not p.is_local and not p.bundled_in and self._has_script(p)]

    def allowed(self, target: Target) -> list[Package]:
        if not target.run_scripts or self._context.settings.is_on("ignore-scripts"):
            return []
        return [package for package in self.candidates(target) if self._policy_allows(package)]

    def run(self, target: Target) -> None:
        packages = self.allowed(target)
        required = [package.key for package in packages if "optional" not in package.only_for]
        for package in packages:
            if package.key not in required:
                try:
                    self._rebuild([package.key])
                except NpmError:
                    # As npm does: a half-built optional package is worse than none.
                    remove(self._context.root / package.key)
                    self._dropped.append(str(package.release))
        for start in range(0, len(required), _BATCH):
            self._rebuild(required[start : start + _BATCH])

    def install_notes(self, target: Target) -> list[str]:
        allowed = self.allowed(target)
        notes = [
            f"The optional package {name} was left out, since its install script failed." for name in self._dropped
        ]
        if held := sorted({package.name for package in self.candidates(target) if package not in allowed}):
            notes.append(
                f"Install scripts are not allowed here, and did not run, for {listed(held)}. "
                f"If they are needed, allow them and run `{shlex.join(['npm', 'rebuild', *held])}`."
            )
        folders = [key for key in target.graph.starts if target.graph.starts[key] in target.wanted]
        events = sorted({event for folder in folders for event in project_scripts(self._context.root, folder)})
        if events and target.written and target.run_scripts:
            notes.append(
                f"The project's own scripts ({', '.join(events)}) did not run; use `npm run` if they are needed."
            )
        return notes

    def _rebuild(self, keys: list[str]) -> None:
        # By folder: a name would also rebuild the copies that did not change.
        words = ["rebuild", *(f"./{key}" for key in keys), "--ignore-scripts=false"]
        self._context.program.run(words, cwd=self._context.root, scratch=self._scratch, timeout=SCRIPT_SECONDS)

    def _has_script(self, package: Package) -> bool:
        """Version 1 lockfiles do not say, so the copy on disk is asked too."""
        folder = self._context.root / package.key
        manifest = read_installed_manifest(folder) or {}
        builds = (folder / "binding.gyp").is_file() and manifest.get("gypfile") is not False
        return package.has_install_script or has_install_script(manifest) or builds

    def _policy_allows(self, package: Package) -> bool:
        """Where a project keeps an allow-list, it holds under every version of npm."""
        settings = self._context.settings
        if settings.is_on("dangerously-allow-all-scripts"):
            return True
        policy = (read_installed_manifest(self._context.root) or {}).get("allowScripts")
        if not isinstance(policy, dict):
            names = [name.strip() for value in settings.values("allow-scripts") for name in value.split(",")]
            if not names:
                return self._context.program.major < 12
            policy = dict.fromkeys(names, True)
        verdicts = [verdict for key, verdict in policy.items() if _names(key, package)]
        return bool(verdicts) and all(verdict is True for verdict in verdicts)


def _names(key: str, package: Package) -> bool:
    name, versions = split_name(key)
    return key == package.address or (name == package.name and (not versions or satisfies(package.version, versions)))
