"""The hook formats of Hermes and Claude Code. An unrelated command gets its answer with no further import."""

import json
import os
import re

from safefix.managers import program_names

UNCHECKED = "the command was let through unchecked"
CLAUDE_TOOLS = ("Bash", "PowerShell", "Monitor")
_SHELL_TOOLS = ("terminal", *CLAUDE_TOOLS)
_CLAUDE_EVENT = "PreToolUse"


def answer(request: bytes) -> tuple[str, str]:
    """The reply, and a warning. With no reply, the host goes on as if there were no guard."""
    is_claude = False
    try:
        event = _parse(request)
        name = event.get("hook_event_name")
        is_claude = name == _CLAUDE_EVENT or (name is None and event.get("tool_name") != "terminal")
        is_ours = name in (None, _CLAUDE_EVENT, "pre_tool_call") and event.get("tool_name") in _SHELL_TOOLS
        reason, warning = _judge(event) if is_ours else ("", "")
    except Exception as error:
        reason, warning = "", f"{UNCHECKED}: {str(error) or type(error).__name__}"
    if reason:
        denial = {"hookEventName": _CLAUDE_EVENT, "permissionDecision": "deny", "permissionDecisionReason": reason}
        return json.dumps({"hookSpecificOutput": denial} if is_claude else {"decision": "block", "reason": reason}), ""
    if not warning:
        return "", ""
    from safefix.report.sanitize import plain

    warning = plain(f"safefix guard: warning: {warning}")
    # Never "allow", which would skip the host's own permission prompt.
    return json.dumps({"systemMessage": warning}) if is_claude else "", warning


def _parse(request: bytes) -> dict[str, object]:
    try:
        event = json.loads(request.decode(json.detect_encoding(request), errors="replace"))
    except ValueError:
        event = None
    if not isinstance(event, dict):
        raise ValueError("standard input does not hold a hook's JSON object")
    return event


def _judge(event: dict[str, object]) -> tuple[str, str]:
    tool, arguments = event.get("tool_name"), event.get("tool_input")
    # Monitor can watch a WebSocket in place of a command.
    if tool == "Monitor" and isinstance(arguments, dict) and arguments.get("command") is None:
        return "", ""
    if not isinstance(arguments, dict) or not isinstance(command := arguments.get("command"), str):
        raise ValueError("the hook's JSON has no tool_input.command")
    if not re.search(rf"(?<![a-z0-9_])(?:{'|'.join(program_names())})(?![a-z0-9_/-])", command.lower()):
        return "", ""
    from safefix.hosts.guard import judge_line

    folders = (os.path.expanduser(str(folder or "")) for folder in (event.get("cwd"), arguments.get("workdir")))
    return judge_line(command, os.path.abspath(os.path.join(*folders)), is_powershell=tool == "PowerShell")
