"""The interpreter that packages are installed for: which markers hold, and which wheels fit."""

import re
import sys
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

from packaging import tags
from packaging.markers import Marker, default_environment
from packaging.utils import parse_wheel_filename
from packaging.version import Version

OWN_PYTHON = Version(".".join(map(str, sys.version_info[:3])))
_EXTRA = re.compile(r"""extra\s*(==|!=)\s*['"]([^'"]*)['"]""")
_TRUTH = {True: "os_name != '?'", False: "os_name == '?'"}


@dataclass(frozen=True)
class PythonMachine:
    """This computer, with one version of Python."""

    python: Version
    implementation: str = "CPython"
    is_free_threaded: bool = False

    def holds(self, marker: str, extras: Collection[str] | None = None) -> bool:
        """Several extras can be on at once, which `packaging` cannot express. With None, any test of one passes."""
        settled = _EXTRA.sub(lambda test: _TRUTH[extras is None or (test[2] in extras) == (test[1] == "==")], marker)
        return not marker or _evaluate(self, settled)

    def rank(self, filename: str) -> int | None:
        """Lower for the wheel that an installer prefers. None if it does not fit."""
        try:
            own = parse_wheel_filename(filename)[3]
        except ValueError:
            return None
        return min((self._ranks[tag] for tag in own if tag in self._ranks), default=None)

    def best_wheel(self, filenames: Iterable[str]) -> str | None:
        ranked = [(rank, name) for name in sorted(filenames, reverse=True) if (rank := self.rank(name)) is not None]
        return min(ranked, key=lambda pair: pair[0])[1] if ranked else None

    @cached_property
    def _ranks(self) -> dict[tags.Tag, int]:
        version, digits = (self.python.major, self.python.minor), f"{self.python.major}{self.python.minor}"
        # A wheel that was built for a known baseline is preferred to one built on somebody's own Linux.
        platforms = sorted(tags.platform_tags(), key=lambda name: name.startswith("linux_"))
        if self.implementation == "PyPy":
            interpreter, own = "pp3", tags.generic_tags(f"pp{digits}", [f"pypy{digits}_pp73"], platforms)
        else:
            interpreter = f"cp{digits}"
            own = tags.cpython_tags(version, [interpreter + "t" * self.is_free_threaded], platforms)
        ordered = dict.fromkeys([*own, *tags.compatible_tags(version, interpreter, platforms)])
        return {tag: rank for rank, tag in enumerate(ordered)}


@lru_cache(maxsize=4096)
def _evaluate(machine: PythonMachine, marker: str) -> bool:
    python = machine.python
    environment = {key: str(value) for key, value in default_environment().items()} | {
        "python_version": f"{python.major}.{python.minor}",
        "python_full_version": f"{python.major}.{python.minor}.{python.micro}",
        "implementation_version": f"{python.major}.{python.minor}.{python.micro}",
        "implementation_name": machine.implementation.lower(),
        "platform_python_implementation": machine.implementation,
    }
    return Marker(marker).evaluate(environment)
