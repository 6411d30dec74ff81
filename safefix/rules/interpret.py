"""Reads a file's passages in order, and gathers what they say of each command, flag and workspace."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from safefix.rules.clauses import NEGATIONS, VERBS, Clause, sentences
from safefix.rules.commands import parse_command
from safefix.rules.exclusions import Exclusion, Known, exclusion
from safefix.rules.mentions import Mentions, Token, command_token
from safefix.rules.names import Names
from safefix.rules.passage import Passage, Voice
from safefix.rules.polarity import Stance, is_narrowed, lacks_object, stance
from safefix.rules.vocabulary import table, table_for, tags_of

_MAX_QUOTE = 300


@dataclass(frozen=True)
class Statement:
    """What is said of one mention."""

    passage: Passage
    clause: Clause
    """The clause that decides, which may be a later one or a heading joined with the mention."""
    token: Token
    verdict: Stance | Exclusion
    line: int
    quote: str


class Interpreter:
    def __init__(self, mentions: Mentions, names: Names, path: str) -> None:
        self._mentions = mentions
        self._names = names
        self._home = names.containing(path)
        self._statements: list[Statement] = []
        self._recent: list[Statement] = []
        """The commands and flags to which "it" may refer."""
        self._last: frozenset[str] = frozenset()
        self._age = 0
        self._commands_at: set[int] = set()
        self._parsed: dict[str, list[list[Clause]]] = {}

    def statements(self, passages: list[Passage]) -> list[Statement]:
        end = 0
        self._commands_at = {passage.line for passage in passages if passage.words}
        for passage in passages:
            # A comment on a later line of a code block speaks of what follows it.
            is_remark = passage.voice is Voice.DOCUMENT or (passage.voice is Voice.COMMENT and passage.line == end)
            follows_sample = self._recent and self._recent[-1].passage.words and is_remark
            if passage.line > end + 3 or passage.is_item or not follows_sample:
                self._recent = []
            self._read(passage)
            end = passage.last_line
        return self._statements

    def _clauses(self, text: str) -> list[list[Clause]]:
        if text not in self._parsed:
            language = table_for(text)
            self._parsed[text] = list(sentences(text, self._mentions.tokens(text, language), language))
        return self._parsed[text]

    def _subject(self, passage: Passage) -> frozenset[str]:
        """The workspace that its heading or its row names."""
        clauses = (
            clause
            for heading in (passage.subject, *passage.headings[-1:])
            for part in self._clauses(heading)
            for clause in part
        )
        return frozenset().union(*(clause.workspaces for clause in clauses))

    def _read(self, passage: Passage) -> None:
        if passage.words:
            parsed = parse_command(passage.words)
            parts = [[Clause([command_token(parsed[0], 0, len(passage.text))], table("en"))]] if parsed else []
        else:
            parts = self._clauses(passage.text)
        so_far: frozenset[str] = frozenset()
        previous = None
        self._last = subject = self._subject(passage)
        for number, sentence in enumerate(parts):
            self._age += 1
            if number and not any(clause.workspaces or clause.has("pronoun") for clause in parts[number - 1]):
                self._last = subject
            for written in sentence:
                clause = _completed(written, previous)
                is_first = previous is None
                if clause.tags >= {"withdrawn", "pronoun"} and not clause.has("mention"):
                    self._withdraw(passage)
                frames = list(self._frames(passage)) if is_first and _is_open(clause, passage) else []
                self._commands_and_flags(passage, clause, frames)
                self._workspaces(passage, clause, frames, so_far)
                so_far |= clause.workspaces
                previous = clause

    def _withdraw(self, passage: Passage) -> None:
        """After "that advice is obsolete", nothing that the passage has said so far holds."""
        self._statements = [statement for statement in self._statements if statement.passage is not passage]
        self._recent = []

    def _frames(self, passage: Passage) -> Iterator[Clause]:
        """What stands around an item and can decide for it: its row, its lead-in, its heading."""
        lead = passage.lead.rstrip("*_ ")
        for text in (*passage.verdicts, lead, *passage.headings[-1:]):
            parts = self._clauses(re.sub(r"[?？]", "", text))
            if not parts:
                continue
            clause = parts[-1][-1] if text is lead else parts[0][0]
            if text is lead and len(parts[-1]) > 1 and clause.has("if", "because", "relative"):
                clause = parts[-1][-2]
            is_closed = text is lead and lead.endswith((".", "。")) and not clause.has("following")
            if not is_closed and (clause.has("following", "flagword", "noun") or not clause.has("mention")):
                yield clause

    def _commands_and_flags(self, passage: Passage, clause: Clause, frames: list[Clause]) -> None:
        said = []
        for place in clause.places("fix", "flag", "installer"):
            token = clause.tokens[place]
            deciding, verdict = clause, stance(clause, place)
            if verdict in (Stance.NEUTRAL, Stance.USE):
                deciding, verdict = _framed(frames, token, verdict) or (deciding, verdict)
            said.append(self._statement(passage, deciding, token, verdict, clause))
        if said:
            self._statements += said
            self._recent, self._age = said, 0
        elif self._recent and self._age <= 2 and (lacks_object(clause) or _speaks_of_flag(clause)):
            self._refer_back(passage, clause)
        if not said and self._age == 0 and clause.has("harm", "denies", "past") and not clause.has("if"):
            self._doubt_recent()

    def _doubt_recent(self) -> None:
        """A command that is only listed is not prescribed if a warning follows: "X: breaks the build"."""
        for index, statement in enumerate(self._statements[-4:], max(0, len(self._statements) - 4)):
            if statement.verdict is Stance.NEUTRAL and any(statement is recent for recent in self._recent):
                self._statements[index] = replace(statement, verdict=Stance.UNCLEAR)

    def _refer_back(self, passage: Passage, clause: Clause) -> None:
        """ "npm will suggest X. Don't." """
        for earlier in self._recent:
            token = earlier.token
            if clause.has("flagword") and token.command:
                if len(token.command.options) != 1:
                    continue
                token = Token(token.start, token.end, frozenset({"flag", "mention"}), flag=token.command.options[0])
            joined, place = _joined(clause, token)
            verdict = stance(joined, place)
            if verdict is Stance.BAN and earlier.verdict is Stance.USE and not _is_outright(clause):
                continue
            if verdict in (Stance.BAN, Stance.REQUIRE) and not clause.has("install", "installed", "keepout"):
                if token is earlier.token and earlier in self._statements:
                    self._statements.remove(earlier)
                quote = _quote(passage, clause)
                quote = quote if quote in earlier.quote else f"{earlier.quote} {quote}"
                self._statements.append(replace(earlier, clause=joined, token=token, verdict=verdict, quote=quote))

    def _workspaces(self, passage: Passage, clause: Clause, frames: list[Clause], so_far: frozenset[str]) -> None:
        is_own = clause.has("pronoun") and clause.has("noun")
        last = self._last or (self._home if is_own else frozenset())
        known = Known(self._names.folders, last, so_far, clause.has("keepout") and self._is_on_installing(passage))
        found = exclusion(clause, known)
        for place in clause.places("workspace")[:1] if not found else ():
            token = replace(clause.tokens[place], workspaces=_listed(clause.tokens))
            verdicts = (exclusion(_joined(frame, token, as_rule=True)[0], known) for frame in frames)
            found = next(filter(None, verdicts), None)
        if found:
            token = next((token for token in clause.tokens if token.workspaces & found.folders), clause.tokens[0])
            self._statements.append(self._statement(passage, clause, token, found, clause))
        if places := clause.places("workspace"):
            self._last = _listed(clause.tokens[places[-1] :: -1])

    def _is_on_installing(self, passage: Passage) -> bool:
        """By its other sentences, its heading, or the command that it is a comment on."""
        texts = (passage.text, passage.lead, *passage.headings[-1:])
        is_comment = passage.voice is Voice.COMMENT and bool(
            self._commands_at & {passage.last_line + n for n in (0, 1, 2)}
        )
        return is_comment or any(tags_of(text) & {"install", "installed", "security", "upkeep"} for text in texts)

    def _statement(
        self, passage: Passage, deciding: Clause, token: Token, verdict: Stance | Exclusion, written: Clause
    ) -> Statement:
        line = passage.line + passage.text.count("\n", 0, token.start)
        return Statement(passage, deciding, token, verdict, line, _quote(passage, written))


def _listed(tokens: list[Token]) -> frozenset[str]:
    """The list of workspaces that the tokens open with."""
    folders: set[str] = set()
    for token in tokens:
        if not token.has("workspace", "article", "noun", "comma", "and", "or"):
            break
        folders |= token.workspaces
    return frozenset(folders)


def _is_open(clause: Clause, passage: Passage) -> bool:
    is_item = passage.is_item or (passage.voice is Voice.DOCUMENT and len(clause.tokens) == 1)
    return is_item and clause.has("mention") and not clause.has(*NEGATIONS, "allowed", "must", "always")


def _is_outright(clause: Clause) -> bool:
    """Only a ban without qualification takes back an instruction: "run X, but not on Fridays" does not."""
    is_qualified = is_narrowed(clause) or clause.has("with", "others") or not all(token.tags for token in clause.tokens)
    return clause.has("never", "banned", "allowed") and not is_qualified


def _speaks_of_flag(clause: Clause) -> bool:
    return clause.has("flagword") and not clause.has("othertool")


def _completed(clause: Clause, previous: Clause | None) -> Clause:
    """Lends the verb of "A must be installed" to "but B must not be", or to "and that must never happen"."""
    if not previous or previous.has("activity") or clause.has(*VERBS) or not clause.has(*NEGATIONS):
        return clause
    is_short = previous.sentence is clause.sentence and all(token.tags for token in clause.tokens)
    verbs = [token for token in previous.tokens if token.has("install", "installed", "allowed")]
    if not verbs or not (is_short or clause.has("wish")):
        return clause
    lent = replace(verbs[-1], tags=frozenset({"must", "allowed" if verbs[-1].has("allowed") else "installed"}))
    place = (clause.places("wish") or [len(clause.tokens) - 1])[0] + 1
    return Clause([*clause.tokens[:place], lent, *clause.tokens[place:]], clause.table, clause.sentence)


def _joined(frame: Clause, token: Token, as_rule: bool = False) -> tuple[Clause, int]:
    """A clause with a mention from elsewhere in the place of its object."""
    tokens = [other for other in frame.tokens if not other.has("colon", "stop", "following")]
    verbs = [at for at, other in enumerate(tokens) if other.has("use", "install", "omit", "without", "instead")]
    place = 0 if frame.table.is_verb_last else verbs[-1] + 1 if verbs else len(tokens)
    tokens.insert(place, token)
    if as_rule and tokens[0].has("not"):
        tokens.append(Token(token.start, token.end, frozenset({"verdict"})))
    return Clause(tokens, frame.table, frame.sentence), place


def _framed(frames: list[Clause], token: Token, own: Stance) -> tuple[Clause, Stance] | None:
    """The nearest frame that decides. A doubt holds only if none does."""
    doubt = None
    for frame in frames:
        joined, place = _joined(frame, token)
        verdict = stance(joined, place)
        # "Do not edit by hand" beside a command does not ban the command.
        is_about_it = frame.has("banned", "allowed", "verdict", "following", "flagword") or lacks_object(frame)
        is_record = verdict is Stance.PAST and (own is Stance.NEUTRAL or frame.has("past", "withdrawn"))
        if is_record or (verdict in (Stance.BAN, Stance.REQUIRE) and is_about_it):
            return joined, verdict
        is_warning = frame.has("harm") and not frame.has("if", "use", "repair")
        if is_warning or frame.has("reported") or (frame.tokens[0].has("not") and own is Stance.NEUTRAL):
            doubt = doubt or (joined, Stance.UNCLEAR)
        elif verdict is Stance.USE:
            return doubt or (joined, verdict)
    return doubt


def _quote(passage: Passage, clause: Clause) -> str:
    tokens = [token for other in clause.sentence or [clause] for token in other.tokens]
    text = passage.text[min(token.start for token in tokens) : max(token.end for token in tokens)]
    text = " ".join(text.split())
    return text if len(text) <= _MAX_QUOTE else f"{text[: _MAX_QUOTE - 1]}…"
