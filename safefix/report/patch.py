"""The plan's changes to files, as a diff that `git apply` accepts."""

import re
from collections.abc import Iterator
from difflib import unified_diff

from safefix.model.change import FileChange
from safefix.model.errors import InputError
from safefix.model.report import Report
from safefix.report.digest import offered_plan
from safefix.report.sanitize import without_credentials

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_UNUSUAL_BYTE = re.compile(rb'[^ -~]|["\\]')


def render(report: Report, prefix: str = "") -> str:
    """Empty unless a plan is on offer. Bytes that are not UTF-8 come as surrogate escapes."""
    plan = offered_plan(report)
    files = sorted(plan.files, key=lambda file: file.path) if plan else []
    return "".join(line for file in files if file.before != file.after for line in _diff(file, prefix + file.path))


def _diff(file: FileChange, path: str) -> Iterator[str]:
    old, new = _name(f"a/{path}"), _name(f"b/{path}")
    yield f"diff --git {old} {new}\n"
    if file.before is None:
        yield "new file mode 100644\n"
        old = "/dev/null"
    if file.after is None:
        yield "deleted file mode 100644\n"
        new = "/dev/null"
    for line in unified_diff(_lines(file.before or b""), _lines(file.after or b""), old, new):
        # A patch with the credential taken out would not apply.
        if without_credentials(line) != line:
            raise InputError(f"cannot write a patch: it would show a credential that {file.path} holds in an address")
        yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


def _lines(content: bytes) -> list[str]:
    """Split as git does it, at line feeds alone."""
    return _LINE.findall(content.decode("utf-8", "surrogateescape"))


def _name(path: str) -> str:
    raw = path.encode("utf-8", "surrogateescape")
    escaped = _UNUSUAL_BYTE.sub(lambda match: b"\\%03o" % match[0][0], raw).decode()
    return path if escaped == path and " " not in path else f'"{escaped}"'
