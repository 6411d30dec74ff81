"""Which install scripts the project's settings allow, and running just those."""

from collections.abc import Sequence
from pathlib import Path

from safefix.ecosystems.node.project.manifest import read_installed_manifest
from safefix.ecosystems.node.specs import split_name
from safefix.ecosystems.node.tree.scripts import ScriptPolicy
from safefix.ecosystems.node.versions import satisfies
from safefix.managers.npm.context import NpmContext
from safefix.managers.program import INSTALL_SECONDS
from safefix.model.graph import Package
from safefix.model.plan import Target

# Well within the 8,191 characters of a Windows command line.
_BATCH = 40


class NpmScripts(ScriptPolicy):
    def __init__(self, context: NpmContext, scratch: Path) -> None:
        super().__init__(context.project, is_off=context.settings.is_on("ignore-scripts"))
        self._context, self._scratch = context, scratch
        self._allow_list = (read_installed_manifest(context.root) or {}).get("allowScripts")

    def _places(self, target: Target) -> dict[str, list[str]]:
        return {key: [key] for key in target.written}

    def _build_command(self, names: Sequence[str]) -> list[str]:
        return ["npm", "rebuild", *names]

    def _build(self, packages: Sequence[Package], target: Target) -> None:
        for start in range(0, len(packages), _BATCH):
            # By folder: a name would also rebuild the copies that did not change.
            words = [
                "rebuild",
                *(f"./{each.key}" for each in packages[start : start + _BATCH]),
                "--ignore-scripts=false",
            ]
            self._context.program.run(words, cwd=self._context.root, scratch=self._scratch, timeout=INSTALL_SECONDS)

    def _verdict(self, package: Package) -> bool | None:
        """Where a project keeps an allow-list, it holds under every version of npm."""
        settings = self._context.settings
        if settings.is_on("dangerously-allow-all-scripts"):
            return True
        policy = self._allow_list
        if not isinstance(policy, dict):
            names = [name.strip() for value in settings.values("allow-scripts") for name in value.split(",")]
            if not names:
                return self._context.program.major < 12 or None
            policy = dict.fromkeys(names, True)
        verdicts = [verdict for key, verdict in policy.items() if _names(key, package)]
        return (bool(verdicts) and all(verdict is True for verdict in verdicts)) or None


def _names(key: str, package: Package) -> bool:
    name, versions = split_name(key)
    return key == package.address or (name == package.name and (not versions or satisfies(package.version, versions)))
