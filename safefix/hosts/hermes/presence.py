"""Whether the guard runs in a profile, and whether Hermes can import safefix."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from safefix.hosts.hermes.config import Values
from safefix.hosts.hermes_plugin.host import read_launcher, usual_checkouts
from safefix.system.hermes_home import Profile, hermes_root
from safefix.system.process import find_program

NAME = "safefix"
_INTERPRETER = re.compile(rb"""(?:^#!|exec['\s]+)["']?(/[^\n"']*?/bin/(?:python[\d.]*|hermes))\b""", re.MULTILINE)


def plugin_folder(profile: Profile) -> Path:
    return profile.home / "plugins" / NAME


def why_guard_is_off(profile: Profile, values: Values, is_importable: bool | None) -> str:
    """Empty if it is on."""
    hooks = _list(values, "hooks", "pre_tool_call")
    if any(isinstance(hook, dict) and re.search(r"safefix\S* guard\b", str(hook.get("command"))) for hook in hooks):
        return ""
    if NAME in _list(values, "plugins", "disabled"):
        return "it is in plugins.disabled"
    if NAME not in _list(values, "plugins", "enabled"):
        return "it is not in that profile's own plugins.enabled"
    if is_importable:
        return ""
    if not plugin_folder(profile).exists():
        return "it is enabled, but safefix is not in Hermes's environment" if is_importable is False else ""
    with suppress(OSError, ValueError):
        if os.path.exists(read_launcher(plugin_folder(profile))[0]):
            return ""
    return "its plugin folder points to a safefix that is gone"


def _list(values: Values, *key: str) -> list[object]:
    value = values.get(key)
    return value if isinstance(value, list) else []


def hermes_has_safefix() -> bool | None:
    """None where Hermes's environment cannot be found."""
    if find_spec("hermes_cli") and _has(Path(sys.prefix), NAME):
        return True
    return next((_has(prefix, NAME) for prefix in _environments() if _has(prefix, "hermes_agent")), None)


def _environments() -> Iterator[Path]:
    if program := find_program("hermes", os.environ.get("PATH")):
        yield Path(program).resolve().parent.parent
        # The installer's launcher is a script that starts the real one.
        with suppress(OSError), open(program, "rb") as file:
            yield from (Path(os.fsdecode(path)).parent.parent for path in _INTERPRETER.findall(file.read(2048)))
    yield from (checkout / name for checkout in usual_checkouts(hermes_root()) for name in ("venv", ".venv"))


def _has(prefix: Path, distribution: str) -> bool:
    with suppress(OSError):
        return any(any(prefix.glob(f"{lib}/site-packages/{distribution}-*.dist-info")) for lib in ("lib/*", "Lib"))
    return False
