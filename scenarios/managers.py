"""Which package managers this machine has."""

import shutil
from importlib.util import find_spec

from scenarios import berry


def why_missing(manager: str) -> str | None:
    """The reason to skip. A word after a dash names a linker or an installer, as in `bun-isolated`."""
    name, _, installer = manager.partition("-")
    if name == "pip":
        return why_missing(installer) if installer else None if find_spec("pip") else "this Python has no pip"
    if name == "berry":
        return berry.missing()
    return None if shutil.which(name) else f"{name} is not on PATH"
