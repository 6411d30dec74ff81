"""The Bun program: running it, and understanding its failures."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from safefix.managers.program import INSTALL_SECONDS, Program
from safefix.model.errors import InputError, ManagerError
from safefix.system.scratch import scratch_folder


class BunProgram(Program):
    name, oldest = "bun", "1.2"

    def run(self, words: Sequence[str], cwd: Path, variables: Mapping[str, str] | None = None, action: str = "") -> str:
        """Returns what it printed on its standard output."""
        done = self.start(words, cwd, INSTALL_SECONDS, {"NO_COLOR": "1", **(variables or {})})
        # Bun goes on without a lockfile that it cannot read. `bun audit fix` exits with 1 if any advisory is left.
        if "Ignoring lockfile" in done.stderr or (done.code and (words[0] != "audit" or "error:" in done.stderr)):
            lines = [line.removeprefix("error: ") for line in done.stderr.splitlines() if line.strip()]
            raise ManagerError(
                self.describe_failure(action or words[0], f"exited with {done.code}", "; ".join(lines[-6:]))
            )
        return done.stdout

    @cached_property
    def default_trusted(self) -> frozenset[str]:
        return frozenset(re.findall(r"(?m)^ - (\S+)", self.ask("pm", "default-trusted")) if self.path else ())

    def default_registry(self) -> str:
        """No command prints it, but Bun writes it into a yarn.lock. The one package here is for no system."""
        if not self.path:
            raise InputError("no setting names a registry, and bun is not on PATH to tell its own")
        needs = {"optionalDependencies": {"a": "1.0.0"}}
        lockfile = {
            "lockfileVersion": 1,
            "workspaces": {"": needs},
            "packages": {"a": ["a@1.0.0", "", {"os": "none"}, ""]},
        }
        with scratch_folder() as folder:
            (folder / "package.json").write_text(json.dumps(needs))
            (folder / "bun.lock").write_text(json.dumps(lockfile))
            self.run(["install", "--yarn", *without_settings(folder)], folder)
            return "".join(re.findall(r'resolved "(\S+/)a/-/', (folder / "yarn.lock").read_text()))


def without_settings(scratch: Path) -> list[str]:
    """Flags for a run in a scratch folder. A bunfig.toml can name a scanner and a preload, which are code."""
    (scratch / "empty.toml").touch()
    return [f"--config={scratch / 'empty.toml'}", "--ignore-scripts", "--no-progress"]
