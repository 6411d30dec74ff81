"""What makes a new version worth a second look. A fix is a common way for a hijacked release to arrive."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from safefix.model.project import Release


class RiskKind(StrEnum):
    NEW_INSTALL_SCRIPT = "new-install-script"
    LOST_PROVENANCE = "lost-provenance"
    YOUNG = "young"
    DEPRECATED = "deprecated"
    DOWNGRADE = "downgrade"
    LICENCE_CHANGED = "licence-changed"


@dataclass(frozen=True)
class Risk:
    kind: RiskKind
    release: Release
    detail: str = ""
    """The day of publication, the version that it replaces, both licences, or the deprecation's text."""


@dataclass(frozen=True)
class ReleaseFacts:
    """What a registry says of one version. None stands for what it does not say."""

    has_install_script: bool | None = None
    has_provenance: bool | None = None
    published: datetime | None = None
    """The day of publication, or for a version past the cooldown, any later day that is also past it."""
    deprecation: str | None = None
    licence: str | None = None
    repository: str = ""
    commit: str = ""
