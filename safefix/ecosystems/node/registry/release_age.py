"""The settings that keep fresh releases out: `min-release-age`, its exceptions, and `before`."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

from safefix.ecosystems.node.project.npmrc import Npmrc
from safefix.model.errors import InputError
from safefix.system.globs import matches


@dataclass(frozen=True)
class ReleaseAge:
    setting: str
    """As it is written, for messages."""
    cutoff: datetime
    wait: timedelta | None = None
    """None for a fixed date, which waiting never passes."""
    exempt: tuple[str, ...] = ()

    def applies_to(self, name: str) -> bool:
        return not any(matches(name, pattern) for pattern in self.exempt)


def parse_time(text: object) -> datetime | None:
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        try:
            moment: datetime = parse(str(text))
        except (ValueError, OverflowError):
            continue
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None


def release_age(settings: Npmrc) -> ReleaseAge | None:
    """The strongest layer that has either setting decides, and within a layer `before` wins."""
    exempt = tuple(part.strip() for value in settings.values("min-release-age-exclude") for part in value.split(","))
    for layer in settings.layers:
        if "before" in layer and (written := settings.text("before")):
            if (cutoff := parse_time(written)) is None:
                raise InputError(f".npmrc: before={written} is not a date; write it like 2026-01-31")
            return ReleaseAge(f"before={written}", cutoff, None, exempt)
        if "min-release-age" in layer:
            wait = timedelta(days=min(settings.number("min-release-age") or 0, 36500))
            setting = f"min-release-age={settings.text('min-release-age')}"
            return ReleaseAge(setting, datetime.now(UTC) - wait, wait, exempt) if wait else None
    return None
