"""The `exclude-newer` setting: the moment after which uploads are not used."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import Any

from safefix.ecosystems.python.project.pyproject import table
from safefix.managers.uv.context import UvContext
from safefix.managers.uv.lockfile.parse import Entry
from safefix.model.project import normal_name

_UNITS = {"w": 7 * 86400, "d": 86400, "h": 3600, "m": 60, "s": 1}


@dataclass(frozen=True)
class Cutoff:
    key: str
    file: Path | None
    is_of_index: bool
    moment: datetime
    span: timedelta | None
    """Set where the moment moves with the clock."""


def cutoff_for(context: UvContext, entry: Entry) -> Cutoff | None:
    key, file, is_of_index, value = next(_settings(context, entry), ("", None, False, ""))
    limit = _parse(str(value).strip())
    return Cutoff(key, file, is_of_index, *limit) if limit else None


def _settings(context: UvContext, entry: Entry) -> Iterator[tuple[str, Path | None, bool, Any]]:
    """In uv's order: a package's own limit, then its index's, then the general one."""
    config = context.config
    # Of several definitions of one address, uv takes the first.
    own = [(each.file, True, each.settings) for each in context.indexes if each.is_at(entry.place.address)][:1]
    general = [(layer.file, False, layer.values) for layer in config.layers]
    for file, is_of_index, values in (*general, *own):
        limits = table(values, "exclude-newer-package").items()
        yield from (("exclude-newer-package", file, is_of_index, v) for n, v in limits if normal_name(n) == entry.name)
    variable = [(None, False, {"exclude-newer": text})] if (text := config.environ.get("UV_EXCLUDE_NEWER")) else []
    for file, is_of_index, values in (*own, *variable, *general):
        if "exclude-newer" in values:
            yield "exclude-newer", file, is_of_index, values["exclude-newer"]


def _parse(text: str) -> tuple[datetime, timedelta | None] | None:
    try:
        if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
            return datetime.combine(date.fromisoformat(text), time.max).astimezone(), None
        if re.match(r"\d{4}-", text):
            return datetime.fromisoformat(text).astimezone(), None
        # `7 days`, `1w 2d` and `P7DT12H` alike. uv takes no months, so `m` is minutes.
        seconds = sum(int(count) * _UNITS[unit.lower()] for count, unit in re.findall(r"(?i)(\d+)\s*([wdhms])", text))
        span = timedelta(seconds=seconds)
        return (datetime.now(UTC) - span, span) if span else None
    except (OverflowError, OSError, ValueError):
        return None
