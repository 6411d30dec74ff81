"""Finds values in a parsed `pyproject.toml`, whatever shape its author gave it."""

import posixpath
from collections.abc import Mapping
from typing import Any

PYPROJECT = "pyproject.toml"


def manifest_path(folder: str) -> str:
    return posixpath.normpath(f"{folder}/{PYPROJECT}")


def at(document: Any, *keys: str | int) -> Any:
    """None where the path ends early."""
    for key in keys:
        document = document.get(key) if isinstance(document, Mapping) else None
    return document


def table(document: Any, *keys: str) -> dict[str, Any]:
    found = at(document, *keys)
    return found if isinstance(found, dict) else {}


def strings(document: Any, *keys: str) -> list[str]:
    found = at(document, *keys)
    return [each for each in found if isinstance(each, str)] if isinstance(found, list) else []
