"""Runs commands as a user who is not root, from a process that is. Linux only."""

import ctypes
import os
import stat
import subprocess
from collections.abc import Iterable
from pathlib import Path

from scenarios.sandbox import Result, Sandbox

NOBODY = 65534
AS_NOBODY = ("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups")
_CLONE_NEWNS = 0x20000


class UserSandbox(Sandbox):
    def run(self, *argv: str, **options) -> Result:
        return super().run(*AS_NOBODY, *argv, **options)


def hand_over(folder: Path) -> None:
    subprocess.run(["chown", "-hR", f"{NOBODY}:{NOBODY}", folder], check=True)


def make_reachable(paths: Iterable[str | Path]) -> None:
    """Lets the user reach programs that lie in a closed folder, such as a Python under /root.

    The process moves to a mount namespace of its own, so call this before starting a thread. There, each closed
    folder is covered by an open one that holds only the entries on the way. No permission changes on disk.
    """
    if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWNS):
        raise OSError(ctypes.get_errno(), "cannot make a mount namespace")
    _mount("--make-rprivate", "/")
    wanted = {
        Path(form(path)) for path in paths if os.path.exists(path) for form in (os.path.abspath, os.path.realpath)
    }
    steps = {step for path in wanted for step in (path, *path.parents)}
    for folder in sorted(steps):
        if folder.is_dir() and not folder.stat().st_mode & stat.S_IXOTH:
            _cover(folder, list(folder.iterdir()) if folder in wanted else [s for s in steps if s.parent == folder])


def _cover(folder: Path, entries: list[Path]) -> None:
    handles = {entry: os.open(entry, os.O_PATH) for entry in entries}
    _mount("-t", "tmpfs", "-o", "size=1m,mode=755", "tmpfs", folder)
    for entry, handle in handles.items():
        (entry.mkdir if stat.S_ISDIR(os.fstat(handle).st_mode) else entry.touch)()
        _mount("--no-canonicalize", "--rbind", f"/proc/{os.getpid()}/fd/{handle}", entry)
        os.close(handle)


def _mount(*words: str | Path) -> None:
    subprocess.run(["mount", *words], check=True)
