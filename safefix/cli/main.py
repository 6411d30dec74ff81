"""The entry point: picks a command's module, which has `configure(parser)` and `run(arguments) -> int`."""

import atexit
import gc
import sys

COMMANDS = {
    "audit": "find advisories, show what fixing them costs, and fix them",
    "run": "put a package manager's command through the same gates",
    "why": "explain why a package is there, and why an advisory is left",
    "ignore": "record that an advisory is accepted, with the reason",
    "apply": "apply a plan that was saved with --save-plan",
    "undo": "revert the last fix, or recover from an interrupted one",
    "verify": "find damaged or missing installed packages",
    "rules": "show the commands and constraints that the project documents",
    "init": "propose a safefix.toml from those rules",
    "config": "show each setting's value and where it came from",
    "doctor": "run the read-only checks",
    "guard": "answer a coding agent's pre-command hook",
    "hook": "set up the guard in a coding agent",
}


def main(argv: list[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    # A lockfile becomes a great many objects and no garbage, which Python would scan over and over, and again at exit.
    gc.set_threshold(100_000, 50)
    if argv is None:
        atexit.register(gc.freeze)
    # Imported late: the guard runs before every command of an agent, and must start fast.
    if words == ["guard"]:
        from safefix.cli.guard import answer_stdin

        return answer_stdin()
    from safefix.cli.dispatch import dispatch

    return dispatch(words, COMMANDS, ends_process=argv is None)
