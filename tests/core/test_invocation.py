"""Suggested commands can be pasted into a shell."""

import shlex

import pytest

from safefix.model.invocation import quoted


@pytest.mark.parametrize("word", ["*", "npm run build && npm test", r"node test\all.js", "pytest -k 'not slow'"])
def test_common_words_get_the_quotes_that_every_shell_knows(word):
    assert quoted([word]) == f'"{word}"'
    assert shlex.split(quoted([word])) == [word]


@pytest.mark.parametrize("word", ["$HOME", "`id`", 'say "a"', "a!", "a\\", "a\\\\b"])
def test_words_that_a_shell_would_change_in_double_quotes_get_single_ones(word):
    assert quoted([word]) == f"'{word}'"
