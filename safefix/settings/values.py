"""Parsers for settings' values. Each takes text, as flags and variables give it, or a file's typed value."""

import os
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

from safefix.model.errors import InputError
from safefix.model.finding import Severity
from safefix.model.risk import RiskKind
from safefix.model.rule import RuleKind
from safefix.model.settings import Ignore, RecordedSource
from safefix.model.units import Threshold, parse_size

_SWITCHES = {
    **dict.fromkeys(("true", "yes", "on", "1"), True),
    **dict.fromkeys(("false", "no", "off", "0"), False),
}
# A comma inside a glob's braces or an extra's brackets separates nothing.
_LIST_ITEM = re.compile(r"(?:\{[^{}]*\}|\[[^\[\]]*\]|[^,\n])+")


def nearest(word: str, known: Collection[str], cutoff: float = 0) -> str | None:
    from difflib import get_close_matches

    return next(iter(get_close_matches(word[:100].lower(), known, n=1, cutoff=cutoff)), None)


def unknown_key(key: str, known: Collection[str]) -> str:
    return f"unknown key {key!r}; did you mean {nearest(key, known)!r}?"


def text(value: object) -> str:
    if not isinstance(value, str):
        raise InputError(f"expected text, not {_describe(value)}")
    if not value.strip():
        raise InputError("the value is empty")
    if re.search("[\0\ud800-\udc7f\udd00-\udfff]", value):
        raise InputError(f"{value!r} holds a character that text cannot have")
    return value.strip()


def switch(value: object) -> bool:
    word = str(value).strip().lower() if isinstance(value, str | int) else ""
    if word not in _SWITCHES:
        raise InputError(f"expected true or false, not {_describe(value)}")
    return _SWITCHES[word]


def days(value: object) -> float:
    if isinstance(value, bool) or not re.fullmatch(r"[0-9]{1,4}(\.[0-9]{1,9})?", written := str(value).strip()):
        raise InputError(f"expected a number of days, such as 3, not {_describe(value)}")
    return float(written) if "." in written else int(written)


def seconds(value: object) -> int:
    if not re.fullmatch(r"0*[1-9][0-9]{0,6}", written := str(value).strip()):
        raise InputError(f"expected a number of seconds, such as 600, not {_describe(value)}")
    return int(written)


def one_of(*choices: str) -> Callable[[object], str]:
    def parse(value: object) -> str:
        word = text(value).lower()
        if word not in choices:
            raise InputError(f"{value!r} is not one of {', '.join(choices)}")
        return word

    return parse


def severity(value: object) -> Severity:
    return Severity(one_of(*(level for level in Severity if level is not Severity.UNKNOWN))(value))


def size(value: object) -> int:
    return parse_size(_amount(value))


def threshold(value: object) -> Threshold:
    return Threshold.parse(_amount(value))


def path(value: object) -> Path:
    return Path(os.path.expanduser(text(str(value) if isinstance(value, Path) else value)))


def address(value: object) -> str:
    url = text(value).rstrip("/")
    if not re.fullmatch(r"https?://[^\s/?#]+[^\s?#]*", url, re.IGNORECASE):
        # Not quoted back: it may hold a password.
        raise InputError("expected an http:// or https:// address without a query")
    return url


def names(value: object) -> tuple[str, ...]:
    """Separated by commas or line breaks."""
    if value == "":
        return ()
    return tuple(item.strip() for item in _LIST_ITEM.findall(text(value)) if item.strip())


def groups(value: object) -> tuple[str, ...]:
    return tuple(map(one_of("dev", "optional", "peer"), names(value)))


def risks(value: object) -> tuple[RiskKind, ...]:
    return tuple(RiskKind(one_of(*RiskKind)(name.replace("license", "licence"))) for name in names(value))


def flags(value: object) -> tuple[str, ...]:
    for flag in names(value):
        if not flag.startswith("-"):
            raise InputError(f"{flag!r} is not a flag; write it like --force")
    return names(value)


def phrase(value: object) -> tuple[str, ...]:
    """One item that may hold commas, such as a command."""
    return () if value == "" else (text(value),)


def ignore(value: object) -> tuple[Ignore]:
    fields = _table(value, {"id": text, "reason": text}, {"path": _trail, "expires": _day})
    return (Ignore(**fields),)


def recorded(value: object) -> tuple[RecordedSource]:
    required = {"kind": lambda kind: RuleKind(one_of(*RuleKind)(kind)), "file": text, "text": text}
    return (RecordedSource(**{"value": "", **_table(value, required, {"value": text})}),)


def _table(
    value: object, required: Mapping[str, Callable[[object], Any]], optional: Mapping[str, Callable[[object], Any]]
) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"expected a table with the keys {', '.join(required)}, not {_describe(value)}")
    parsers, fields = {**required, **optional}, {}
    for key, item in value.items():
        if key not in parsers:
            raise InputError(f"{unknown_key(key, parsers)} (In TOML, plain settings go above the first [[table]].)")
        try:
            if item not in (None, ""):
                fields[key] = parsers[key](item)
        except InputError as error:
            raise InputError(f"{key}: {error}") from error
    if missing := [key for key in required if key not in fields]:
        raise InputError(f"missing {' and '.join(map(repr, missing))}")
    return fields


def _trail(value: object) -> tuple[str, ...]:
    steps = tuple(step.strip() for step in text(value).split(">"))
    if not all(steps):
        raise InputError(f"{value!r} is not a dependency path; write it like express>qs")
    return steps


def _day(value: object) -> date:
    if isinstance(value, date):
        return date(value.year, value.month, value.day)
    if match := isinstance(value, str) and re.fullmatch(r"(\d{4}-\d\d-\d\d)(?:[T ]\d\d:.*)?", value.strip()):
        with suppress(ValueError):
            return date.fromisoformat(match[1])
    raise InputError(f"{_describe(value)} is not a date; write it like 2030-12-31")


def _amount(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value) if type(value) in (int, float) else text(value)


def _describe(value: object) -> str:
    if isinstance(value, list | tuple | dict):
        return "a table" if isinstance(value, dict) else "a list"
    return repr(value) if isinstance(value, str) else str(value).lower()
