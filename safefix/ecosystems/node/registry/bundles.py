"""The packages that an archive brings along: those that it bundles, and those that its shrinkwrap locks."""

from contextlib import suppress
from pathlib import Path

from safefix.ecosystems.node.project.manifest import Manifest, table, text_of
from safefix.ecosystems.node.registry.archive import reading
from safefix.model.errors import InputError
from safefix.model.project import Release
from safefix.model.units import MB
from safefix.system.formats.json_file import parse_json_object

_SHRINKWRAP = "npm-shrinkwrap.json"


def read_bundle(archive: Path, label: str) -> dict[str, Manifest]:
    """The manifests of the bundled packages, by their paths in the archive."""
    bundle: dict[str, Manifest] = {}
    with reading(archive, label) as members:
        for member in members:
            folder = member.path.removesuffix("/package.json")
            if folder != member.path and _is_package_folder(folder) and member.size < MB:
                with suppress(InputError):
                    bundle[folder] = parse_json_object(member.open().read(), member.path)
    return bundle


def read_shrinkwrap(archive: Path, label: str) -> list[Release]:
    """What an install takes from it, which is all but the development dependencies."""
    document: Manifest = {}
    with reading(archive, label) as members:
        for member in members:
            if member.path == _SHRINKWRAP and member.size < 50 * MB:
                with suppress(InputError):
                    document = parse_json_object(member.open().read(), member.path)
    entries = list((table(document, "packages") or table(document, "dependencies")).items())
    for _, entry in entries if "packages" not in document else ():
        entries += table(entry, "dependencies").items() if isinstance(entry, dict) else ()
    return [
        Release(text_of(entry, "name") or path.rpartition("node_modules/")[2], text_of(entry, "version"))
        for path, entry in entries
        if path and isinstance(entry, dict) and not entry.get("dev")
    ]


def _is_package_folder(folder: str) -> bool:
    first, *names = f"/{folder}".split("/node_modules/")
    return not first and bool(names) and all(name.count("/") == name.startswith("@") for name in names)
