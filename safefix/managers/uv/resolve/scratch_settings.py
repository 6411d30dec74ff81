"""Writes the settings of a scratch copy anew, from the keys that safefix knows, since a clone is not trusted."""

import glob
from functools import lru_cache
from typing import Any

import tomlkit

from safefix.ecosystems.python.project.pyproject import PYPROJECT, at, table
from safefix.managers.uv.settings.known import NO_BACKEND, known_settings, settings_in
from safefix.managers.uv.workspace import SETTINGS_FILE
from safefix.model.project import ROOT
from safefix.system.formats.toml_file import parse_layout, parse_toml
from safefix.system.text import decode


@lru_cache(maxsize=1024)
def for_scratch(file: str, data: bytes, *, may_build: bool, members: tuple[str, ...] = ()) -> bytes:
    """A `uv.toml` or `pyproject.toml` with its settings written anew."""
    document = parse_toml(data, file)
    settings = known_settings(settings_in(file, document), may_build=may_build)
    if file == PYPROJECT and "workspace" in settings:
        # A pattern could lead out of the copy, to a member that uv would build.
        settings["workspace"] = {"members": [glob.escape(folder) for folder in members if folder != ROOT]}
    if file.endswith(SETTINGS_FILE):
        return tomlkit.dumps(settings).encode()
    # `uv add` edits the lists of requirements, so those keep their layout.
    manifest = parse_layout(decode(data))
    if "dev-dependencies" in settings:
        settings["dev-dependencies"] = at(manifest, "tool", "uv", "dev-dependencies")
    rest: dict[str, Any] = {"tool": {**table(document, "tool")} if may_build else {}}
    if at(document, "tool", "uv") is not None:
        rest["tool"]["uv"] = settings
    if "build-system" in document:
        rest["build-system"] = document["build-system"] if may_build else {"requires": [], "build-backend": NO_BACKEND}
    for key in rest:
        manifest.pop(key, None)
    return f"{manifest.as_string()}\n{tomlkit.dumps(rest)}".encode()
