"""Decides which workspaces a clause keeps from being installed."""

from dataclasses import dataclass

from safefix.rules.clauses import NEGATIONS, Clause
from safefix.rules.polarity import is_narrowed, is_past, lacks_object

_INSTALLING = ("install", "installed")
_AWAY = ("keepout", "omit", "prevent", "banned")
_MEANT = ("must", "intent", "everywhere", "always", "allowed", "verdict", "security", "upkeep")
_UPKEEP = ("installer", "fix", "security", "upkeep")
_REACH = 3
_LONGEST_RULE = 10


@dataclass(frozen=True)
class Exclusion:
    folders: frozenset[str]
    is_clear: bool


@dataclass(frozen=True)
class Known:
    """What a clause can refer to without naming it."""

    everything: frozenset[str]
    last: frozenset[str]
    so_far: frozenset[str]
    is_on_installing: bool
    """Whether the text around it is."""


def exclusion(clause: Clause, known: Known) -> Exclusion | None:
    if is_past(clause) or clause.has("optional", "activity", "manner") or not _is_about_installing(clause, known):
        return None
    if clause.is_condition:
        return None
    if clause.has(*NEGATIONS) and _governed_by(clause, "without"):
        return None
    excepted = frozenset().union(*(_governed_by(other, "except") for other in (clause, *clause.sentence)))
    if against := _against(clause):
        verb, is_firm = against
        # "The rest are skipped" describes one command, and would exclude a great deal.
        is_firm = is_firm and (not clause.has("others") or clause.has("never", "must", "banned", "allowed"))
        is_general = excepted and not _has_other_object(clause, verb)
        folders = _objects(clause, verb, known) - excepted or (
            known.everything - excepted if is_general else frozenset()
        )
    else:
        folders, is_firm = _left_over(clause, known, excepted)
    is_rambling = clause.unknown_between(-1, len(clause.tokens)) > _LONGEST_RULE
    is_about_a_source = not clause.has(*_AWAY) and clause.names_something_after("source")
    is_clear = is_firm and not (is_rambling or is_about_a_source or is_narrowed(clause))
    return Exclusion(folders, is_clear) if folders else None


def _is_about_installing(clause: Clause, known: Known) -> bool:
    governors = (clause.governor(place) for place in clause.places("manager"))
    if any(governor and governor.has("with", "gerund") for governor in governors):
        return False
    if clause.has(*_INSTALLING):
        return True
    if not (verbs := clause.places("touch", *_AWAY)):
        return False
    # "Excluded from the test run" says from what, whereas a plain "excluded" leaves that to the sentence.
    is_open = clause.table.is_verb_last or all(token.tags for token in clause.tokens[verbs[-1] :])
    is_open = is_open or clause.has("everywhere")
    return clause.has(*_UPKEEP) or (is_open and (known.is_on_installing or clause.sentence_has(*_INSTALLING, *_UPKEEP)))


def _against(clause: Clause) -> tuple[int, bool] | None:
    """The place of the verb with which a clause speaks against an install, and whether it orders or only describes."""
    verbs = clause.places(*_INSTALLING) or clause.places("touch")
    is_negated, is_meant = clause.has(*NEGATIONS), clause.has(*_MEANT)
    if away := clause.places("keepout", "omit"):
        is_order = is_meant or clause.has("keepout") or not clause.has("gerund", "thirdperson", "participle")
        return None if is_negated else (away[0], is_order)
    if is_negated and clause.has("prevent") and clause.places(*NEGATIONS)[0] < clause.places("prevent")[0]:
        return None
    pairs = [(cue, verb) for cue in clause.places(*NEGATIONS, *_AWAY, "without", "instead") for verb in verbs]
    near = [(cue, verb) for cue, verb in pairs if _governs(clause, cue, verb)]
    if not near:
        return (clause.places("banned")[0], True) if clause.has("banned") and not verbs and not is_negated else None
    cue, verb = min(near, key=lambda pair: abs(pair[0] - pair[1]) + (pair[1] < pair[0]))
    if clause.tokens[cue].has("without", "instead"):
        return None if is_negated or clause.has("harm") else (verb, is_meant)
    # "So npm does not install X" tells an aim, and after a comma only a result.
    is_aim = clause.has("purpose") and any(not other.tokens[-1].has("comma") for other in clause.earlier[-1:])
    return verb, is_meant or is_aim or clause.has("never", "prevent", "banned") or clause.tokens[cue].has("anything")


