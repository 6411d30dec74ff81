"""npm's ranges, as a `Versioning`."""

import re

from safefix.ecosystems.node.specs import parse_spec
from safefix.ecosystems.node.versions import compatible_from, lowest_allowed, release_key, version_key
from safefix.model.declaration import Declaration, DeclarationKind
from safefix.model.project import Release

_PIN = re.compile(r"(\^|~|=|v|)\d+\.\d+\.\d+(?:-[\w.-]+)?")
_MINOR_PIN = re.compile(r"~?v?\d+\.\d+(?:\.[xX*])?")


class Semver:
    sort_key = staticmethod(version_key)

    def range_of(self, declaration: Declaration) -> str:
        return declaration.spec

    def floor_of(self, declaration: Declaration) -> str:
        return ".".join(map(str, lowest_allowed(_range(declaration))[:3]))

    def allows(self, declaration: Declaration, release: Release) -> bool:
        return parse_spec(declaration.name, declaration.spec).accepts(*release)

    def is_major_step(self, declaration: Declaration, old: str, new: str) -> bool:
        return version_key(old).line != version_key(new).line

    def loosened(self, declaration: Declaration, locked: Release | None, *, across_majors: bool) -> str | None:
        written, floor = _range(declaration), self.floor_of(declaration)
        if not written or not (across_majors or is_pin(written)):
            return None
        return _with_range(declaration, f"{written} || {f'>={floor}' if across_majors else compatible_from(floor)}")

    def admitting(self, declaration: Declaration, version: str) -> str:
        pin, other = _PIN.fullmatch(written := _range(declaration)), "~" if _MINOR_PIN.fullmatch(written) else "^"
        return _with_range(declaration, (pin[1] if pin else other) + version)

    def describe_leaving(self, declaration: Declaration, version: str) -> str:
        whose = "catalog's" if declaration.kind is DeclarationKind.CATALOG else "declared"
        return f"{declaration.name}: {version} leaves the {whose} range {declaration.spec}"


def is_pin(written: str) -> bool:
    """Whether `--bump-pins` may raise a range. `1.2` and `1.2.x` say the same as `~1.2.0`."""
    return bool(_PIN.fullmatch(written) or _MINOR_PIN.fullmatch(written))


def _range(declaration: Declaration) -> str:
    return parse_spec(declaration.name, declaration.spec).range or ""


def _with_range(declaration: Declaration, text: str) -> str:
    """An alias keeps its `npm:name@`."""
    return declaration.spec.removesuffix(_range(declaration)) + text


def permitting_option(name: str, written: str, old: Release, new: Release) -> str:
    """The option under which a dependency may leave its written range for the new version."""
    is_minor = release_key(old).line == release_key(new).line
    return "--bump-pins" if is_pin(written) and is_minor else f"--allow-major {name}"
