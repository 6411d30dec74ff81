"""Asks the running Hermes where things are, with a fallback for each name that a version may lack."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

LAUNCHER_FILE = "launcher.json"
LAUNCHER_FORMAT = 1
REINSTALL = "Run `safefix hook install hermes` again."
_SYSTEM_CHECKOUTS = ("/usr/local/lib/hermes-agent", "/opt/hermes")


def _ask(module: str, function: str, *arguments: object, **keywords: object) -> Any:
    try:
        return getattr(import_module(module), function)(*arguments, **keywords)
    except Exception:
        return None


def home() -> Path:
    return Path(_ask("hermes_constants", "get_hermes_home") or os.environ.get("HERMES_HOME") or Path.home() / ".hermes")


def usual_checkouts(root: Path) -> Iterator[Path]:
    """Where Hermes's installer puts its code."""
    if chosen := os.environ.get("HERMES_INSTALL_DIR"):
        yield Path(os.path.expanduser(chosen))
    yield from (root / "hermes-agent", *map(Path, _SYSTEM_CHECKOUTS))


def find_checkout() -> Path | None:
    """The code that is running, unless that came from a wheel, which has no Node project."""
    running, profile = _ask("hermes_cli.config", "get_project_root"), home()
    root = profile.parent.parent if profile.parent.name == "profiles" else profile
    places = [*([Path(running)] if running else []), *usual_checkouts(root)]
    return next((place for place in places if os.path.isfile(place / "package.json")), None)


def environment() -> dict[str, str]:
    """As Hermes's terminal has it: its own Node first, and the profile's HOME, with its .npmrc, where it uses one."""
    profile = home()
    variables = _with_own_node({**os.environ, "HERMES_HOME": str(profile)}, profile)
    if terminal_home := _ask("hermes_constants", "get_subprocess_home", variables):
        variables["HOME"] = str(terminal_home)
        # Python finds what `pip install --user` has installed through HOME.
        variables.setdefault("PYTHONUSERBASE", _ask("site", "getuserbase") or "")
    return variables


def _with_own_node(variables: dict[str, str], profile: Path) -> dict[str, str]:
    """Only Hermes knows which entries of its package store are current. Before the store, Node was in the profile."""
    # Asked with no PATH, since Hermes leaves a folder where it is if PATH has it already, even behind another npm.
    answer = _ask("hermes_constants", "with_hermes_node_path", {**variables, "PATH": ""})
    if not isinstance(answer, dict):
        folders = filter(os.path.isdir, (profile / "node" / "bin", profile / "node"))
        answer = {"PATH": os.pathsep.join(map(str, folders))}
    path = os.pathsep.join(filter(None, (answer.get("PATH"), variables.get("PATH", os.defpath))))
    return {**variables, **answer, "PATH": path}


def terminal_folder(task_id: str) -> str:
    """An earlier `cd` shows only in the session's record."""
    session = _ask("tools.approval", "get_current_session_key", default="") or task_id
    recorded = _ask("tools.terminal_tool", "get_session_cwd", session)
    return str(recorded or os.environ.get("TERMINAL_CWD") or os.getcwd())


def read_launcher(folder: Path) -> list[str]:
    """The command that a copy of the plugin starts. Raises OSError or ValueError."""
    record = json.loads((folder / LAUNCHER_FILE).read_bytes())
    argv = record.get("argv") if isinstance(record, dict) and record.get("format") == LAUNCHER_FORMAT else None
    if not isinstance(argv, list) or not argv:
        raise ValueError(f"{folder / LAUNCHER_FILE} is not a launcher of format {LAUNCHER_FORMAT}")
    return [str(word) for word in argv]


def safefix_argv() -> list[str]:
    if __name__.startswith("safefix."):
        return [sys.executable, "-P", "-m", "safefix"]
    return read_launcher(Path(__file__).parent)


def call_safefix(
    words: list[str], request: str, variables: Mapping[str, str], seconds: float
) -> "subprocess.CompletedProcess[str]":
    return subprocess.run(
        [*safefix_argv(), *words],
        input=request,
        env=variables,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=seconds,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
