"""What a dependency asks for."""

import re
from functools import lru_cache
from typing import NamedTuple

from safefix.ecosystems.node.versions import parse_range, parse_version, satisfies

LOCAL_SPECS = ("link:", "file:", "./", "../")
_NAME = re.compile(r"(?:@[^/\\\s:?#%]+/)?(?![._@])[^/\\\s:?#%]+|@[^/\\\s:?#%]+/(?!\.)[^/\\\s:?#%]+")
_TAG = re.compile(r"[A-Za-z][\w.-]*(?<!\.tgz)(?<!\.tar\.gz)(?<!\.tar)")
# The name of one of pnpm's registries, as in `work:^1.0.0`. No protocol can be one.
_REGISTRY = re.compile(
    r"(?!(?:bitbucket|catalog|file|gist|git|github|gitlab|https?|jsr|link|patch|runtime|ssh|tool|workspace):)"
    r"[A-Za-z][\w.-]*:(.+)"
)


class Spec(NamedTuple):
    name: str
    """The package's real name, also behind an alias."""
    range: str | None
    """None for a tag, git, a file or an address."""
    tag: str | None = None

    @property
    def is_exact(self) -> bool:
        return self.range is not None and parse_version(self.range) is not None

    def accepts(self, name: str, version: str) -> bool:
        """As npm validates an edge. What is not a range is taken to be met by whatever is locked."""
        if self.range is None:
            return True
        return name == self.name and (self.range.strip() in ("", "*") or satisfies(version, self.range))


def split_name(text: str) -> tuple[str, str]:
    """`@scope/name@range` as its name and its range, which may be empty."""
    at = text.find("@", 1)
    return (text, "") if at < 0 else (text[:at], text[at + 1 :])


def path_segments(path: str) -> list[str]:
    """The names in a path such as `a/@scope/b`."""
    return re.findall(r"(?:@[^/]+/)?[^/]+", path)


def is_package_name(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def is_from_registry(operand: str) -> bool:
    """Whether a command's `name@range` asks for a published package, and not for git or a file."""
    spec = parse_spec(*split_name(operand))
    return is_package_name(spec.name) and (spec.range is not None or spec.tag is not None)


@lru_cache(maxsize=1 << 15)
def parse_spec(name: str, text: str) -> Spec:
    if text.startswith("npm:"):
        name, text = split_name(text.removeprefix("npm:"))
    elif named := _REGISTRY.fullmatch(text):
        aliased, wanted = split_name(named[1])
        if parse_range(wanted or aliased) and (not wanted or is_package_name(aliased)):
            name, text = (aliased, wanted) if wanted else (name, aliased)
    if not re.search(r"[:/\\]", text) and parse_range(text):
        return Spec(name, text)
    return Spec(name, None, text if _TAG.fullmatch(text) else None)
