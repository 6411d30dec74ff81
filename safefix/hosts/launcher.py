"""How a host starts this very safefix, whatever its PATH is."""

import os
import shlex
import sys


def safefix_argv() -> list[str]:
    """`-P` keeps the project's own Python files, in the folder where a hook runs, from being imported."""
    return [sys.executable, "-P", "-m", "safefix"]


def shell_line(argv: list[str]) -> str:
    """On Windows with forward slashes, which Git Bash leaves alone."""
    return shlex.join(word.replace("\\", "/") if os.name == "nt" else word for word in argv)
