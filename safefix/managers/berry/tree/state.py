"""What Yarn has recorded of the last install, for either linker."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from safefix.ecosystems.node.tree.folders import hoisted_releases
from safefix.ecosystems.node.tree.paths import MODULES
from safefix.model.errors import InputError
from safefix.model.project import ROOT, Project, Release
from safefix.system.formats.json_file import parse_json_object
from safefix.system.text import read_bytes

STATE = f"{MODULES}/.yarn-state.yml"
PNP, PNP_DATA, INSTALL_STATE = ".pnp.cjs", ".pnp.data.json", ".yarn/install-state.gz"
_INLINED = re.compile(r"(?:RAW_RUNTIME_STATE =\s*|hydrateRuntimeState\(JSON\.parse\()'((?:[^'\\]|\\.)*)'", re.DOTALL)
_PUBLISHED = re.compile(r"(?:npm:|patch:.*[:&]version=)([^:&]+)")


@dataclass(frozen=True)
class InstallState:
    workspaces: frozenset[str] = frozenset()
    """Those in focus. With `node_modules`, the root is among them in any case."""
    releases: dict[str, Release] = field(default_factory=dict)
    """By the path of each package's folder or zip, as far as that exists."""


def read_modules_state(project: Project) -> InstallState:
    text = _text(project.root / STATE) if (project.root / STATE).is_file() else ""
    folders = frozenset(re.findall(r'(?m)^"\S+[@#]workspace:([^"]+)":', text)) & project.folders
    return InstallState(folders, hoisted_releases(project.root, project.folders))


def read_pnp_state(project: Project) -> InstallState:
    """From the data in `.pnp.cjs`, which is never run. A workspace out of focus depends only on itself."""
    root, workspaces, releases = project.root, set(), {}
    for name, reference, facts in _pnp_packages(root) if (root / PNP).is_file() else ():
        if reference.startswith("workspace:"):
            is_in_focus = any(other != name for other, _ in facts["packageDependencies"])
            workspaces |= {reference.removeprefix("workspace:")} if is_in_focus else set()
        elif facts.get("linkType") == "HARD":
            location = _real_location(facts["packageLocation"])
            path = location.partition(".zip/")[0] + ".zip" if ".zip/" in location else location.rstrip("/")
            # Yarn leaves an empty package in place of one for another platform.
            if (root / path).is_file() or (root / path / "package.json").is_file():
                version = _PUBLISHED.match(
                    reference.partition("#")[2] if reference.startswith("virtual:") else reference
                )
                releases[path.removeprefix("./")] = Release(name, version[1] if version else "")
    return InstallState(frozenset(workspaces) & (project.folders | {ROOT}), releases)


def _pnp_packages(root: Path) -> Iterator[tuple[str, str, dict[str, Any]]]:
    inlined = _INLINED.search(_text(root / PNP))
    text = re.sub(r"(?s)\\(\r\n|.)", r"\1", inlined[1]) if inlined else _text(root / PNP_DATA)
    try:
        registry = parse_json_object(text, PNP)["packageRegistryData"]
        found = [(name, reference, dict(facts)) for name, versions in registry if name for reference, facts in versions]
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{PNP}: does not list packages as Yarn does. Run 'yarn install'") from error
    return iter(found)


def _real_location(location: str) -> str:
    """A package with peers has a virtual path: `__virtual__/HASH/N/` stands for going up N folders."""
    return re.sub(r"__virtual__/[^/]+/(\d+)/", lambda found: "../" * int(found[1]), location)


def _text(file: Path) -> str:
    return read_bytes(file, file.name).decode(errors="replace")
