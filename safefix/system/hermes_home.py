"""Where Hermes Agent keeps its profiles, found as Hermes finds them."""

import os
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from safefix.model.errors import InputError
from safefix.system.text import decode, read_bytes

DEFAULT_PROFILE = "default"
_PROFILES = "profiles"
_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")


@dataclass(frozen=True)
class Profile:
    name: str
    home: Path
    """The root itself for the default profile."""

    @property
    def config(self) -> Path:
        return self.home / "config.yaml"


def hermes_root(environ: Mapping[str, str] = os.environ) -> Path:
    """The folder need not exist."""
    if home := _named_home(environ):
        return home.parent.parent if home.parent.name == _PROFILES else home
    if sys.platform == "win32" and environ.get("LOCALAPPDATA"):
        return Path(environ["LOCALAPPDATA"], "hermes")
    return Path(os.path.expanduser("~/.hermes"))


def default_profile(environ: Mapping[str, str] = os.environ) -> Profile:
    return Profile(DEFAULT_PROFILE, hermes_root(environ))


def active_profile(environ: Mapping[str, str] = os.environ) -> Profile:
    """`hermes -p NAME` passes its choice on in `HERMES_HOME`, which beats the root's `active_profile` file."""
    home = _named_home(environ)
    if home and home.parent.name == _PROFILES:
        return Profile(home.name, home)
    default = default_profile(environ)
    try:
        name = decode(read_bytes(default.home / "active_profile", limit=1024)).strip().lower()
    except InputError:
        return default
    return _profile(default.home, name) or default


def all_profiles(environ: Mapping[str, str] = os.environ) -> tuple[Profile, ...]:
    """The default profile, then the others by name. Empty where there is no Hermes."""
    default = default_profile(environ)
    if not os.path.isdir(default.home):
        return ()
    named = (_profile(default.home, path.name) for path in sorted(default.home.glob(f"{_PROFILES}/*")))
    return (default, *filter(None, named))


def _named_home(environ: Mapping[str, str]) -> Path | None:
    home = environ.get("HERMES_HOME", "").strip()
    return Path(os.path.abspath(os.path.expanduser(home))) if home else None


def _profile(root: Path, name: str) -> Profile | None:
    home = root / _PROFILES / name
    return Profile(name, home) if name != DEFAULT_PROFILE and _NAME.fullmatch(name) and os.path.isdir(home) else None
