"""A member, one of its extras or one of its dependency groups: what can be installed on its own."""

import re
from typing import NamedTuple

_SUFFIX = re.compile(r"(.+)\[(group:)?([\w.-]+)]")


class Part(NamedTuple):
    member: str
    """The member's folder."""
    extra: str = ""
    group: str = ""

    @classmethod
    def of(cls, folder: str) -> "Part":
        match = _SUFFIX.fullmatch(folder)
        if not match:
            return cls(folder)
        return cls(match[1], group=match[3]) if match[2] else cls(match[1], extra=match[3])

    @property
    def suffix(self) -> str:
        return f"[{self.extra}]" if self.extra else f"[group:{self.group}]" if self.group else ""

    @property
    def folder(self) -> str:
        """As a Workspace has it."""
        return self.member + self.suffix
