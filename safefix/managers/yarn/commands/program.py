"""The Yarn program: running it, and understanding its failures."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from safefix.managers.program import INSTALL_SECONDS, NO_COREPACK_FETCH, Program
from safefix.model.errors import InputError, ManagerError

# Even `yarn --version` runs the file that a project's `yarn-path` names.
_ITSELF = {"YARN_IGNORE_PATH": "1", "SKIP_YARN_COREPACK_CHECK": "1", **NO_COREPACK_FETCH}


class YarnProgram(Program):
    name, oldest = "yarn", "1.22"

    def __init__(self, environ: Mapping[str, str]) -> None:
        super().__init__({**environ, **_ITSELF})

    def require(self) -> str:
        path = super().require()
        if self.major > 1:
            raise InputError(
                f"{path} is version {self.version}, which would convert this project; safefix needs Yarn 1"
            )
        return path

    def run(self, words: Sequence[str], cwd: Path, variables: Mapping[str, str], action: str) -> None:
        done = self.start(
            ["--non-interactive", "--no-progress", "--ignore-engines", *words], cwd, INSTALL_SECONDS, variables
        )
        if done.code:
            lines = [line for line in done.stderr.splitlines() if line.strip() and not line.startswith("warning ")]
            cause = "; ".join(line.removeprefix("error ") for line in lines[-6:])
            raise ManagerError(self.describe_failure(action, f"exited with {done.code}", cause))
