"""Rewrites the range of a requirement, in the style that its author chose."""

import re

from packaging.specifiers import Specifier
from packaging.version import Version

from safefix.ecosystems.python.versions import allows, next_breaking, version_key

_CLAUSE = re.compile(r"(===|==|~=|!=|<=|>=|<|>)(\s*)([\w.*+!-]+)")


def loosened(text: str, locked: Version, *, across_majors: bool) -> str:
    """From the locked version upwards, for a trial."""
    head, rest = _split(text)
    clauses = list(_CLAUSE.finditer(head))
    if not clauses:
        return text
    bounds = [f">={locked.public}", *(clause[0] for clause in clauses if clause[1] == "!=")]
    bounds += [] if across_majors else [f"<{next_breaking(locked)}"]
    return head[: clauses[0].start()] + ",".join(bounds) + head[clauses[-1].end() :] + rest


def admitting(text: str, new: Version) -> str:
    """A pin stays a pin, and a capped range moves up and stays capped."""

    def moved(clause: re.Match[str]) -> str:
        operator, gap, old = clause.groups()
        if operator in (">=", ">"):
            return f">={gap}{new.public}"
        if operator == "!=" or allows(Specifier(operator + old), new):
            return clause[0]
        digits = len(version_key(old.removesuffix(".*")).release)
        if operator == "<":
            return f"<{gap}{_to_digits(next_breaking(new), max(digits, len(next_breaking(new).release)))}"
        if operator == "~=" or old.endswith(".*"):
            return f"{operator}{gap}{_to_digits(new, digits)}{'.*' if old.endswith('.*') else ''}"
        return f"{operator}{gap}{new if '+' in old else new.public}"

    head, rest = _split(text)
    return _CLAUSE.sub(moved, head) + rest


def _split(text: str) -> tuple[str, str]:
    """Apart from the marker or the address, which have operators of their own."""
    end = re.search(r"[;@]|$", text)
    assert end
    return text[: end.start()], text[end.start() :]


def _to_digits(version: Version, digits: int) -> str:
    release = ".".join(map(str, (*version.release, *[0] * digits)[:digits]))
    return f"{version.epoch}!{release}" if version.epoch else release
