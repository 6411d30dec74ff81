"""The requirements files that `uv export` wrote, which follow the lockfile."""

import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from safefix.ecosystems.python.project.exports import EXPORT_HEADER
from safefix.managers.uv.lockfile.parse import UvLockfile
from safefix.model.errors import InputError
from safefix.model.project import Files, Release, normal_name
from safefix.model.units import MB, listed
from safefix.system.text import Style, decode, read_bytes

_PATTERNS = ("*.txt", "requirements/*.txt")
_LARGEST = 8 * MB
# A pin with its hashes and the comments below it.
_PIN = re.compile(r"(?m)^([\w.-]+)(?:\[.*])?==([^\s;\\]+).*\n?(?:[ \t]+\S.*\n?)*")
# The header is the project's text, so only what selects packages or shapes the lines is taken from it.
_FLAG = re.compile(
    r"(?<!\S)(--(?:package|prune|(?:no-)?extra|(?:no-|only-)?group|no-emit-package))[ =]['\"]?(\w[\w.-]*)"
    r"|(?<!\S)(--all-(?:packages|extras|groups)|--only-dev|--no-(?:dev|default-groups|annotate|editable|hashes)"
    r"|--no-emit-(?:project|workspace|local))(?!\S)"
)


def read_exports(root: Path, folders: Iterable[str]) -> Files:
    found = {}
    for file in sorted({file for folder in folders for each in _PATTERNS for file in (root / folder).glob(each)}):
        with suppress(InputError, OSError):
            is_own = file.is_file() and file.resolve().is_relative_to(root) and file.stat().st_size < _LARGEST
            if is_own and EXPORT_HEADER.match(decode(data := read_bytes(file))):
                found[file.relative_to(root).as_posix()] = data
    return found


def exports_in(files: Files) -> list[str]:
    return [name for name in files if name.endswith(".txt")]


def flags_of(data: bytes) -> list[str]:
    header = EXPORT_HEADER.match(decode(data))
    return [switch or f"{name}={value}" for name, value, switch in _FLAG.findall(header[1] if header else "")]


def _pins(text: str) -> dict[str, str]:
    """By name, the lines of all its versions."""
    found: dict[str, str] = {}
    for pin in _PIN.finditer(text):
        found[normal_name(pin[1])] = found.get(normal_name(pin[1]), "") + pin[0].rstrip("\n") + "\n"
    return found


def _versions(text: str) -> set[Release]:
    return {Release(normal_name(name), version) for name, version in _PIN.findall(text)}


def following(data: bytes, before: str, after: str) -> bytes:
    """The file with the pins that differ between two exports, or from the later one. Its other lines stay."""
    text = decode(data).replace("\r\n", "\n")
    own, old, new = _pins(text), _pins(before), _pins(after)
    changed = {name for name in old.keys() | new.keys() if old.get(name) != new.get(name)}
    changed |= {name for name in own.keys() & new.keys() if _versions(own[name]) != _versions(new[name])}
    waiting = sorted(name for name in changed & new.keys() if name in own or name not in old)

    def rewritten(pin: re.Match[str]) -> str:
        name = normal_name(pin[1])
        due = [each for each in waiting if each == name or (each < name and each not in own)]
        waiting[:] = [each for each in waiting if each not in due]
        return "".join(new[each] for each in due) + ("" if name in changed else pin[0])

    result = _PIN.sub(rewritten, text)
    result += "\n" * bool(waiting and not result.endswith("\n")) + "".join(new[each] for each in waiting)
    return data if result == text else Style.of(data).with_newlines(result)


def out_of_step(files: Files, lockfile: UvLockfile) -> Iterator[str]:
    """A sentence for each export with pins that the audit of the lockfile does not cover."""
    locked = {entry.release for entry in lockfile.entries}
    for name in exports_in(files):
        if stale := [f"{each.name} {each.version}" for each in sorted(_versions(decode(files[name])) - locked)]:
            command = shlex.join(["uv", "export", *flags_of(files[name]), f"--output-file={name}"])
            yield f"{name} has {listed(stale)}, which uv.lock has not, and which is not audited. Run `{command}`"
