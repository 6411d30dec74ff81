"""`safefix guard`: answers a coding agent's pre-command hook. `main` comes straight to `answer_stdin`."""

import sys

from safefix.hosts.hooks import answer

TYPE_CHECKING = False
if TYPE_CHECKING:
    import argparse


def configure(parser: "argparse.ArgumentParser") -> None:
    parser.epilog = (
        "Reads the JSON of a Hermes pre_tool_call hook or a Claude Code PreToolUse hook from standard input, "
        "and answers in the same host's format. It is a guard against accidents, not a sandbox."
    )


def run(_arguments: "argparse.Namespace") -> int:
    return answer_stdin()


def answer_stdin() -> int:
    """Always 0: to Claude Code, exit code 2 would mean "block"."""
    is_piped = sys.stdin is not None and not sys.stdin.isatty()
    reply, warning = answer(sys.stdin.buffer.read() if is_piped else b"")
    if warning:
        print(warning, file=sys.stderr)
    if reply:
        print(reply)
    return 0
