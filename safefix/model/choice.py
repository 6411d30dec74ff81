"""Where each setting's value came from."""

from dataclasses import dataclass
from enum import StrEnum

from safefix.model.rule import Source


class Layer(StrEnum):
    """Weakest first."""

    BUILT_IN = "built-in"
    USER = "user"
    HERMES_ROOT = "hermes-root"
    HERMES_PROFILE = "hermes-profile"
    PROJECT = "project"
    VARIABLE = "variable"
    FLAG = "flag"


@dataclass(frozen=True)
class SettingValue:
    """A value that one layer gives to one setting."""

    value: object
    layer: Layer
    source: Source | None = None


@dataclass(frozen=True)
class Explained:
    key: str
    value: object
    """The effective one."""
    choices: tuple[SettingValue, ...]
    """Those that make it up, weakest first: one, or one for each item of a setting that adds up."""
    held_back: tuple[SettingValue, ...] = ()
    """What the project's files asked for and may not have."""
    why_held_back: str = ""
