"""What the rest of safefix asks of a package manager. docs/architecture.md says how to add one."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

from safefix.model.command import Command
from safefix.model.estimate import Cost
from safefix.model.finding import AdvisorySource, Finding
from safefix.model.graph import Edge, Graph, Package
from safefix.model.plan import Break, Edit, Remaining, Target
from safefix.model.project import Files, Installed, Project, Release, Scope
from safefix.model.report import Inspection
from safefix.model.resolution import Request, Resolution
from safefix.model.rule import Source
from safefix.model.settings import Settings
from safefix.system.transaction import Footprint, Transaction


class Planner(Protocol):
    """Works in a scratch copy and runs no project code. Raises PlanError, or RefusedError where it would have to."""

    def by_commands(self, commands: Sequence[Command], request: Request) -> Resolution: ...

    def native(self, request: Request) -> Resolution: ...

    def minimal(self, request: Request) -> Resolution: ...

    def explain(self, findings: Sequence[Finding], resolution: Resolution, request: Request) -> list[Remaining]:
        """Why each of these, all in the resolution's graph, is still there."""


@runtime_checkable
class LaxPlanner(Protocol):
    """Of a manager that plans from a lockfile which its own frozen install would reject."""

    def frozen_install_problem(self, resolution: Resolution, request: Request) -> str | None:
        """That, with the command that mends it, as sentences without the last full stop."""


class Installer(Protocol):
    def cost(self, target: Target, installed: Installed | None, budget: int) -> Cost:
        """Downloads at most `budget` bytes of archives in this run, over all calls. Leaves out the snapshot."""

    def unavailable(self, packages: Collection[Package]) -> Mapping[Release, str]:
        """Those whose archives the registry refuses or lacks, each with its answer. Downloads none."""

    def check(self, target: Target) -> None:
        """Raises RefusedError if it is plain beforehand that the install would fail."""

    def footprints(self, target: Target, installed: Installed | None) -> list[Footprint]: ...

    def install(self, target: Target, installed: Installed | None, files: Files, transaction: Transaction) -> None:
        """With scripts off. `files` are the planned inputs, which are already written, and must end as they are."""

    def inspect(self, graph: Graph, keys: Collection[str], *, fresh: bool, budget: int) -> Inspection:
        """Compares packages with their archives. `fresh` ones have met no script or patch, so nothing may differ."""

    def scripted(self, target: Target) -> list[str]:
        """Keys of the written packages whose install scripts the project's settings allow."""

    def run_scripts(self, target: Target) -> None: ...

    def install_notes(self, target: Target) -> list[str]:
        """What the user should know once the target is installed, such as scripts that were not run."""


class Manager(Protocol):
    """Reading is cheap, and needs neither the network nor the manager's program."""

    @property
    def project(self) -> Project: ...

    @property
    def programs(self) -> frozenset[str]:
        """The names under which commands and rules speak of it."""

    @property
    def generic_fix(self) -> tuple[str, ...]:
        """The command that people would type without reading the project's docs."""

    @property
    def tree(self) -> Path:
        """Where packages are installed."""

    @property
    def cache(self) -> Path: ...

    def read_files(self) -> Files:
        """The manifests, the lockfile and the settings: all that a plan depends on."""

    def read_graph(self, files: Files) -> Graph: ...

    def check_in_step(self, files: Files, graph: Graph) -> None:
        """Raises InputError if the lockfile does not satisfy the manifests."""

    def unmet(self, files: Files, graph: Graph) -> list[tuple[Package, Edge]]:
        """Each dependency of a needed package that the lockfile lacks, or has outside its range."""

    def read_installed(self, graph: Graph) -> Installed | None: ...

    def select(self, graph: Graph, scope: Scope) -> frozenset[str]:
        """The keys that installing this scope puts on this machine's disk."""

    def paths_of(self, graph: Graph, keys: Iterable[str]) -> list[Path]:
        """Where those packages lie when installed."""

    def locate(self, files: Files, keys: Collection[str]) -> Mapping[str, Source]:
        """Each key's line in the lockfile."""

    def unaudited(self, files: Files, graph: Graph, installed: Installed | None) -> list[str]:
        """A sentence, without its full stop, for whatever the project may load that the audit does not see."""

    def patched(self) -> Mapping[str, Source]:
        """By package name, the patch that a new version would lose."""

    def compare(self, before: Resolution, after: Resolution) -> tuple[tuple[Edit, ...], tuple[Break, ...]]: ...

    def is_planned_edit(self, path: str, before: bytes | None, after: bytes) -> bool:
        """Whether a stored change keeps to the lockfile and to what `compare` shows: no script, no setting."""

    def install_flags(self, words: Sequence[str], graph: Graph) -> tuple[str, ...]:
        """Those among stored or documented words that an install may take, and any that this lockfile needs."""

    def parse_command(self, argv: Sequence[str], folder: str, *, ambient: bool) -> Command:
        """`folder` is where it runs. With `ambient`, the environment's settings count too, as for a typed command."""

    def install_command(self, scope: Scope) -> str:
        """What a person would type to have exactly this scope installed."""

    def under(self, command: Command) -> "Manager":
        """Itself, with the registry and cache settings that the user's own command carries."""

    def advisory_source(self, settings: Settings) -> AdvisorySource: ...

    def planner(self, scratch: Path) -> Planner: ...

    def installer(self, scratch: Path) -> Installer: ...
