"""Decides what a clause says of a command or a flag that it mentions."""

from enum import Enum, auto

from safefix.rules.grammar.clauses import Clause
from safefix.rules.grammar.limits import is_past
from safefix.rules.grammar.tags import INSTALLING, MENTIONS, NEGATIONS, Tag

_NEAR = 3
"""How many unknown words may stand between a word and what it bears on."""


class Stance(Enum):
    BAN = auto()
    REQUIRE = auto()
    PRESCRIBE = auto()
    NAME = auto()
    """Only named, so that a heading, a lead-in or a table's column may decide."""
    DESCRIBE = auto()
    """Described, doubted or warned of."""
    PAST = auto()


def stance(clause: Clause, place: int) -> Stance:
    is_flag = clause.tokens[place].has(Tag.FLAG)
    if is_past(clause):
        return Stance.PAST
    if is_flag and clause.has(Tag.UNLESS) and any(c.tags >= {Tag.NEVER, Tag.FIX} for c in clause.earlier[-1:]):
        return Stance.REQUIRE
    governor = clause.governor(place, Tag.USE, Tag.PREPOSITION)
    governing = governor.tags if governor else frozenset()
    if clause.has(Tag.OPTIONAL) or Tag.REGARDLESS in governing or _is_in_condition(clause, place):
        return Stance.DESCRIBE
    if Tag.INSTEAD in governing or (clause.tags >= {Tag.IGNORE, Tag.SUGGESTS} and not clause.has(*NEGATIONS)):
        return Stance.BAN
    is_negated = _is_negated(clause, place)
    if governing & {Tag.WITHOUT, Tag.OMIT} or (
        is_flag and clause.has(Tag.OMIT, Tag.LEAVE_OUT) and not clause.has(Tag.FIX)
    ):
        return _stance_on_absence(clause, is_flag, is_negated or clause.has(Tag.NEVER))
    return Stance.BAN if is_negated else _stance_in_favour(clause, place)


def _stance_on_absence(clause: Clause, is_flag: bool, is_negated: bool) -> Stance:
    """ "Never run X without F" asks for F, and "run X without F" bans it."""
    if is_negated:
        return Stance.REQUIRE if is_flag else Stance.PRESCRIBE
    if clause.has(Tag.WARNS, Tag.DESCRIBES, Tag.DENIES, Tag.GERUND, Tag.THIRD_PERSON, *INSTALLING) or not is_flag:
        return Stance.DESCRIBE
    is_order = clause.has(Tag.ONLY, Tag.ALWAYS, Tag.MUST) or not clause.has(Tag.ALLOWED)
    is_understood = clause.has(Tag.USE, Tag.REPAIR, Tag.FIX) or all(token.tags for token in clause.tokens)
    return Stance.BAN if is_order and is_understood else Stance.DESCRIBE


def _stance_in_favour(clause: Clause, place: int) -> Stance:
    if clause.has(Tag.WARNS, Tag.DESCRIBES, Tag.SUGGESTS, Tag.BECAUSE) or _negations(clause, place):
        return Stance.DESCRIBE
    if clause.tokens[place].has(Tag.FLAG) and _is_demanded(clause):
        return Stance.REQUIRE
    return Stance.PRESCRIBE if _is_prescribed(clause, place) else Stance.NAME


def _is_in_condition(clause: Clause, place: int) -> bool:
    """In "when advisories appear run X" the condition has ended, though no comma says so."""
    if not clause.is_condition:
        return False
    if place < 2 or not clause.table.is_spaced:
        return True
    before, verb = clause.tokens[place - 2 : place]
    is_order = verb.has(Tag.USE) and not verb.has(Tag.GERUND, Tag.PARTICIPLE, Tag.THIRD_PERSON)
    return not is_order or before.has(Tag.IF, Tag.SUBJECT, Tag.MUST, Tag.FILLER, *NEGATIONS)


def _is_negated(clause: Clause, place: int) -> bool:
    negations = _negations(clause, place)
    if clause.has(Tag.BANNED):
        return not negations or clause.has(Tag.NEVER)
    if not negations or clause.has(Tag.THIRD_PERSON):
        return False
    if clause.has(Tag.ALLOWED, Tag.RULE) and not clause.has(Tag.WARNS, Tag.DESCRIBES):
        # "X is not safe" is a verdict, and "X will not work safely" a description.
        return all(clause.tokens[at].has(Tag.COPULA) or not clause.tokens[at].has(Tag.DENIES) for at in negations) and (
            clause.unknown_between(negations[0], clause.places(Tag.ALLOWED, Tag.RULE)[-1]) == 0 or clause.has(Tag.NEVER)
        )
    return clause.tags >= {Tag.OURS, Tag.DENIES, Tag.USE} or any(_orders(clause, at, place) for at in negations)


