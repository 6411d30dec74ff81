"""Cuts tokens into sentences and clauses, since a negation or a tense holds for one clause."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise, takewhile

from safefix.rules.mentions import Token
from safefix.rules.vocabulary import Table

NEGATIONS = ("never", "not", "denies")
VERBS = ("use", "install", "installed", "touch", "allowed", "banned", "keepout", "omit", "needs", "repair", "harm")
_PREDICATES = (*NEGATIONS, *VERBS, "always", "must", "past", "instead", "reported", "optional", "prevent", "activity")
_OPENERS = ("but", "because", "purpose", "relative", "if")
_JOINTS = ("comma", "and", "or", "colon")
_MAX_SENTENCE = 160


@dataclass
class Clause:
    tokens: list[Token]
    table: Table
    sentence: list["Clause"] = field(default_factory=list, repr=False, compare=False)
    """All the clauses of its sentence, itself included."""

    @cached_property
    def tags(self) -> frozenset[str]:
        return frozenset(tag for token in self.tokens for tag in token.tags)

    @property
    def workspaces(self) -> frozenset[str]:
        return frozenset(folder for token in self.tokens for folder in token.workspaces)

    def has(self, *tags: str) -> bool:
        return not self.tags.isdisjoint(tags)

    def sentence_has(self, *tags: str) -> bool:
        return self.has(*tags) or any(clause.has(*tags) for clause in self.sentence)

    def places(self, *tags: str) -> list[int]:
        return [index for index, token in enumerate(self.tokens) if token.has(*tags)]

    @property
    def is_condition(self) -> bool:
        """ "If you never run X" is one, whereas "if in doubt never run X" has gone on to its order."""
        orders = (at for at in self.places("never", "always") if at and not self.tokens[at - 1].has("if", "subject"))
        return self.has("if") and not any(orders)

    @property
    def earlier(self) -> list["Clause"]:
        """The clauses of its sentence that come before it."""
        return [other for other in self.sentence if other.tokens[0].start < self.tokens[0].start]

    def unknown_between(self, first: int, second: int) -> int:
        """How many words that no table holds stand between two places."""
        count = sum(not token.tags for token in self.tokens[min(first, second) + 1 : max(first, second)])
        return count if self.table.is_spaced else (count + 1) // 2

    def names_something_after(self, *prepositions: str) -> bool:
        """As "on the kiosks" does. "To" is left out, since it also opens an aim."""
        start = 0 if self.tokens[0].has(*prepositions) else min(self.places(*NEGATIONS, "mention"), default=0)
        places = (at for at in self.places(*prepositions) if at >= start and not self.tokens[at].has("subject", "aim"))
        objects = (next((t for t in self.tokens[at + 1 :] if not t.has("article")), None) for at in places)
        return self.table.is_spaced and any(token and not token.tags for token in objects)

    def governor(self, place: int, *passed: str) -> Token | None:
        """The word that a mention hangs on, past the rest of its list: before it, or after it where verbs come last."""
        side = self.tokens[place + 1 :] if self.table.is_verb_last else reversed(self.tokens[:place])
        glue = ("article", "filler", "object", "flagword", "noun", "comma", "and", "or", *passed)
        kind = self.tokens[place].tags & {"fix", "flag", "workspace"}
        return next((token for token in side if not token.has(*glue, *kind) or token.has("not")), None)


def sentences(text: str, tokens: list[Token], table: Table) -> Iterator[list[Clause]]:
    start = 0
    for index, token in enumerate(tokens):
        following = tokens[index + 1] if index + 1 < len(tokens) else None
        if following is None or index - start >= _MAX_SENTENCE or _ends_sentence(text, token, following):
            clauses = [Clause(part, table) for part in _split(tokens[start : index + 1], table) if part]
            for clause in clauses:
                clause.sentence = clauses
            start = index + 1
            if clauses:
                yield clauses


def _ends_sentence(text: str, token: Token, following: Token) -> bool:
    if token.has("stop"):
        is_abbreviation = bool(
            re.search(r"(?i)\b(?:\w\.\w|etc|vs|např|\d)\.$", text[max(0, token.end - 6) : token.end])
        )
        is_set_off = following.start > token.end or not text[token.start].isascii()
        return (
            is_set_off
            and not following.has("stop", "close")
            and not (is_abbreviation and not text[following.start].isupper())
        )
    if "\n" not in text[token.end : following.start]:
        return False
    if not text[following.start].isupper():
        return token.has("fix", "installer", "othertool") and following.has("fix", "installer", "othertool")
    # Comments often end a sentence with the line. A line that was only wrapped is about as long as the next.
    line = text[text.rfind("\n", 0, token.start) + 1 : token.end]
    is_short = len(line) + following.end - following.start + 10 < len(text[following.start :].partition("\n")[0])
    return not token.has("article", "filler", "inside", *_JOINTS) and (
        is_short or following.has("never", "use", "always")
    )


def _split(tokens: list[Token], table: Table) -> list[list[Token]]:
    outer, asides = _lift_asides(tokens)
    parts = [part for run in (outer, *asides) for piece in _at_openers(run, table) for part in _at_joints(piece)]
    return sorted(filter(None, parts), key=lambda part: part[0].start)


def _lift_asides(tokens: list[Token]) -> tuple[list[Token], list[list[Token]]]:
    """Brackets that say something are clauses of their own. From the others only the names stay."""
    outer: list[Token] = []
    asides = []
    remaining = iter(tokens)
    for token in remaining:
        if not token.has("open"):
            outer.append(token)
        elif _says_something(inner := list(takewhile(lambda token: not token.has("close"), remaining)), "without"):
            asides.append(inner)
        else:
            outer += [token for token in inner if token.has("mention", "except", "limit", "regardless")]
    return outer, asides


def _at_openers(tokens: list[Token], table: Table) -> Iterator[list[Token]]:
    part: list[Token] = []
    for token in tokens:
        if token.has(*_OPENERS) and not table.is_verb_last:
            yield part
            part = []
        part.append(token)
        is_subordinate = part[0].has("if", "because", "relative") or (part[0].has("purpose") and part[0] is tokens[0])
        if (token.has(*_OPENERS) and table.is_verb_last) or (token.has("comma", "colon") and is_subordinate):
            yield part
            part = []
    yield part


def _at_joints(tokens: list[Token]) -> Iterator[list[Token]]:
    """A comma or "and" starts a clause only if both sides say something. Otherwise it joins a list."""
    part: list[Token] = []
    for index, token in enumerate(tokens):
        if token.has(*_JOINTS) and _starts_clause(part, token, tokens[index + 1 :]):
            yield part
            part = []
        part.append(token)
    yield part


def _starts_clause(part: list[Token], joint: Token, rest: list[Token]) -> bool:
    following = list(takewhile(lambda token: not token.has(*_JOINTS), rest))
    if joint.has("colon") and any(token.has("mention") for token in part):
        return True
    if not (_says_something(part, "present") and _says_something(following)):
        return False
    if _awaits_verb(part, joint, following):
        return False
    # "Never edit the lockfile, run X or bump a major": the negation holds for the whole series.
    is_series = joint.has("or") or (joint.has("comma") and any(token.has("or") for token in rest))
    is_negated = any(token.has("never", "not", "banned") for token in part)
    return not (is_series and is_negated) or any(token.has(*NEGATIONS, "always", "must") for token in following)


def _awaits_verb(part: list[Token], joint: Token, following: list[Token]) -> bool:
    """As "never, ever run X" and "neither A nor B may be installed" do at their first joint."""
    if any(token.has(*VERBS, "present", "activity") for token in part):
        return False
    if any(token.has("mention") for token in part):
        return joint.has("or")
    is_interrupted = any(token.has("never") and after.has(*_JOINTS) for token, after in pairwise([*part, joint]))
    return is_interrupted and (not joint.has("colon") or any(token.has("use", "install") for token in following[:1]))


def _says_something(tokens: list[Token], *also: str) -> bool:
    return any(token.has(*_PREDICATES, *also) for token in tokens)
