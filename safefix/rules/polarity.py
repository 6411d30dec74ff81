"""Decides what a clause says of a command or a flag that it mentions."""

from enum import Enum, auto

from safefix.rules.clauses import NEGATIONS, Clause

_NEAR = 3


class Stance(Enum):
    BAN = auto()
    REQUIRE = auto()
    USE = auto()
    NEUTRAL = auto()
    """Only named, so that a heading, a lead-in or a table's column may decide."""
    UNCLEAR = auto()
    """Described, doubted or warned of."""
    PAST = auto()


def is_past(clause: Clause) -> bool:
    """ "Fixed with X" tells of the past, and "advisories are fixed with X" does not."""
    is_report = (
        clause.table.is_spaced and clause.has("participle") and not clause.has("present", "must", "never", "always")
    )
    is_subordinate = clause.has("because", "relative")
    withdrawn = clause.has("withdrawn") or (not is_subordinate and _is_withdrawn_later(clause))
    # Slavic languages say "so that it is not installed" with a past form.
    is_aim = clause.tokens[0].tags >= {"purpose", "intent"}
    return (
        (clause.has("past") and not is_aim)
        or clause.has("question")
        or withdrawn
        or (is_report and not clause.has("prevent", "not"))
    )


def _is_withdrawn_later(clause: Clause) -> bool:
    """ "The rule against X, which dates from 2020, no longer applies." """
    later = [other for other in clause.sentence if other.tokens[0].start > clause.tokens[0].start]
    return any(other.has("withdrawn") and not other.has("mention", "because", "if") for other in later[:1])


def stance(clause: Clause, place: int) -> Stance:
    if is_past(clause):
        return Stance.PAST
    if _is_the_condition_of_a_ban(clause, place):
        return Stance.REQUIRE
    if clause.has("optional") or _is_in_condition(clause, place):
        return Stance.UNCLEAR
    governor = clause.governor(place, "use", "inside")
    if governor and governor.has("regardless"):
        return Stance.UNCLEAR
    if (governor and governor.has("instead")) or (
        clause.tags >= {"dismiss", "reported"} and not clause.has(*NEGATIONS)
    ):
        return Stance.BAN
    is_negated = _is_negated(clause, place)
    is_flag = clause.tokens[place].has("flag")
    if (governor and governor.has("without", "omit")) or (
        is_flag and clause.has("omit", "keepout") and not clause.has("fix")
    ):
        return _stance_on_absence(clause, is_negated or clause.has("never"), is_flag)
    if is_negated:
        return Stance.BAN
    return _stance_in_favour(clause, place)


def _stance_in_favour(clause: Clause, place: int) -> Stance:
    if (
        clause.has("harm", "reported", "because")
        or (clause.has("lets") and not clause.has("we", "ours"))
        or _negations_of(clause, place)
    ):
        return Stance.UNCLEAR
    if clause.tokens[place].has("flag") and _is_demanded(clause):
        return Stance.REQUIRE
    is_routine = clause.sentence_has("automation", "security", "ours") or any(
        at > place for at in clause.places("every")
    )
    if clause.has("thirdperson") and not is_routine:
        return Stance.UNCLEAR
    return Stance.USE if _is_prescribed(clause, place) else Stance.NEUTRAL


def _is_the_condition_of_a_ban(clause: Clause, place: int) -> bool:
    """As the flag is in "never run X unless you pass F"."""
    is_banned = any(other.has("never", "banned") and other.has("topic") for other in clause.sentence)
    return is_banned and clause.tokens[0].tags >= {"if", "caveat"} and clause.tokens[place].has("flag")


def _is_in_condition(clause: Clause, place: int) -> bool:
    """In "when advisories appear run X" the condition has ended, though no comma says so."""
    if not clause.is_condition:
        return False
    before = clause.tokens[max(0, place - 2) : place]
    is_order = len(before) == 2 and before[1].has("use") and not before[1].has("gerund", "participle", "thirdperson")
    return not (
        is_order and clause.table.is_spaced and not before[0].has("if", "subject", "must", "filler", *NEGATIONS)
    )


def _stance_on_absence(clause: Clause, is_negated: bool, is_flag: bool) -> Stance:
    """ "Never run X without F" asks for F, and "run X without F" bans it."""
    if is_negated:
        return Stance.REQUIRE if is_flag else Stance.USE
    is_order = not clause.has("harm", "install", "installed", "gerund", "denies", "allowed") or clause.has(
        "only", "always"
    )
    is_aside = all(token.tags for token in clause.tokens)
    return Stance.BAN if is_flag and is_order and (clause.has("use", "repair", "fix") or is_aside) else Stance.UNCLEAR


