"""Sets a sandbox up for Bun."""

import shutil
from collections.abc import Mapping

from scenarios.sandbox import Result, Sandbox

MISSING = None if shutil.which("bun") else "Bun is not on the PATH"
"""The reason to skip, if there is one."""


class Bun:
    """Bun in a sandbox, with its cache and settings inside it. safefix sees the same ones."""

    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox, self.cache = sandbox, sandbox.cache / "bun"
        sandbox.env |= {"BUN_INSTALL_CACHE_DIR": str(self.cache), "DO_NOT_TRACK": "1"}

    def __call__(self, *words: str, cwd: str = ".", env: Mapping[str, str] | None = None, check: bool = True) -> Result:
        result = self.sandbox.run("bun", *words, cwd=cwd, env=env)
        if check and result.code:
            raise AssertionError(f"bun {' '.join(words)}: {result}")
        return result

    def install(self, *words: str) -> Result:
        return self("install", "--ignore-scripts", *words)
