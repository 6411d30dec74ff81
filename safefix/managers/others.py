"""The managers that safefix only recognises, and what their users can do."""

import os
from pathlib import Path
from typing import NamedTuple

_AUDIT = "`safefix audit --manager pip --dry-run`"


class OtherManager(NamedTuple):
    name: str
    advice: str
    """A sentence without its full stop."""
    manifests: tuple[str, ...] = ()


def _by_export(export: str, update: str) -> str:
    return f"To audit it, run `{export}` and then {_AUDIT}; fix with `{update} NAME`"


OTHER_MANAGERS = {
    "poetry.lock": OtherManager("Poetry", _by_export("poetry export -o requirements.txt", "poetry update")),
    "Pipfile.lock": OtherManager(
        "Pipenv", _by_export("pipenv requirements > requirements.txt", "pipenv update"), ("Pipfile",)
    ),
    "pdm.lock": OtherManager("PDM", _by_export("pdm export -o requirements.txt", "pdm update")),
    "pixi.lock": OtherManager("Pixi", _by_export("pip list --format=freeze > requirements.txt", "pixi update")),
    "conda-lock.yml": OtherManager("conda", _by_export("pip list --format=freeze > requirements.txt", "conda update")),
    "deno.lock": OtherManager(
        "Deno", "Audit it with `deno audit`, and fix with `deno update NAME`", ("deno.json", "deno.jsonc")
    ),
}
"""By lockfile."""


def other_lockfile_in(folder: Path) -> str | None:
    return next((name for name in OTHER_MANAGERS if os.path.isfile(folder / name)), None)


def describe_other_project(folder: Path) -> str | None:
    """Sentences without the last full stop, if the folder holds such a project."""
    signs = ((name, other) for lockfile, other in OTHER_MANAGERS.items() for name in (lockfile, *other.manifests))
    name, other = next(((name, other) for name, other in signs if os.path.isfile(folder / name)), ("", None))
    if other is None and os.path.isfile(manifest := folder / "pyproject.toml") and os.access(manifest, os.R_OK):
        name, other = manifest.name, OTHER_MANAGERS["poetry.lock"] if b"[tool.poetry" in manifest.read_bytes() else None
    return other and f"{folder}: this is a {other.name} project ({name}), which safefix cannot fix. {other.advice}"
