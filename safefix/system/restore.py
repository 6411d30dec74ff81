"""Puts a snapshot back with nothing but unlink and rename. It can be killed and run again."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from safefix.system.files import describe_error, move_over, partial_name, remove
from safefix.system.journal import Journal, Saved
from safefix.system.snapshot import HOME_STORE
from safefix.system.state import STATE_FOLDER

Check = Callable[[Path], None]
"""Is shown each path just before it is changed, and raises if it must not be."""


def restore(root: Path, journal: Journal, check: Check) -> list[str]:
    """Goes on past an error, and returns a line for each."""
    problems: list[str] = []

    @contextmanager
    def going_on() -> Iterator[None]:
        try:
            yield
        except OSError as error:
            problems.append(describe_error(error))

    # New entries go first, which frees space and inodes.
    for folder, names in journal.listings.items():
        with going_on():
            present = os.listdir(root / folder) if (root / folder).is_dir() else []
            for name in sorted(set(present) - {*names, HOME_STORE}):
                check(root / folder / name)
                with going_on():
                    _discard(root, root / folder / name)
    for item in journal.saved:
        if (root / item.home).exists():
            check(root / item.path)
            with going_on():
                _put_back(root, item)
    return list(dict.fromkeys(problems))


def _put_back(root: Path, item: Saved) -> None:
    live = Path(os.path.realpath(root / item.path)) if item.digests else root / item.path
    aside = partial_name(live)
    if item.backup is None:
        _discard(root, live)
    elif os.path.lexists(root / item.backup):
        try:
            if not item.digests:
                _discard(root, live)
        except OSError:
            # Renaming a folder where it stands needs no right to what is in it.
            remove(aside)
            os.replace(live, aside)
        live.parent.mkdir(parents=True, exist_ok=True)
        move_over(root / item.backup, live)
    remove(aside)


def _discard(root: Path, path: Path) -> None:
    """What cannot be deleted, such as a folder with another user's files in it, is moved out of the tree."""
    try:
        remove(path)
    except OSError as error:
        shelf = Path(tempfile.mkdtemp(prefix="leftover-", dir=root / STATE_FOLDER))
        try:
            os.replace(path, shelf / path.name)
        except OSError:
            shelf.rmdir()
            raise error from None


def leftovers(root: Path) -> list[str]:
    return sorted(f"{STATE_FOLDER}/{path.name}" for path in (root / STATE_FOLDER).glob("leftover-*"))
