"""How a host starts this very safefix, whatever its PATH is."""

import re
import shlex
import sys
from pathlib import PureWindowsPath

# PowerShell also ends a quotation at a typographic apostrophe.
_NEEDS_QUOTES = re.compile(r"(?P<apostrophes>['‘’‚‛]+)|[^\w/:.'‘’‚‛-]+")


def safefix_argv() -> list[str]:
    """`-P` keeps the project's own Python files, in the folder where a hook runs, from being imported."""
    return [sys.executable, "-P", "-m", "safefix"]


def shell_line(argv: list[str]) -> str:
    """On Windows the line may go to Git Bash or to PowerShell, so it is written for both."""
    return " ".join(map(for_both_shells, argv)) if PureWindowsPath(argv[0]).drive else shlex.join(argv)


def for_both_shells(word: str) -> str:
    """Quotes only inside the word: to PowerShell, a line that starts with a quote is a string and no command."""
    return _NEEDS_QUOTES.sub(
        lambda run: f'"{run[0]}"' if run["apostrophes"] else f"'{run[0]}'", word.replace("\\", "/")
    )
