"""Writing and removing files so that a fault leaves the old state or the new one."""

import errno
import hashlib
import os
import shutil
import stat
import sys
from contextlib import suppress
from pathlib import Path

from safefix.system.disk import is_link, long_path


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def describe_error(error: OSError) -> str:
    return f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror or error)


def describe_unexpected(error: Exception) -> str | None:
    """None where the user has asked for the traceback."""
    if isinstance(error, OSError):
        return describe_error(error)
    if isinstance(error, MemoryError):
        return "ran out of memory"
    return None if os.environ.get("SAFEFIX_DEBUG") else f"internal error: {error!r}; set SAFEFIX_DEBUG=1 for details"


def partial_name(path: Path) -> Path:
    return path.with_name(f".{path.name}.safefix-part")


def write_atomically(path: Path, data: bytes) -> None:
    """Keeps the mode and the owner of a file that is there, and writes through a link to it."""
    real = Path(os.path.realpath(path))
    partial = partial_name(real)
    try:
        partial.unlink(missing_ok=True)
        with partial.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if real.exists():
            copy_ownership(real, partial)
        move_over(partial, real)
    finally:
        with suppress(OSError):
            partial.unlink()


def move_over(source: Path, destination: Path) -> None:
    try:
        os.replace(long_path(source), long_path(destination))
    except OSError as error:
        # A file that a container mounts by itself can only be written in place.
        if error.errno not in (errno.EBUSY, errno.EXDEV) or not source.is_file():
            raise
        shutil.copyfile(source, destination)
        source.unlink()


def copy_ownership(source: Path, destination: Path) -> None:
    """Mode and owner, where the filesystem and the user's rights allow."""
    status = source.stat()
    with suppress(OSError):
        destination.chmod(stat.S_IMODE(status.st_mode))
        if hasattr(os, "chown"):
            os.chown(destination, status.st_uid, status.st_gid)


def sync_folder(folder: Path) -> None:
    """Makes a rename in it durable. Windows has no such call."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def make_junction(folder: Path, link: Path) -> None:
    """Windows's link to a folder, which unlike a symbolic one needs no privilege."""
    if sys.platform == "win32":
        import _winapi

        _winapi.CreateJunction(str(folder), str(link))


def remove(path: Path) -> None:
    """Whatever is there, never following a link."""
    path = long_path(path)
    try:
        status = path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return
    if stat.S_ISDIR(status.st_mode) and not is_link(path):
        try:
            shutil.rmtree(path)
        except PermissionError:
            _force_remove(path)
    else:
        path.unlink()


def _force_remove(path: Path) -> None:
    """Lifts read-only marks on the way. Unlike `rmtree`, it fails with the whole path."""
    is_folder = path.is_dir() and not is_link(path)
    # Only Windows refuses to delete a read-only file, and elsewhere its mode is shared with its hard links.
    if is_folder or (os.name == "nt" and not is_link(path)):
        with suppress(OSError):
            path.chmod(0o700)
    if not is_folder:
        return path.unlink()
    for child in list(path.iterdir()):
        _force_remove(child)
    return path.rmdir()
