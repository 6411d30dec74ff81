"""Reads a file's passages in order, and gathers what they say of each command, flag and workspace."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise, takewhile

from safefix.rules.commands import parse_command
from safefix.rules.grammar.clauses import Clause, sentences
from safefix.rules.grammar.exclusions import Exclusion, implied_exclusion, stated_exclusion
from safefix.rules.grammar.limits import is_limited
from safefix.rules.grammar.mentions import Mentions, Token, command_token, flag_token
from safefix.rules.grammar.stance import Stance, lacks_object, stance
from safefix.rules.grammar.tags import INSTALLING, MENTIONS, NEGATIONS, Tag
from safefix.rules.grammar.vocabulary import table, table_for
from safefix.rules.passage import Passage, Voice

_MAX_QUOTE = 300
_MAX_GAP = 3
"""The lines from one passage to the next, if they are to be neighbours: a blank one and a code fence."""


@dataclass(eq=False)
class Sentence:
    passage: Passage
    clauses: list[Clause]
    before: "Sentence | None" = None
    after: "Sentence | None" = None

    def has(self, *tags: Tag) -> bool:
        return self.clauses[0].sentence_has(*tags)

    def is_near(self, *tags: Tag) -> bool:
        """Whether this sentence or one next to it has any of the tags."""
        return any(each and each.has(*tags) for each in (self.before, self, self.after))

    @property
    def with_the_one_before(self) -> str:
        return (
            f"{self.before.quote} {self.quote}" if self.before and self.before.passage is self.passage else self.quote
        )

    @property
    def quote(self) -> str:
        text, end = self.passage.text, max(clause.tokens[-1].end for clause in self.clauses)
        text = text[self.clauses[0].tokens[0].start : end + text.startswith(")", end)]
        text = " ".join(text.replace("**", "").split())
        return text if len(text) <= _MAX_QUOTE else f"{text[: _MAX_QUOTE - 1]}…"


@dataclass(frozen=True)
class Statement:
    """What is said of one mention."""

    sentence: Sentence
    token: Token
    verdict: Stance | Exclusion
    clause: Clause
    """The clause that decides. It may be a later one, a lead-in or a heading, with the mention put into it."""
    remark: str = ""
    """The following sentence, if that is what decides."""

    @property
    def passage(self) -> Passage:
        return self.sentence.passage

    @property
    def line(self) -> int:
        return self.passage.line + self.passage.text.count("\n", 0, self.token.start)


class Statements:
    def __init__(self, mentions: Mentions, workspaces: frozenset[str]) -> None:
        self._workspaces = workspaces
        self._parse = cache(lambda text: list(sentences(text, mentions.tokens(text, table_for(text)), table_for(text))))

    def of(self, passages: list[Passage]) -> Iterator[Statement]:
        found = [Sentence(passage, clauses) for passage in passages for clauses in self._clauses_of(passage)]
        for first, second in pairwise(found):
            if second.passage.line <= first.passage.last_line + _MAX_GAP and second.passage.voice is not Voice.HEADING:
                # The text below a heading can answer its question, but is not anchored by it.
                first.after, second.before = second, None if first.passage.voice is Voice.HEADING else first
        for sentence in (sentence for sentence in found if not _is_withdrawn(sentence)):
            for clause in sentence.clauses:
                for place in clause.places(Tag.FIX, Tag.FLAG, Tag.INSTALLER):
                    own = Statement(sentence, clause.tokens[place], stance(clause, place), clause)
                    yield from _with_remarks(_framed(own, self._frames(sentence, clause)), clause)
            yield from self._exclusions(sentence)

    def _clauses_of(self, passage: Passage) -> list[list[Clause]]:
        if not passage.words:
            return self._parse(passage.text)
        parsed = parse_command(passage.words)
        return [[Clause([command_token(parsed[0], 0, len(passage.text))], table("en"))]] if parsed else []

    def _frames(self, sentence: Sentence, clause: Clause) -> Iterator[Clause]:
        """What stands around a list item and can decide for it: its row, its lead-in, its heading."""
        passage = sentence.passage
        is_first = clause is sentence.clauses[0] and not (sentence.before and sentence.before.passage is passage)
        is_item = passage.is_item or (passage.voice is Voice.DOCUMENT and len(clause.tokens) == 1)
        if not (is_first and is_item) or clause.has(*NEGATIONS, Tag.ALLOWED, Tag.MUST, Tag.ALWAYS):
            return
        lead = passage.lead.rstrip("*_ ")
        for text in (*passage.verdicts, lead, *passage.headings[-1:]):
            if not (parsed := self._parse(re.sub(r"[?？]", "", text))):
                continue
            frame = parsed[-1][-1] if text is lead else parsed[0][0]
            if text is lead and frame.earlier and frame.has(Tag.IF, Tag.BECAUSE, Tag.RELATIVE):
                frame = frame.earlier[-1]
            is_closed = text is lead and lead.endswith((".", "。")) and not frame.has(Tag.FOLLOWING)
            if not is_closed and (frame.has(Tag.FOLLOWING, Tag.FLAG_WORD, Tag.NOUN) or not frame.has(*MENTIONS)):
                yield frame

    def _exclusions(self, sentence: Sentence) -> list[Statement]:
        found = []
        for clause in (each for each in map(_with_subject_repeated, sentence.clauses) if each.has(Tag.WORKSPACE)):
            token = clause.tokens[clause.places(Tag.WORKSPACE)[0]]
            frames = self._frames(sentence, clause) if clause.tokens[0].has(Tag.WORKSPACE, Tag.INSTALL) else ()
            item = clause.tokens[: clause.tokens.index(token) + 1]
            for reading in (_with_verb_repeated(clause), *(frame.with_object(*item)[0] for frame in frames)):
                if exclusion := stated_exclusion(reading):
                    found.append(Statement(sentence, token, exclusion, reading))
                    break
        before = sentence.before if sentence.before and sentence.before.passage is sentence.passage else None
        title = sentence.passage.subject or "".join(sentence.passage.headings[-1:])
        earlier = [*next(iter(self._parse(title)), []), *(before.clauses if before else ())]
        if not found and (exclusion := implied_exclusion(sentence.clauses, earlier, self._workspaces)):
            return [Statement(sentence, sentence.clauses[0].tokens[0], exclusion, sentence.clauses[0])]
        return found


def _with_subject_repeated(clause: Clause) -> Clause:
    """Lends the subject of "A is large" to "so never install it"."""
    subject = [token for token in clause.sentence[0].tokens if not token.has(Tag.ARTICLE, Tag.NOUN)][:1]
    is_about_it = subject and subject[0].workspaces and clause.has(Tag.INSTALL) and lacks_object(clause)
    return clause.with_object(*subject)[0] if is_about_it and not clause.has(Tag.RELATIVE) else clause


def _with_verb_repeated(clause: Clause) -> Clause:
    """Lends the verb of "A must be installed" to "but B must not be"."""
    verbs = [token for other in clause.earlier[-1:] for token in other.tokens if token.tags == {Tag.INSTALL}]
    parts = (Tag.WORKSPACE, *NEGATIONS, Tag.MUST, Tag.COPULA, Tag.BUT, Tag.AND, Tag.COMMA, Tag.COLON, Tag.STOP)
    if not (verbs and clause.has(*NEGATIONS) and all(token.has(*parts) for token in clause.tokens)):
        return clause
    place = clause.places(*NEGATIONS)[0] + 1
    return clause.with_tokens([*clause.tokens[:place], verbs[-1], *clause.tokens[place:]])


def _is_withdrawn(sentence: Sentence) -> bool:
    """Whether the next sentence says "that advice is obsolete"."""
    clauses = sentence.after.clauses if sentence.after and sentence.after.passage is sentence.passage else []
    return any(clause.tags >= {Tag.WITHDRAWN, Tag.PRONOUN} and not clause.has(*MENTIONS) for clause in clauses)


def _framed(own: Statement, frames: Iterator[Clause]) -> Statement:
    """The nearest frame that says something decides."""
    for frame in frames if own.verdict in (Stance.NAME, Stance.PRESCRIBE) else ():
        clause, place = frame.with_object(own.token)
        verdict = stance(clause, place)
        # "Do not edit by hand" beside a command does not ban the command.
        is_about_it = frame.has(Tag.BANNED, Tag.ALLOWED, Tag.RULE, Tag.FOLLOWING, Tag.FLAG_WORD) or lacks_object(frame)
        is_history = verdict is Stance.PAST and (
            frame.has(Tag.PAST, Tag.WITHDRAWN) or frame.tokens[0].has(Tag.PARTICIPLE)
        )
        if is_history or (verdict in (Stance.BAN, Stance.REQUIRE) and is_about_it) or verdict is Stance.PRESCRIBE:
            return replace(own, verdict=verdict, clause=clause)
        if frame.has(Tag.SUGGESTS) or (frame.tokens[0].has(Tag.NOT) and own.verdict is Stance.NAME):
            return replace(own, verdict=Stance.DESCRIBE)
    return own


def _with_remarks(own: Statement, written: Clause) -> list[Statement]:
    """The following clauses may speak of a mention without naming it again: "npm suggests X. Don't."."""
    after = own.sentence.after
    if after and after.passage is not own.passage:
        # An item, a lead-in and a comment on a later line speak of what follows them.
        other, is_on_the_line = after.passage, after.passage.line == own.passage.line
        if other.is_item or other.text.endswith(":") or (other.voice is Voice.COMMENT and not is_on_the_line):
            after = None
    following = [*written.later, *(after.clauses if after else ())]
    for clause in takewhile(lambda clause: not clause.has(*MENTIONS, Tag.OTHER_TOOL), following):
        remark = after.quote if after and clause in after.clauses else ""
        is_about_flags = clause.has(Tag.FLAG_WORD) or clause.tags >= {Tag.ALWAYS, Tag.EVERY}
        is_about_it = is_about_flags or (lacks_object(clause) and not clause.has(*INSTALLING))
        if is_about_flags and own.token.command:
            flags = [flag_token(flag, own.token.start, own.token.end) for flag in own.token.command.options]
            if found := [said for flag in flags if (said := _remark_on(own, flag, clause, remark))]:
                return [own, *found]
        elif is_about_it and (said := _remark_on(own, own.token, clause, remark)):
            return [said]
    return [own]


def _remark_on(own: Statement, token: Token, clause: Clause, remark: str) -> Statement | None:
    joined, place = clause.with_object(token)
    verdict = stance(joined, place)
    # Only an outright ban takes back an instruction: "run X, but not on Fridays" does not.
    is_outright = not is_limited(joined) and all(each.tags for each in clause.tokens) and not clause.has(Tag.WITH)
    is_ban = verdict is Stance.BAN and (own.verdict is not Stance.PRESCRIBE or is_outright)
    is_news = (is_ban or verdict is Stance.REQUIRE) and own.verdict is not verdict
    return Statement(own.sentence, token, verdict, joined, remark) if is_news else None
