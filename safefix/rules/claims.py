"""Turns what a file says into claims of rules, or into hints where it is too unclear to enforce."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from safefix.model.project import ROOT
from safefix.model.rule import Hint, RuleKind, Source
from safefix.rules import tools
from safefix.rules.clauses import Clause
from safefix.rules.commands import Flag, Invocation
from safefix.rules.context import is_a_record, is_foreign, is_in_product, tags_around
from safefix.rules.exclusions import Exclusion
from safefix.rules.interpret import Statement
from safefix.rules.passage import Claim, Voice
from safefix.rules.places import Places
from safefix.rules.polarity import Stance, is_narrowed
from safefix.rules.vocabulary import tags_of

_NEARBY = 8
_ALL_FLAGS = tools.OWN_FLAGS | tools.SHARED_FLAGS


class Claims:
    def __init__(self, path: str, places: Places, home: frozenset[str], statements: list[Statement]) -> None:
        self._fixes = [
            s for s in statements if s.token.has("fix") or (s.token.flag and s.token.flag.name in tools.OWN_FLAGS)
        ]
        self._path = path
        self._places = places
        # A workspace's README speaks of commands that are run in that workspace.
        folder, name = posixpath.split(path)
        self._folder = folder if folder in home and name.lower().startswith("readme") else ROOT

    def of(self, statement: Statement) -> Iterator[Claim | Hint]:
        if statement.verdict is Stance.PAST or is_a_record(statement.passage):
            return
        source = Source(self._path, statement.line, statement.quote)
        if isinstance(statement.verdict, Exclusion):
            yield from self._exclusion(statement, statement.verdict, source)
        elif is_foreign(self._path, statement.passage) and not self._is_scoped(statement):
            return
        elif statement.token.flag:
            yield from self._flag(statement, statement.token.flag, source)
        elif command := statement.token.command:
            yield from self._command(statement, command, source)

    def _is_near_fix(self, statement: Statement) -> bool:
        """Whether a fix command, or a flag that only a package manager has, stands close by in the same section."""
        neighbours = (fix for fix in self._fixes if abs(fix.line - statement.line) <= _NEARBY)
        return any(fix.passage.headings == statement.passage.headings for fix in neighbours)

    def _is_scoped(self, statement: Statement) -> bool:
        command = statement.token.command
        return bool(command and (self._places.selected(command) or "--workspaces=false" in map(str, command.flags)))

    def _exclusion(self, statement: Statement, found: Exclusion, source: Source) -> Iterator[Claim | Hint]:
        is_order = statement.passage.voice is not Voice.MESSAGE or statement.clause.has("never", "must")
        if found.is_clear and is_order:
            about_security = "security" in tags_of(statement.passage.text)
            yield from (Claim(RuleKind.EXCLUDE, folder, source, "", about_security) for folder in sorted(found.folders))
        elif is_order:
            yield Hint(
                source, f"it may keep {', '.join(sorted(found.folders))} from being installed, but sets no general rule"
            )

    def _flag(self, statement: Statement, flag: Flag, source: Source) -> Iterator[Claim | Hint]:
        clause = statement.clause
        if statement.verdict not in (Stance.BAN, Stance.REQUIRE) or not _is_a_managers(
            flag, statement, self._is_near_fix(statement)
        ):
            return
        kind = RuleKind.FORBID_FLAG if statement.verdict is Stance.BAN else RuleKind.REQUIRE_FLAG
        is_selection = flag.name in tools.WORKSPACE_FLAGS and flag.value[:1].isalnum() and not flag.value.isupper()
        # A misreading must not ban a careful flag, or demand the dangerous one.
        if kind is RuleKind.FORBID_FLAG:
            is_doubtful = flag.name in tools.CAREFUL_FLAGS and not clause.has("never", "banned", "must", "allowed")
        else:
            conditions = [
                other for other in clause.earlier if other.has("if") and not other.has("fix", "installer", "manager")
            ]
            is_doubtful = flag.name == "--force" or (bool(conditions) and not clause.has("always"))
        if is_narrowed(clause) or is_selection or is_doubtful:
            yield Hint(source, f"what it says of {flag} holds only in some cases")
        else:
            programs = {token.command.manager for token in clause.tokens if token.command}
            yield Claim(kind, flag.rule_value, source, programs.pop() if len(programs) == 1 else "", True)

    def _command(self, statement: Statement, written: Invocation, source: Source) -> Iterator[Claim | Hint]:
        passage, clause = statement.passage, statement.clause
        is_scoped = any(flag.name in tools.SCOPE_FLAGS for flag in written.flags) or written.folder != ROOT
        is_at_home = passage.folder == ROOT and not is_scoped and "bare" not in tags_around(passage)
        settled = self._places.settle(written, self._folder if is_at_home else passage.folder)
        if not settled or (written.form and written.form.is_general and "security" not in tags_around(passage)):
            return
        command, is_placed = settled
        is_carrier = _carries_a_flag(clause, statement)
        if statement.verdict is Stance.BAN:
            yield from () if is_carrier else self._ban(statement, replace(command, folder=written.folder), source)
        elif not command.form or statement.token.has("unnamed") or tools.OUTPUT.search(passage.text):
            return
        elif not _is_prescribed(statement):
            yield Hint(source, f"it mentions {command}, but neither prescribes nor bans it")
        elif is_in_product(self._path, passage) and {flag.name for flag in command.options} <= {"--force"}:
            yield Hint(source, f"nothing says that {command} is meant for this project")
        elif any(re.search(r"[$<{]|^[A-Z_]+$", flag.value) for flag in command.flags if flag.name in tools.SCOPE_FLAGS):
            yield Hint(source, "part of the command is known only when it runs")
        elif not is_carrier or (clause.has("with", "without") and not clause.has("every")):
            command = replace(command, flags=tuple(dict.fromkeys((*command.flags, *_added_flags(clause)))))
            is_exact = is_placed and (passage.voice is not Voice.MESSAGE or bool(command.options))
            yield Claim(RuleKind.COMMAND, str(command), source, command.manager, True, is_exact)

    def _ban(self, statement: Statement, command: Invocation, source: Source) -> Iterator[Claim | Hint]:
        clause = statement.clause
        selected = self._places.selected(command)
        flags = [flag for flag in command.options if flag.name not in tools.SCOPE_FLAGS] or list(command.options)
        values = frozenset(flag.rule_value for flag in flags if command.form or flag.name in _ALL_FLAGS)
        if is_narrowed(clause):
            yield from [Hint(source, f"its ban on {command} holds only in some cases")] if command.form else []
        elif selected and all(flag.name in tools.SCOPE_FLAGS for flag in flags):
            if not command.operands and any(flag.name in tools.WORKSPACE_FLAGS for flag in flags):
                yield from (Claim(RuleKind.EXCLUDE, folder, source) for folder in sorted(selected))
        elif values and not command.operands:
            yield from (
                Claim(RuleKind.FORBID_FLAG, v, source, command.manager, True, beside=values - {v})
                for v in sorted(values)
            )
        elif command.form and command.manager in self._places.managers:
            if _has_caveat(statement) or command.folder != ROOT:
                yield Hint(source, f"its ban on {command} holds only in some cases")
            else:
                yield Claim(RuleKind.FORBID_FIX, "", source, command.manager, True)


def reconciled(claims: list[Claim], names_safefix: bool) -> Iterator[Claim | Hint]:
    """Reads one file's claims in the light of each other. "Run safefix, never npm audit fix" does not stop safefix."""
    prescribed = [claim for claim in claims if claim.kind is RuleKind.COMMAND]
    words = {word for claim in prescribed for word in re.findall(r"--\S+", claim.value)}
    exact = {claim.value for claim in prescribed if claim.is_exact}
    is_a_survey = len({claim.tool for claim in prescribed}) > 2
    for claim in claims:
        if claim.kind is RuleKind.COMMAND and is_a_survey:
            yield Hint(claim.source, "the file lists the commands of many package managers")
        elif claim.kind is RuleKind.FORBID_FIX and (
            names_safefix or any(other.tool == claim.tool for other in prescribed)
        ):
            yield Hint(claim.source, "it bans the fix, but the same file prescribes another way to fix")
        elif claim.kind is RuleKind.COMMAND and not claim.is_exact and exact and claim.value not in exact:
            yield Hint(
                claim.source, "its folder or its flags are left open, and the same file gives the command exactly"
            )
        elif not (claim.beside and (claim.value in words or "--force" in claim.beside) and claim.beside - words):
            yield claim


