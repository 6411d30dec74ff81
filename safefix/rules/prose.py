"""Takes one file through the steps: passages, directives, statements, claims."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from pathlib import Path

from safefix.model.project import Workspace
from safefix.model.rule import Hint, Rule
from safefix.rules import directives, formats
from safefix.rules.claims import Claims, reconciled
from safefix.rules.context import is_a_lesson
from safefix.rules.interpret import Interpreter
from safefix.rules.mentions import Mentions
from safefix.rules.names import Names
from safefix.rules.passage import Claim, File, Passage, Voice
from safefix.rules.places import Places

_CALLS_SAFEFIX = re.compile(r"safefix (?:audit|run)|`safefix`|(?i:run|use) safefix")
_NEIGHBOURS = 3
_MAX_PASSAGE = 20_000


class FileReader:
    def __init__(self, root: Path, workspaces: Sequence[Workspace], managers: frozenset[str]) -> None:
        self._names = Names(workspaces)
        self._places = Places(root, self._names, managers)

    def read(self, file: File) -> Iterator[Rule | Claim | Hint]:
        """A Rule for each directive, and a Claim or a Hint for each statement in prose or code."""
        if self._places.is_other_project(file.path):
            return
        passages = [passage for passage in formats.passages(file) if _is_in_focus(passage, file.focus)]
        exact = [(found, passage) for passage in passages if (found := directives.directive(passage))]
        for (keyword, value), passage in exact:
            if keyword != directives.IGNORE_FILE:
                yield from directives.rules_of(keyword, value, file.path, passage)
        if all(keyword != directives.IGNORE_FILE for (keyword, _), _ in exact):
            yield from self._claims(file, [passage for passage in passages if not directives.directive(passage)])

    def _claims(self, file: File, passages: list[Passage]) -> Iterator[Claim | Hint]:
        if any(passage.voice is Voice.DOCUMENT for passage in passages) and is_a_lesson(file):
            return
        statements = Interpreter(Mentions(self._names, file.scripts), self._names, file.path).statements(passages)
        claims = Claims(file.path, self._places, self._names.containing(file.path), statements)
        found = [item for statement in statements for item in claims.of(statement)]
        yield from (item for item in found if isinstance(item, Hint))
        yield from reconciled(
            [item for item in found if isinstance(item, Claim)], bool(_CALLS_SAFEFIX.search(file.text))
        )


def _is_in_focus(passage: Passage, focus: Sequence[int]) -> bool:
    at = bisect_left(focus, passage.line - _NEIGHBOURS)
    is_near = at < len(focus) and focus[at] <= passage.last_line + _NEIGHBOURS
    return (is_near or bool(passage.words)) and len(passage.text) < _MAX_PASSAGE