def _negations(clause: Clause, place: int) -> list[int]:
    """Those that can bear on a place: in "run X not Y" and "run X for what needs no review", none bears on X."""
    negations = clause.places(*NEGATIONS)
    if clause.table.is_verb_last or not any(verb < place for verb in clause.places(Tag.USE)):
        return negations
    last = max(clause.places(*MENTIONS))
    return [at for at in negations if at < place or (at > last and clause.unknown_between(place, at) <= 1)]


def _orders(clause: Clause, negation: int, place: int) -> bool:
    """Whether a negation forbids the use of what stands at a place."""
    token = clause.tokens[negation]
    is_firm = token.has(Tag.NEVER) or clause.has(Tag.MUST)
    if token.has(Tag.DENIES) and not is_firm:
        return token.has(Tag.COPULA) and clause.has(Tag.USE)
    # "X must not install A" is about A.
    if clause.has(Tag.WORKSPACE) and any(at >= negation for at in clause.places(*INSTALLING)):
        return False
    if any(clause.unknown_between(negation, verb) <= _NEAR * is_firm for verb in clause.places(Tag.USE)):
        return True
    if clause.has(Tag.OTHER_VERB, Tag.REPAIR, Tag.WARNS, Tag.DESCRIBES, Tag.NEEDS) or (
        clause.has(Tag.COPULA) and not is_firm
    ):
        return False
    # "X must not be supplied" has no object, whereas "X must not replace lodash" has.
    following = clause.tokens[negation + 1 : negation + 3] if negation > place else []
    has_own_object = any(not other.tags for other in following) and not following[0].has(Tag.COPULA)
    return not has_own_object and clause.unknown_between(negation, place) <= (2 if token.has(Tag.NEVER) else 0)


def _is_demanded(clause: Clause) -> bool:
    if clause.has(Tag.ALWAYS) or clause.tags >= {Tag.ONLY, Tag.WITH}:
        return True
    is_needed = clause.has(Tag.MUST, Tag.NEEDS) and (clause.has(Tag.EVERY, Tag.COPULA) or clause.sentence_has(Tag.FIX))
    return is_needed or clause.tags >= {Tag.USE, Tag.EVERY}


def _is_prescribed(clause: Clause, place: int) -> bool:
    """By an order before it ("run X") or a verdict after it ("X is fine", "X should be run")."""
    if clause.has(Tag.THIRD_PERSON):
        return False
    # In some languages the verb of an order follows its object.
    verbs = (Tag.USE, Tag.REPAIR) if clause.table.negates_late or not clause.table.is_spaced else ()
    # "Running X ..." opens a description, whereas "... by running X" closes an instruction.
    is_an_order = not clause.tokens[0].has(Tag.GERUND)
    before = [at for at in clause.places(*verbs, Tag.USE, Tag.ALLOWED, Tag.MUST) if at < place and is_an_order]
    after = [at for at in clause.places(Tag.ALLOWED, Tag.PARTICIPLE, *verbs) if at > place]
    # "Sort it out with X", "our fix is X", "to repair it: X".
    links = (Tag.WITH, Tag.COPULA, *([Tag.COLON] if clause.has(Tag.REPAIR) else []))
    is_the_means = place > 1 and clause.tokens[place - 1].has(*links) and not clause.has(Tag.PURPOSE)
    return (
        is_the_means
        or any(clause.unknown_between(at, place) <= _NEAR + 1 for at in before)
        or any(clause.unknown_between(at, place) <= (_NEAR if verbs else 0) for at in after)
    )


def lacks_object(clause: Clause) -> bool:
    """Whether a clause speaks of what came before it, as "never run it" and "and must not be installed" do."""
    if clause.has(*MENTIONS, Tag.OTHER_VERB, Tag.OTHER_TOOL, Tag.OTHERS):
        return False
    if clause.table.is_verb_last:
        return not clause.has(Tag.OBJECT)
    verbs = clause.places(Tag.USE, *INSTALLING, Tag.LEAVE_OUT, Tag.OMIT) or clause.places(
        *NEGATIONS, Tag.BANNED, Tag.ALWAYS
    )
    if not verbs:
        return False
    after = next((token for token in clause.tokens[verbs[-1] + 1 :] if not token.has(Tag.ARTICLE)), None)
    if after and (not after.tags or after.has(Tag.DEPENDENCIES, Tag.REPAIR, Tag.ANYTHING)):
        return False
    subject = clause.tokens[: min(verbs + clause.places(*NEGATIONS))]
    is_introduced = any(token.has(Tag.PREPOSITION, Tag.ROUTINE, Tag.PRONOUN) for token in subject)
    return is_introduced or not clause.table.is_spaced or all(token.tags for token in subject)
