"""Which install scripts the project's settings allow, and running just those."""

import shlex
from functools import cached_property
from pathlib import Path

from safefix.ecosystems.node.project.manifest import has_install_script, read_installed_manifest, strings, table
from safefix.ecosystems.node.project.patches import project_scripts
from safefix.ecosystems.node.specs import split_name
from safefix.ecosystems.node.versions import satisfies
from safefix.managers.pnpm.commands.filters import filter_flags
from safefix.managers.pnpm.context import PnpmContext
from safefix.managers.pnpm.names import split_prefix
from safefix.managers.pnpm.settings.routes import route_key
from safefix.managers.pnpm.tree import disk
from safefix.model.graph import Package
from safefix.model.plan import Target
from safefix.model.units import listed
from safefix.system.formats.json_file import parse_json
from safefix.system.globs import matches
from safefix.system.text import read_bytes

SCRIPT_SECONDS = 3600


def needs_building(folder: Path) -> bool:
    return (folder / "binding.gyp").is_file() or has_install_script(read_installed_manifest(folder) or {})


class PnpmScripts:
    def __init__(self, context: PnpmContext) -> None:
        self._context = context

    def permitted(self, target: Target) -> list[Package]:
        """The written packages that may run a script, whether or not they have one."""
        if not target.run_scripts or self._context.settings.is_on("ignore-scripts"):
            return []
        written = (target.graph.packages[key] for key in sorted(target.written))
        return [package for package in written if not package.is_local and self._verdict(package)]

    def due(self, target: Target) -> list[Package]:
        return self._with_scripts(target, self.permitted(target))

    def run(self, target: Target) -> None:
        context = self._context
        # pnpm 12 rebuilds nothing that is named with its version, nor does 11 where the registry has a name.
        takes_versions, due = context.program.major < 12, self.due(target)
        named = {p.name for p in due if not (takes_versions and p.version) or split_prefix(p.address or "")[0]}
        names = sorted(named | {str(p.release) for p in due if p.name not in named})
        scope = filter_flags(context.project, target.graph.workspaces_among(target.wanted))
        everywhere = ["--recursive", "--config.include-workspace-root=true"] if context.project.workspaces[1:] else []
        settings = {**context.tree_settings(target.scope), "ignore-scripts": False}
        context.run(["rebuild", *names, *(scope or everywhere)], settings, cwd=context.root, timeout=SCRIPT_SECONDS)

    def install_notes(self, target: Target) -> list[str]:
        notes, permitted = [], {package.key for package in self.permitted(target)}
        others = [target.graph.packages[key] for key in target.written - permitted]
        scripted = self._with_scripts(target, [package for package in others if self._verdict(package) is not False])
        if held := sorted({package.name for package in scripted}):
            notes.append(
                f"Install scripts are not allowed here, and did not run, for {listed(held)}. "
                f"If they are needed, allow them and run `{shlex.join(['pnpm', 'rebuild', *held])}`."
            )
        folders = target.graph.workspaces_among(target.wanted)
        events = sorted({event for folder in folders for event in project_scripts(self._context.root, folder)})
        if events and target.written and target.run_scripts:
            notes.append(
                f"The project's own scripts ({', '.join(events)}) did not run; use `pnpm run` if they are needed."
            )
        return notes

    def _with_scripts(self, target: Target, packages: list[Package]) -> list[Package]:
        places, root = disk.places(self._context, target.graph) if packages else {}, self._context.root
        return [p for p in packages if any(needs_building(root / folder) for folder in places.get(p.key, ()))]

    def _verdict(self, package: Package) -> bool | None:
        """None where the project has not said, which pnpm takes as no."""
        verdicts = [verdict for selector, verdict in self._policy if _selects(selector, package)]
        if self._context.major >= 12 and self._is_from_elsewhere(package):
            # A name alone can then only forbid.
            identity = f"{package.name}@{package.address}"
            verdicts = [v for v in verdicts if not v] + [v for selector, v in self._policy if selector == identity]
        if self._context.settings.is_on("dangerously-allow-all-builds"):
            return self._context.major < 12 or all(verdicts)
        if verdicts:
            return all(verdicts)
        settings = self._context.written_settings
        return True if "neverBuiltDependencies" in settings and not any(v for _, v in self._policy) else None

    def _is_from_elsewhere(self, package: Package) -> bool:
        """Than the registry that its name leads to."""
        settings, prefix = self._context.settings, split_prefix(package.address or "")[0]
        usual = settings.scoped_registry(package.name) or settings.text("registry") or ""
        return bool(prefix) and (settings.text(route_key(prefix)) or "?").rstrip("/") != usual.rstrip("/")

    @cached_property
    def _policy(self) -> list[tuple[str, bool]]:
        context = self._context
        permissions = table(context.written_settings, "permissions") if context.major >= 12 else {}
        # They may be grouped under `rules`, which is also a name that a package can have.
        is_grouped = "rules" in permissions and not {"build", "skills"} & table(permissions, "rules").keys()
        rules = table(permissions, "rules") if is_grouped else permissions
        builds = {selector: rule["build"] for selector, rule in rules.items() if "build" in table(rules, selector)}
        written = {**table(context.written_settings, "allowBuilds"), **builds}
        policy = [(key, value) for key, value in written.items() if isinstance(value, bool)]
        if context.major >= 11:
            return policy
        allowed = context.settings.values("only-built-dependencies")
        if (file := context.settings.path("only-built-dependencies-file")) and file.is_file():
            allowed += strings(parse_json(read_bytes(file), str(file)))
        denied = (name for key in ("never", "ignored") for name in context.settings.values(f"{key}-built-dependencies"))
        return [*policy, *((name, True) for name in allowed), *((name, False) for name in denied)]


def _selects(selector: str, package: Package) -> bool:
    name, versions = split_name(selector)
    return matches(package.name, name) and (not versions or satisfies(package.version, versions))
