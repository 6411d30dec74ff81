"""Reading and writing yarn.lock, with no Yarn."""

import pytest

from safefix.managers.yarn.lockfile.parse import YarnLockfile
from safefix.managers.yarn.lockfile.write import dump_lockfile
from safefix.model.errors import InputError

TEXT = """\
# yarn lockfile v1


"@scope/a@>=1 <2", "@scope/a@^1.0.0":
  version "1.0.0"
  resolved "https://registry.invalid/@scope/a/-/a-1.0.0.tgz#abc"
  integrity "sha1-x sha512-y"
  dependencies:
    b "^2 || ^3"
  optionalDependencies:
    "@scope/c" "*"

# a comment
"b-cjs@npm:b@^2", "b@^2 || ^3":
  name b-cjs
  version "2.0.0"
"""


@pytest.mark.parametrize(
    "data", [TEXT.encode(), TEXT.replace("\n", "\r\n").encode("utf-8-sig"), TEXT.strip().encode(), b"", b"# only\n"]
)
def test_what_is_read_is_written_back(data):
    lockfile = YarnLockfile.parse(data)
    assert dump_lockfile(lockfile, lockfile.by_descriptor) == data


def test_entries_are_understood():
    first, second = YarnLockfile.parse(TEXT.encode()).entries
    assert (str(first.release), first.line, str(second.release), second.line) == ("@scope/a@1.0.0", 4, "b@2.0.0", 14)
    assert list(first.dependencies()) == [("b", "^2 || ^3", "prod"), ("@scope/c", "*", "optional")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TEXT[: TEXT.index('  version "2')], "yarn.lock:14: expected a package with its version"),
        (f"<<<<<<< HEAD\n{TEXT}", "merge conflict"),
        ('  version "1"\n', "yarn.lock:1: expected"),
        ("<html>", "yarn.lock:1: expected"),
    ],
)
def test_a_broken_file_gets_a_clear_error(text, message):
    with pytest.raises(InputError, match=message):
        YarnLockfile.parse(text.encode())
