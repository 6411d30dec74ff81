"""Decides which workspaces a clause keeps from being installed."""

from dataclasses import dataclass

from safefix.rules.grammar.clauses import Clause
from safefix.rules.grammar.limits import is_past
from safefix.rules.grammar.mentions import Token, folders_of
from safefix.rules.grammar.stance import lacks_object
from safefix.rules.grammar.tags import INSTALLING, NEGATIONS, Tag

_REACH = 2
"""How many unknown words may stand between a negation and its verb."""


@dataclass(frozen=True)
class Exclusion:
    folders: frozenset[str]
    names: tuple[str, ...] = ()
    """How they were written. Empty if they are only implied, or have a nickname."""
    is_order: bool = False
    """True of "never install X", and false of an aim such as "so that X is never pulled in"."""


def stated_exclusion(clause: Clause) -> Exclusion | None:
    """One that a clause states in full: a negation, its verb, and the workspace as that verb's object."""
    if is_past(clause) or clause.is_condition or clause.has(Tag.OPTIONAL, Tag.OTHER_VERB, Tag.WITHOUT, Tag.FOREIGN):
        return None
    if not (found := _leaves_out(clause) or _negates_installing(clause)):
        return None
    verb, is_order = found
    excepted = _excepted(clause)
    named = [token for token in _objects(clause, verb) if not token.workspaces <= excepted]
    exact = [token for token in named if token.name]
    # A plain "skip X" may be about anything that the code beside it does.
    is_plain = folders_of(exact) == folders_of(named) and clause.sentence_has(*INSTALLING, Tag.DEPENDENCIES, Tag.FLAG)
    names = tuple(token.name for token in exact) if is_plain else ()
    is_order = is_order and any(each.has(Tag.INSTALL) for each in (clause, *clause.later[:1]))
    return Exclusion(folders_of(named) - excepted, names, is_order) if named else None


def _leaves_out(clause: Clause) -> tuple[int, bool] | None:
    verbs = clause.places(Tag.LEAVE_OUT, Tag.OMIT)
    if not verbs or clause.has(*NEGATIONS):
        return None
    # "Excluded from the test run" says from what, whereas a plain "excluded" leaves that to the code beside it.
    is_open = all(token.tags for token in clause.tokens[verbs[0] :])
    if is_open or clause.has(*INSTALLING, Tag.INSTALLER, Tag.FIX, Tag.SECURITY, Tag.ROUTINE):
        return verbs[0], clause.has(Tag.MUST) or _is_imperative(clause, verbs[0])
    return None


def _negates_installing(clause: Clause) -> tuple[int, bool] | None:
    cues = clause.places(*NEGATIONS, Tag.PREVENT, Tag.BANNED)
    pairs = [(cue, verb) for cue in cues for verb in clause.places(*INSTALLING) if _bears_on(clause, cue, verb)]
    if (
        not pairs
        or clause.has(Tag.OMIT, Tag.LEAVE_OUT)
        or (clause.has(Tag.PREVENT) and not clause.tokens[cues[0]].has(Tag.PREVENT))
    ):
        return None
    cue, verb = min(pairs, key=lambda pair: abs(pair[0] - pair[1]))
    is_imperative = clause.tokens[cue].has(Tag.NEVER) and (not clause.table.is_english or _is_imperative(clause, cue))
    is_order = (is_imperative or clause.has(Tag.MUST, Tag.BANNED, Tag.ALLOWED)) and not clause.has(Tag.PURPOSE)
    # "X is not installed" is neither an order nor an aim.
    return (verb, is_order) if is_order or clause.has(Tag.NEVER, Tag.PREVENT, Tag.PURPOSE) else None


def _is_imperative(clause: Clause, place: int) -> bool:
    """Whether no subject but "we" or "you" stands before a place. "Keep X out" has its verb first."""
    start = max((at + 1 for at in clause.places(Tag.COMMA, Tag.COLON) if at < place), default=0)
    small_words = (Tag.FILLER, Tag.SUBJECT, Tag.BUT, Tag.AND, Tag.PURPOSE)
    first = next((token for token in clause.tokens[start:place] if not token.has(*small_words)), None)
    return first is None or first.tags == {Tag.USE}


def _bears_on(clause: Clause, cue: int, verb: int) -> bool:
    # English puts no negation after its verb, whereas "installiere X nicht" does.
    if cue > verb and not (clause.table.negates_late or clause.has(Tag.BANNED, Tag.ALLOWED)):
        return False
    between = clause.tokens[min(cue, verb) + 1 : max(cue, verb)]
    has_another_verb = any(token.has(Tag.USE, Tag.NEEDS) and not token.has(Tag.COPULA) for token in between)
    may_have_one = clause.tokens[cue].has(Tag.PREVENT) or clause.table.is_verb_last
    return (may_have_one or not has_another_verb) and clause.unknown_between(cue, verb) <= _REACH


