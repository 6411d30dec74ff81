"""Which package managers this machine has."""

import shutil

from scenarios import berry


def why_missing(manager: str) -> str | None:
    """The reason to skip. A word after a dash names a linker or an installer, as in `bun-isolated`."""
    name = manager.partition("-")[0]
    if name == "berry":
        return berry.missing()
    return None if shutil.which(name) else f"{name} is not on PATH"
