"""Finds the Yarn that a project names, and runs it with safefix's plugin."""

import json
import re
import tempfile
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from safefix.ecosystems.node.project.manifest import integrity_of, table, text_of
from safefix.ecosystems.node.project.workspaces import declared_version
from safefix.managers.berry.settings import BerrySettings
from safefix.managers.program import INSTALL_SECONDS, NO_COREPACK_FETCH, Program
from safefix.model.errors import InputError, ManagerError, NetworkError
from safefix.model.graph import Package
from safefix.model.project import Release
from safefix.system import process
from safefix.system.scratch import scratch_folder

PACKAGE = "@yarnpkg/cli-dist"
_PLUGIN = Path(__file__).with_name("plugin.cjs")
# Even `yarn --version` runs the file that `yarnPath` names.
_ITSELF = {"YARN_IGNORE_PATH": "1", "SKIP_YARN_COREPACK_CHECK": "1", "YARN_ENABLE_TELEMETRY": "0", **NO_COREPACK_FETCH}
# With another name for its settings, Yarn loads no plugin from the folders above.
SCRATCH_YARNRC = ".safefix-yarnrc.yml"

Launcher = tuple[Sequence[str], str]
"""The words that start a Yarn, and its version."""


class BerryProgram(Program):
    name, oldest = "yarn", "3"

    def __init__(self, settings: BerrySettings) -> None:
        super().__init__({**settings.environ, **_ITSELF})
        self._settings, self._yarn_path = settings, settings.get("yarnPath")
        kept = {
            name: value
            for name, value in settings.environ.items()
            if not name.lower().startswith(("yarn_", "npm_config_"))
        }
        self.bare_environ = {**kept, **_ITSELF, "YARN_RC_FILENAME": SCRATCH_YARNRC}
        """For a run away from the project, with none of its settings."""
        self.downloaded_bytes = 0
        """Of Yarn itself."""

    @cached_property
    def named(self) -> str:
        """`yarnPath` outranks `packageManager`, and usually has the version in its name."""
        in_path = re.search(r"yarn-(\d+\.\d+\.\d+[\w.-]*)\.c?js$", str(self._yarn_path))
        named = in_path[1] if in_path else declared_version(self._settings.root, "yarn")
        return named if re.fullmatch(r"[2-9][\w.-]+", named) else ""

    def _ask_in_scratch(self, *words: str) -> str:
        """Corepack starts the version that the nearest package.json names."""
        with scratch_folder() as folder:
            (folder / "package.json").write_text(
                json.dumps({"packageManager": f"yarn@{self.named}"} if self.named else {})
            )
            done = process.run([str(self.path), *words], cwd=folder, env=self.bare_environ, timeout=60)
        return "" if done.code else done.stdout.strip()

    @cached_property
    def version(self) -> str:
        """Of the Yarn on the PATH."""
        return self._ask_in_scratch("--version") if self.path else ""

    def default_registry(self) -> str:
        if self.version:
            words = ["npmRegistryServer"] if self.major > 1 else ["registry", "--no-default-rc"]
            return self._ask_in_scratch("config", "get", *words)
        if npm := process.find_program("npm", self.environ.get("PATH")):
            return process.run([npm, "config", "get", "registry"], cwd=Path(npm).parent, timeout=60).stdout.strip()
        raise InputError("no setting names a registry, and neither yarn nor npm is on PATH to tell its own")

    def for_planning(self, scratch: Path, major: int) -> Launcher:
        """Never the project's own file. Failing the named version, another of the lockfile's `major` will do."""
        found = self._as_named(scratch, major) or (([str(self.path)], self.version) if self.major == major else None)
        if found is None:
            raise InputError(f"only Yarn can work out the lockfile's checksums, and {self._how_to_get(major)}")
        return found

    def for_installing(self, scratch: Path, major: int) -> Launcher | str:
        """Or a sentence on how to get it."""
        has_file = self._node and self._yarn_path and Path(self._yarn_path).is_file()
        if has_file and self.version != self.named:
            return [str(self._node), self._yarn_path], self.named or str(major)
        return self._as_named(scratch, major) or f"{self._how_to_get(major)}."

    def _how_to_get(self, major: int) -> str:
        found = f"the one on PATH is {self.version}" if self.version else "none is on PATH"
        version = self.named or major
        how = f"`npm install --global {PACKAGE}@{version}`, or with Corepack: `corepack enable && corepack install`"
        return f"the project needs Yarn {version}, while {found}. Get it with {how}"

    @cached_property
    def _node(self) -> str | None:
        return process.find_program("node", self.environ.get("PATH"))

    def _as_named(self, scratch: Path, major: int) -> Launcher | None:
        if major < int(self.oldest):
            raise InputError(f"this project uses Yarn {major}; safefix can audit it, and fixes with Yarn 3 or later")
        if self.version == self.named != "" or (not self.named and self.major == major):
            return [str(self.path)], self.version
        file = scratch / "yarn.cjs"
        is_there = self.named and self._node and (file.exists() or self._download(file))
        return ([str(self._node), str(file)], self.named) if is_there else None

    def _download(self, file: Path) -> bool:
        """From the user's own registry, since one that the project names could serve any code."""
        from safefix.ecosystems.node.registry.archive import reading
        from safefix.ecosystems.node.registry.archive_store import ArchiveStore
        from safefix.ecosystems.node.registry.client import Registry

        registry, release = (
            Registry(self._settings.npmrc.without_project(), self.default_registry),
            Release(PACKAGE, self.named),
        )
        try:
            manifest = registry.any_manifest(release)
            address, store = (
                text_of(table(manifest, "dist"), "tarball"),
                ArchiveStore(registry, file.parent, file.parent, lambda _: None),
            )
            archive = manifest and store.get(Package("", *release, address=address, integrity=integrity_of(manifest)))
        except NetworkError:
            return False
        if isinstance(archive, Path):
            self.downloaded_bytes = archive.stat().st_size
            with reading(archive, str(release)) as members:
                file.write_bytes(b"".join(each.open().read() for each in members if each.path == "bin/yarn.js"))
        return file.exists()

    def run(
        self, launcher: Launcher, words: Sequence[str], cwd: Path, environ: Mapping[str, str], job: object, action: str
    ) -> None:
        """`job` is for the plugin."""
        with tempfile.TemporaryDirectory(prefix="safefix-") as folder:
            Path(folder, "job.json").write_text(json.dumps(job), encoding="utf-8")
            own = {
                "YARN_PLUGINS": str(_PLUGIN),
                "SAFEFIX_YARN_JOB": str(Path(folder, "job.json")),
                "YARN_ENABLE_COLORS": "0",
            }
            own |= {} if launcher[1].startswith("3") else {"YARN_ENABLE_CONSTRAINTS_CHECKS": "0"}
            done = process.run([*launcher[0], *words], cwd=cwd, env={**environ, **own}, timeout=INSTALL_SECONDS)
        if done.code:
            lines = (re.sub(r"^➤ YN\d+: [│·]? *", "", line) for line in (done.stdout + done.stderr).splitlines())
            cause = [line.strip() for line in lines if re.match(r"\s*(?!at |Yarn \d|Failed with)[^\s┌└]", line)]
            raise ManagerError(self.describe_failure(action, f"exited with {done.code}", "; ".join(cause[-4:])))
