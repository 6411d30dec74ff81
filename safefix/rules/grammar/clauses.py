"""Cuts tokens into sentences and clauses, since a negation or a tense holds for one clause."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile

from safefix.rules.grammar.mentions import Token
from safefix.rules.grammar.tags import INSTALLING, LIST_JOINTS, MENTIONS, NEGATIONS, Tag
from safefix.rules.grammar.vocabulary import Table

_VERBS = (Tag.USE, Tag.REPAIR, *INSTALLING, Tag.LEAVE_OUT, Tag.OMIT, Tag.NEEDS, Tag.OTHER_VERB, Tag.PREVENT)
_VERDICTS = (Tag.ALLOWED, Tag.BANNED, Tag.WARNS, Tag.DESCRIBES, Tag.SUGGESTS, Tag.OPTIONAL)
_PREDICATES = (*_VERBS, *_VERDICTS, *NEGATIONS, Tag.ALWAYS, Tag.MUST, Tag.PAST, Tag.INSTEAD)
_SUBORDINATORS = (Tag.IF, Tag.BECAUSE, Tag.RELATIVE)
_OPENERS = (*_SUBORDINATORS, Tag.BUT, Tag.PURPOSE)
_JOINTS = (*LIST_JOINTS, Tag.COLON)
_ABBREVIATION = re.compile(r"(?i)\b(?:\w\.\w|etc|vs|např|\d)\.$")
_MAX_SENTENCE = 160


@dataclass(eq=False)
class Clause:
    tokens: list[Token]
    table: Table
    sentence: list["Clause"] = field(default_factory=list, repr=False)
    """All the clauses of its sentence, itself included."""

    def __post_init__(self) -> None:
        self.sentence = self.sentence or [self]

    @cached_property
    def tags(self) -> frozenset[Tag]:
        return frozenset(tag for token in self.tokens for tag in token.tags)

    def has(self, *tags: Tag) -> bool:
        return not self.tags.isdisjoint(tags)

    def sentence_has(self, *tags: Tag) -> bool:
        return any(clause.has(*tags) for clause in self.sentence)

    def places(self, *tags: Tag) -> list[int]:
        return [index for index, token in enumerate(self.tokens) if token.has(*tags)]

    @property
    def earlier(self) -> list["Clause"]:
        return self.sentence[: self.sentence.index(self)]

    @property
    def later(self) -> list["Clause"]:
        return self.sentence[self.sentence.index(self) + 1 :]

    @property
    def is_condition(self) -> bool:
        """ "If you never run X" is one, whereas "if in doubt never run X" has gone on to its order."""
        orders = self.places(Tag.NEVER, Tag.ALWAYS)
        return self.has(Tag.IF) and not any(at and not self.tokens[at - 1].has(Tag.IF, Tag.SUBJECT) for at in orders)

    def unknown_between(self, first: int, second: int) -> int:
        """How many words that the vocabulary does not hold stand between two places."""
        count = sum(not token.tags for token in self.tokens[min(first, second) + 1 : max(first, second)])
        # Without spaces a token is a character, and a word has about two.
        return count if self.table.is_spaced else (count + 1) // 2

    def governor(self, place: int, *passed: Tag) -> Token | None:
        """The word that a mention hangs on, past the rest of its list: before it, or after it where verbs come last."""
        side = self.tokens[place + 1 :] if self.table.is_verb_last else reversed(self.tokens[:place])
        glue = (Tag.ARTICLE, Tag.FILLER, Tag.OBJECT, Tag.FLAG_WORD, Tag.NOUN, *LIST_JOINTS, *passed)
        alike = self.tokens[place].tags.intersection(MENTIONS)
        return next((token for token in side if not token.has(*glue, *alike) or token.has(Tag.NOT)), None)

    def with_object(self, *mention: Token) -> tuple["Clause", int]:
        """The clause with a mention from elsewhere as its object, and that mention's place."""
        tokens = [token for token in self.tokens if not token.has(Tag.COLON, Tag.STOP, Tag.FOLLOWING)]
        takers = (Tag.USE, *INSTALLING, Tag.OMIT, Tag.WITHOUT, Tag.INSTEAD)
        verbs = [at for at, token in enumerate(tokens) if token.has(*takers)]
        place = 0 if self.table.is_verb_last else verbs[-1] + 1 if verbs else len(tokens)
        return self.with_tokens([*tokens[:place], *mention, *tokens[place:]]), place

    def with_tokens(self, tokens: list[Token]) -> "Clause":
        """Another clause in its place in the sentence."""
        other = Clause(tokens, self.table)
        other.sentence = [*self.earlier, other, *self.later]
        return other


