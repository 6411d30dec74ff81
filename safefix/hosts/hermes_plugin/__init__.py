"""The Hermes Agent plugin.

It imports nothing else of safefix, which it starts as a process. So this folder works unchanged as a copy in a
profile's `plugins/`, and no fault or delay in safefix can become one in Hermes.
"""

import argparse
import json
import logging
import os
import subprocess
import sys
from contextlib import suppress
from typing import Any, NoReturn

from . import host, section

_GUARD_SECONDS = 25
_log = logging.getLogger(__name__)


def register(ctx: Any) -> None:
    """Each part stands alone, so that a Hermes that lacks one still gets the others."""
    parts = (
        lambda: ctx.register_hook("pre_tool_call", pre_tool_call),
        lambda: ctx.register_cli_command("safefix", "Fix advisories within the project's rules", _configure, _run),
        section.attach,
    )
    for part in parts:
        try:
            part()
        except Exception as error:
            _log.warning("safefix: a part of the plugin does not fit this version of Hermes: %r", error)


def pre_tool_call(tool_name: str = "", args: Any = None, task_id: str = "", **_: Any) -> dict[str, str] | None:
    if tool_name != "terminal":
        return None
    try:
        event = {"hook_event_name": "pre_tool_call", "tool_name": tool_name, "tool_input": args}
        request = json.dumps({**event, "cwd": host.terminal_folder(task_id)}, default=str)
        done = host.call_safefix(["guard"], request, host.environment(), _GUARD_SECONDS)
        if done.stderr.strip():
            _log.warning("%s", done.stderr.strip())
        reply = json.loads(done.stdout or "{}")
        return {"action": "block", "message": reply["reason"]} if reply.get("decision") == "block" else None
    except Exception as error:
        _log.warning("safefix guard: warning: the command was let through unchecked: %r", error)
        return None


def _configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--version", action="store_const", const=["--version"], default=[], dest="safefix_options")
    parser.add_argument(
        "safefix_words",
        nargs=argparse.REMAINDER,
        metavar="COMMAND ...",
        help="any safefix command, such as doctor or audit; with no folder, it works on the Hermes checkout",
    )


def _run(arguments: argparse.Namespace) -> NoReturn:
    """Exits, since Hermes ignores what a handler returns."""
    words = [*arguments.safefix_options, *arguments.safefix_words] or ["--help"]
    checkout = host.find_checkout()
    environment = host.environment() | ({"SAFEFIX_DEFAULT_DIR": os.fspath(checkout)} if checkout else {})
    try:
        child = subprocess.Popen([*host.safefix_argv(), *words], env=environment)
    except (OSError, ValueError) as error:
        print(f"safefix could not be started: {error}. {host.REINSTALL}", file=sys.stderr)
        sys.exit(4)
    while True:
        # Ctrl-C reaches safefix too, which must be left to finish its rollback.
        with suppress(KeyboardInterrupt):
            sys.exit(child.wait())
