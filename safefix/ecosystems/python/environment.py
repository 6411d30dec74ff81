"""A virtual environment, read from its files. Its interpreter is never started: that would run installed code."""

import csv
import os
import posixpath
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from packaging.utils import canonicalize_name

from safefix.ecosystems.python.machine import Machine
from safefix.ecosystems.python.versions import parse_version
from safefix.model.errors import InputError
from safefix.system.text import read_bytes


@dataclass(frozen=True, slots=True)
class Recorded:
    """A row of `RECORD`."""

    path: str
    """Relative to `site-packages`."""
    digest: str
    size: int | None


@dataclass(frozen=True)
class Distribution:
    name: str
    version: str
    info: Path
    """Its `.dist-info` folder."""

    @cached_property
    def record(self) -> tuple[Recorded, ...] | None:
        """None if it is missing or cut short."""
        try:
            rows = [row for row in csv.reader(self._text("RECORD").splitlines()) if row]
            record = tuple(
                Recorded(posixpath.normpath(path.replace("\\", "/")), digest, int(size) if size else None)
                for path, digest, size in rows
            )
        except (ValueError, csv.Error):
            return None
        own = {f"{self.info.name}/{name}".lower() for name in ("RECORD", "METADATA")}
        return record if own <= {row.path.lower() for row in record} else None

    @property
    def requirements(self) -> list[str] | None:
        head = self._text("METADATA").replace("\r\n", "\n").partition("\n\n")[0]
        return re.findall(r"(?im)^Requires-Dist:\s*(.+)$", head) if head else None

    @property
    def is_from_index(self) -> bool:
        return not (self.info / "direct_url.json").exists()

    def _text(self, name: str) -> str:
        try:
            return read_bytes(self.info / name).decode(errors="replace")
        except InputError:
            return ""


@dataclass(frozen=True)
class Environment:
    folder: Path
    site: Path
    machine: Machine
    base: Path | None
    """The folder of the interpreter that it was made from."""

    @classmethod
    def at(cls, folder: Path) -> "Environment | None":
        sites = sorted(
            site for pattern in ("lib/*/site-packages", "Lib/site-packages") for site in folder.glob(pattern)
        )
        if not (folder / "pyvenv.cfg").is_file():
            if sites:
                raise InputError(f"{folder}: has packages but no pyvenv.cfg; safefix only fixes virtual environments")
            return None
        text = read_bytes(folder / "pyvenv.cfg").decode(errors="replace")
        settings = dict(re.findall(r"(?m)^\s*([\w-]+)\s*=\s*(.*?)\s*$", text))
        number = re.match(r"\d+\.\d+(\.\d+)?", settings.get("version_info") or settings.get("version", ""))
        python = parse_version(number[0]) if number else None
        if python is None or not sites:
            cause = "has no site-packages folder" if python else "its pyvenv.cfg names no version of Python"
            raise InputError(f"{folder}: {cause}. Delete the environment and make it again")
        site = next((each for each in sites if f"{python.major}.{python.minor}" in each.parent.name), sites[-1])
        machine = Machine(python, settings.get("implementation", "CPython"), site.parent.name.endswith("t"))
        return cls(folder, site, machine, Path(settings["home"]) if settings.get("home") else None)

    @property
    def scripts(self) -> Path:
        return self.folder / ("Scripts" if os.name == "nt" else "bin")

    @property
    def interpreter(self) -> Path:
        return self.scripts / ("python.exe" if os.name == "nt" else "python")

    @property
    def base_interpreter(self) -> Path | None:
        """Unlike the environment's own, it loads none of the installed packages' start-up files."""
        real = self.base / "python.exe" if os.name == "nt" and self.base else self.interpreter.resolve()
        return real if real.is_file() and not real.is_relative_to(self.folder.resolve()) else None

    def distributions(self) -> list[Distribution]:
        """An interrupted install can leave two of one name."""
        try:
            folders = sorted(name for name in os.listdir(self.site) if name.endswith(".dist-info"))
        except OSError as error:
            raise InputError(f"{self.site}: {error.strerror}") from error
        found = []
        for folder in folders:
            name, _, version = folder.removesuffix(".dist-info").rpartition("-")
            if name[:1].isalnum():
                found.append(
                    Distribution(canonicalize_name(name), str(parse_version(version) or version), self.site / folder)
                )
        return found

    def files_of(self, distribution: Distribution) -> list[Path]:
        return list(filter(None, (self.path_of(row.path) for row in distribution.record or ())))

    def path_of(self, recorded: str) -> Path | None:
        """None for a path that leaves the environment."""
        path = Path(os.path.normpath(self.site / recorded))
        return path if path.is_relative_to(self.folder) and path not in (self.site, *self.site.parents) else None
