"""A profile's settings as that profile sees them."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from safefix.model.errors import InputError
from safefix.system.formats.yaml_file import parse_yaml
from safefix.system.hermes_home import Profile
from safefix.system.text import read_bytes

Key = tuple[str, ...]
Values = dict[Key, Any]
"""A document's leaves, by their paths."""


def parse_config(data: bytes, path: Path) -> dict[Any, Any]:
    try:
        # As Hermes reads it.
        return parse_yaml(data.decode("utf-8-sig").encode(), str(path), typed=True)
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8, so Hermes cannot read it") from error
    except InputError as error:
        # The cause can quote the line, which may hold a key.
        raise InputError("".join(str(error).partition("not valid YAML")[:2])) from error


def read_values(path: Path) -> Values:
    if not os.path.exists(path):
        return {}
    try:
        return dict(_leaves(parse_config(read_bytes(path), path), ()))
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
