"""Takes one file through the steps: passages, directives, statements, claims."""

import posixpath
import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace

from safefix.model.project import ROOT
from safefix.model.rule import Hint, Rule, RuleKind, Source
from safefix.rules import directives, formats, tools
from safefix.rules.constraints import Constraints, unclear_ban
from safefix.rules.context import is_foreign, is_history, is_in_a_record, tags_around
from safefix.rules.grammar.exclusions import Exclusion
from safefix.rules.grammar.mentions import Mentions
from safefix.rules.grammar.stance import Stance
from safefix.rules.grammar.statements import Statement, Statements
from safefix.rules.grammar.tags import Tag
from safefix.rules.names import Names
from safefix.rules.passage import Claim, File, Passage, Voice
from safefix.rules.places import Places
from safefix.rules.prescriptions import carries_a_flag, prescription
from safefix.rules.scan.origins import is_for_end_users

_CALLS_SAFEFIX = re.compile(r"safefix (?:audit|run)|`safefix`|(?i:run|use) safefix")
_LESSON = re.compile(r"(?i)\byou(?:'ll| will) learn|\bin this (?:tutorial|lesson|article|post|chapter|workshop|course)")
_NEIGHBOURS = 3
_MAX_PASSAGE = 20_000
_MOST_TOOLS = 2
_MOST_MENTIONS = 2


def read_file(file: File, names: Names, places: Places) -> Iterator[Rule | Claim | Hint]:
    """A Rule or a Hint for each directive, and a Claim for each statement in prose or code."""
    passages = [passage for passage in formats.passages(file) if _is_in_focus(passage, file)]
    exact = {passage: found for passage in passages if (found := directives.directive(passage))}
    for passage, (keyword, value) in exact.items():
        if keyword != directives.IGNORE_FILE:
            yield from directives.rules_of(keyword, value, file.path, passage)
    if (
        directives.IGNORE_FILE in dict(exact.values())
        or is_for_end_users(file.path)
        or _LESSON.search(file.text, 0, 400)
    ):
        return
    reader = Statements(Mentions(names, file.scripts, names.containing(file.path)), names.folders)
    statements = list(reader.of([passage for passage in passages if passage not in exact]))
    constraints, claims = Constraints(file, places, statements), []
    for statement in (each for each in statements if each.verdict is not Stance.PAST and not is_history(each.passage)):
        source = Source(file.path, statement.line, f"{statement.sentence.quote} {statement.remark}".strip())
        doubt = "its page is a report, a plan or a lesson" if is_in_a_record(file.path, statement.passage) else ""
        for claim in _claims(file.path, statement, constraints, places):
            claims.append(replace(claim, source=source, doubt=claim.doubt or doubt))
    yield from _reconciled(claims, file)


def _is_in_focus(passage: Passage, file: File) -> bool:
    """A comment next to an anchor matters only where there is a fix for it to speak of."""
    margin = _NEIGHBOURS if file.has_commands or passage.voice is not Voice.COMMENT else 0
    at = bisect_left(file.focus, passage.line - margin)
    is_near = at < len(file.focus) and file.focus[at] <= passage.last_line + margin
    return (is_near or bool(passage.words)) and len(passage.text) < _MAX_PASSAGE


def _is_about_something_else(path: str, statement: Statement, places: Places) -> bool:
    """An install that is not banned says nothing of the fix, and neither does a command for another project."""
    if statement.token.has(Tag.INSTALLER) and statement.verdict is not Stance.BAN:
        return True
    written = statement.token.command
    is_ours = written and places.selects_ours(written)
    return not is_ours and is_foreign(path, statement.passage, statement.sentence.with_the_one_before)


def _claims(path: str, statement: Statement, constraints: Constraints, places: Places) -> Iterator[Claim]:
    passage, flag, written = statement.passage, statement.token.flag, statement.token.command
    if isinstance(statement.verdict, Exclusion):
        yield from constraints.exclusion(statement, statement.verdict)
    elif _is_about_something_else(path, statement, places):
        return
    elif flag:
        yield from constraints.flag(statement, flag)
    elif written and not (written.form and written.form.is_general and Tag.SECURITY not in tags_around(passage)):
        # A workspace's README speaks of commands that are run in that workspace.
        folder, name = posixpath.split(path)
        is_scoped = written.folder != ROOT or any(each.name in tools.SCOPE_FLAGS for each in written.flags)
        is_at_home = passage.folder == ROOT and not is_scoped and name.lower().startswith("readme")
        if not (
            settled := places.settle(written, folder if is_at_home and places.is_folder(folder) else passage.folder)
        ):
            return
        command, is_placed = settled
        if statement.verdict is Stance.BAN and not (carries_a_flag(statement) or command.operands):
            yield from constraints.ban(statement, replace(command, folder=written.folder))
        elif command.form and statement.verdict is not Stance.BAN and not tools.OUTPUT.search(passage.text):
            yield from (claim for option in command.options for claim in unclear_ban(statement, option))
            yield from prescription(path, statement, command, is_placed)


def _reconciled(claims: list[Claim], file: File) -> Iterator[Claim]:
    """Reads one file's claims in the light of each other. "Run safefix, never npm audit fix" does not stop safefix."""
    commands = [claim for claim in claims if claim.kind is RuleKind.COMMAND]
    exact = {claim.value for claim in commands if not claim.is_vague and not claim.doubt}
    banned = {claim.value for claim in claims if claim.kind is RuleKind.FORBID_FLAG and not claim.doubt}
    is_a_survey = len({claim.tool for claim in commands}) > _MOST_TOOLS
    # A page that keeps naming the command without prescribing it explains it.
    doubt = "its page explains the command" if sum(bool(claim.doubt) for claim in commands) > _MOST_MENTIONS else ""
    for claim in claims:
        if claim.kind is RuleKind.COMMAND:
            is_a_vaguer_copy = claim.is_vague and exact and claim.value not in exact
            if not (is_a_survey or is_a_vaguer_copy or banned.intersection(claim.value.split())):
                yield replace(claim, doubt=claim.doubt or doubt)
        elif claim.kind is not RuleKind.FORBID_FIX or not _CALLS_SAFEFIX.search(file.text):
            yield claim
