"""Holds each statement of a constraint to its anchor. One that falls short gets a doubt, and is only proposed."""

from collections.abc import Iterator

from safefix.model.project import ROOT
from safefix.model.rule import RuleKind
from safefix.rules import tools
from safefix.rules.commands import Flag, ManagerCall
from safefix.rules.grammar.exclusions import Exclusion
from safefix.rules.grammar.limits import is_limited
from safefix.rules.grammar.stance import Stance
from safefix.rules.grammar.statements import Statement
from safefix.rules.grammar.tags import Tag
from safefix.rules.grammar.vocabulary import tags_of
from safefix.rules.passage import Claim, File, Passage, Voice
from safefix.rules.places import Places
from safefix.rules.scan.origins import is_one_build

_CODE_LINES = 8
"""How far below a comment its code may reach."""
_LIMITED = "it holds only in some cases"
_UNCLEAR = "it is no plain order"


class Constraints:
    def __init__(self, file: File, places: Places, statements: list[Statement]) -> None:
        self._path, self._lines, self._places, self._statements = file.path, file.text.split("\n"), places, statements

    def _code_lines(self, passage: Passage) -> range:
        """The lines of the code that a comment is about: its own, and those below up to a blank line."""
        below = self._lines[passage.last_line : passage.last_line + _CODE_LINES]
        length = next((at for at, line in enumerate(below) if at and not line.strip()), len(below))
        return range(passage.line, passage.last_line + length + 1 if passage.voice is Voice.COMMENT else 0)

    def _is_beside(self, statement: Statement, *tags: Tag) -> bool:
        """Whether a command stands in the sentence, in the one next to it, or in the code that it comments on."""
        code, lead = self._code_lines(statement.passage), statement.passage.lead
        others = (other for other in self._statements if other.token.has(*tags))
        return statement.sentence.is_near(*tags) or any(o.line in code or o.passage.text == lead for o in others)

    def exclusion(self, statement: Statement, found: Exclusion) -> Iterator[Claim]:
        passage, clause = statement.passage, statement.clause
        text = "\n".join([statement.sentence.quote, *(self._lines[line - 1] for line in self._code_lines(passage))])
        is_beside = self._is_beside(statement, Tag.FIX, Tag.INSTALLER) or tools.INSTALL_ARGUMENTS.search(text)
        if not (is_beside or clause.sentence_has(Tag.INSTALL)) or (
            passage.voice is Voice.MESSAGE and not found.is_order
        ):
            return
        is_about_security = Tag.SECURITY in tags_of(passage.text) or self._is_beside(statement, Tag.FIX)
        if not found.names:
            doubt = f"{_UNCLEAR} that names the workspace exactly"
        elif not is_beside and not (found.is_order and all(map(self._places.is_folder, found.names))):
            doubt = "it is no direct order about the folder, and no package manager's command stands beside it"
        elif is_one_build(self._path) and not (is_about_security or clause.sentence_has(Tag.ROUTINE)):
            doubt = "it may hold only for that image or job"
        else:
            doubt = _LIMITED if _is_qualified(statement) else ""
        yield from (Claim(RuleKind.EXCLUDE, folder, "", doubt, is_about_security) for folder in sorted(found.folders))

    def flag(self, statement: Statement, flag: Flag) -> Iterator[Claim]:
        clause, sentence = statement.clause, statement.sentence
        is_for_another_task = clause.has(Tag.OTHER_TOOL, Tag.OTHER_VERB) or flag.name not in tools.FLAGS
        if flag.selects_a_workspace or (is_for_another_task and not clause.has(Tag.FIX)):
            return
        is_beside = self._is_beside(statement, Tag.FIX)
        if statement.verdict not in (Stance.BAN, Stance.REQUIRE):
            yield from unclear_ban(statement, flag) if is_beside else ()
            return
        kind = RuleKind.FORBID_FLAG if statement.verdict is Stance.BAN else RuleKind.REQUIRE_FLAG
        is_close = any(
            each.token.has(Tag.FIX) and abs(each.line - statement.line) <= _CODE_LINES for each in self._statements
        )
        if _is_unlikely(kind, flag, statement) or not (is_beside or _may_be_for_a_fix(statement, flag, is_close)):
            return
        if not is_beside:
            doubt = "no fix command stands beside it"
        elif not sentence.has(Tag.FIX) and sentence.has(Tag.OTHER_TOOL, Tag.INSTALLER):
            doubt = "it may be about another command"
        else:
            doubt = _LIMITED if _is_qualified(statement) else ""
        programs = {token.command.manager for token in clause.tokens if token.command}
        yield Claim(kind, flag.rule_value, programs.pop() if len(programs) == 1 else "", doubt)

    def ban(self, statement: Statement, command: ManagerCall) -> Iterator[Claim]:
        """A ban on a command with flags is a ban on those flags."""
        flags = [flag for flag in command.options if flag.name not in tools.SCOPE_FLAGS] or list(command.options)
        flags = [flag for flag in flags if flag.name == "--force"] or flags
        doubt = _LIMITED if _is_qualified(statement) or len(flags) > 1 else ""
        if any(flag.selects_a_workspace for flag in flags):
            folders = sorted(self._places.selected(command))
            yield from (Claim(RuleKind.EXCLUDE, folder, "", "it bans only one command") for folder in folders)
        elif not command.form:
            values = [flag.rule_value for flag in flags if flag.name in tools.FLAGS and not doubt]
            yield from (Claim(RuleKind.FORBID_FLAG, each, command.manager, "it is about an install") for each in values)
        elif flags:
            yield from (Claim(RuleKind.FORBID_FLAG, flag.rule_value, command.manager, doubt) for flag in flags)
        elif command.manager in self._places.managers:
            is_plain = not doubt and command.folder == ROOT and _is_unqualified_order(statement)
            yield Claim(RuleKind.FORBID_FIX, "", command.manager, "" if is_plain else _LIMITED)


