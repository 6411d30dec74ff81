"""Sets a sandbox up for uv, with a loopback index and OSV service."""

import json
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from scenarios.osv_server import Osv
from scenarios.python_index import Index
from scenarios.sandbox import Result, Sandbox
from scenarios.wheels import module_name


def pyproject(name: str, dependencies: Sequence[str] = (), more: str = "") -> str:
    """`more` is TOML that follows the keys of `[project]`."""
    head = f'[project]\nname = "{name}"\nversion = "1.0"\nrequires-python = ">=3.11"\n'
    return f"{head}dependencies = {json.dumps(list(dependencies))}\n{more}\n"


@dataclass(frozen=True)
class UvProject:
    sandbox: Sandbox
    index: Index
    osv: Osv

    def uv(self, *words: str, cwd: str = ".", env: Mapping[str, str] | None = None, check: bool = True) -> Result:
        result = self.sandbox.run("uv", *words, cwd=cwd, env=env)
        if check and result.code:
            raise AssertionError(f"uv {' '.join(words)}: {result}")
        return result

    def site(self, environment: str | Path = ".venv") -> Path:
        return next((self.sandbox.root / environment).glob("[Ll]ib/**/site-packages"))

    def installed(self, environment: str | Path = ".venv") -> dict[str, str]:
        """Versions by package name."""
        stems = (path.stem.partition("-") for path in self.site(environment).glob("*.dist-info"))
        return {module_name(name).replace("_", "-"): version for name, _, version in stems}

    def locked(self) -> dict[str, str]:
        """Versions by package name; the highest where there are several."""
        text = (self.sandbox.root / "uv.lock").read_text(encoding="utf-8")
        return dict(re.findall(r'^\[\[package]]\nname = "(.+)"\nversion = "(.+)"', text, re.MULTILINE))


@contextmanager
def uv_project(sandbox: Sandbox) -> Iterator[UvProject]:
    """Any index but uv's default counts as private, so `osv-private` is switched on."""
    with Index() as index, Osv() as osv:
        sandbox.env |= {
            "UV_DEFAULT_INDEX": index.simple,
            "UV_CACHE_DIR": str(sandbox.cache / "uv"),
            "UV_PYTHON": sys.executable,
            "UV_PYTHON_DOWNLOADS": "never",
            "UV_HTTP_RETRIES": "0",
            "XDG_CONFIG_DIRS": str(sandbox.home / "system"),
            "SAFEFIX_OSV_URL": osv.url,
            "SAFEFIX_OSV_PRIVATE": "true",
        }
        yield UvProject(sandbox, index, osv)
