"""A virtual environment, read from its files. Its interpreter is never started: that would run installed code."""

import csv
import os
import posixpath
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import Version

from safefix.ecosystems.python.machine import PythonMachine
from safefix.ecosystems.python.versions import parse_version
from safefix.model.errors import InputError
from safefix.system.text import read_bytes

SEEDS = ("pip", "setuptools", "wheel")
"""What a new environment may come with."""
_SITES = ("lib/*/*-packages", "Lib/site-packages", "lib64/*/*-packages", "local/lib/*/*-packages")
_RECORDS = (".dist-info", ".egg-info", ".egg")
_DISTRIBUTION = re.compile(r"(.+?)-(\d[^-]*)(?:-py\d.*)?\.(?:dist-info|egg-info|egg)")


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
    """Its `.dist-info` folder, or the `.egg-info` of an older installer."""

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
    machine: PythonMachine
    base: Path | None
    """The folder of the interpreter that it was made from."""
    sites: tuple[Path, ...]
    """Every folder that its packages lie in. Only with one, `site`, can it be changed."""
    problem: str = ""
    """Why it cannot be changed, as the rest of a sentence that starts with its folder."""
    sees_system: bool = False
    is_by_uv: bool = False

    @classmethod
    def at(cls, folder: Path, default: Version) -> "Environment | None":
        """`default` is the version of Python where the environment does not tell it."""
        try:
            if not os.path.lexists(folder) or (
                folder.is_dir() and all(name.startswith(".") for name in os.listdir(folder))
            ):
                return None
            if not folder.is_file():
                return cls._in_folder(folder, default)
            # PEP 832: a file that holds the environment's path.
            target = folder.parent / read_bytes(folder).decode(errors="replace").strip()
            found = cls._in_folder(Path(os.path.normpath(target)), default)
        except (OSError, ValueError) as error:
            raise InputError(f"{folder}: cannot be read as an environment ({type(error).__name__})") from error
        advice = f"is only named by the file {folder.name}. Set UV_PROJECT_ENVIRONMENT to it"
        return replace(found, problem=advice) if found.sites else cls._in_folder(folder, default)

    @classmethod
    def _in_folder(cls, folder: Path, default: Version) -> "Environment":
        is_virtual = os.path.isfile(folder / "pyvenv.cfg")
        text = read_bytes(folder / "pyvenv.cfg").decode(errors="replace") if is_virtual else ""
        settings = dict(re.findall(r"(?m)^\s*([\w-]+)\s*=\s*(.*?)\s*$", text))
        found = [site for pattern in _SITES if os.path.isdir(folder) for site in sorted(folder.glob(pattern))]
        # `lib64` is usually a link to `lib`.
        sites = [
            site
            for at, site in enumerate(found)
            if site.is_dir() and site.resolve() not in map(Path.resolve, found[:at])
        ]
        stated = _python_in(settings.get("version_info") or settings.get("version", ""))
        python = stated or next(filter(None, (_python_in(site.parent.name) for site in sites)), default)
        if stated:
            sites = [site for site in sites if f"{python.major}.{python.minor}" in site.parent.name] or sites
        site = sites[0] if sites else folder
        problems = {
            "is not a virtual environment. Point UV_PROJECT_ENVIRONMENT at one, or delete it": not is_virtual,
            "has no site-packages folder. Delete it and make it again": not sites,
            "has a pyvenv.cfg that names no version of Python. Delete it and make it again": not stated,
            "has packages in more than one folder. Make it again with 'uv venv'": len(sites) > 1,
        }
        return cls(
            folder,
            site,
            PythonMachine(
                python, settings.get("implementation", "CPython"), bool(re.search(r"\dt$", site.parent.name))
            ),
            Path(settings["home"]) if settings.get("home") else None,
            tuple(sites),
            next((problem for problem, holds in problems.items() if holds), ""),
            settings.get("include-system-site-packages", "").lower() == "true",
            "uv" in settings,
        )

    def why_unsupported(self, locked: Collection[str]) -> str:
        """A sentence, or nothing if the packages with these names can be replaced."""
        eggs = [
            each.info.name for each in self.distributions() if each.name in locked and each.info.suffix != ".dist-info"
        ]
        problem = self.problem or (f"has {eggs[0]}, which lists no files. Uninstall that package" if eggs else "")
        return f"{self.folder} {problem}." if problem else ""

    def unread(self) -> list[str]:
        """A sentence, without its full stop, for each part whose packages cannot be told."""
        if not self.sites:
            return [f"{self.folder} has no site-packages folder, so what is installed there is not known"]
        records = self._records()
        if self.sees_system and not records:
            return [f"{self.folder} has no packages but those of the system, through include-system-site-packages"]
        return [f"{each} tells no valid name and version" for each in records if _distribution(each) is None]

    @property
    def scripts(self) -> Path:
        return self.folder / ("Scripts" if os.name == "nt" else "bin")

    @property
    def interpreter(self) -> Path:
        return self.scripts / ("python.exe" if os.name == "nt" else "python")

    @property
    def base_interpreter(self) -> Path | None:
        """Unlike the environment's own, it loads none of the installed packages' start-up files."""
        real = Path(os.path.realpath(self.base / "python.exe" if os.name == "nt" and self.base else self.interpreter))
        is_python = real.name.startswith(("python", "pypy", "graalpy")) and os.path.isfile(real)
        return real if is_python and not real.is_relative_to(os.path.realpath(self.folder)) else None

    def distributions(self) -> list[Distribution]:
        """An interrupted install can leave two of one name."""
        return list(filter(None, map(_distribution, self._records())))

    def _records(self) -> list[Path]:
        """Without those that pip has renamed to `~ame` in order to delete them."""
        try:
            names = [(site, name) for site in self.sites for name in sorted(os.listdir(site))]
        except OSError as error:
            raise InputError(f"{error.filename}: {error.strerror}") from error
        return [site / name for site, name in names if name.endswith(_RECORDS) and name[0].isalnum()]

    def files_of(self, distribution: Distribution) -> list[Path]:
        return list(filter(None, (self.path_of(row.path, distribution) for row in distribution.record or ())))

    def path_of(self, recorded: str, owner: Distribution | None = None) -> Path | None:
        """None for a path that leaves the environment."""
        path = Path(os.path.normpath((owner.info.parent if owner else self.site) / recorded))
        return path if path.is_relative_to(self.folder) and path not in (self.site, *self.site.parents) else None


def _python_in(text: str) -> Version | None:
    number = re.search(r"\d+\.\d+(\.\d+)?", text)
    return parse_version(number[0]) if number else None


def _distribution(info: Path) -> Distribution | None:
    """By its folder's name, or where that has no version, by its metadata."""
    if (match := _DISTRIBUTION.fullmatch(info.name)) and (version := parse_version(match[2])):
        return Distribution(canonicalize_name(match[1]), str(version), info)
    file = next(filter(os.path.isfile, (info / "METADATA", info / "PKG-INFO", info)), None)
    head = read_bytes(file).decode(errors="replace") if file else ""
    name, number = (re.search(rf"(?m)^{key}: *(\S+)", head) for key in ("Name", "Version"))
    version = parse_version(number[1]) if number else None
    return Distribution(canonicalize_name(name[1]), str(version), info) if name and version else None
