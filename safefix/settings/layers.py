"""Finds the places where settings are written, and parses what each one says."""

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from platformdirs import user_config_path

from safefix.model.choice import Layer, SettingValue
from safefix.model.errors import InputError
from safefix.model.rule import Authority, Source
from safefix.settings.options import OPTIONS, VARIABLE_PREFIX, Option, Shape
from safefix.settings.sections import Section, read_section
from safefix.settings.values import nearest, unknown_key
from safefix.system.hermes_home import active_profile, default_profile

FORMAT_VERSION = 1
SETTINGS_FILE = "safefix.toml"
PROJECT_FILES = {"package.json": ("safefix",), "pyproject.toml": ("tool", "safefix"), SETTINGS_FILE: ()}
_MISSPELT = 0.8


@dataclass(frozen=True)
class WrittenSetting:
    """One setting in one place."""

    key: str
    whole: SettingValue
    items: tuple[SettingValue, ...] = ()
    """For a list, each item with its own line."""


@dataclass(frozen=True)
class _LayerFile:
    layer: Layer
    label: str
    section: Section
    folder: Path = Path()
    """What relative paths start from."""

    def source(self, *path: str | int) -> Source:
        lines = self.section.lines
        return Source(self.label, lines.get(path) or lines.get(path[:1], 0), authority=Authority.SETTING)


def read_layers(root: Path, flags: Mapping[str, object]) -> Iterator[WrittenSetting]:
    """Weakest first."""
    for place in (*_files(root), *_variables(), *_flags(flags)):
        _check_version(place)
        for key, value in place.section.values.items():
            if key not in OPTIONS and key != "version":
                raise InputError(f"{place.source(key)}: {_unknown(key)}")
            if key in OPTIONS and value is not None:
                yield _parse(OPTIONS[key], value, place)


def _files(root: Path) -> Iterator[_LayerFile]:
    default, active = default_profile(), active_profile()
    files = [
        (Layer.USER, user_config_path("safefix", appauthor=False, roaming=True) / SETTINGS_FILE, ()),
        (Layer.HERMES_ROOT, default.config, ("safefix",)),
        *([(Layer.HERMES_PROFILE, active.config, ("safefix",))] if active != default else []),
        *((Layer.PROJECT, root / name, under) for name, under in PROJECT_FILES.items()),
    ]
    for layer, path, under in files:
        label = path.name if layer is Layer.PROJECT else _without_home(path)
        if section := read_section(path, label, under):
            yield _LayerFile(layer, label, section, path.parent)


def _without_home(path: Path) -> str:
    home = os.path.expanduser("~")
    return f"~/{path.relative_to(home).as_posix()}" if path.is_relative_to(home) else str(path)


def _variables() -> Iterator[_LayerFile]:
    for name, value in sorted(os.environ.items()):
        # CI systems pass an input that was left out as an empty variable.
        if not name.startswith(VARIABLE_PREFIX) or not value.strip():
            continue
        key = name.removeprefix(VARIABLE_PREFIX).lower().replace("_", "-")
        if key in OPTIONS:
            yield _LayerFile(Layer.VARIABLE, name, Section({key: value}))
        # Only near misses are errors: SAFEFIX_DEBUG is no setting, and nor is a workflow's own SAFEFIX_VERSION.
        elif meant := nearest(key, OPTIONS, _MISSPELT):
            raise InputError(f"{name}: unknown variable; did you mean {OPTIONS[meant].variable}?")


def _flags(flags: Mapping[str, object]) -> Iterator[_LayerFile]:
    return (_LayerFile(Layer.FLAG, f"--{key}", Section({key: value})) for key, value in flags.items())


def _check_version(place: _LayerFile) -> None:
    version = place.section.values.get("version", FORMAT_VERSION)
    written = str(version) if isinstance(version, str | int) else ""
    if written == str(FORMAT_VERSION):
        return
    if written.isdecimal() and written.strip("0"):
        cause = f"these settings have version {written}, and this safefix reads {FORMAT_VERSION}; upgrade safefix"
    else:
        cause = f"version is that of the settings' format, and must be {FORMAT_VERSION}"
    raise InputError(f"{place.source('version')}: {cause}")


def _unknown(key: str) -> str:
    if key in ("tool", "safefix"):
        return f"unknown key {key!r}; write the settings without a heading of their own"
    return unknown_key(key, OPTIONS)


def _parse(option: Option, value: object, place: _LayerFile) -> WrittenSetting:
    source = at = place.source(option.key)
    try:
        if option.shape is Shape.ONE:
            parsed = option.parse(value)
            if isinstance(parsed, Path):
                parsed = Path(os.path.abspath(place.folder / parsed))
            return WrittenSetting(option.key, _choice(option, parsed, place, source))
        items: list[SettingValue] = []
        for index, entry in enumerate(value if isinstance(value, list | tuple) else [value]):
            at = place.source(option.key, index)
            items += (_choice(option, item, place, at) for item in option.parse(entry))
    except InputError as error:
        raise InputError(f"{at}: {option.key}: {error}" if at.line else f"{at}: {error}") from error
    return WrittenSetting(
        option.key, SettingValue(tuple(item.value for item in items), place.layer, source), tuple(items)
    )


def _choice(option: Option, value: object, place: _LayerFile, source: Source) -> SettingValue:
    # The line itself is not quoted: it can be a whole minified file.
    if isinstance(value, str | bool):
        source = replace(source, text=f"{option.key} = {json.dumps(value, ensure_ascii=False)}")
    return SettingValue(value, place.layer, source)
