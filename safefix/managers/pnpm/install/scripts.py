"""Which install scripts the project's settings allow, and running just those."""

from collections.abc import Sequence
from functools import cached_property

from safefix.ecosystems.node.project.filters import filter_flags
from safefix.ecosystems.node.project.manifest import strings, table
from safefix.ecosystems.node.specs import split_name
from safefix.ecosystems.node.tree.scripts import ScriptPolicy
from safefix.ecosystems.node.versions import satisfies
from safefix.managers.pnpm.context import PnpmContext
from safefix.managers.pnpm.names import split_prefix
from safefix.managers.pnpm.settings.routes import route_key
from safefix.managers.pnpm.tree import disk
from safefix.managers.program import INSTALL_SECONDS
from safefix.model.graph import Package
from safefix.model.plan import Target
from safefix.system.formats.json_file import parse_json
from safefix.system.globs import matches
from safefix.system.text import read_bytes


class PnpmScripts(ScriptPolicy):
    def __init__(self, context: PnpmContext) -> None:
        super().__init__(context.project, is_off=context.settings.is_on("ignore-scripts"))
        self._context = context

    def _places(self, target: Target) -> dict[str, list[str]]:
        return disk.places(self._context, target.graph)

    def _may_drop(self, package: Package) -> bool:
        """pnpm itself passes over an optional package whose script fails."""
        return False

    def _build_command(self, names: Sequence[str]) -> list[str]:
        return ["pnpm", "rebuild", *names]

    def _build(self, packages: Sequence[Package], target: Target) -> None:
        context = self._context
        # pnpm 12 rebuilds nothing that is named with its version, nor does 11 where the registry has a name.
        takes_versions = context.program.major < 12
        named = {p.name for p in packages if not (takes_versions and p.version) or split_prefix(p.address or "")[0]}
        names = sorted(named | {str(p.release) for p in packages if p.name not in named})
        scope = filter_flags(context.project, target.graph.workspaces_among(target.wanted))
        everywhere = ["--recursive", "--config.include-workspace-root=true"] if context.project.workspaces[1:] else []
        settings = {**context.tree_settings(target.scope), "ignore-scripts": False}
        context.run(["rebuild", *names, *(scope or everywhere)], settings, cwd=context.root, timeout=INSTALL_SECONDS)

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
