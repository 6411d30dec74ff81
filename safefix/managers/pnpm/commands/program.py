"""The pnpm program: finding it, running it and understanding its failures."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from safefix.ecosystems.node.project.manifest import read_installed_manifest, text_of
from safefix.ecosystems.node.versions import parse_version, version_key
from safefix.managers.pnpm.settings.layers import own_folder
from safefix.managers.pnpm.settings.routes import is_route, read_routes
from safefix.managers.program import NO_COREPACK_FETCH, Program
from safefix.model.errors import InputError, ManagerError
from safefix.system import process
from safefix.system.formats.json_file import parse_json_object
from safefix.system.scratch import temp_root

OLDEST_MAJOR = 10
_USERS_FILE = re.compile(r"p?npm_config_(userconfig|npmrc_auth_file)", re.IGNORECASE).fullmatch
_FAILURE = re.compile(r"ERR_PNPM_\w+|\bERROR\b|\bE[A-Z]{4,}\b|^[Ee]rror:", re.MULTILINE)
# Neither pnpm nor Corepack may fetch the version that `packageManager` names. The checks on such a fetch stay on.
_NO_SWITCH = {"manage-package-manager-versions": "false", "pm-on-fail": "ignore"}


class PnpmProgram(Program):
    name, oldest = "pnpm", str(OLDEST_MAJOR)

    def __init__(self, root: Path, environ: Mapping[str, str]) -> None:
        # A relative path means the real project, wherever pnpm runs.
        relative = (name for name, value in environ.items() if _USERS_FILE(name) and value[:1] not in "~")
        variables = {name: os.path.abspath(root / environ[name]) for name in relative}
        for key, value in _NO_SWITCH.items():
            variables |= {f"{prefix}_config_{key.replace('-', '_')}": value for prefix in ("npm", "pnpm")}
        # On CI pnpm would delete a tree that does not suit it, without asking.
        super().__init__({**environ, **variables, **NO_COREPACK_FETCH, "CI": "false", "NO_COLOR": "1"})
        name, _, version = text_of(read_installed_manifest(root) or {}, "packageManager").partition("@")
        self.named = version.partition("+")[0] if name == "pnpm" and parse_version(version) else None
        """The version in `packageManager`."""
        if self.named and self.path and self.found_version != self.named and (fetched := self._fetched()):
            self.path, self.found_version = fetched, self.named

    def _fetched(self) -> str | None:
        """The named version, if pnpm has already fetched it."""
        patterns = (f".tools/*/{self.named}/bin", f"store/*/links/@*/*/{self.named}/*/bin")
        folders = (folder for pattern in patterns for folder in own_folder("data", self.environ).glob(pattern))
        return next(filter(None, (process.find_program("pnpm", str(folder)) for folder in folders)), None)

    def require(self) -> str:
        if self.path and self.named and version_key(self.named).major != self.major:
            raise InputError(
                f"package.json names pnpm {self.named}, but {self.path} is {self.version or 'unable to start'}. "
                "safefix does not download package managers: run 'pnpm --version' in the project to have pnpm or "
                f"Corepack fetch it, or install pnpm@{self.named}"
            )
        return super().require()

    @property
    def bare_manifest(self) -> str:
        """For a folder outside the project, in which Corepack must start the same pnpm."""
        return json.dumps({"packageManager": f"pnpm@{self.named}"} if self.named else {})

    def notes(self) -> list[str]:
        if self.named in (None, self.version):
            return []
        return [f"package.json names pnpm {self.named}. safefix downloads no package manager, and used {self.version}."]

    def default_registry(self) -> str:
        self.require()
        return self.ask("config", "get", "registry").rpartition("\n")[2]

    @cached_property
    def built_in_routes(self) -> Mapping[str, str]:
        """What pnpm has outside any project, by the keys of `routes`."""
        try:
            self.require()
            listed = parse_json_object(self.ask("config", "list", "--json"), "pnpm config")
        except InputError:
            return {}
        routes = {key: values[0] for key, values in read_routes(listed, "", [], str).items()}
        return routes | {key: value for key, value in listed.items() if is_route(key) and isinstance(value, str)}

    def ask(self, *words: str, cwd: Path | None = None) -> str:
        """In a folder of its own: in the project, even `--version` loads the project's hooks and plugins."""
        with TemporaryDirectory(dir=temp_root()) as folder:
            Path(folder, "package.json").write_text(self.bare_manifest, encoding="utf-8")
            return super().ask(*words, cwd=Path(folder))

    def run(self, words: Sequence[str], settings: Mapping[str, object], *, cwd: Path, timeout: float) -> None:
        """No hook of the project runs."""
        fixed = {**_NO_SWITCH, "ignore-pnpmfile": True, "update-notifier": False, "verify-deps-before-run": False}
        fixed |= {"confirm-modules-purge": True, "ci": False, "optimistic-repeat-install": False}
        flags = [
            f"--config.{key}={str(value).lower() if isinstance(value, bool) else value}"
            for key, value in {**settings, **fixed}.items()
        ]
        done = self.start([*words, *flags, "--reporter=append-only"], cwd, timeout, {})
        if done.code:
            output = f"{done.stdout}\n{done.stderr}"
            lines = [" ".join(line.split()) for line in output.splitlines() if line.strip()]
            lines = [line for line in lines if not re.match(r"\W*(WARN|Progress:|Scope:|at )", line)]
            first = next((index for index, line in enumerate(lines) if _FAILURE.search(line)), max(0, len(lines) - 3))
            cause = "; ".join(lines[first : first + 4])
            raise ManagerError(self.describe_failure(words[0], f"exited with {done.code}", cause))
