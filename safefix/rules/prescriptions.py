"""Decides whether the text prescribes a fix command. What only describes it, or warns of it, does not."""

import re
from collections.abc import Iterator
from dataclasses import replace

from safefix.model.rule import RuleKind
from safefix.rules import tools
from safefix.rules.commands import ManagerCall
from safefix.rules.context import is_in_product
from safefix.rules.grammar.stance import Stance
from safefix.rules.grammar.statements import Statement
from safefix.rules.grammar.tags import LIST_JOINTS, Tag
from safefix.rules.grammar.vocabulary import tags_of
from safefix.rules.passage import Claim, Voice
from safefix.rules.scan.origins import is_for_any_project

_NAMING_FLAGS = tools.WORKSPACE_FLAGS | tools.FOLDER_FLAGS | {"--upgrade-package"}
_BESIDE_A_LISTED_COMMAND = (Tag.DEPENDENCIES, Tag.OTHER_TOOL, Tag.FILLER, Tag.ONLY, Tag.COLON, Tag.STOP, *LIST_JOINTS)
_PLACEHOLDER = re.compile(r"[$<{]|^[A-Z_]*$")


def prescription(path: str, statement: Statement, command: ManagerCall, is_placed: bool) -> Iterator[Claim]:
    passage, clause = statement.passage, statement.clause
    if statement.verdict not in (Stance.PRESCRIBE, Stance.NAME) or passage.voice is Voice.HEADING:
        return
    if any(Tag.LESSON in tags_of(heading) for heading in passage.headings):
        return
    if any(_PLACEHOLDER.search(flag.value) for flag in command.flags if flag.name in _NAMING_FLAGS):
        return
    if carries_a_flag(statement) and (not clause.has(Tag.WITH, Tag.WITHOUT) or clause.has(Tag.EVERY)):
        return
    is_forced = any(flag.name == "--force" for flag in command.flags)
    is_generic = len(command.options) == is_forced
    if statement.verdict is Stance.NAME and not _is_listed(statement):
        if is_forced:
            return
        doubt = "it names the command without prescribing it"
    elif _is_warned_of(statement, is_forced):
        doubt = "the text warns of it"
    elif is_generic and (is_in_product(path, passage) or is_for_any_project(path)):
        doubt = "it may be meant for other projects"
    else:
        doubt = ""
    with_it = (
        clause.tokens[at].flag for at in clause.places(Tag.FLAG) if (by := clause.governor(at)) and by.has(Tag.WITH)
    )
    command = replace(command, flags=tuple(dict.fromkeys((*command.flags, *filter(None, with_it)))))
    is_vague = not is_placed or (passage.voice in (Voice.MESSAGE, Voice.COMMENT) and not command.options)
    yield Claim(RuleKind.COMMAND, str(command), command.manager, doubt, is_vague=is_vague)


def _is_listed(statement: Statement) -> bool:
    """Whether a command that is only named stands as one to run: alone, as a list's item or after a label."""
    passage, clause = statement.passage, statement.clause
    if passage.voice is Voice.COMMENT:
        return passage.is_item and bool(passage.lead)
    is_alone = all(token.has(*_BESIDE_A_LISTED_COMMAND) for token in clause.tokens)
    place = clause.tokens.index(statement.token)
    ends_clause = all(token.has(Tag.STOP) for token in clause.tokens[place + 1 :])
    return is_alone or (ends_clause and place > 0 and clause.tokens[place - 1].has(Tag.COLON))


def _is_warned_of(statement: Statement, is_forced: bool) -> bool:
    """A forced fix is doubted at any warning near it, and another only if it is merely named before one."""
    passage = statement.passage
    if passage.voice is Voice.EXECUTED:
        return is_forced and Tag.WITHDRAWN in tags_of(passage.context)
    if is_forced:
        warnings = {Tag.WARNS, Tag.NOT, Tag.NEVER, Tag.BANNED, Tag.ONLY}
        frames = (passage.lead, *passage.verdicts, *passage.headings[-1:])
        return statement.sentence.is_near(*warnings) or any(tags_of(text) & warnings for text in frames)
    remarks = [other.tags for other in statement.clause.later] + [tags_of(text) for text in passage.verdicts]
    remarks = [tags for tags in remarks if not tags & {Tag.IF, Tag.REPAIR, Tag.ALLOWED}]
    return statement.verdict is Stance.NAME and any(tags & {Tag.WARNS, Tag.DENIES, Tag.PAST} for tags in remarks)


def carries_a_flag(statement: Statement) -> bool:
    """In "never pass F to X" the order is about the flag, whereas "never use F or X" bans both."""
    clause = statement.clause
    place = clause.tokens.index(statement.token)
    for flag in clause.places(Tag.FLAG) or (clause.places(Tag.FLAG_WORD) if clause.has(Tag.FOLLOWING) else ()):
        between = clause.tokens[min(flag, place) + 1 : max(flag, place)]
        links = [
            token for token in between if not token.has(Tag.FLAG_WORD, Tag.ARTICLE, Tag.FLAG) and not token.command
        ]
        is_listed = links and links[0].has(*LIST_JOINTS) and not any(t.has(Tag.WITH, Tag.WITHOUT) for t in links)
        if not is_listed and not any(token.has(Tag.REGARDLESS) for token in links):
            return True
    return False
