"""This machine, as `os`, `cpu`, `libc` and `engines` see it."""

import platform
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from safefix.ecosystems.node.project.manifest import Manifest, strings, table
from safefix.ecosystems.node.versions import lowest_allowed, satisfies
from safefix.model.errors import SafefixError
from safefix.system import process

_CPUS = {"x86_64": "x64", "amd64": "x64", "aarch64": "arm64", "i386": "ia32", "i686": "ia32", "x86": "ia32"}
_CPUS |= {"armv7l": "arm", "armv6l": "arm", "ppc64le": "ppc64", "loongarch64": "loong64"}
_SLOW_TO_LOAD = ("NODE_EXTRA_CA_CERTS", "NODE_OPTIONS")
_DESCRIBE = "[process.version, process.arch].join(' ')"
_HEADERS = ("node_version.h", "config.gypi")
_VERSION_PART = re.compile(r"#define NODE_(?:MAJOR|MINOR|PATCH)_VERSION (\d+)")
_TARGET = re.compile(r"""["']target_arch["']: *["'](\w+)""")


@dataclass(frozen=True)
class NodeMachine:
    environ: Mapping[str, str] = field(repr=False)
    pretended: Mapping[str, str | None] = field(default_factory=dict)
    """The manager's `os`, `cpu` and `libc` settings."""
    tools: Mapping[str, str | None] = field(default_factory=dict)
    """Versions of engines. Node's is the real one unless it is given here."""

    @cached_property
    def _program(self) -> str | None:
        return process.find_program("node", self.environ.get("PATH"))

    @cached_property
    def _described(self) -> tuple[str, str] | None:
        """Node's version and processor, from the headers that are installed with it. Starting it is slow."""
        if not self._program or (real := Path(self._program).resolve()).name != "node":
            return None
        try:
            header, build = ((real.parents[1] / "include/node" / name).read_text("latin-1") for name in _HEADERS)
        except (OSError, IndexError):
            return None
        numbers, cpu = _VERSION_PART.findall(header), _TARGET.search(build)
        return (".".join(numbers), cpu[1]) if len(numbers) == 3 and cpu else None

    @cached_property
    def _asked(self) -> tuple[str, str] | None:
        # Certificates and preloaded modules only slow its start.
        env = {name: value for name, value in self.environ.items() if name not in _SLOW_TO_LOAD}
        if not (node := self._program):
            return None
        try:
            words = process.run([node, "-p", _DESCRIBE], cwd=Path(node).parent, env=env, timeout=20).stdout.split()
        except SafefixError:
            return None
        return (words[0].removeprefix("v"), words[1]) if len(words) == 2 else None

    @cached_property
    def traits(self) -> dict[str, str | None]:
        system, cpu = (
            sys.platform.rstrip("0123456789") if sys.platform != "win32" else "win32",
            platform.machine().lower(),
        )
        # On a Mac, and on Windows for ARM, an x64 Node can run beside an arm64 Python.
        may_differ = system == "darwin" or (system == "win32" and cpu != "amd64")
        node = self._described or (self._asked if may_differ else None)
        libc = None if system != "linux" else "glibc" if platform.libc_ver()[0] == "glibc" else "musl"
        real = {"os": system, "cpu": node[1] if node else _CPUS.get(cpu, cpu), "libc": libc}
        return {key: self.pretended.get(key) or value for key, value in real.items()}

    def fits_platform(self, manifest: Manifest) -> bool:
        return all(
            _allows(strings(manifest[key]), self.traits[key]) for key in ("os", "cpu", "libc") if manifest.get(key)
        )

    def supporting(self, node: str) -> "NodeMachine":
        """Where this machine's Node is outside a project's range, the oldest inside it counts."""
        if not node or self.fits_engines({"engines": {"node": node}}):
            return self
        return replace(self, tools={**self.tools, "node": ".".join(map(str, lowest_allowed(node)[:3]))})

    def version_of(self, engine: str) -> str | None:
        if engine != "node" or self.tools.get(engine):
            return self.tools.get(engine)
        return node[0] if (node := self._described or self._asked) else None

    def fits_engines(self, manifest: Manifest) -> bool:
        for engine, spec in table(manifest, "engines").items():
            version = self.version_of(engine)
            if version and isinstance(spec, str) and not satisfies(version, spec, with_prereleases=True):
                return False
        return True


def _allows(listed: list[str], value: str | None) -> bool:
    if listed == ["any"]:
        return True
    if value is None or f"!{value}" in listed:
        return False
    return value in listed or all(entry.startswith("!") for entry in listed)
