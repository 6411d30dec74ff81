"""Sets a sandbox up for requirements files, with a loopback index and OSV service."""

import os
import sys
import sysconfig
import venv
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from scenarios.sandbox import Result, Sandbox
from scenarios.uv_project import UvProject, uv_project


@dataclass(frozen=True)
class PipProject(UvProject):
    by_uv: bool
    """Whether uv makes and fills the environment."""

    def pin(self, text: str) -> str:
        """A line such as `vul==1.0.0` with its hashes, as pip-compile writes it."""
        name, _, version = text.partition(";")[0].strip().partition("==")
        return text + "".join(f" \\\n    --hash=sha256:{each}" for each in self.index.hashes(name, version)) + "\n"

    def make_environment(self, folder: str = ".venv") -> None:
        """Without a pip of its own, which would take seconds to install."""
        if self.by_uv:
            self.uv("venv", folder)
        else:
            venv.create(self.sandbox.root / folder, symlinks=os.name != "nt")

    def pip(self, *words: str, environment: str = ".venv") -> Result:
        python = ("--python", str(self.sandbox.root / environment))
        argv = ("uv", "pip", *words, *python) if self.by_uv else (sys.executable, "-m", "pip", *python, *words)
        if (result := self.sandbox.run(*argv)).code:
            raise AssertionError(f"pip {' '.join(words)}: {result}")
        return result

    def install(self, *files: str, environment: str = ".venv") -> Result:
        return self.pip("install", *(word for file in files for word in ("-r", file)), environment=environment)


@contextmanager
def pip_project(sandbox: Sandbox, *, by_uv: bool = False) -> Iterator[PipProject]:
    with uv_project(sandbox) as project:
        sandbox.env |= {
            "PIP_INDEX_URL": project.index.simple,
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "PIP_RETRIES": "0",
            "PATH": os.pathsep.join([sandbox.env["PATH"], sysconfig.get_path("scripts")]),
        }
        yield PipProject(sandbox, project.index, project.osv, by_uv)
