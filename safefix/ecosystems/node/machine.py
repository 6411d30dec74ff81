"""This machine, as `os`, `cpu`, `libc` and `engines` see it."""

import platform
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
_SLOW_TO_LOAD = ("NODE_EXTRA_CA_CERTS", "NODE_OPTIONS")
_DESCRIBE = "[process.version, process.platform, process.arch].join(' ')"


@dataclass(frozen=True)
class NodeMachine:
    environ: Mapping[str, str] = field(repr=False)
    pretended: Mapping[str, str | None] = field(default_factory=dict)
    """The manager's `os`, `cpu` and `libc` settings."""
    tools: Mapping[str, str | None] = field(default_factory=dict)
    """Versions of engines. Node's is the real one unless it is given here."""

    @cached_property
    def _node(self) -> tuple[str | None, str, str]:
        """Node is asked, since it can be an x64 build beside an arm64 Python."""
        node = process.find_program("node", self.environ.get("PATH"))
        # Certificates and preloaded modules only slow its start.
        env = {name: value for name, value in self.environ.items() if name not in _SLOW_TO_LOAD}
        try:
            words = (
                process.run([node, "-p", _DESCRIBE], cwd=Path(node).parent, env=env, timeout=20).stdout.split()
                if node
                else []
            )
        except SafefixError:
            words = []
        if len(words) == 3:
            return words[0].removeprefix("v"), words[1], words[2]
        cpu = platform.machine().lower()
        return None, sys.platform.rstrip("0123456789") if sys.platform != "win32" else "win32", _CPUS.get(cpu, cpu)

    @cached_property
    def traits(self) -> dict[str, str | None]:
        _, system, cpu = self._node
        libc = None if system != "linux" else "glibc" if platform.libc_ver()[0] == "glibc" else "musl"
        return {key: self.pretended.get(key) or real for key, real in (("os", system), ("cpu", cpu), ("libc", libc))}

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
        return self.tools.get(engine) or (self._node[0] if engine == "node" else None)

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
