"""The flags that are also settings."""

import argparse
from collections.abc import Collection

from safefix.settings.options import OPTIONS, Shape

_FLAGS = tuple(option for option in OPTIONS.values() if option.has_flag)


def add_policy_options(parser: argparse.ArgumentParser, keys: Collection[str] | None = None) -> None:
    """Adds the flags of the settings in `keys`, or all. Their values are checked when the settings are loaded."""
    group = parser.add_argument_group("settings", "Each is also a key of safefix.toml and a SAFEFIX_* variable.")
    for option in _FLAGS if keys is None else (OPTIONS[key] for key in keys):
        flag = f"--{option.key}"
        if option.is_switch:
            group.add_argument(flag, action=argparse.BooleanOptionalAction, help=option.help)
        elif option.shape is Shape.ONE:
            group.add_argument(flag, metavar=option.metavar, help=option.help)
        else:
            group.add_argument(flag, action="append", metavar=option.metavar, help=f"{option.help} (repeatable)")


def policy_flags(arguments: argparse.Namespace) -> dict[str, object]:
    """The flags that were given, as `load_settings` takes them."""
    given = {option.key: getattr(arguments, option.field, None) for option in _FLAGS}
    return {key: value for key, value in given.items() if value is not None}