def sentences(text: str, tokens: list[Token], table: Table) -> Iterator[list[Clause]]:
    start = 0
    for index, token in enumerate(tokens):
        following = tokens[index + 1] if index + 1 < len(tokens) else None
        if following is None or index - start >= _MAX_SENTENCE or _ends_sentence(text, token, following):
            clauses = [Clause(part, table) for part in _split(tokens[start : index + 1], table)]
            for clause in clauses:
                clause.sentence = clauses
            start = index + 1
            if clauses:
                yield clauses


def _ends_sentence(text: str, token: Token, following: Token) -> bool:
    starts_in_capitals = text[following.start].isupper()
    if token.has(Tag.STOP):
        is_set_off = following.start > token.end or not text[token.start].isascii()
        is_abbreviation = _ABBREVIATION.search(text[max(0, token.end - 6) : token.end]) and not starts_in_capitals
        return is_set_off and not is_abbreviation and not following.has(Tag.STOP, Tag.CLOSE)
    if "\n" not in text[token.end : following.start]:
        return False
    if not starts_in_capitals:
        return all(each.has(Tag.FIX, Tag.INSTALLER, Tag.OTHER_TOOL) for each in (token, following))
    # Comments often end a sentence with the line. A line that was only wrapped is about as long as the next.
    line = text[text.rfind("\n", 0, token.start) + 1 : token.end]
    is_short = len(line) + following.end - following.start + 10 < len(text[following.start :].partition("\n")[0])
    is_unfinished = token.has(Tag.ARTICLE, Tag.FILLER, Tag.PREPOSITION, *_JOINTS)
    return not is_unfinished and (is_short or following.has(Tag.NEVER, Tag.USE, Tag.ALWAYS))


def _split(tokens: list[Token], table: Table) -> list[list[Token]]:
    outer, asides = _lift_asides(tokens)
    parts = [part for run in (outer, *asides) for piece in _at_openers(run, table) for part in _at_joints(piece)]
    return sorted(filter(None, parts), key=lambda part: part[0].start)


def _lift_asides(tokens: list[Token]) -> tuple[list[Token], list[list[Token]]]:
    """Brackets that say something are clauses of their own. Of the others only names and limits stay."""
    outer: list[Token] = []
    asides = []
    remaining = iter(tokens)
    for token in remaining:
        if not token.has(Tag.OPEN):
            outer.append(token)
            continue
        inner = list(takewhile(lambda token: not token.has(Tag.CLOSE), remaining))
        if _any(inner, *_PREDICATES, Tag.WITHOUT, Tag.IF):
            asides.append(inner)
        else:
            outer += [token for token in inner if token.has(*MENTIONS, Tag.EXCEPT, Tag.LIMIT, Tag.REGARDLESS)]
    return outer, asides


def _at_openers(tokens: list[Token], table: Table) -> Iterator[list[Token]]:
    """A word such as "but" or "if" opens its clause, or closes it where verbs come last."""
    part: list[Token] = []
    for token in tokens:
        if token.has(*_OPENERS) and not table.is_verb_last:
            yield part
            part = []
        part.append(token)
        is_subordinate = part[0].has(*_SUBORDINATORS) or (part[0].has(Tag.PURPOSE) and part[0] is tokens[0])
        if (token.has(*_OPENERS) and table.is_verb_last) or (token.has(Tag.COMMA, Tag.COLON) and is_subordinate):
            yield part
            part = []
    yield part


def _at_joints(tokens: list[Token]) -> Iterator[list[Token]]:
    part: list[Token] = []
    for index, token in enumerate(tokens):
        if token.has(*_JOINTS) and _starts_clause(part, token, tokens[index + 1 :]):
            yield part
            part = []
        part.append(token)
    yield part


def _starts_clause(part: list[Token], joint: Token, rest: list[Token]) -> bool:
    """A comma or "and" starts a clause only if both sides say something. Otherwise it joins a list."""
    following = list(takewhile(lambda token: not token.has(*_JOINTS), rest))
    if joint.has(Tag.COLON) and (_any(part, *MENTIONS) or (len(following) > 1 and following[0].has(Tag.PRONOUN))):
        return True
    if not (_any(part, *_PREDICATES, Tag.COPULA) and _any(following, *_PREDICATES)):
        return False
    # "Neither A nor B may be run" and "never, ever run X" have not reached their verb.
    may_go_on = joint.has(Tag.OR) if _any(part, *MENTIONS) else _any(part[-3:], Tag.NEVER)
    if may_go_on and not _any(part, *_VERBS, *_VERDICTS, Tag.COPULA):
        return False
    # In "never edit the lockfile, run X or bump a major" the negation holds for the whole series.
    is_series = joint.has(Tag.OR) or (joint.has(Tag.COMMA) and _any(rest, Tag.OR))
    is_negated_series = is_series and _any(part, Tag.NEVER, Tag.NOT, Tag.BANNED)
    return not is_negated_series or _any(following, *NEGATIONS, Tag.ALWAYS, Tag.MUST)


def _any(tokens: list[Token], *tags: Tag) -> bool:
    return any(token.has(*tags) for token in tokens)
