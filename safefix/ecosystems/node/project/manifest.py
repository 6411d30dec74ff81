"""package.json, and the same fields wherever else they stand."""

import base64
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from safefix.model.errors import InputError
from safefix.model.graph import EdgeKind
from safefix.model.project import ROOT, Files, Release
from safefix.system.disk import long_path
from safefix.system.formats.json_file import parse_json_object
from safefix.system.text import decode, read_bytes

Manifest = Mapping[str, Any]

INSTALL_SCRIPTS = ("preinstall", "install", "postinstall")
# Where a name stands in several, the later one holds.
SECTIONS = {
    "peerDependencies": EdgeKind.PEER,
    "dependencies": EdgeKind.PROD,
    "optionalDependencies": EdgeKind.OPTIONAL,
    "devDependencies": EdgeKind.DEV,
}


def manifest_path(folder: str) -> str:
    return "package.json" if folder == ROOT else f"{folder}/package.json"


def table(manifest: Manifest, key: str) -> dict[str, Any]:
    """Published manifests hold anything; what is not an object counts as empty."""
    value = manifest.get(key)
    return value if isinstance(value, dict) else {}


def text_of(manifest: Manifest, key: str) -> str:
    value = manifest.get(key)
    return value if isinstance(value, str) else ""


def strings(value: object) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return [each for each in values if isinstance(each, str)]


def parse_manifest(data: bytes, label: str) -> dict[str, Any]:
    """One of the project's own, where a mistake is worth an error."""
    manifest = parse_json_object(decode(data), label)
    for section in SECTIONS:
        if manifest.get(section) and not isinstance(manifest[section], dict):
            raise InputError(f'{label}: "{section}" must be an object')
        for name, spec in table(manifest, section).items():
            if not isinstance(spec, str):
                raise InputError(f'{label}: the version of "{name}" in "{section}" must be a string')
    return manifest


def read_installed_manifest(folder: Path) -> dict[str, Any] | None:
    try:
        # As Node reads it.
        text = read_bytes(long_path(folder / "package.json")).decode("utf-8-sig", errors="replace")
        return parse_json_object(text, "package.json")
    except InputError:
        return None


def dependencies(manifest: Manifest, *, with_dev: bool = False) -> Iterator[tuple[str, str, EdgeKind]]:
    found: dict[str, tuple[str, str, EdgeKind]] = {}
    for section, kind in SECTIONS.items():
        if section in manifest and (with_dev or kind is not EdgeKind.DEV):
            for name, spec in table(manifest, section).items():
                is_optional = kind is EdgeKind.PEER and table(table(manifest, "peerDependenciesMeta"), name).get(
                    "optional"
                )
                if isinstance(spec, str):
                    found[name] = name, spec, EdgeKind.OPTIONAL_PEER if is_optional else kind
    return iter(found.values())


def bundled_names(manifest: Manifest) -> list[str]:
    listed = manifest.get("bundleDependencies", manifest.get("bundledDependencies"))
    return list(table(manifest, "dependencies")) if listed is True else strings(listed)


def has_install_script(manifest: Manifest) -> bool:
    scripts = table(manifest, "scripts")
    return bool(manifest.get("hasInstallScript") or manifest.get("gypfile")) or any(map(scripts.get, INSTALL_SCRIPTS))


def programs(manifest: Manifest) -> dict[str, str]:
    """The `bin` field: each command's name, and its file in the package."""
    declared = manifest.get("bin")
    named = {text_of(manifest, "name"): declared} if isinstance(declared, str) else table(manifest, "bin")
    return {
        name.rpartition("/")[2]: file.replace("\\", "/").removeprefix("./")
        for name, file in named.items()
        if isinstance(file, str) and name.rpartition("/")[2].strip(".")
    }


def section_of(kind: EdgeKind) -> str:
    return next((section for section, own in SECTIONS.items() if own is kind), "peerDependencies")


def integrity_of(manifest: Manifest) -> str | None:
    """Old versions were published with a SHA-1 in hex alone."""
    dist = table(manifest, "dist")
    shasum = text_of(dist, "shasum")
    legacy = (
        "sha1-" + base64.b64encode(bytes.fromhex(shasum)).decode() if re.fullmatch("[0-9a-f]{40}", shasum) else None
    )
    return text_of(dist, "integrity") or legacy


def has_tests(files: Files) -> bool:
    """`npm init` writes a script that only fails."""
    script = text_of(table(parse_manifest(files[manifest_path(ROOT)], manifest_path(ROOT)), "scripts"), "test")
    return bool(script.strip()) and not re.fullmatch(r"echo [^&;|]*(?:(?:&&|;) *exit \d)?|true|exit \d", script.strip())


def installed_range(folder: Path, release: Release, name: str) -> str | None:
    """What the package in a folder asks of another, if that version is installed there."""
    manifest = read_installed_manifest(folder) or {}
    own = (spec for asked, spec, _ in dependencies(manifest) if asked == name)
    return next(own, None) if manifest.get("version") == release.version else None
