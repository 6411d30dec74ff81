"""Downloads that the registry does not show, from the table beside this file."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import tomli

from safefix.ecosystems.node.machine import NodeMachine
from safefix.ecosystems.node.versions import satisfies
from safefix.model.estimate import ScriptDownload
from safefix.model.graph import Package
from safefix.model.project import Release
from safefix.model.units import parse_size


@cache
def _rows() -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = tomli.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))["script"]
    return rows


def script_costs(scripted: Iterable[Package], machine: NodeMachine) -> tuple[tuple[ScriptDownload, ...], list[str]]:
    """The downloads that these packages' scripts are known to make, and a line for each script that is unknown."""
    scripts = {package.release: _known_download(package.release, machine) for package in scripted}
    unknown = [f"{each}: what its install script downloads or builds" for each in scripts if scripts[each] is None]
    return tuple(script for script in scripts.values() if script and script.download_bytes), unknown


def _known_download(release: Release, machine: NodeMachine) -> ScriptDownload | None:
    """None where the script's cost is unknown; all zero where the environment has switched the download off."""
    for row in _rows():
        if release.name in row["names"] and satisfies(release.version, row.get("versions", "*"), with_prereleases=True):
            switch = row.get("switch", "")
            is_off = _is_switched_off(switch, machine) or not machine.fits_platform(row)
            download, tree, outside = (
                0 if is_off else parse_size(row.get(key, "0")) for key in ("download", "tree", "outside")
            )
            return ScriptDownload(str(release), download, tree, outside, row["goes-to"], switch)
    return None


def _is_switched_off(switch: str, machine: NodeMachine) -> bool:
    variable, _, wanted = switch.partition("=")
    value = machine.environ.get(variable, "")
    return bool(value) and (value == wanted or (wanted == "1" and value.lower() not in ("0", "false", "off")))
