"""The edits that add the guard to Claude Code's settings, or take it out."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from safefix.hosts.edits import FileEdit, Setup, content_of
from safefix.hosts.hooks import CLAUDE_TOOLS
from safefix.hosts.launcher import safefix_argv, shell_line
from safefix.hosts.reversal import before_install
from safefix.model.errors import InputError
from safefix.model.project import KeyPath
from safefix.system.formats.json_file import parse_json_object, span_of, with_strings
from safefix.system.text import Style, decode

_EVENT = "PreToolUse"
_OURS = re.compile(r"""(?:.*[\s/\\"'])?safefix(?:\.exe)?["']? guard\s*""")
_EMPTY = b"{}\n"


def settings_file(project: Path | None) -> Path:
    if project is None:
        return Path(os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"), "settings.json")
    if not project.is_dir():
        raise InputError(f"{project}: not a folder")
    # The hook names this machine's Python, so it does not belong in the file that a team shares.
    return project / ".claude" / "settings.local.json"


def install(path: Path) -> Setup:
    before = content_of(path)
    data = before if before and before.strip() else _EMPTY
    settings, text, style = _parse(data, path), decode(data), Style.of(data)
    command = _command()
    places = _places(settings)
    changes: dict[KeyPath, str] = {("hooks", _EVENT, group, "hooks", at, "command"): command for group, at in places}
    groups = {index: settings["hooks"][_EVENT][index] for index, _ in places}
    unseen = [tool for tool in CLAUDE_TOOLS if not any(_matches(group, tool) for group in groups.values())]
    # A wider matcher would also widen the user's own hooks in that group.
    alone = next((index for index, group in groups.items() if len(group["hooks"]) == 1), None)
    if unseen and alone is not None:
        changes["hooks", _EVENT, alone, "matcher"] = "|".join([groups[alone]["matcher"], *unseen])
    text = with_strings(text, changes)
    if unseen and alone is None:
        text = _with_entry(text, settings, _entry(unseen), style)
    problems = [f"{path}: disableAllHooks is set, so the guard will not run"] if settings.get("disableAllHooks") else []
    return Setup([FileEdit(path, before, style.encode(text), own_text=_own_text())], problems)


def uninstall(path: Path) -> Setup:
    present = content_of(path)
    data = before_install(path, present)
    if data and data.strip() and (places := _places(settings := _parse(data, path))):
        groups = settings["hooks"][_EVENT]
        for group, at in reversed(places):
            del groups[group]["hooks"][at]
            if not groups[group]["hooks"]:
                del groups[group]
        if not groups:
            del settings["hooks"][_EVENT]
        if not settings["hooks"]:
            del settings["hooks"]
        data = Style.of(data).dump_json(settings)
    return Setup([FileEdit(path, present, data, own_text=_own_text())])


def _command() -> str:
    return shell_line([*safefix_argv(), "guard"])


def _entry(tools: Sequence[str]) -> dict[str, object]:
    return {"matcher": "|".join(tools), "hooks": [{"type": "command", "command": _command(), "timeout": 30}]}


def _own_text() -> str:
    return json.dumps({_EVENT: _entry(CLAUDE_TOOLS)}, ensure_ascii=False)


def _matches(group: dict[str, Any], tool: str) -> bool:
    """A matcher is a list of names or a regular expression. Without one, the group is for every tool."""
    matcher = group.get("matcher")
    if not isinstance(matcher, str) or matcher in ("", "*"):
        return True
    if re.fullmatch(r"[\w|, -]+", matcher):
        return tool in re.split(r"[|, ]+", matcher)
    try:
        return bool(re.search(matcher, tool))
    except re.error:
        return False


def _parse(data: bytes, path: Path) -> dict[str, Any]:
    settings = parse_json_object(decode(data), str(path))
    hooks = settings.get("hooks", {})
    if not isinstance(hooks, dict) or not isinstance(hooks.get(_EVENT, []), list):
        raise InputError(f'{path}: "hooks" must be an object, with a list in "{_EVENT}"')
    return settings


def _places(settings: dict[str, Any]) -> list[tuple[int, int]]:
    """The group and the position of each hook that is the guard."""
    return [
        (index, at)
        for index, group in enumerate(settings.get("hooks", {}).get(_EVENT, []))
        if isinstance(group, dict) and isinstance(group.get("hooks"), list)
        for at, hook in enumerate(group["hooks"])
        if isinstance(hook, dict) and _OURS.fullmatch(str(hook.get("command")))
    ]


def _with_entry(text: str, settings: dict[str, Any], entry: object, style: Style) -> str:
    """First in the innermost container that is already there, which changes no other line."""
    path: KeyPath
    addition: object
    if _EVENT in settings.get("hooks", {}):
        path, addition = ("hooks", _EVENT), [entry]
    elif "hooks" in settings:
        path, addition = ("hooks",), {_EVENT: [entry]}
    else:
        path, addition = (), {"hooks": {_EVENT: [entry]}}
    span, indent = span_of(text, path), style.indent or "  "
    assert span is not None
    inner = json.dumps(addition, indent=indent, ensure_ascii=False)[1:-1].replace(
        "\n", style.newline + indent * len(path)
    )
    rest = text[span.end :]
    is_empty = rest.lstrip()[0] in "]}"
    return text[: span.end] + (inner + rest.lstrip() if is_empty else f"{inner.rstrip()},{rest}")
