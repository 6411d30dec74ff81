"""Python's requirements, as a `Versioning`."""

import re

from packaging.specifiers import Specifier
from packaging.version import Version

from safefix.ecosystems.python.project.declarations import specifiers_of
from safefix.ecosystems.python.versions import (
    allows,
    crosses_major,
    exact_version,
    floor_of,
    next_breaking,
    version_key,
)
from safefix.model.declaration import Declaration, DeclarationKind
from safefix.model.project import Release
from safefix.system.connection import redact

_CLAUSE = re.compile(r"(===|==|~=|!=|<=|>=|<|>)(\s*)([\w.*+!-]+)")


class Pep440:
    sort_key = staticmethod(version_key)

    def range_of(self, declaration: Declaration) -> str:
        return re.sub(r"^\s*[\w.-]+\s*(?:\[.*?])?", "", redact(declaration.spec)).strip() or "*"

    def floor_of(self, declaration: Declaration) -> str:
        return str(floor_of(specifiers_of(declaration)))

    def allows(self, declaration: Declaration, release: Release) -> bool:
        return allows(specifiers_of(declaration), version_key(release.version))

    def is_major_step(self, declaration: Declaration, old: str, new: str) -> bool:
        return crosses_major(version_key(old), version_key(new)) or not is_pin(declaration)

    def loosened(self, declaration: Declaration, locked: Release | None, *, across_majors: bool) -> str | None:
        specifiers, version = specifiers_of(declaration), version_key(locked.version if locked else "")
        is_held = is_pin(declaration) and not allows(specifiers, next_breaking(version))
        if locked and specifiers and (across_majors or is_held):
            return loosened(declaration.spec, version, across_majors=across_majors)
        return None

    def admitting(self, declaration: Declaration, version: str) -> str:
        return admitting(declaration.spec, version_key(version))

    def describe_leaving(self, declaration: Declaration, version: str) -> str:
        return f"{declaration.name} {version} is outside {self.range_of(declaration)}"


def is_pin(declaration: Declaration) -> bool:
    """What `--bump-pins` may edit."""
    return declaration.kind is DeclarationKind.CONSTRAINT or exact_version(specifiers_of(declaration)) is not None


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
