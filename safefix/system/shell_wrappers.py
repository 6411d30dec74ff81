"""Programs that only run another command: `sudo`, `env`, `bash -c`, `npm run` and their kin."""

import os
import posixpath
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from safefix.model.errors import InputError
from safefix.system.formats.json_file import parse_json_object
from safefix.system.text import decode, read_bytes

Scripts = Callable[[str], Mapping[str, str]]
"""The package.json scripts that apply in a folder."""

SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh", "ash", "fish"})
POWERSHELLS = frozenset({"pwsh", "powershell"})

ANCHORED = re.compile(r"[/~$`]|[A-Za-z]:[/\\]")
"""The start of a folder that does not depend on the current one."""

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_SCRIPT_OPTION = {
    **dict.fromkeys(SHELLS, r"-[a-z]*c[a-z]*"),
    **dict.fromkeys(POWERSHELLS, r"(?i)-c(?:ommand)?"),
    # Git Bash needs `//c`, or it takes the option for a path.
    "cmd": r"(?i)//?[ck]",
    "su": r"-c|--command",
}
_RUN_WORDS = ("run", "run-script", "rum", "urn")
_FOLDER_OPTIONS = ("--prefix", "-C", "--dir", "--cwd", "-w", "--workspace")
_SHORTHANDS = ("test", "start", "stop", "restart")
_BUILT_IN = ("install", "i", "add", "ci", "audit", "update", "up", "upgrade", "remove", "exec", "dlx", "dedupe")


@dataclass(frozen=True)
class _Wrapper:
    valued: tuple[str, ...] = ()
    """Options that take the next word."""
    operands: int = 0
    chdir: tuple[str, ...] = ()
    inert: tuple[str, ...] = ()
    """Options with which nothing is run."""


_WRAPPERS = {
    "env": _Wrapper(("-u", "--unset"), chdir=("-C", "--chdir")),
    "sudo": _Wrapper(("-u", "-g", "-h", "-p", "-C", "-T", "--user", "--group"), chdir=("-D", "--chdir")),
    "doas": _Wrapper(("-u", "-C")),
    "timeout": _Wrapper(("-s", "-k", "--signal", "--kill-after"), operands=1),
    "nice": _Wrapper(("-n", "--adjustment")),
    "ionice": _Wrapper(("-c", "-n")),
    "stdbuf": _Wrapper(("-i", "-o", "-e")),
    "time": _Wrapper(("-f", "-o")),
    "xargs": _Wrapper(("-n", "-I", "-P", "-L", "-d", "-a", "-s", "-E")),
    "flock": _Wrapper(("-w", "-E"), operands=1),
    "command": _Wrapper(inert=("-v", "-V")),
    "exec": _Wrapper(("-a",)),
    **dict.fromkeys(("nohup", "setsid", "builtin", "caffeinate", "corepack", "cross-env", "call"), _Wrapper()),
}


def read_scripts(folder: Path) -> dict[str, str]:
    """Those of the package.json in a folder. There are none if it cannot be read."""
    file = folder / "package.json"
    try:
        scripts = (
            parse_json_object(decode(read_bytes(file)), str(file)).get("scripts") if os.path.isfile(file) else None
        )
    except InputError:
        return {}
    return {name: text for name, text in scripts.items() if isinstance(text, str)} if isinstance(scripts, dict) else {}


def program_name(word: str) -> str:
    return re.sub(r"\.(?:cmd|exe|ps1|bat)$", "", re.split(r"[/\\]", word)[-1].lower())


def enter(folder: str, target: str) -> str:
    path = target if ANCHORED.match(target) else posixpath.join(folder, target)
    # A `..` after `~` leaves the home folder, and must not cancel it.
    if path.startswith("~"):
        home, _, below = path.partition("/")
        return f"{home}/{posixpath.normpath(below)}".removesuffix("/.")
    return posixpath.normpath(path)


def unwrap(words: Sequence[str]) -> tuple[list[str], dict[str, str], str]:
    """The innermost command, with the variables and the folder that its wrappers set."""
    rest, environment, folder = list(words), {}, "."
    while rest and (wrapper := _WRAPPERS.get(program_name(rest[0]))):
        rest.pop(0)
        while rest and (rest[0].startswith("-") or _ASSIGNMENT.fullmatch(rest[0])):
            word = rest.pop(0)
            option, _, value = word.partition("=")
            if word in wrapper.inert:
                return [], {}, "."
            if word in wrapper.valued + wrapper.chdir and rest:
                value = rest.pop(0)
            if option in wrapper.chdir:
                folder = value
            elif not word.startswith("-"):
                environment[option] = value
        rest = rest[wrapper.operands :]
    return rest, environment, folder


def inline_script(words: Sequence[str]) -> str | None:
    """The text that `bash -c`, `eval` or `cmd /c` would run."""
    program = program_name(words[0])
    if program == "eval":
        return " ".join(words[1:])
    if pattern := _SCRIPT_OPTION.get(program):
        for index, word in enumerate(words[1:-1], 1):
            if re.fullmatch(pattern, word):
                script = [part for part in words[index + 1 :] if part != "--"]
                return " ".join(script[:1] if program in SHELLS else script)
    return None


@dataclass(frozen=True)
class ScriptCall:
    name: str
    folder: str
    arguments: tuple[str, ...]

    def lines(self, scripts: Mapping[str, str]) -> list[str]:
        """The script with its arguments, between its `pre` and `post` scripts."""
        if self.name not in scripts:
            return []
        main = f"{scripts[self.name]} {shlex.join(self.arguments)}"
        return [line for line in (scripts.get(f"pre{self.name}"), main, scripts.get(f"post{self.name}")) if line]


def script_call(words: Sequence[str], runners: Mapping[str, bool]) -> ScriptCall | None:
    """What `npm run NAME -- ARGUMENTS` or `pnpm NAME ARGUMENTS` asks for. `runners` says which programs need `run`."""
    needs_run_word = runners.get(program_name(words[0]))
    if needs_run_word is None:
        return None
    rest, folder = list(words[1:]), "."
    operands: list[str] = []
    while rest and rest[0] != "--":
        if not needs_run_word and operands and operands[-1] not in _RUN_WORDS:
            break
        word = rest.pop(0)
        option, _, value = word.partition("=")
        if option in _FOLDER_OPTIONS and (needs_run_word or option != "-w"):
            folder = value or (rest.pop(0) if rest else ".")
        elif not word.startswith("-"):
            operands.append(word)
    if operands and operands[0] in _RUN_WORDS:
        operands.pop(0)
    elif operands and (operands[0] not in _SHORTHANDS if needs_run_word else operands[0] in _BUILT_IN):
        return None
    if not operands:
        return None
    return ScriptCall(operands[0], folder, (*operands[1:], *(word for word in rest if word != "--")))
