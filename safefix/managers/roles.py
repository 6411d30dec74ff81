"""The roles that a package manager fills. Each consumer takes only the one that it uses."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from safefix.managers.kind import Kind, kinds
from safefix.model.command import Command
from safefix.model.comparison import Weights
from safefix.model.declaration import Declarations
from safefix.model.estimate import Cost
from safefix.model.finding import AdvisorySource, Finding
from safefix.model.graph import Edge, Graph, Package
from safefix.model.plan import Remaining, Target
from safefix.model.project import Files, Installed, Project, Release, Scope
from safefix.model.report import Inspection
from safefix.model.resolution import Request, Resolution
from safefix.model.risk import ReleaseFacts
from safefix.model.rule import Source
from safefix.model.settings import Ignore, Settings
from safefix.system.transaction import Footprint, Transaction


class Reader(Protocol):
    """Reading the project as it stands is cheap, and needs neither the network nor the manager's program."""

    @property
    def project(self) -> Project: ...

    @property
    def tree(self) -> Path:
        """Where packages are installed."""

    @property
    def cache(self) -> Path: ...

    def read_files(self) -> Files:
        """The manifests, the lockfile and the settings: all that a plan depends on."""

    def read_graph(self, files: Files) -> Graph: ...

    def read_installed(self, graph: Graph) -> Installed | None: ...

    def check_in_step(self, files: Files, graph: Graph) -> None:
        """Raises InputError if the lockfile does not satisfy the manifests."""

    def unmet(self, files: Files, graph: Graph) -> list[tuple[Package, Edge]]:
        """Each dependency of a needed package that the lockfile lacks, or has outside its range."""

    def requested(self, files: Files, package: Package, edge: Edge) -> str | None:
        """What a published package asks for, before any override. None if neither the lockfile nor the disk tells."""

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

    def ignores(self, files: Files) -> Iterable[Ignore]:
        """The advisories that the manager's own settings tell its audit to leave out."""


class Commands(Protocol):
    """Reads and writes the manager's command lines. It runs none."""

    def parse(self, argv: Sequence[str], folder: str, *, ambient: bool) -> Command:
        """`folder` is where it runs. With `ambient`, the environment's settings count too, as for a typed command."""

    def install_command(self, scope: Scope) -> str:
        """What a person would type to have exactly this scope installed. Empty if there is no such command."""

    def install_flags(self, words: Sequence[str], graph: Graph) -> tuple[str, ...]:
        """Those among stored or documented words that an install may take, and any that this lockfile needs."""


class Planner(Protocol):
    """Writes nothing in the project, and runs none of its code. Raises PlanError, or RefusedError where it would."""

    def minimal(self, request: Request) -> Resolution:
        """safefix's own search. Raises RejectedError if a plan for fewer packages might pass."""

    def native(self, request: Request) -> Resolution:
        """The manager's own fix, or what its users do in place of one."""

    def by_commands(self, commands: Sequence[Command], request: Request) -> Resolution: ...

    def explain(self, findings: Sequence[Finding], resolution: Resolution, request: Request) -> list[Remaining]:
        """Why each of these, all in the resolution's graph, is still there."""

    def describe(
        self, old: Collection[Package], new: Collection[Package], request: Request
    ) -> Mapping[Release, ReleaseFacts]:
        """What the registry says of each. The time of publication is needed only for the new ones."""

    def frozen_install_problem(self, resolution: Resolution, request: Request) -> str | None:
        """Why the manager's frozen install rejects the lockfile, and what mends that, without the last full stop."""


class Installer(Protocol):
    def cost(self, target: Target, installed: Installed | None, budget: int) -> Cost:
        """Downloads at most `budget` bytes of archives in this run, over all calls. Leaves out the snapshot."""

    def weigh(self, graph: Graph, keys: Collection[str], budget: int) -> Weights:
        """What each of these packages costs, whatever this machine has cached or installed."""

    def unavailable(self, packages: Collection[Package]) -> Mapping[Release, str]:
        """Those whose archives the registry refuses or lacks, each with its answer. Downloads none."""

    def wrong_engine(self, target: Target) -> str | None:
        """A sentence on why the manager would not install on this machine. Raises InputError if it is absent."""

    def footprints(self, target: Target, installed: Installed | None) -> list[Footprint]: ...

    def install(self, target: Target, installed: Installed | None, files: Files, transaction: Transaction) -> None:
        """With scripts off. `files` are the planned inputs, which are already written, and must end as they are."""

    def inspect(self, graph: Graph, keys: Collection[str], *, fresh: bool, budget: int) -> Inspection:
        """Compares packages with their archives. `fresh` ones have met no script or patch, so nothing may differ."""

    def scripted(self, target: Target) -> list[Package]:
        """The written packages whose install scripts the project's settings allow."""

    def run_scripts(self, target: Target, transaction: Transaction) -> None: ...

    def install_notes(self, target: Target) -> list[str]:
        """What the user should know once the target is installed, such as scripts that were not run."""


@dataclass(frozen=True)
class Manager:
    """The roles for one project. The last three are slow to import, and so are made on demand."""

    reader: Reader
    commands: Commands
    declarations: Declarations
    advisory_service: Callable[[Settings], AdvisorySource]
    """Asked unless `--advisories` names files."""
    planner: Callable[[Path], Planner]
    installer: Callable[[Path], Installer]
    """Like the planner, it takes a scratch folder."""
    own_kind: Kind | None = None
    """For a version of a manager whose facts are not those in the table."""

    @property
    def project(self) -> Project:
        return self.reader.project

    @property
    def kind(self) -> Kind:
        return self.own_kind or kinds()[self.project.manager]