def _is_negated(clause: Clause, place: int) -> bool:
    negations = _negations_of(clause, place)
    if clause.has("banned"):
        return not negations or clause.has("never")
    if not negations:
        return False
    if clause.has("allowed", "verdict") and not clause.has("harm"):
        return True
    if clause.has("ours", "we") and clause.has("use") and clause.has("denies"):
        return True
    return not clause.has("thirdperson") and any(_orders(clause, negation, place) for negation in negations)


def _negations_of(clause: Clause, place: int) -> list[int]:
    """Those that can bear on a place: in "run X not Y" and "run X for what needs no review", none bears on X."""
    negations = clause.places(*NEGATIONS)
    if clause.table.is_verb_last or not any(verb < place for verb in clause.places("use")):
        return negations
    mentions = clause.places("mention")
    return [
        at
        for at in negations
        if at < place or (clause.unknown_between(place, at) <= 1 and max(mentions, default=0) < at)
    ]


def _orders(clause: Clause, negation: int, place: int) -> bool:
    token = clause.tokens[negation]
    is_firm = token.has("never") or clause.has("must")
    if token.has("denies") and not is_firm:
        return token.has("present") and clause.has("use")
    # "X must not install A" is about A.
    verbs = clause.places("use", *(() if clause.has("workspace") else ("touch",)))
    if any(at > negation for at in clause.places("install", "installed", "touch")) and clause.has("workspace"):
        verbs = [verb for verb in verbs if verb > negation]
        if not verbs:
            return False
    if any(clause.unknown_between(negation, verb) <= (_NEAR if is_firm else 0) for verb in verbs):
        return True
    if clause.has("activity", "repair", "harm", "needs") or (clause.has("present") and not is_firm):
        return False
    has_own_object = negation > place and any(not token.tags for token in clause.tokens[negation + 1 :][:2])
    return not has_own_object and clause.unknown_between(negation, place) <= (2 if token.has("never") else 0)


def _is_demanded(clause: Clause) -> bool:
    if clause.has("always") or (clause.has("only") and clause.has("with")):
        return True
    return (clause.has("must", "needs") and (clause.has("every", "present") or clause.sentence_has("fix"))) or (
        clause.has("use") and clause.has("every")
    )


def _is_prescribed(clause: Clause, place: int) -> bool:
    # "Running X ..." opens a description, whereas "... by running X" closes an instruction.
    if clause.tokens[0].has("gerund") and not clause.has("allowed", "repair"):
        return False
    if place and clause.tokens[place - 1].has("present"):
        return True
    cues = clause.places("use", "repair", "allowed", "must", "always")
    return any(clause.unknown_between(cue, place) <= 2 * _NEAR for cue in cues)


def is_narrowed(clause: Clause) -> bool:
    """Whether a ban holds only in some place or at some time."""
    is_limited = any(other.has("limit") for other in (*clause.earlier, clause))
    if is_limited and not clause.sentence_has("everywhere") and not clause.has("here"):
        return True
    at = next((index for index, other in enumerate(clause.sentence) if other is clause), 0)
    conditions = [
        other for other in clause.sentence[max(0, at - 1) : at + 2] if other.has("if") and not other.has("caveat")
    ]
    return any(other.has("limit") or not _is_any_fix(other) for other in conditions)


def _is_any_fix(condition: Clause) -> bool:
    """Whether a condition only names the occasion, as "when you update dependencies" does."""
    is_activity = condition.has("topic") and not condition.has("present", "past", "harm")
    return is_activity or condition.has("security", "flag", "repair", "reported", "here")


def lacks_object(clause: Clause) -> bool:
    """Whether a clause speaks of what came before it, as "never run it" and "and must not be installed" do."""
    if clause.has("mention"):
        return False
    if clause.table.is_verb_last:
        return not clause.has("object", "activity")
    verbs = clause.places("use", "install", "installed", "keepout", "omit", "touch") or clause.places(
        *NEGATIONS, "banned", "always"
    )
    if not verbs or clause.has("activity", "othertool"):
        return False
    after = next((token for token in clause.tokens[verbs[-1] + 1 :] if not token.has("article")), None)
    if after and (not after.tags or after.has("topic", "repair")) and not after.has("noun"):
        return False
    before = clause.tokens[: min(verbs + clause.places(*NEGATIONS))]
    is_introduced = any(token.has("inside", "everywhere", "pronoun") for token in before) or not clause.table.is_spaced
    return is_introduced or clause.has("pronoun") or all(token.tags for token in before)
