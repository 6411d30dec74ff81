"""The settings that let a fix go beyond the ranges as they are written."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from safefix.model.project import is_named
from safefix.model.settings import Settings
from safefix.model.upgrade import Upgrade

_LEVELS = ("none", "compatible", "any")
_MOST_NAMED = 3


@dataclass(frozen=True)
class Permissions:
    bump_pins: bool
    allow_major: tuple[str, ...]
    overrides: str
    is_minimal: bool
    """Whether the strategy is one that acts on the others."""

    @classmethod
    def of(cls, settings: Settings) -> "Permissions":
        return cls(
            settings.bump_pins, settings.allow_major, settings.overrides, settings.strategy in ("auto", "minimal")
        )

    @classmethod
    def widest(cls) -> "Permissions":
        return cls(True, ("*",), "any", True)

    @property
    def is_widest(self) -> bool:
        """Whatever may take a major step may also have its pin raised."""
        return "*" in self.allow_major and self.overrides == "any" and self.is_minimal

    def with_those_of(self, upgrades: Iterable[Upgrade]) -> "Permissions":
        needed = [option.partition(" ") for upgrade in upgrades for option in upgrade.options]
        majors = {name for flag, _, name in needed if flag == "--allow-major" and not is_named(name, self.allow_major)}
        return Permissions(
            self.bump_pins or any(flag == "--bump-pins" for flag, _, _ in needed),
            (*self.allow_major, *sorted(majors)),
            max([self.overrides, *(level for flag, _, level in needed if flag == "--overrides")], key=_LEVELS.index),
            is_minimal=True,
        )

    def shortened(self) -> "Permissions":
        return replace(self, allow_major=("*",)) if len(self.allow_major) > _MOST_NAMED else self

    def granted_in(self, settings: Settings) -> Settings:
        return replace(settings, bump_pins=self.bump_pins, allow_major=self.allow_major, overrides=self.overrides)

    def beyond(self, given: "Permissions") -> list[str]:
        """The words to add to a command that has those. A flag replaces a whole list, so every major is named."""
        majors = self.allow_major if self.allow_major != given.allow_major else ()
        return [
            *(["--strategy", "minimal"] if self.is_minimal != given.is_minimal else []),
            *(["--bump-pins"] if self.bump_pins != given.bump_pins else []),
            *(word for name in majors for word in ("--allow-major", name)),
            *(["--overrides", self.overrides] if self.overrides != given.overrides else []),
        ]
