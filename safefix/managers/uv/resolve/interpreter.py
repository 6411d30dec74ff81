"""The Python that uv starts when it plans. One that the project could have brought is never taken."""

import os
import sys

from safefix.ecosystems.python.machine import OWN_PYTHON
from safefix.ecosystems.python.versions import allows, parse_range
from safefix.managers.uv.context import UvContext
from safefix.managers.uv.lockfile.parse import UvLockfile


def python_for_planning(context: UvContext, lockfile: UvLockfile) -> str | None:
    """None leaves the choice to uv, whose search passes over the project."""
    is_alike = context.machine.python.release[:2] == OWN_PYTHON.release[:2]
    if is_alike and allows(parse_range(lockfile.requires_python), OWN_PYTHON):
        return os.path.realpath(sys.executable)
    environment, wish = context.environment, context.config.environ.get("UV_PYTHON", "")
    base = environment.base_interpreter if environment else None
    if base and not context.config.is_in_checkout(base):
        return str(base)
    if os.path.basename(wish) == wish:
        return wish or None
    named = context.root / wish
    return None if context.config.is_in_checkout(named) else os.path.realpath(named)
