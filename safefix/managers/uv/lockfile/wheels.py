"""The archive from which uv installs a locked package."""

from pathlib import Path
from typing import Any

from safefix.ecosystems.python.machine import PythonMachine
from safefix.ecosystems.python.registry.wheels import Archive
from safefix.managers.uv.lockfile.parse import Entry
from safefix.system.connection import without_credentials


def wheel_for(entry: Entry, machine: PythonMachine, root: Path) -> Archive | None:
    wheels = {wheel.filename: wheel for wheel in (_archive(entry, row, root) for row in entry.wheels)}
    best = machine.best_wheel(wheels)
    return wheels[best] if best else None


def sdist_of(entry: Entry, root: Path) -> Archive | None:
    return _archive(entry, entry.sdist, root) if entry.sdist else None


def _archive(entry: Entry, row: dict[str, Any], root: Path) -> Archive:
    address = str(row.get("url") or entry.place.address)
    if "://" not in address:
        address = str(root / address / str(row.get("path", "")))
    size = row.get("size")
    digest = str(row.get("hash", "")).partition(":")[2]
    return Archive(without_credentials(address), digest, size if isinstance(size, int) and size > 0 else None)