def _is_prescribed(statement: Statement) -> bool:
    passage = statement.passage
    if statement.verdict is Stance.USE:
        return True
    if statement.verdict is not Stance.NEUTRAL:
        return False
    is_alone = all(token.tags for token in statement.clause.tokens) and not statement.clause.has("gerund")
    if passage.voice is Voice.COMMENT:
        return passage.is_item and bool(passage.lead)
    # Words that no table holds may be a ban, which matters most where the command is a forced one.
    is_listed = statement.clause.has("colon") or (passage.is_item and statement.token.start == 0)
    is_labelled = is_listed and "--force" not in str(statement.token.command)
    return is_alone or is_labelled


def _is_a_managers(flag: Flag, statement: Statement, is_near_fix: bool) -> bool:
    clause, passage = statement.clause, statement.passage
    if clause.has("fix", "installer"):
        return True
    if clause.has("othertool", "activity"):
        return False
    if flag.name in tools.OWN_FLAGS or clause.sentence_has("fix"):
        return True
    # Programs have a --force of their own, so that a comment must name the package manager.
    wanted = {"manager", "fix", "installer"} if passage.voice is not Voice.DOCUMENT else {"topic"}
    return not clause.sentence_has("othertool") and (is_near_fix or not wanted.isdisjoint(tags_around(passage)))


def _carries_a_flag(clause: Clause, statement: Statement) -> bool:
    """In "never pass F to X" the ban is on the flag, whereas "never use F or X" bans both."""
    place = clause.tokens.index(statement.token)
    for flag in clause.places("flag") or (clause.places("flagword") if clause.has("following") else ()):
        between = clause.tokens[min(flag, place) + 1 : max(flag, place)]
        links = [token for token in between if not token.has("flagword", "article", "mention")]
        is_listed = (
            bool(links) and links[0].has("comma", "and", "or") and not any(t.has("with", "without") for t in links)
        )
        if not is_listed and not any(token.has("regardless") for token in links):
            return True
    return False


def _has_caveat(statement: Statement) -> bool:
    """A ban on the whole fix stops safefix, so that any qualification of it counts."""
    clause = statement.clause
    if clause.has("caveat", "instead", "bare", "without", "only", "except", "workspace"):
        return True
    is_local = any("limit" in tags_of(heading) for heading in statement.passage.headings[-1:])
    is_qualified = clause.names_something_after("inside", "with")
    is_conditional = any(other.tags >= {"if", "caveat"} for other in clause.sentence)
    return is_conditional or ((is_local or is_qualified) and not clause.has("here"))


def _added_flags(clause: Clause) -> Iterator[Flag]:
    for place in clause.places("flag"):
        governor, flag = clause.governor(place), clause.tokens[place].flag
        if flag and governor and governor.has("with"):
            yield flag