def unclear_ban(statement: Statement, flag: Flag) -> Iterator[Claim]:
    """A flag beside a fix and the words of a ban, in a form that is not understood."""
    is_against = statement.clause.has(Tag.NEVER, Tag.BANNED, Tag.OMIT) and statement.token.has(Tag.FLAG)
    if flag.name == "--force" and statement.verdict is not Stance.PRESCRIBE:
        is_against = statement.sentence.has(Tag.NEVER, Tag.BANNED) or statement.clause.has(Tag.NOT, Tag.DENIES)
    if is_against and not statement.clause.has(Tag.OPTIONAL):
        yield Claim(RuleKind.FORBID_FLAG, flag.rule_value, "", _UNCLEAR)


def _is_unlikely(kind: RuleKind, flag: Flag, statement: Statement) -> bool:
    """A misreading must not demand the dangerous flag, or ban a careful one."""
    if kind is RuleKind.REQUIRE_FLAG:
        return flag.name == "--force"
    return flag.name in tools.CAREFUL_FLAGS and not statement.clause.has(Tag.NEVER, Tag.BANNED, Tag.MUST, Tag.ALLOWED)


def _may_be_for_a_fix(statement: Statement, flag: Flag, is_close_to_one: bool) -> bool:
    """Whether a flag rule with no fix beside it is about the package manager in general."""
    sentence, is_own = statement.sentence, flag.name in tools.OWN_FLAGS
    if flag.name in tools.WORKSPACE_FLAGS or sentence.has(Tag.OTHER_TOOL):
        return False
    if not statement.clause.sentence_has(Tag.NEVER, Tag.BANNED, Tag.ALWAYS, Tag.EVERY, Tag.ALLOWED):
        return False
    if _is_qualified(statement):
        return is_own and statement.verdict is Stance.REQUIRE and sentence.has(Tag.MANAGER, Tag.INSTALL)
    is_on_topic = is_close_to_one or sentence.is_near(Tag.SECURITY)
    return is_on_topic or sentence.has(Tag.MANAGER, Tag.INSTALLER) or (is_own and not sentence.is_near(Tag.OTHER_TOOL))


def _is_qualified(statement: Statement) -> bool:
    clause, before = statement.clause, statement.sentence.before
    if statement.verdict is Stance.REQUIRE and clause.has(Tag.UNLESS):
        # "Never run X unless you pass F" is the rule itself.
        return False
    is_local = before and before.passage is statement.passage and before.has(Tag.LIMIT)
    is_local = is_local or any(Tag.LIMIT in tags_of(heading) for heading in statement.passage.headings[-1:])
    if is_local and not clause.sentence_has(Tag.OURS, Tag.ROUTINE):
        return True
    # An item under "Never" may go on to limit itself: "run X without testing".
    item = next(each for each in statement.sentence.clauses if statement.token.end <= each.tokens[-1].end)
    return is_limited(clause) or (not item.has(Tag.SUGGESTS, Tag.DESCRIBES, Tag.WARNS, Tag.PAST) and is_limited(item))


def _is_unqualified_order(statement: Statement) -> bool:
    """A ban on the fix stops safefix, so every word of it must be understood."""
    clause = statement.clause
    is_understood = clause.unknown_between(-1, len(clause.tokens)) <= (not clause.table.is_english)
    is_order = not clause.has(Tag.DENIES) or clause.has(Tag.NEVER, Tag.MUST, Tag.ALLOWED)
    return is_understood and is_order and not clause.has(Tag.INSTEAD, Tag.WITHOUT, Tag.ONLY, Tag.EXCEPT, Tag.WORKSPACE)
