"""The `exclude-newer` setting: the moment after which uploads are not used."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from safefix.managers.uv.config import Config

_UNITS = {"w": 7 * 86400, "d": 86400, "h": 3600, "m": 60, "s": 1}


@dataclass(frozen=True)
class Cutoff:
    key: str
    moment: datetime
    span: timedelta | None
    """Set where the moment moves with the clock."""


def cutoff_for(config: Config, name: str) -> Cutoff | None:
    own = config.per_package("exclude-newer-package", name)
    key, value = ("exclude-newer", config.value("exclude-newer")) if own is None else ("exclude-newer-package", own)
    text = str(value).strip()
    try:
        if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
            return Cutoff(key, datetime.combine(date.fromisoformat(text), time.max).astimezone(), None)
        if re.match(r"\d{4}-", text):
            return Cutoff(key, datetime.fromisoformat(text).astimezone(), None)
        # `7 days`, `1w 2d` and `P7DT12H` alike. uv takes no months, so `m` is minutes.
        seconds = sum(int(count) * _UNITS[unit.lower()] for count, unit in re.findall(r"(?i)(\d+)\s*([wdhms])", text))
        return (
            Cutoff(key, datetime.now(UTC) - timedelta(seconds=seconds), timedelta(seconds=seconds)) if seconds else None
        )
    except (OverflowError, OSError, ValueError):
        return None
