"""Requests to the registry that pnpm would take each package from."""

from collections.abc import Collection, Mapping
from pathlib import Path
from urllib.parse import quote

from safefix.ecosystems.node.project.npmrc import Npmrc
from safefix.ecosystems.node.registry.advisories import BulkEndpoint
from safefix.ecosystems.node.registry.archive_store import ArchiveStore
from safefix.ecosystems.node.registry.client import Registry
from safefix.managers.pnpm.commands.program import PnpmProgram
from safefix.managers.pnpm.names import split_prefix
from safefix.managers.pnpm.settings.layers import PnpmSettings
from safefix.managers.pnpm.settings.routes import BUILT_IN, route_key
from safefix.model.errors import AuditError, InputError, NetworkError
from safefix.model.finding import Advisory, merge_answers
from safefix.model.graph import Package
from safefix.model.project import Release
from safefix.system.connection import public_address

_SERVES_NO_AUDITS = (400, 404, 405, 501)


class PnpmRegistry(Registry):
    def __init__(
        self,
        settings: PnpmSettings,
        program: PnpmProgram,
        prefixes: Mapping[str, Collection[str]],
        server_types: Mapping[str, str],
    ) -> None:
        """`prefixes` are by package name, as the lockfile has them. An empty one stands for a plain version."""
        if settings.errors:
            raise InputError(settings.errors[0])
        super().__init__(settings, program.default_registry)
        self.pnpm_settings, self.prefixes = settings, prefixes
        self._program, self._server_types = program, server_types

    def route(self, scope_or_prefix: str) -> str | None:
        address = self.settings.text(route_key(scope_or_prefix))
        if address is None and scope_or_prefix in BUILT_IN:
            address = self._program.built_in_routes.get(route_key(scope_or_prefix))
        return address and f"{address.rstrip('/')}/"

    def base_for(self, name: str) -> str:
        """A name that is locked from several registries counts as one without a prefix."""
        locked, scope = self.prefixes.get(name, ()), name.partition("/")[0]
        own = next(iter(locked)) if len(locked) == 1 else ""
        return ((own or scope in BUILT_IN[2:]) and self.route(own or scope)) or super().base_for(name)

    def prefix_for(self, name: str) -> str:
        """The one under which pnpm locks a new version: that of its registry, however it is asked for."""
        if len(locked := self.prefixes.get(name, ())) == 1:
            return next(iter(locked))
        declared = (each for each in self.pnpm_settings.routed if not each.startswith("@"))
        return min((prefix for prefix in declared if self.route(prefix) == self.base_for(name)), default="")

    def usual_address(self, release: Release, base: str | None = None) -> str:
        base = base or self.base_for(release.name)
        stem = release.name if self._server_types.get(base) == "artifactory" else release.name.rpartition("/")[2]
        return base + quote(f"{release.name}/-/{stem}-{release.version}.tgz", safe="@/")


class Archives(ArchiveStore):
    def __init__(self, registry: PnpmRegistry, root: Path, scratch: Path) -> None:
        super().__init__(registry, root, scratch, lambda _: None)
        self._routes = registry

    def _addresses(self, package: Package) -> list[str]:
        prefix = split_prefix(package.address or "")[0]
        if not prefix:
            return super()._addresses(package)
        if not (base := self._routes.route(prefix)):
            raise InputError(f'{package.release} is locked from the registry "{prefix}", which no setting declares')
        return [self._routes.usual_address(package.release, base)]


class RoutedAudit:
    """A scope that `registries` routes is audited by its own registry, and everything else by the default one.

    A package from a named registry is asked about at both: its name is often a public one.
    """

    def __init__(self, registry: PnpmRegistry) -> None:
        self._registry, self._settings = registry, registry.pnpm_settings
        self._without_audits: set[str] = set()

    def lookup(self, releases: Collection[Release]) -> Mapping[Release, tuple[Advisory, ...]]:
        try:
            answers = [self._ask(address, own) for address, own in self._by_registry(releases).items()]
            rest = [release for release in releases if not self._auditor(_scope_of(release))]
            answers.append(BulkEndpoint(self._registry).lookup(rest))
        except AuditError as error:
            raise AuditError(". ".join([str(error), *self._settings.ignored])) from error
        return merge_answers(answers)

    def chosen_by_project(self) -> str | None:
        users, scopes = self._settings.without_project(), sorted(r for r in self._settings.routed if r.startswith("@"))
        routed = ((scope, self._auditor(scope), users.text(route_key(scope)) or "") for scope in scopes)
        chosen = [
            f"{public_address(own)} for {s}" for s, own, usual in routed if own and own != f"{usual.rstrip('/')}/"
        ]
        return " and ".join(filter(None, [BulkEndpoint(self._registry).chosen_by_project(), *chosen])) or None

    def gaps(self) -> list[str]:
        silent = (public_address(address) for address in sorted(self._without_audits))
        return [
            *self._settings.ignored,
            *(f"{each} serves no audits, so only the default registry was asked about its packages" for each in silent),
        ]

    def _auditor(self, route: str) -> str | None:
        """The registry of a scope or prefix, unless that is the default one or has turned out to serve no audits."""
        address = self._registry.route(route) if route in self._settings.routed else None
        return None if not address or address == self._registry.main or address in self._without_audits else address

    def _by_registry(self, releases: Collection[Release]) -> dict[str, list[Release]]:
        groups: dict[str, list[Release]] = {}
        for release in releases:
            routes = (_scope_of(release), *self._registry.prefixes.get(release.name, ()))
            for address in set(filter(None, map(self._auditor, routes))):
                groups.setdefault(address, []).append(release)
        return groups

    def _ask(self, address: str, releases: list[Release]) -> Mapping[Release, tuple[Advisory, ...]]:
        settings = self._settings
        other = Registry(Npmrc(settings.root, settings.environ, []), lambda: address)
        other.client = self._registry.client
        try:
            return BulkEndpoint(other).lookup(releases)
        except AuditError as error:
            if not isinstance(error.__cause__, NetworkError) or error.__cause__.status not in _SERVES_NO_AUDITS:
                raise
            self._without_audits.add(address)
            return {}


def _scope_of(release: Release) -> str:
    return release.name.partition("/")[0] if release.name.startswith("@") else ""
