"""The one table of settings, which drives files, variables and flags."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from safefix.managers.kind import kinds
from safefix.model.risk import RiskKind
from safefix.settings import values

VARIABLE_PREFIX = "SAFEFIX_"


class Shape(Enum):
    ONE = auto()
    LIST = auto()
    """A stronger layer replaces the whole list."""
    GROWING_LIST = auto()
    """Every layer adds to it."""


class ProjectMay(Enum):
    SET = auto()
    TIGHTEN = auto()
    SUGGEST = auto()
    """It holds only where the user has chosen nothing."""
    NOTHING = auto()


@dataclass(frozen=True)
class Option:
    key: str
    parse: Callable[[object], Any]
    """For a list, it takes one written entry and gives a tuple of items."""
    help: str
    metavar: str | None = None
    shape: Shape = Shape.ONE
    has_flag: bool = True
    project_may: ProjectMay = ProjectMay.SET

    @property
    def field(self) -> str:
        return self.key.replace("-", "_")

    @property
    def variable(self) -> str:
        return VARIABLE_PREFIX + self.field.upper()

    @property
    def is_switch(self) -> bool:
        return self.parse is values.switch


def _choice(key: str, choices: str, help: str) -> Option:
    return Option(key, values.one_of(*choices.split("|")), help, choices)


def _written_list(key: str, parse: Callable[[object], Any], help: str) -> Option:
    return Option(key, parse, help, shape=Shape.GROWING_LIST, has_flag=False)


_TABLE = (
    _choice("strategy", "auto|documented|native|minimal", "how to plan the fix"),
    _choice("manager", "|".join(kinds()), "use only this package manager"),
    Option("bump-pins", values.switch, "raise exact pins and overrides that hold a fix back"),
    Option("cooldown", values.days, "prefer versions that are at least this old", "DAYS"),
    Option("allow-major", values.names, "permit a breaking upgrade of these packages", "PATTERN", Shape.LIST),
    _choice("overrides", "none|compatible|any", "force a fix past a parent's range: within its major, or beyond"),
    Option("only", values.names, "fix only these packages, or this advisory", "PATTERN", Shape.LIST),
    Option("skip", values.names, "leave these packages, or this advisory, as they are", "PATTERN", Shape.LIST),
    Option(
        "avoid", values.risks, f"leave out upgrades with this risk: {', '.join(RiskKind)}", "RISK", Shape.GROWING_LIST
    ),
    Option("suggest", values.switch, "find the command that clears more, which takes a second plan (default: on)"),
    Option(
        "test",
        values.text,
        "keep only the upgrades under which this shell command passes",
        "COMMAND",
        project_may=ProjectMay.NOTHING,
    ),
    Option("test-timeout", values.seconds, "the time limit for one run of the tests", "SECONDS"),
    Option("exclude", values.names, "keep this workspace out of the fix", "WORKSPACE", Shape.GROWING_LIST),
    Option("allow", values.names, "permit an excluded or absent workspace", "WORKSPACE", Shape.LIST),
    Option("include-uninstalled", values.switch, "also fix what is not installed, in the lockfile alone"),
    Option("ignore-scripts", values.switch, "run no install scripts", project_may=ProjectMay.TIGHTEN),
    Option(
        "min-free",
        values.threshold,
        "space that must still be free at the peak",
        "SIZE|PERCENT",
        project_may=ProjectMay.TIGHTEN,
    ),
    Option("max-download", values.size, "the most that a fix may download", "SIZE", project_may=ProjectMay.TIGHTEN),
    Option(
        "audit-level",
        values.severity,
        "the lowest severity that counts: info, low, moderate, high or critical",
        "LEVEL",
    ),
    Option("omit", values.groups, "leave out advisories of these dependencies", "dev|optional|peer", Shape.LIST),
    _choice("fail-on", "any|fixable|never", "which remaining advisories give exit code 1"),
    Option("advisories", values.path, "read advisories from a local file or folder", "FILE"),
    Option(
        "osv-url", values.address, "the OSV server to ask about Python packages", "URL", project_may=ProjectMay.SUGGEST
    ),
    Option(
        "osv-private",
        values.switch,
        "also ask the OSV server about packages from private indexes",
        project_may=ProjectMay.NOTHING,
    ),
    Option(
        "allow-build",
        values.switch,
        "permit building Python packages from source, which runs their code",
        project_may=ProjectMay.NOTHING,
    ),
    Option("command", values.phrase, "the project's own fix commands", shape=Shape.LIST, has_flag=False),
    _written_list("forbid-flag", values.flags, "flags that a fix command may not have"),
    _written_list("require-flag", values.flags, "flags that a fix command must have"),
    Option("forbid-fix", values.switch, "never apply a fix", has_flag=False),
    _written_list("disable-rules", values.phrase, "rules to switch off"),
    _written_list("ignore", values.ignore, "advisories to ignore, each with a reason"),
    _written_list("recorded", values.recorded, "where 'safefix init' found each rule"),
)
OPTIONS = {option.key: option for option in _TABLE}
