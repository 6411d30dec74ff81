"""Package managers: each folder here is one. docs/architecture.md says how to add another.

The guard loads this module before every command of an agent, so it imports next to nothing.
"""

import os
from importlib import import_module


def manager_names() -> list[str]:
    here = os.path.dirname(__file__)
    return sorted(name for name in os.listdir(here) if os.path.isfile(os.path.join(here, name, "kind.py")))


def program_names() -> list[str]:
    """Each folder's `__init__` lists the programs that belong to its manager."""
    return [program for name in manager_names() for program in import_module(f"{__name__}.{name}").PROGRAMS]
