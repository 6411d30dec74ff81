"""A profile's settings as that profile sees them."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from safefix.model.errors import InputError
from safefix.system.hermes_home import Profile
from safefix.system.text import check_is_whole, read_bytes

Key = tuple[str, ...]
Values = dict[Key, Any]
"""A document's leaves, by their paths."""

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def config_text(data: bytes, path: Path) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8, so Hermes cannot read it") from error


def parse_config(text: str, path: Path) -> dict[Any, Any]:
    try:
        document = yaml.load(text, _LOADER)
    except (yaml.YAMLError, ValueError) as error:
        check_is_whole(text, str(path))
        # The library's own message quotes the line, which may hold a key.
        line = f":{mark.line + 1}" if (mark := getattr(error, "problem_mark", None)) else ""
        raise InputError(f"{path}{line}: not valid YAML") from error
    if not isinstance(document, dict | None):
        raise InputError(f"{path}: expected a mapping of settings")
    return document or {}


def read_values(path: Path) -> Values:
    if not os.path.exists(path):
        return {}
    try:
        return dict(_leaves(parse_config(config_text(read_bytes(path), path), path), ()))
    except RecursionError as error:
        raise InputError(f"{path}: nested too deeply") from error


def managed_config() -> Path:
    return Path(os.environ.get("HERMES_MANAGED_DIR", "").strip() or "/etc/hermes", "config.yaml")


def values_in(profile: Profile) -> Values:
    """Its own file under the machine's overlay. The root's file has no part in it."""
    return read_values(profile.config) | read_values(managed_config())


def _leaves(mapping: Mapping[Any, Any], above: Key) -> Iterator[tuple[Key, Any]]:
    for name, value in mapping.items():
        if isinstance(value, dict):
            yield from _leaves(value, (*above, str(name)))
        elif value is not None:
            yield (*above, str(name)), value
