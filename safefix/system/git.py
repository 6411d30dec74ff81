"""What git says of a project."""

import os
from collections.abc import Collection
from pathlib import Path

from safefix.system import process


def tracked(root: Path, paths: Collection[str]) -> list[str]:
    """The files that git tracks at or below these paths, and that so came with the repository."""
    git = process.find_program("git", os.environ.get("PATH"))
    if git is None or not paths:
        return []
    # A repository's own settings can name a program to run as its file monitor.
    words = ["-c", "core.fsmonitor=false", "ls-files", "-z", "--", *(f":(icase,literal){path}" for path in paths)]
    return process.run([git, *words], cwd=root, timeout=60).stdout.split("\0")[:-1]
