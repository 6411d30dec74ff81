"""Decides which workspaces a clause keeps from being installed."""

from dataclasses import dataclass

from safefix.rules.clauses import NEGATIONS, Clause
from safefix.rules.polarity import is_narrowed, is_past, lacks_object

_INSTALLING = ("install", "installed")
_AWAY = ("keepout", "omit", "prevent", "banned")
_REACH = 3


@dataclass(frozen=True)
class Exclusion:
    folders: frozenset[str]
    is_clear: bool


@dataclass(frozen=True)
class Known:
    """The workspaces that a clause can refer to without naming them."""

    everything: frozenset[str]
    last: frozenset[str]
    so_far: frozenset[str]


def exclusion(clause: Clause, known: Known) -> Exclusion | None:
    if is_past(clause) or clause.has("optional", "activity", "manner") or not _is_about_installing(clause):
        return None
    if clause.has("if") and not clause.has("never"):
        return None
    excepted = _excepted(clause)
    firmness = _firmness(clause)
    if firmness is None:
        folders, firmness = _left_over(clause, known, excepted)
    else:
        folders = (_objects(clause, known) or (known.everything if excepted else frozenset())) - excepted
    return Exclusion(folders, firmness and not is_narrowed(clause)) if folders else None


def _is_about_installing(clause: Clause) -> bool:
    governors = (clause.governor(place) for place in clause.places("manager"))
    if any(governor and governor.has("with", "gerund") for governor in governors):
        return False
    if clause.has(*_INSTALLING):
        return True
    return clause.has("touch", "keepout", "omit", "banned") and clause.sentence_has(
        *_INSTALLING, "installer", "fix", "topic"
    )


def _firmness(clause: Clause) -> bool | None:
    """Whether a clause that speaks against an install orders or only describes. None if it is not against one."""
    is_negated = clause.has(*NEGATIONS)
    is_meant = clause.has("must", "intent", "everywhere", "always", "allowed", "verdict")
    if clause.has(*_AWAY):
        if is_negated:
            return None if clause.has("omit", "keepout") else True
        return is_meant or not clause.has("omit") or clause.sentence_has("fix", "security", "because", *_INSTALLING)
    if is_negated:
        return clause.has("never") or is_meant or (clause.has("purpose") and clause.has(*_INSTALLING))
    governors = (clause.governor(place) for place in clause.places("workspace", "install"))
    if any(governor and governor.has("without", "instead") for governor in governors):
        return is_meant or clause.has("fix", "security")
    return None


def _excepted(clause: Clause) -> frozenset[str]:
    folders: set[str] = set()
    for other in clause.sentence or [clause]:
        for place in other.places("workspace"):
            governor = other.governor(place)
            is_after_comma = place and other.tokens[place - 1].has("comma") and other.tokens[place].has("group")
            if governor and governor.has("except") and not is_after_comma:
                folders |= other.tokens[place].workspaces
    return frozenset(folders)


def _objects(clause: Clause, known: Known) -> frozenset[str]:
    if clause.has("others"):
        return known.everything - known.so_far if known.so_far else frozenset()
    named = [place for place in clause.places("workspace") if not _is_location(clause, place)]
    if not clause.has("workspace"):
        return known.last if lacks_object(clause) else frozenset()
    cues = clause.places(*NEGATIONS, *_AWAY, "without", "instead")
    verbs = clause.places(*_INSTALLING) or clause.places("touch", *_AWAY)
    verb = min(verbs, key=lambda at: min(abs(at - cue) + (at < cue) for cue in cues))
    after = [at for at in named if at > min(verb, max(cues)) and clause.unknown_between(verb, at) <= _REACH]
    following = clause.tokens[verb + 1 : verb + 2]
    has_other_object = any(not token.tags or token.has("article", "topic", "desktop") for token in following)
    is_passive = not clause.tokens[verb].has("install") and (clause.table.is_spaced or not has_other_object)
    before = [at for at in named if at < verb and (is_passive or not has_other_object or clause.has("prevent"))]
    return frozenset(folder for at in after or before for folder in clause.tokens[at].workspaces)


def _is_location(clause: Clause, place: int) -> bool:
    """ "Never install lodash in web" is not about web, but "nothing under apps/" is about each of them."""
    governor = clause.governor(place)
    if not (governor and governor.has("inside")):
        return False
    before = clause.tokens[: clause.tokens.index(governor)][-1:]
    return not any(
        token.has("anything") or (token.has("noun") and clause.tokens[place].has("group")) for token in before
    )


def _left_over(clause: Clause, known: Known, excepted: frozenset[str]) -> tuple[frozenset[str], bool]:
    """For "install everything except A", "only A may be installed" and "A is installed only on request"."""
    is_rule = clause.has("must", "always", "allowed", "everywhere", "here", "intent")
    if excepted and clause.has(*_INSTALLING):
        return excepted, is_rule
    named = frozenset(folder for token in clause.tokens for folder in token.workspaces)
    if not clause.has("only") or not named:
        return frozenset(), False
    only = clause.places("only")[0]
    is_opt_in = clause.sentence_has("if", "intent") or any(
        token.has("inside") for token in clause.tokens[only + 1 :][:2]
    )
    if is_opt_in and not clause.has("touch"):
        return named, clause.sentence_has("must", "intent") and clause.has(*_INSTALLING)
    return known.everything - named, is_rule
