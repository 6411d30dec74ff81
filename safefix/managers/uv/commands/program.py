"""The uv program: finding it, running it and understanding its failures."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from safefix.ecosystems.python.registry.index import WITHHOLDING, named_by
from safefix.managers.program import Program
from safefix.managers.uv.settings.config import Config
from safefix.managers.uv.settings.known import NO_BACKEND
from safefix.model.errors import InputError, ManagerError
from safefix.model.project import Release

# These choose what a command does or acts on, which safefix's own calls say for themselves.
_SET_ASIDE = re.compile(
    r"VIRTUAL_ENV|UV_(?:FROZEN|LOCKED|NO_SYNC|PROJECT|PROJECT_ENVIRONMENT|WORKING_DIR(?:ECTORY)?|ISOLATED|DEV|NO_DEV"
    r"|NO_GROUP|NO_DEFAULT_GROUPS|(?:NO|ONLY)_INSTALL_\w+|NO_BUILD|COMPILE_BYTECODE|NO_CACHE|PYTHON)"
)
_SEARCH_PATHS = ("PATH", "PYTHONPATH", "UV_PYTHON_SEARCH_PATH", "UV_PYTHON_INSTALL_DIR", "CONDA_PREFIX")
_CHATTER = re.compile(
    r"(?:Using|Resolving|Resolved|Downloading|Downloaded|Building|Creating|Prepared|Updating|Updated|warning:) "
)
_NEEDS_BUILD = re.compile(rf"building (?:from )?source[\w `-]* is disabled|`--no-build`|{NO_BACKEND}", re.IGNORECASE)
_ABSENT = re.compile(r"([\w.-]+) was not found in the package registry|there are no versions of ([\w.-]+)")


class UvError(ManagerError):
    def __init__(self, message: str, output: str) -> None:
        """`output` can hold tokens, so nothing of it is passed on but names and numbers."""
        super().__init__(message)
        self._words = frozenset(re.findall(r"[a-z0-9][a-z0-9-]*", output))
        self.is_conflict = "No solution found" in output
        self.is_bad_download = "invalid package format" in output
        self.wants_build = bool(_NEEDS_BUILD.search(output))
        self.unavailable = ""
        """Where an index withholds something that uv needs, a clause that says so."""
        self.refused_archive: tuple[Release, int] | None = None
        status = re.search(r"client error \((\d+)", output)
        if status and int(status[1]) in WITHHOLDING:
            self.unavailable = f"the index answers HTTP {status[1]} for a package that uv needs"
            archive = re.search(r"/([^/\s]+\.(?:whl|tar\.gz|zip))(?:\.metadata)?(?![\w/])", output)
            if archive and (named := named_by(unquote(archive[1]))):
                self.refused_archive = Release(named[0], str(named[1])), int(status[1])
        elif absent := _ABSENT.search(output):
            self.unavailable = f"the index offers no version of {absent[1] or absent[2]}"

    def mentions(self, name: str) -> bool:
        return name in self._words


class UvProgram(Program):
    name, oldest = "uv", "0.9.17"

    def __init__(self, config: Config) -> None:
        environ = {key: value for key, value in config.environ.items() if not _SET_ASIDE.fullmatch(key)}
        environ |= {"UV_PYTHON_DOWNLOADS": "never", "UV_NO_PROGRESS": "1", "UV_NO_WRAP": "1", "NO_COLOR": "1"}
        if named := config.environ.get("UV_CONFIG_FILE"):
            environ["UV_CONFIG_FILE"] = str(config.root / named)
        super().__init__(environ)
        self._config = config

    @cached_property
    def default_index(self) -> str:
        """The public index, which uv uses where nothing is configured."""
        named = re.search(r"--default-index\b.*?by\s+default:\s+<(\S+)>", self.ask("lock", "--help"), re.DOTALL)
        if not named:
            raise InputError(f"{self.path} does not tell its default index")
        return named[1]

    @cached_property
    def credentials_folder(self) -> Path | None:
        """Where `uv auth login` keeps logins."""
        try:
            named = self.ask("auth", "dir").strip()
        except InputError:
            return None
        return Path(named) if named else None

    def plan(self, words: Sequence[str], *, cwd: Path, timeout: float, scratch: Path) -> None:
        """Uses nothing in the checkout: no Python, keyring or git of an active environment, and no cache."""
        config, variables = self._config, {}
        for name in self.environ.keys() & _SEARCH_PATHS:
            entries = filter(os.path.isabs, self.environ[name].split(os.pathsep))
            variables[name] = os.pathsep.join(each for each in entries if not config.is_in_checkout(Path(each)))
        cache = config.of_user.cache
        variables["UV_CACHE_DIR"] = str(scratch / "uv-cache" if config.is_in_checkout(cache) else cache)
        self.run(words, cwd=cwd, timeout=timeout, variables=variables)

    def run(self, words: Sequence[str], *, cwd: Path, timeout: float, variables: Mapping[str, str]) -> str:
        """Returns what uv said, which is not for printing."""
        done = self.start(
            [*words, "--color=never"], cwd, timeout, {"UV_CACHE_DIR": str(self._config.cache), **variables}
        )
        if done.code:
            lines = [line.strip(" ×╰├─▶│") for line in done.stderr.splitlines() if not _CHATTER.match(line.strip())]
            output = " ".join(" ".join(lines).split())
            cause = output.replace(str(cwd), ".").removeprefix("error: ").partition(" hint: ")[0].rstrip(".")
            raise UvError(self.describe_failure(words[0], f"exited with {done.code}", cause), output)
        return done.stderr
