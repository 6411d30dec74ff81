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
from safefix.model.errors import InputError, PlanError
from safefix.system import process
from safefix.system.connection import redact
from safefix.system.formats.json_file import parse_json_object
from safefix.system.scratch import temp_root

OLDEST_MAJOR = 10
_USERS_FILE = re.compile(r"p?npm_config_(userconfig|npmrc_auth_file)", re.IGNORECASE).fullmatch
_FAILURE = re.compile(r"ERR_PNPM_\w+|\bERROR\b|\bE[A-Z]{4,}\b|^[Ee]rror:", re.MULTILINE)
# Neither pnpm nor Corepack may fetch the version that `packageManager` names. The checks on such a fetch stay on.
_NO_SWITCH = {"manage-package-manager-versions": "false", "pm-on-fail": "ignore"}
_NO_COREPACK_FETCH = {"COREPACK_ENABLE_NETWORK": "0", "COREPACK_ENABLE_AUTO_PIN": "0"}


class PnpmError(PlanError):
    """pnpm ran, and failed."""


class PnpmProgram:
    def __init__(self, root: Path, environ: Mapping[str, str]) -> None:
        self.environ, self._root = environ, root
        name, _, version = text_of(read_installed_manifest(root) or {}, "packageManager").partition("@")
        self.named = version.partition("+")[0] if name == "pnpm" and parse_version(version) else None
        """The version in `packageManager`."""

    @cached_property
    def _found(self) -> tuple[str | None, str | None]:
        """The program, and its version where that can be read without starting it."""
        path = process.find_program("pnpm", self.environ.get("PATH"))
        version = _version_beside(path) if path else None
        if path and self.named and version != self.named:
            # A version that pnpm has already fetched for this project.
            for pattern in (f".tools/*/{self.named}/bin", f"store/*/links/@*/*/{self.named}/*/bin"):
                for folder in own_folder("data", self.environ).glob(pattern):
                    if fetched := process.find_program("pnpm", str(folder)):
                        return fetched, self.named
        return path, version

    @property
    def is_found(self) -> bool:
        return self._found[0] is not None

    @property
    def found_version(self) -> str | None:
        """Where files tell it."""
        return self._found[1]

    @cached_property
    def version(self) -> str:
        path, version = self._found
        if path is None:
            raise InputError(f"pnpm is not on PATH; safefix needs pnpm {OLDEST_MAJOR} or later")
        return version or self._ask(path, "--version").rpartition("\n")[2]

    @property
    def major(self) -> int:
        return version_key(self.version).major

    def require(self) -> str:
        version, path = self.version, str(self._found[0])
        if self.named and version_key(self.named).major != self.major:
            raise InputError(
                f"package.json names pnpm {self.named}, but {path} is {version or 'unable to start'}. "
                "safefix does not download package managers: run 'pnpm --version' in the project to have pnpm or "
                f"Corepack fetch it, or install pnpm@{self.named}"
            )
        if self.major < OLDEST_MAJOR:
            found = f"is version {version}" if self.major >= 0 else "does not tell its version"
            raise InputError(f"{path} {found}; safefix needs pnpm {OLDEST_MAJOR} or later")
        return path

    @property
    def bare_manifest(self) -> str:
        """For a folder outside the project, in which Corepack must start the same pnpm."""
        return json.dumps({"packageManager": f"pnpm@{self.named}"} if self.named else {})

    def notes(self) -> list[str]:
        if self.named in (None, self.version):
            return []
        return [f"package.json names pnpm {self.named}. safefix downloads no package manager, and used {self.version}."]

    def default_registry(self) -> str:
        return self._ask(self.require(), "config", "get", "registry").rpartition("\n")[2]

    @cached_property
    def built_in_routes(self) -> Mapping[str, str]:
        """What pnpm has outside any project, by the keys of `routes`."""
        try:
            listed = parse_json_object(self._ask(self.require(), "config", "list", "--json").encode(), "pnpm config")
        except InputError:
            return {}
        routes = {key: values[0] for key, values in read_routes(listed, "", [], str).items()}
        return routes | {key: value for key, value in listed.items() if is_route(key) and isinstance(value, str)}

    def _ask(self, path: str, *words: str) -> str:
        """In a folder of its own: in the project, even `--version` loads the project's hooks and plugins."""
        with TemporaryDirectory(dir=temp_root()) as folder:
            Path(folder, "package.json").write_text(self.bare_manifest, encoding="utf-8")
            done = process.run([path, *words], cwd=Path(folder), env=self._environment(), timeout=60)
        return "" if done.code else done.stdout.strip()

    def _environment(self) -> dict[str, str]:
        variables = dict(self.environ)
        # A relative path means the real project, wherever pnpm runs.
        for name in (name for name, value in variables.items() if _USERS_FILE(name) and value[:1] not in "~"):
            variables[name] = os.path.abspath(self._root / variables[name])
        for key, value in _NO_SWITCH.items():
            variables |= {f"{prefix}_config_{key.replace('-', '_')}": value for prefix in ("npm", "pnpm")}
        # On CI pnpm would delete a tree that does not suit it, without asking.
        return {**variables, **_NO_COREPACK_FETCH, "CI": "false", "NO_COLOR": "1"}

    def run(self, words: Sequence[str], settings: Mapping[str, object], *, cwd: Path, timeout: float) -> None:
        """No hook of the project runs."""
        path = self.require()
        fixed = {**_NO_SWITCH, "ignore-pnpmfile": True, "update-notifier": False, "verify-deps-before-run": False}
        fixed |= {"confirm-modules-purge": True, "ci": False, "optimistic-repeat-install": False}
        flags = [
            f"--config.{key}={str(value).lower() if isinstance(value, bool) else value}"
            for key, value in {**settings, **fixed}.items()
        ]
        done = process.run(
            [path, *words, *flags, "--reporter=append-only"], cwd=cwd, env=self._environment(), timeout=timeout
        )
        if done.code:
            output = f"{done.stdout}\n{done.stderr}"
            lines = [" ".join(line.split()) for line in output.splitlines() if line.strip()]
            lines = [line for line in lines if not re.match(r"\W*(WARN|Progress:|Scope:|at )", line)]
            first = next((index for index, line in enumerate(lines) if _FAILURE.search(line)), max(0, len(lines) - 3))
            message = redact("; ".join(lines[first : first + 4]))[:700]
            raise PnpmError(f"pnpm {words[0]} exited with {done.code}{': ' if message else ''}{message}")


def _version_beside(path: str) -> str | None:
    real = Path(path).resolve()
    for place in (real.parent, real.parent.parent, real.parent / "node_modules" / "pnpm"):
        manifest = read_installed_manifest(place) or {}
        if re.fullmatch(r"pnpm|@pnpm/exe(\..*)?", text_of(manifest, "name")):
            return text_of(manifest, "version")
    return None
