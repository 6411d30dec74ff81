"""uv's options, and what safefix does with each."""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache
from typing import Any


class UvFlagUse(Enum):
    MEANING = auto()
    """Read for what the command selects or does."""
    RESOLVE = auto()
    """Passed to uv when it locks."""
    INSTALL = auto()
    REDIRECT = auto()
    """Becomes the variable of the same meaning."""
    COSMETIC = auto()
    UNSUPPORTED = auto()


REDIRECTS = {
    **{f"--{name}": f"UV_{name.upper().replace('-', '_')}" for name in (
        "default-index", "index", "index-url", "extra-index-url", "find-links", "index-strategy", "keyring-provider",
        "cache-dir", "config-file", "link-mode", "offline", "no-config", "no-cache", "system-certs", "native-tls",
    )},
    "--allow-insecure-host": "UV_INSECURE_HOST",
}  # fmt: skip
# A name that ends in `=` takes a value.
_TABLE = {
    UvFlagUse.MEANING: """package= all-packages extra= all-extras no-extra= group= no-group= only-group= all-groups dev
        no-dev only-dev no-default-groups inexact exact no-install-project no-install-workspace locked frozen dry-run
        check check-exists no-sync directory= project= optional= script= no-project isolated help""",
    UvFlagUse.RESOLVE: """upgrade upgrade-package= upgrade-group= resolution= prerelease= fork-strategy= exclude-newer=
        exclude-newer-package= refresh refresh-package= no-build no-build-package= marker= bounds= raw""",
    UvFlagUse.INSTALL: "no-editable",
    UvFlagUse.REDIRECT: """default-index= index= index-url= extra-index-url= find-links= index-strategy=
        keyring-provider= cache-dir= config-file= link-mode= allow-insecure-host= offline no-config no-cache
        system-certs native-tls""",
    UvFlagUse.COSMETIC: "quiet verbose color= no-progress no-python-downloads no-compile-bytecode",
    UvFlagUse.UNSUPPORTED: """python= python-platform= no-install-package= only-install-package= reinstall-package=
        no-binary-package= no-build-isolation-package= config-setting= config-settings-package= output-format=
        no-editable-package= no-sources-package= prerelease-package= requirements= constraints= rev= tag= branch= with=
        with-editable= with-requirements= env-file= preview-features=""",
}
_OPTIONS = {
    f"--{name.rstrip('=')}": (use, name.endswith("=")) for use, names in _TABLE.items() for name in names.split()
}
_SHORT = {
    "U": "--upgrade", "P": "--upgrade-package", "i": "--index-url", "f": "--find-links", "n": "--no-cache",
    "q": "--quiet", "v": "--verbose", "p": "--python", "C": "--config-setting", "h": "--help", "r": "--requirements",
    "c": "--constraints", "w": "--with",
}  # fmt: skip


@dataclass
class UvArguments:
    options: list[tuple[str, str | None]] = field(default_factory=list)
    operands: list[str] = field(default_factory=list)
    """The first is the verb."""
    unknown: list[str] = field(default_factory=list)

    def has(self, *names: str) -> bool:
        return any(name in names for name, _ in self.options)

    def values(self, *names: str) -> list[str]:
        return [value for name, value in self.options if name in names and value is not None]

    def spelled(self, *uses: UvFlagUse) -> list[str]:
        own = ((name, value) for name, value in self.options if not uses or use_of(name) in uses)
        return [name if value is None else f"{name}={value}" for name, value in own]


def use_of(name: str) -> UvFlagUse:
    return _OPTIONS.get(name, (UvFlagUse.UNSUPPORTED, False))[0]


class _Record(argparse.Action):
    def __call__(self, _parser: object, namespace: Any, value: Any, _option: str | None = None) -> None:
        name = self.option_strings[0]
        namespace.words.options.append((name, value if isinstance(value, str) else None))
        if use_of(name) is UvFlagUse.UNSUPPORTED or value is None:
            namespace.words.unknown.append(name)


@cache
def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    for name, (_, takes_value) in _OPTIONS.items():
        short = (f"-{letter}" for letter, long in _SHORT.items() if long == name)
        parser.add_argument(name, *short, action=_Record, nargs="?" if takes_value else 0)
    parser.add_argument("rest", nargs=argparse.REMAINDER)
    return parser


def read_words(argv: Sequence[str]) -> UvArguments:
    """After `uv run`, the first operand and all that follows belong to the program that it starts."""
    words, rest = UvArguments(), list(argv)
    while rest:
        try:
            # Reads the options up to the next operand.
            parsed, unknown = _parser().parse_known_args(rest, argparse.Namespace(words=words))
        except argparse.ArgumentError as error:
            words.unknown.append(str(error.argument_name).partition("/")[0])
            return words
        words.unknown += (word.partition("=")[0] for word in unknown)
        words.options += ((name, value or None) for name, _, value in (word.partition("=") for word in unknown))
        rest = parsed.rest
        taken = len(rest) if words.operands == ["run"] or rest[:1] == ["--"] else 1
        words.operands += rest[rest[:1] == ["--"] : taken]
        rest = rest[taken:]
    return words
