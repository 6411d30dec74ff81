"""The npm program: finding it, running it and understanding its failures."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from safefix.managers.program import Program
from safefix.model.errors import ManagerError
from safefix.system import process

_DEFINITIONS = "node_modules/@npmcli/config/lib/definitions/definitions.js"
_DEFAULT_REGISTRY = re.compile(rb"new Definition\('registry', \{\s*default: '(https://[\w./-]+)',")
# npm throws and catches an exception for each range in a lockfile. These save a fifth of its time.
_QUICKER_NODE = "--stack-trace-limit=0 --max-semi-space-size=32"
_IDLE_SHELL = Path(__file__).with_name("idle_shell.cjs")
_ERROR_LINE = re.compile(r"^npm (?:error|ERR!) ?(.*)$", re.MULTILINE)
_NOISE = re.compile(
    r"A complete log|Log files were not|You can rerun|For a full report|Fix the upstream|this command with|to accept an"
)


class NpmError(ManagerError):
    def __init__(self, message: str, code: str) -> None:
        super().__init__(message)
        self.code = code


class NpmProgram(Program):
    name, oldest = "npm", "10"

    def __init__(self, environ: Mapping[str, str]) -> None:
        super().__init__(environ)
        self._node = process.find_program("node", environ.get("PATH"))

    def _launcher(self) -> list[str]:
        """`npm.cmd` would pass ranges such as `^1.0.0` through cmd.exe, which drops the caret."""
        path = self.require()
        if self._node and self.home and path.lower().endswith(".cmd"):
            return [self._node, str(self.home / "bin" / "npm-cli.js")]
        return [path]

    def default_registry(self) -> str:
        """From npm's own table of defaults if that can be read: starting npm is slow, and writes to its cache."""
        program = self.require()
        with suppress(OSError):
            if self.home and (default := _DEFAULT_REGISTRY.search((self.home / _DEFINITIONS).read_bytes())):
                return default[1].decode()
        quiet = ["--workspaces=false", "--update-notifier=false", "--logs-max=0", f"--cache={os.devnull}"]
        no_cache = {"NODE_DISABLE_COMPILE_CACHE": "1"}
        return self.start(["config", "get", "registry", *quiet], Path(program).parent, 60, no_cache).stdout.strip()

    def run(
        self, words: Sequence[str], *, cwd: Path, scratch: Path, timeout: float, tolerate_exit: bool = False
    ) -> str:
        """Returns its warnings. `tolerate_exit` is for `audit fix`, which also exits 1 when advisories remain."""
        quiet = ["--fund=false", "--update-notifier=false", "--progress=false", "--color=false", "--json=false"]
        # On a full disk npm's logs can run to hundreds of megabytes.
        logs = ["--loglevel=warn", "--logs-max=0", f"--logs-dir={scratch / 'logs'}"]
        # safefix runs `npm ci` only to learn whether it accepts the lockfile.
        plain = ["--global=false", f"--dry-run={str(words[0] == 'ci').lower()}", "--package-lock=true"]
        variables = {}
        if "--ignore-scripts" in words:
            options = _QUICKER_NODE
            if self.major < 11 and self._node:
                # npm 10 runs the `prepare` scripts of workspaces even when told to ignore scripts.
                options += f" --require {json.dumps(str(_IDLE_SHELL), ensure_ascii=False)}"
                plain.append(f"--script-shell={self._node}")
            variables["NODE_OPTIONS"] = f"{options} {self.environ.get('NODE_OPTIONS', '')}"
        # The settings come last, where they hold over any of the same name in `words`.
        done = self.start([*words, *quiet, *logs, *plain], cwd, timeout, variables)
        lines = [line.strip() for line in _ERROR_LINE.findall(done.stderr) if line.strip() and not _NOISE.search(line)]
        if done.code and (lines or done.code != 1 or not tolerate_exit):
            raise self._failure(words, done, lines)
        return done.stderr

    def _failure(self, words: Sequence[str], done: process.Finished, lines: list[str]) -> NpmError:
        code = next((line.removeprefix("code ") for line in lines if line.startswith("code ")), "")
        details = [line for line in lines if not line.startswith("code ")] or done.stderr.strip().splitlines()[-3:]
        crashed = not code and re.search(
            r"Cannot read prop|is not a function|is not iterable|Exit handler", " ".join(details)
        )
        action = " ".join(word for word in words[:2] if not word.startswith(("-", ".")))
        outcome = "crashed" if crashed else f"stopped with {code}" if code[:1].isalpha() else f"exited with {done.code}"
        return NpmError(self.describe_failure(action, outcome, "; ".join(details[:8])), code)