def _objects(clause: Clause, verb: int) -> list[Token]:
    """The workspaces after the verb, or else its subject if it is passive or has no other object."""
    places = _named_places(clause)
    after = [at for at in places if at > verb and clause.unknown_between(verb, at) == 0]
    following = clause.tokens[verb + 1 : verb + 2] if clause.tokens[verb].has(*INSTALLING) else []
    has_object = any(not token.tags or token.has(Tag.ARTICLE, Tag.DEPENDENCIES, Tag.ANYTHING) for token in following)
    is_passive = any(token.has(Tag.COPULA) for token in clause.tokens[max(0, verb - 2) : verb])
    if after or (has_object and not is_passive and not clause.table.is_verb_last):
        return [clause.tokens[at] for at in after]
    return [clause.tokens[at] for at in places if at < verb and clause.unknown_between(at, verb) <= 2 * _REACH]


def _named_places(clause: Clause, *, is_strict: bool = True) -> list[int]:
    """Of the workspaces that stand for themselves, unlike "lodash in web", "the fonts of web" and "web icons"."""
    found = []
    for place in clause.places(Tag.WORKSPACE):
        tokens, governor = clause.tokens, clause.governor(place)
        following = [token for token in tokens[place + 1 :] if is_strict and not token.has(Tag.NOUN)][:1]
        owner = tokens[place - 2 : place - 1] if place > 1 and tokens[place - 1].has(Tag.FILLER) else []
        is_a_part = clause.table.is_english and any(not token.tags for token in (*following, *owner))
        # "Nothing under apps/" is about each of those.
        is_a_group = len(tokens[place].workspaces) > 1 and clause.has(Tag.ANYTHING, Tag.NOUN)
        if not is_a_part and (is_a_group or not (governor and governor.has(Tag.PREPOSITION))):
            found.append(place)
    return found


def _excepted(clause: Clause) -> frozenset[str]:
    # In "except for A, apps/* must not" the glob has ended the list.
    single = (
        (each, at) for each in clause.sentence for at, token in enumerate(each.tokens) if len(token.workspaces) == 1
    )
    return folders_of(each.tokens[at] for each, at in single if (word := each.governor(at)) and word.has(Tag.EXCEPT))


def implied_exclusion(sentence: list[Clause], before: list[Clause], everything: frozenset[str]) -> Exclusion | None:
    """One that a sentence only suggests, by the words of an order near a workspace and an install."""
    clauses = [clause for clause in sentence if not is_past(clause) and not clause.is_condition]
    clauses = [clause for clause in clauses if not clause.has(Tag.OTHER_VERB, Tag.OTHER_TOOL, Tag.OPTIONAL)]
    tags = frozenset().union(*(clause.tags for clause in clauses))
    if Tag.FOREIGN in tags or not any(clause.has(*INSTALLING, Tag.INSTALLER) for clause in (*before, *sentence)):
        return None
    is_against = any(map(_is_against, clauses))
    tokens = [token for clause in (*before, *clauses) for token in clause.tokens]
    wanted = folders_of(token for token in tokens if len(token.workspaces) == 1)
    is_of_the_rest = Tag.OTHERS in tags or _excepted(sentence[0])
    if wanted and (is_of_the_rest if is_against else Tag.ONLY in tags and tags & {Tag.MUST, Tag.ALLOWED}):
        return Exclusion((folders_of(token for token in tokens if len(token.workspaces) > 1) or everything) - wanted)
    if not is_against:
        return Exclusion(_excepted(sentence[0])) if Tag.INSTALL in tags else None
    naming = [
        *(before if Tag.PRONOUN in tags or any(map(lacks_object, clauses)) else ()),
        *(sentence if Tag.RELATIVE in tags else clauses),
    ]
    lists = [[each.tokens[at] for at in _named_places(each, is_strict=False)] for each in naming]
    return next((Exclusion(folders_of(named)) for named in reversed(lists) if named), None)


def _is_against(clause: Clause) -> bool:
    if clause.has(Tag.LEAVE_OUT, Tag.OMIT, Tag.WITHOUT):
        return clause.has(Tag.MUST, Tag.INSTALL) and not clause.has(*NEGATIONS, Tag.WITHOUT)
    return clause.has(Tag.NEVER, Tag.BANNED) or (clause.has(Tag.NOT) and clause.has(Tag.MUST, Tag.ALLOWED))
