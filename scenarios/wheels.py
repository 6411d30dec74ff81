"""Tiny Python distributions, made in memory."""

import base64
import hashlib
import io
import re
import tarfile
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from scenarios.packages import Content, as_bytes

# An in-tree build backend, so that a build needs no index. It marks that it ran, and hands over a ready wheel.
BACKEND = """import os, pathlib, shutil

if mark := os.environ.get("BUILD_MARK"):
    pathlib.Path(mark).touch()


def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    (wheel,) = pathlib.Path().glob("*.whl")
    shutil.copy(wheel, wheel_directory)
    return wheel.name


build_editable = build_wheel
"""
BUILD_SYSTEM = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'


@dataclass(frozen=True)
class Archive:
    filename: str
    data: bytes


def module_name(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


def make_wheel(
    name: str,
    version: str,
    requires: Sequence[str] = (),
    *,
    files: Mapping[str, Content] | None = None,
    python: str = "",
    tag: str = "py3-none-any",
    script: str = "",
    metadata: Sequence[str] = (),
) -> Archive:
    """A number in `files` stands for that many bytes that do not compress. `metadata` are more header lines."""
    module = module_name(name)
    info = f"{module}-{version}.dist-info"
    extras = sorted({extra for line in requires for extra in re.findall(r"extra == ['\"](.+?)['\"]", line)})
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", *metadata]
    metadata += [f"Requires-Python: {python}"] if python else []
    metadata += [*(f"Provides-Extra: {extra}" for extra in extras), *(f"Requires-Dist: {line}" for line in requires)]
    contents = {
        f"{module}/__init__.py": f"__version__ = {version!r}\n\n\ndef main():\n    print(__version__)\n",
        **(files or {}),
        f"{info}/METADATA": "\n".join(metadata) + "\n",
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nGenerator: scenarios\nRoot-Is-Purelib: true\nTag: {tag}\n",
        **({f"{info}/entry_points.txt": f"[console_scripts]\n{script} = {module}:main\n"} if script else {}),
    }
    members = {path: as_bytes(content, f"{info}/{path}") for path, content in contents.items()}
    rows = [f"{path},sha256={_record_hash(data)},{len(data)}\n" for path, data in members.items()]
    members[f"{info}/RECORD"] = "".join([*rows, f"{info}/RECORD,,\n"]).encode()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, data in members.items():
            archive.writestr(zipfile.ZipInfo(path), data, zipfile.ZIP_DEFLATED)
    return Archive(f"{module}-{version}-{tag}.whl", buffer.getvalue())


def make_sdist(wheel: Archive) -> Archive:
    """Has no static metadata, so even its dependencies are known only by building it."""
    stem = "-".join(wheel.filename.split("-")[:2])
    members = {"pyproject.toml": BUILD_SYSTEM.encode(), "backend.py": BACKEND.encode(), wheel.filename: wheel.data}
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for path, data in members.items():
            member = tarfile.TarInfo(f"{stem}/{path}")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return Archive(f"{stem}.tar.gz", buffer.getvalue())


def _record_hash(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
