"""Makes text from projects and registries safe to show."""

import os
import re
from functools import cache

_ESCAPE_SEQUENCE = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]"
    r"|(?:\x1b[\]PX^_]|[\x90\x98\x9d-\x9f])[^\x07\x1b\x90\x98\x9c-\x9f]*(?:\x07|\x1b\\|\x9c)"
    r"|\x1b[ -/]*[0-~]"
)
_BREAK = re.compile(r"[\t\n\v\f\r\x85\u2028\u2029]+")
# Joiners stay: Persian, Indic scripts and emoji need them.
_INVISIBLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e007f]"
)
_SURROGATE = re.compile(r"[\ud800-\udfff]")
# Runners obey `::name` at the start of a line, where wrapping can put any word, and `##[` anywhere.
_RUNNER_COMMAND = re.compile(r"(?<!\S):(?=:[A-Za-z])|##(?=(?:vso)?\[)")
_USER_INFO = re.compile(r"(?<=://)(?!git@|(?<=ssh://)[\w.-]+@)[^\s/\"<>]*@")
_SECRET_VALUE = re.compile(
    r"((?:[?&][\w-]{0,30}(?:token|key|secret|password|signature|sig|credential|auth)|_authToken|_auth|_password)=)"
    r"(?!\$\{)[^\s&#\"'`]+",
    re.IGNORECASE,
)
_WEB_ADDRESS = re.compile(r"https?://\w(?:[\w.~:/?#@!$&*+,;=-]|%[0-9A-Fa-f]{2})*", re.ASCII)


def plain(text: str) -> str:
    """One line that neither a terminal nor a CI runner acts on, without credentials or the home folder."""
    visible = _INVISIBLE.sub("", _BREAK.sub(" ", _ESCAPE_SEQUENCE.sub("", text)))
    return _RUNNER_COMMAND.sub(r"\g<0> ", redact(visible))


def plain_lines(text: str) -> list[str]:
    """Like `plain`, for a message of several lines. Blank lines are dropped."""
    return [line for line in map(plain, text.splitlines()) if line.strip()]


def redact(text: str) -> str:
    """Removes credentials, the home folder and lone surrogates, and keeps all else."""
    text = without_credentials(_SURROGATE.sub("\ufffd", text))
    return replace_folder(text, os.path.expanduser("~"), "~")


def without_credentials(text: str) -> str:
    return _SECRET_VALUE.sub(r"\1***", _USER_INFO.sub("", text))


def replace_folder(text: str, folder: str, name: str) -> str:
    """Replaces an absolute folder where it starts a path. The top of a filesystem is left alone."""
    pattern = _folder_pattern(folder)
    return pattern.sub(lambda _: name, text) if pattern else text


@cache
def _folder_pattern(folder: str) -> re.Pattern[str] | None:
    parts = re.split(r"[\\/]+", folder.rstrip("\\/"))
    if len(parts) < 2:
        return None
    path = r"(?:/|\\{1,2})".join(map(re.escape, parts))
    return re.compile(rf"(?<![\w.*~-]){path}(?![\w-]|\.\w)", re.IGNORECASE if os.name == "nt" else 0)


def clipped(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest - 3]}..."


def web_address(text: str) -> str:
    """The address if it is plain HTTP or HTTPS, and so safe to link to; otherwise empty."""
    address = without_credentials(text)
    return address if _WEB_ADDRESS.fullmatch(address) else ""
