"""Tells whether a clause holds today and everywhere."""

from itertools import dropwhile, takewhile

from safefix.rules.grammar.clauses import Clause
from safefix.rules.grammar.mentions import Token
from safefix.rules.grammar.tags import INSTALLING, LIST_JOINTS, MENTIONS, NEGATIONS, Tag


def is_past(clause: Clause) -> bool:
    """Also true of a question, and of advice that has been withdrawn."""
    # "Fixed with X" reports, and "advisories are fixed with X" does not.
    is_present = clause.has(Tag.COPULA, Tag.MUST, Tag.ALWAYS, Tag.PREVENT, *NEGATIONS) or clause.tokens[0].has(Tag.USE)
    is_report = clause.has(Tag.PARTICIPLE) and (clause.tokens[0].has(Tag.PARTICIPLE) or not is_present)
    # Slavic languages say "so that it is not installed" with a past form.
    is_aim = clause.tokens[0].tags >= {Tag.PURPOSE, Tag.MUST}
    # "The rule against X, which dates from 2020, no longer applies."
    is_withdrawn_later = not clause.has(Tag.BECAUSE, Tag.RELATIVE) and any(
        other.has(Tag.WITHDRAWN) and not other.has(*MENTIONS, Tag.BECAUSE, Tag.IF, Tag.COLON)
        for other in clause.later[:1]
    )
    return (
        is_report
        or is_withdrawn_later
        or clause.has(Tag.WITHDRAWN, Tag.QUESTION)
        or (clause.has(Tag.PAST) and not is_aim)
    )


def is_limited(clause: Clause) -> bool:
    """Whether an order holds only in some place, at some time or on some condition."""
    if clause.has(Tag.CAVEAT) or any(_is_a_condition(other) for other in (*clause.earlier[-1:], *clause.later[:1])):
        return True
    if clause.sentence_has(Tag.ROUTINE) or clause.has(Tag.OURS):
        return False
    lead_in = [token for other in (*clause.earlier, clause) for token in other.tokens]
    return any(token.has(Tag.LIMIT) for token in lead_in) or (clause.table.is_spaced and _names_an_occasion(clause))


def _is_a_condition(clause: Clause) -> bool:
    """ "When you update dependencies" is none: it only says that the order is about fixing."""
    is_about_fixing = clause.has(Tag.SECURITY, Tag.REPAIR, Tag.FIX, Tag.SUGGESTS, Tag.HERE) or (
        clause.has(Tag.DEPENDENCIES, Tag.INSTALL) and not clause.has(Tag.COPULA, Tag.PAST, Tag.WARNS)
    )
    return clause.has(Tag.IF) and (clause.has(Tag.UNLESS, Tag.LIMIT) or not is_about_fixing)


def _names_an_occasion(clause: Clause) -> bool:
    """Whether words that the vocabulary lacks may limit it: "on the kiosks, never X" or "never X during a rollout"."""
    opening = clause.sentence[0].tokens
    if opening[0].has(Tag.PREPOSITION) and _is_unknown(list(takewhile(_is_in_phrase, opening))):
        return True
    last = max(clause.places(*MENTIONS), default=0)
    tail = list(takewhile(lambda token: not token.has(*LIST_JOINTS, Tag.COLON), clause.tokens[last + 1 :]))
    # "X must not be run by hand" goes on to its verb first.
    verbs = [at for at, token in enumerate(tail) if token.has(Tag.BANNED, Tag.ALWAYS, *NEGATIONS, *INSTALLING)]
    if verbs:
        tail = list(dropwhile(lambda token: not token.has(Tag.PREPOSITION, Tag.WITH, Tag.WITHOUT), tail[verbs[0] :]))
    return _is_unknown(tail)


def _is_in_phrase(token: Token) -> bool:
    return not token.has(Tag.COMMA, Tag.COLON, *MENTIONS, *NEGATIONS)


def _is_unknown(phrase: list[Token]) -> bool:
    topics = (Tag.SECURITY, Tag.DEPENDENCIES, Tag.REPAIR, Tag.HERE)
    is_about_fixing = any(token.has(*topics) and not token.has(Tag.MANAGER) for token in phrase)
    return not is_about_fixing and any(not token.tags or token.has(Tag.MANAGER) for token in phrase)
