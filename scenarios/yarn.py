"""Sets a sandbox up for Yarn 1."""

import json
import shutil
from collections.abc import Mapping

from scenarios.sandbox import Result, Sandbox

MISSING = None if shutil.which("yarn") else "Yarn 1 is not on the PATH"
"""The reason to skip, if there is one."""


class Yarn:
    """Yarn in a sandbox, with its cache and settings inside it. safefix sees the same ones."""

    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox, self.cache = sandbox, sandbox.cache / "yarn"
        sandbox.env |= {"YARN_CACHE_FOLDER": str(self.cache), "YARN_DISABLE_SELF_UPDATE_CHECK": "true"}
        sandbox.env |= {"YARN_GLOBAL_FOLDER": str(sandbox.home / "yarn"), "XDG_DATA_HOME": str(sandbox.home / "data")}

    def __call__(self, *words: str, cwd: str = ".", env: Mapping[str, str] | None = None, check: bool = True) -> Result:
        result = self.sandbox.run("yarn", "--non-interactive", *words, cwd=cwd, env=env)
        if check and result.code:
            raise AssertionError(f"yarn {' '.join(words)}: {result}")
        return result

    def install(self, *words: str) -> Result:
        return self("install", "--ignore-scripts", *words)

    def keep_only(self, *workspaces: str) -> None:
        """Takes the other workspaces off the disk as a Dockerfile would: Yarn has no flag for it."""
        file = self.sandbox.root / "package.json"
        whole = file.read_bytes()
        file.write_text(json.dumps({**json.loads(whole), "workspaces": workspaces}), encoding="utf-8")
        self.install("--frozen-lockfile")
        file.write_bytes(whole)
