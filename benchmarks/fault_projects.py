"""One project for each manager: ten installed packages, each with an advisory and a published fix."""

from contextlib import ExitStack
from pathlib import Path

from benchmarks.unprivileged import UserSandbox, hand_over
from scenarios.berry import Berry
from scenarios.bun import Bun
from scenarios.pnpm import Pnpm
from scenarios.registry import Registry
from scenarios.server import Server
from scenarios.uv_project import pyproject, uv_project
from scenarios.yarn import Yarn

NAMES = [f"package{number}" for number in range(10)]
OLD, NEW = "1.0.0", "1.0.1"


def _files(folder: str, version: str) -> dict[str, int | str]:
    parts = {f"{folder}lib/{number % 8}/{number}.txt": 2000 + 50 * number for number in range(40)}
    return {**parts, f"{folder}version": version}


class Project:
    manager: str
    lockfile: str
    tree: str
    package_folder: str
    """A pattern, with `{}` for the name."""
    records: tuple[str, ...]
    """Patterns for the manager's notes on how and when it installed."""
    incidental: tuple[str, ...] = ()
    """Patterns for what the manager makes differently from one lockfile, depending on the command or the time."""
    install: tuple[str, ...]
    add_other: tuple[str, ...]
    install_locked: tuple[str, ...]
    servers: list[Server]

    def __init__(self, folder: Path, stack: ExitStack, environment: dict[str, str]) -> None:
        self.registry = stack.enter_context(Registry())
        self.sandbox = UserSandbox(folder, self.registry.url)
        self.sandbox.env |= environment
        self.configure(stack)
        hand_over(folder)
        for name in (*NAMES, "other"):
            self.publish(name, OLD)
        installed = self.sandbox.run(*self.install)
        assert installed.code == 0, str(installed)
        for name in NAMES:
            self.publish(name, NEW)
            self.advise(name)

    def configure(self, stack: ExitStack) -> None:
        self.servers = [self.registry]
        for prefix in ("npm_config_", "pnpm_config_"):
            self.sandbox.env |= {f"{prefix}fetch_retry_mintimeout": "100", f"{prefix}fetch_retry_maxtimeout": "200"}
        self.sandbox.write({"package.json": {"name": "app", "dependencies": dict.fromkeys(NAMES, f"^{OLD}")}})

    def publish(self, name: str, version: str) -> None:
        self.registry.publish(f"{name}@{version}", files=_files("", version), bin="index.js")

    def advise(self, name: str) -> None:
        self.registry.advise(name, f"<{NEW}")

    def folder_of(self, name: str) -> Path:
        return next(self.sandbox.root.glob(self.package_folder.format(name)))

    def versions(self) -> set[str]:
        return {(self.folder_of(name) / "version").read_text() for name in NAMES}


class NpmProject(Project):
    manager, lockfile, tree, package_folder = "npm", "package-lock.json", "node_modules", "node_modules/{}"
    records = ("node_modules/.package-lock.json",)
    install = ("npm", "install", "--no-audit", "--ignore-scripts")
    add_other = (*install, "other")
    install_locked = ("npm", "ci", "--no-audit", "--ignore-scripts")


class PnpmProject(Project):
    manager, lockfile, tree, package_folder = "pnpm", "pnpm-lock.yaml", "node_modules", "node_modules/{}"
    records = ("node_modules/.modules.yaml", "node_modules/.pnpm-workspace-state*.json")
    # `pnpm add` links a package's own programs inside that package, and a frozen install does not.
    incidental = ("node_modules/.pnpm/*/node_modules/*/node_modules", "node_modules/.pnpm/*/*/*/node_modules/.bin*")
    install = ("pnpm", "install", "--no-frozen-lockfile", "--ignore-scripts")
    add_other = ("pnpm", "add", "--ignore-scripts", "other")
    install_locked = ("pnpm", "install", "--frozen-lockfile", "--ignore-scripts")

    def __init__(self, folder: Path, stack: ExitStack, environment: dict[str, str]) -> None:
        super().__init__(folder, stack, environment)
        self.pnpm.forget_metadata()

    def configure(self, stack: ExitStack) -> None:
        super().configure(stack)
        self.pnpm = Pnpm(self.sandbox)


class YarnProject(Project):
    manager, lockfile, tree, package_folder = "yarn", "yarn.lock", "node_modules", "node_modules/{}"
    records = ("node_modules/.yarn-integrity",)
    install = ("yarn", "install", "--ignore-scripts")
    add_other = ("yarn", "add", "--ignore-scripts", "other")
    install_locked = (*install, "--frozen-lockfile")

    def configure(self, stack: ExitStack) -> None:
        super().configure(stack)
        Yarn(self.sandbox)


class BerryProject(Project):
    manager, lockfile, tree, package_folder = "berry", "yarn.lock", "node_modules", "node_modules/{}"
    records = ("node_modules/.yarn-state.yml",)
    # It has the times of the install, and differs with the command.
    incidental = (".yarn/install-state.gz",)
    install = ("yarn", "install", "--mode=skip-build")
    add_other = ("yarn", "add", "--mode=skip-build", "other")
    install_locked = (*install, "--immutable")

    def configure(self, stack: ExitStack) -> None:
        super().configure(stack)
        Berry(self.sandbox).configure()


class BunProject(Project):
    manager, lockfile, tree, package_folder = "bun", "bun.lock", "node_modules", "node_modules/{}"
    records = ()
    install = ("bun", "install", "--ignore-scripts")
    add_other = ("bun", "add", "--ignore-scripts", "other")
    install_locked = (*install, "--frozen-lockfile")

    def configure(self, stack: ExitStack) -> None:
        super().configure(stack)
        Bun(self.sandbox)


class UvProject(Project):
    manager, lockfile, tree, package_folder = "uv", "uv.lock", ".venv", ".venv/lib/*/site-packages/{}"
    records = ()
    install, add_other, install_locked = ("uv", "sync"), ("uv", "add", "other"), ("uv", "sync", "--locked")

    def configure(self, stack: ExitStack) -> None:
        self.uv = stack.enter_context(uv_project(self.sandbox))
        self.servers = [self.uv.index, self.uv.osv]
        self.sandbox.write({"pyproject.toml": pyproject("app", [f"{name}>={OLD}" for name in NAMES])})

    def publish(self, name: str, version: str) -> None:
        self.uv.index.publish(f"{name}@{version}", files=_files(f"{name}/", version), script=name)

    def advise(self, name: str) -> None:
        self.uv.osv.advise(name, f"<{NEW}")


class PipProject(UvProject):
    """In an environment that uv makes, which starts sooner than pip."""

    manager, lockfile = "pip", "requirements.txt"
    # An installer writes where it took a wheel from, and when.
    records, incidental = (), (".venv/*.dist-info/RECORD", ".venv/*.dist-info/uv_cache.json")
    install = install_locked = ("sh", "-c", "uv venv --allow-existing && uv pip install -p .venv -r requirements.txt")
    add_other = ("sh", "-c", f"echo other=={OLD} >> requirements.txt && uv pip install -p .venv -r requirements.txt")

    def configure(self, stack: ExitStack) -> None:
        self.uv = stack.enter_context(uv_project(self.sandbox))
        self.servers = [self.uv.index, self.uv.osv]
        self.sandbox.write({"requirements.txt": "".join(f"{name}=={OLD}\n" for name in NAMES)})


_PROJECTS = (NpmProject, PnpmProject, YarnProject, BerryProject, BunProject, UvProject, PipProject)
PROJECTS = {project.manager: project for project in _PROJECTS}
