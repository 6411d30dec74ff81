import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from safefix.report.sanitize import plain, redact, replace_folder, web_address


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a\x1b[31mred\x1b[0m", "ared"),
        ("\x1b]8;;https://x.invalid\x1b\\link\x1b]8;;\x07", "link"),
        ("\x9b2Jclear", "clear"),
        ("one\r\ntwo\tthree", "one two three"),
        ("safe\u202egnp.exe\u2066", "safegnp.exe"),
        ("lone \ud800", "lone \ufffd"),
        ("می\u200cخواهم 日本語", "می\u200cخواهم 日本語"),
        ("x\n::error::y", "x : :error::y"),
        (":\x00:error::y", ": :error::y"),
        ("a##[error]b ##vso[task]", "a## [error]b ## vso[task]"),
        ("std::vector at ::1", "std::vector at ::1"),
        ("https://me:p@ss@host.invalid/@scope/a", "https://host.invalid/@scope/a"),
        ("git+https://token@host.invalid/a", "git+https://host.invalid/a"),
        ("ssh://me:secret@host.invalid/a", "ssh://host.invalid/a"),
        ("git+ssh://git@host.invalid/a", "git+ssh://git@host.invalid/a"),
        ("https://host.invalid/a?v=1&access_token=abc#b", "https://host.invalid/a?v=1&access_token=***#b"),
        ("//host.invalid/:_authToken=abc", "//host.invalid/:_authToken=***"),
    ],
)
def test_plain(text, shown):
    assert plain(text) == shown


def test_home_is_shortened_only_where_it_starts_a_path(monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, "/ann")
    assert redact("/ann/.npm, file:///ann/a and /ann.") == "~/.npm, file://~/a and ~."
    assert redact("/anna /ann.bak node_modules/ann") == "/anna /ann.bak node_modules/ann"


def test_windows_folders_are_found_with_either_slash():
    assert replace_folder(r"C:\Users\a\x C:/Users/a/y C:\\Users\\a", r"C:\Users\a", "~") == r"~\x ~/y ~"


@pytest.mark.parametrize("top", ["/", "C:\\", ""])
def test_the_top_of_a_filesystem_is_not_replaced(top):
    assert replace_folder(r"/a C:\b", top, "~") == r"/a C:\b"


@pytest.mark.parametrize(
    "address", ["javascript:alert(1)", "file:///a", "//a.invalid", "https://a.invalid/) [x](y", ""]
)
def test_only_web_addresses_are_linked(address):
    assert web_address(address) == ""


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(st.sampled_from([*"\x1b\x9b\x07\n\0[]:#a1; \u202e\udc80", "::", "##"])).map("".join))
def test_nothing_active_survives(text):
    shown = plain(text)
    assert not any(unicodedata.category(character) in ("Cc", "Cs", "Cf") for character in shown)
    assert "##[" not in shown
    assert not any(word.startswith("::a") for word in shown.split())