def _governs(clause: Clause, cue: int, verb: int) -> bool:
    if clause.tokens[cue].has("without", "instead") and not clause.table.is_verb_last:
        following = next(
            (token for token in clause.tokens[cue + 1 :] if not token.has("article", "filler", "here")), None
        )
        return bool(following and following.has("workspace", *_INSTALLING))
    # English puts no negation after its verb, whereas "installiere X nicht" does.
    is_ordered = cue <= verb or clause.table.negates_late or clause.tokens[cue].has("banned")
    is_object = cue < len(clause.tokens) - 1 and clause.tokens[cue + 1].has("workspace", "inside", "anything")
    return (is_ordered or is_object or clause.has("present")) and clause.unknown_between(cue, verb) <= _REACH


def _governed_by(clause: Clause, tag: str) -> frozenset[str]:
    folders: set[str] = set()
    for place in clause.places("workspace"):
        governor = clause.governor(place)
        # In "except for A, apps/* must not" the list has ended at the comma.
        is_after_comma = place and clause.tokens[place - 1].has("comma") and clause.tokens[place].has("group")
        if governor and governor.has(tag) and not is_after_comma:
            folders |= clause.tokens[place].workspaces
    return frozenset(folders)


def _objects(clause: Clause, verb: int, known: Known) -> frozenset[str]:
    if clause.has("others") and all(at > clause.places("others")[0] for at in clause.places("workspace")):
        return known.everything - known.so_far if known.so_far else frozenset()
    if not clause.has("workspace"):
        is_plain = clause.has(*_INSTALLING) or (clause.has("keepout") and clause.has("everywhere", "must", "security"))
        return known.last if is_plain and lacks_object(clause) else frozenset()
    named = [at for at in clause.places("workspace") if not _is_location(clause, at) and _is_near(clause, verb, at)]
    has_other_object = _has_other_object(clause, verb)
    is_passive = not clause.tokens[verb].has("install") and (clause.table.is_spaced or not has_other_object)
    after = [at for at in named if at > verb]
    before = [at for at in named if at < verb and (is_passive or not has_other_object or clause.has("prevent"))]
    return frozenset(folder for at in after or before for folder in clause.tokens[at].workspaces)


def _has_other_object(clause: Clause, verb: int) -> bool:
    following = clause.tokens[verb + 1 : verb + 2]
    return any(not token.tags or token.has("article", "topic", "desktop") for token in following)


def _is_near(clause: Clause, verb: int, place: int) -> bool:
    """A subject may stand further from its verb than an object."""
    return clause.unknown_between(verb, place) <= (_REACH if place > verb else 2 * _REACH)


def _is_location(clause: Clause, place: int) -> bool:
    """In "never install lodash in web" it is one, but "nothing under apps/" is about each of those."""
    governor = clause.governor(place)
    if not (governor and governor.has("inside")):
        return False
    before = clause.tokens[: clause.tokens.index(governor)][-1:]
    is_group = clause.tokens[place].has("group")
    return not any((token.has("anything", "noun") and is_group) or token.has("anything") for token in before)


def _left_over(clause: Clause, known: Known, excepted: frozenset[str]) -> tuple[frozenset[str], bool]:
    """For "install everything except A", "only A may be installed" and "A is installed only on request"."""
    is_rule = clause.has(*_MEANT, "here")
    if excepted and clause.has(*_INSTALLING):
        return excepted, is_rule
    if not clause.has("only") or not clause.workspaces or clause.has(*NEGATIONS):
        return frozenset(), False
    only = clause.places("only")[0]
    is_qualified = clause.places("workspace")[-1] < only and any(at > only for at in clause.places("inside"))
    is_opt_in = is_qualified or clause.sentence_has("if") or clause.has("intent")
    if is_opt_in and not clause.has("touch"):
        is_rule = clause.sentence_has("must", "intent") and clause.has(*_INSTALLING)
        return clause.workspaces if is_rule else frozenset(), is_rule
    is_beside = any(clause.unknown_between(only, place) == 0 for place in clause.places("workspace"))
    # "Of apps/*, only A may be installed" says nothing of the rest.
    groups = [token.workspaces for token in clause.tokens[:only] if token.has("group")]
    wanted = frozenset().union(*(token.workspaces for token in clause.tokens if token.workspaces not in groups))
    return (
        groups[0] if groups else known.everything
    ) - wanted if is_rule and is_beside and wanted else frozenset(), is_rule
