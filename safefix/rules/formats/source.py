"""Source code: its comments and docstrings, its messages, and the commands that it builds."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, takewhile

from safefix.model.project import ROOT
from safefix.rules.commands import parse_command, tool_name
from safefix.rules.formats import kind_name
from safefix.rules.formats.atoms import Atom, AtomKind, lex, widened
from safefix.rules.formats.comments import Line, paragraphs
from safefix.rules.formats.expressions import CLOSING, OPENING, Code
from safefix.rules.formats.shell import ELSEWHERE, commands
from safefix.rules.passage import File, Passage, Voice
from safefix.rules.scan.origins import is_upkeep
from safefix.rules.tools import ECOSYSTEMS, LAUNCHERS, MANAGER, MANAGER_IN_A_NAME, OUTPUT, PROGRAM
from safefix.system.text import line_at

_MARGIN = 14
_LEADER = re.compile(r"""^\s*(?:[rRuU]?(?:"{3}|'{3})|#+|//[/!]?|/\*+!?|\*(?![*/]\S)(?=\s|$))?|(?:\*/|"{3}|'{3})\s*$""")
_TEST_MODULE = re.compile(r"#\[cfg\(test\)\]|#\[test\]|if \(import\.meta\.vitest\)")
_STARTS_AS_COMMAND = re.compile(rf"\s*(?:cd \S+ *(?:&&|;)|\w+=\S* |(?:{PROGRAM})(?:\.cmd)? |\$\w*(?i:npm))")
_IS_DATA = re.compile(
    r"(?i)includes|contains|starts_?with|ends_?with|has_?prefix|index_?of|match|search|compile|regex|pattern|replace"
    r"|assert|expect|[=!]=|\bcase\b|\bin\b|deny|denied|block|forbid|banned|danger|allow|commit|title|label|example"
    r"|placeholder|prompt|keyword|sample|fixture|mock|snippet|template|question|answer|remediation|(?-i:\bhelp =)"
)
_OF_INTEREST = re.compile(rf"audit | audit|upgrade|(?:{MANAGER}) ")
_NEVER_TAKEN = re.compile(r"\s*if \(?(?:[Ff]alse|0)\)?\s*[:{]")
_FOLDER_OPTION = re.compile(r"\b(?:cwd|Dir|current_dir|chdir)\b(?:\s*[=:(]\s*((?:[^,;\n()]|\([^\n)]*\))+))?")
_NEXT_FUNCTION = re.compile(r"\b(?:def|function|func|fn) ")
_PROGRAMS = frozenset({*ECOSYSTEMS, *(launcher[0] for launcher in LAUNCHERS)})
_PROGRAM_NAME = re.compile(f"(?i)({MANAGER_IN_A_NAME})")


def source(file: File) -> Iterator[Passage]:
    tests = _TEST_MODULE.search(file.text)
    code = Code(file.text[: tests.start()] if tests else file.text, kind_name(file).rpartition(".")[2])
    for start, end in _regions(code, file.focus, _MARGIN if file.has_commands else _MARGIN // 2):
        atoms = lex(code.text, start, end, code.language)
        yield from paragraphs(_comment_lines(code, atoms))
        if file.has_commands:
            yield from _CodeStatements(
                file, code, [atom for atom in atoms if atom.kind is not AtomKind.COMMENT]
            ).passages()


def _regions(code: Code, focus: Sequence[int], margin: int) -> list[tuple[int, int]]:
    """Stretches around the lines in focus that start and end outside strings and comments. Lexing all is slow."""
    text = code.text
    starts = [0, *accumulate(len(line) + 1 for line in text.split("\n", focus[-1] + margin))]
    stretches: list[tuple[int, int]] = []
    for line in (line for line in focus if line < len(starts)):
        start, end = starts[max(0, line - 1 - margin)], starts[min(line + margin, len(starts) - 1)]
        start, end = widened(text, start, end, code.language)
        if stretches and start <= stretches[-1][1]:
            start = stretches.pop()[0]
        stretches.append((start, end))
    return stretches


def _comment_lines(code: Code, atoms: list[Atom]) -> Iterator[Line]:
    line, counted = 1, 0
    for atom in atoms:
        if atom.kind is AtomKind.COMMENT:
            line, counted = line + code.text.count("\n", counted, atom.start), atom.start
            yield from enumerate((_LEADER.sub("", text) for text in atom.text.split("\n")), line)


def _is_dead(text: str, offset: int) -> bool:
    """Whether a place lies in a block under `if False`."""
    indent = len(text)
    for line in reversed(text[max(0, offset - 2000) : offset + 1].split("\n")):
        if line.strip() and (own := len(line) - len(line.lstrip())) < indent:
            indent = own
            if _NEVER_TAKEN.match(line):
                return True
    return False


class _CodeStatements:
    def __init__(self, file: File, code: Code, atoms: list[Atom]) -> None:
        self._file, self._code, self._atoms = file, code, atoms

    def passages(self) -> Iterator[Passage]:
        index = 0
        while index < len(self._atoms):
            atom, following = self._atoms[index], index + 1
            found: list[Passage] = []
            if words := self._argv(index):
                line = line_at(self._code.text, atom.start)
                found = [Passage(" ".join(words), line, Voice.EXECUTED, tuple(words))]
                following += 4 if words[0] not in ECOSYSTEMS else 0
            elif atom.kind is AtomKind.STRING and self._may_matter(index):
                text, following = self._joined(index)
                found = list(self._string(text, atom))
            if found and not self._is_data(index) and not _is_dead(self._code.text, atom.start):
                yield from (self._placed(passage, atom) for passage in found)
            index = following

    def _may_matter(self, index: int) -> bool:
        literals = (atom.text for atom in self._atoms[index : index + 4] if atom.kind is AtomKind.STRING)
        return any(_OF_INTEREST.search(text) for text in literals)

    def _argv(self, index: int) -> list[str]:
        atom, rest = self._atoms[index], self._atoms[index + 1 : index + 200]
        if atom.kind is AtomKind.MARK or not rest or rest[0].text not in (",", ")", "(", "]", "+"):
            return []
        start = self._start_of_argv(atom, rest)
        if not start or start[0] not in _PROGRAMS or (additions := self._code.additions(atom)) is None:
            return []
        words = " ".join([*start, *self._code.arguments(rest), *additions]).split()
        parsed = parse_command(words)
        return words if len(words) > 1 and parsed and parsed[0].form else []

    def _start_of_argv(self, atom: Atom, rest: list[Atom]) -> list[str]:
        """The program that a literal or a name stands for, with the first arguments if it names a list."""
        if atom.kind is AtomKind.STRING:
            return [tool_name(atom.text)] if " " not in atom.text else []
        if any(part.text == "audit" or part.text.startswith("--") for part in rest[:5]) and rest[0].text in ",+":
            program, *arguments = self._code.strings(atom) or [""]
            if tool_name(program) in _PROGRAMS:
                return [tool_name(program), *(word for word in arguments if tool_name(word) != tool_name(program))]
        named = _PROGRAM_NAME.search(atom.text)
        return [named[1].lower()] if named else ["python"] * (atom.text == "executable")

    def _joined(self, index: int) -> tuple[str, int]:
        """A string with those that are added to it, and the index after them."""
        atoms, end = self._atoms, index + 1
        arguments = [
            a for a in takewhile(lambda a: a.text != ")", atoms[end : end + 12]) if a.kind is not AtomKind.MARK
        ]
        text = self._code.fill(atoms[index], [atom for atom in arguments if atom.text != "format"])
        while end < len(atoms):
            step = atoms[end].kind is AtomKind.MARK and atoms[end].text == "+" and end + 1 < len(atoms)
            if not step and atoms[end].kind is not AtomKind.STRING:
                break
            text += " ".join(self._code.strings(atoms[end + step]))
            end += 1 + step
        return text, end

    def _string(self, text: str, atom: Atom) -> Iterator[Passage]:
        line = line_at(self._code.text, atom.start)
        text = re.sub(r"\$\w*?(?i:(p?npm))\w*(?= audit| -)", lambda match: match[1].lower(), text)
        if OUTPUT.search(text):
            return
        found = list(commands(self._file, text, line)) if _STARTS_AS_COMMAND.match(text) else []
        is_command = any((parsed := parse_command(passage.words)) and parsed[0].form for passage in found)
        yield from found if is_command else paragraphs(enumerate(text.split("\n"), line), Voice.MESSAGE)

    def _is_data(self, index: int) -> bool:
        """Whether a string is compared, matched or listed, and so neither run nor shown."""
        atoms, depth, names = self._atoms, 0, []
        for at in range(index - 1, max(-1, index - 60), -1):
            atom = atoms[at]
            depth += (atom.text in CLOSING) - (atom.text in OPENING) if atom.kind is AtomKind.MARK else 0
            if depth <= 0 and (atom.kind is not AtomKind.STRING or atom.text == "commit"):
                names.append(atom.text)
            starts_line = "\n" in self._code.text[atoms[at - 1].end : atom.start] if at else True
            if starts_line and depth <= 0 and atom.kind is AtomKind.NAME and atoms[at - 1].text not in (",", "(", "["):
                break
        before = " ".join(reversed(names)).replace("= =", "==").replace("! =", "!=")
        after = [atom.text for atom in atoms[index + 1 : index + 2]]
        is_unrelated = self._code.text.count("\n", atoms[at].start, atoms[index].start) > 8 if index else False
        return after in (["in"], ["="]) or (bool(_IS_DATA.search(before)) and not is_unrelated and "for " not in before)

    def _placed(self, passage: Passage, atom: Atom) -> Passage:
        text, folder = self._code.text, passage.folder
        call = _NEXT_FUNCTION.split(text[atom.start : atom.start + 300])[0]
        if folder == ROOT and (option := _FOLDER_OPTION.search(call)):
            start, end = option.span(1 if option[1] else 0)
            folder = self._code.folder(lex(text, atom.start + start, atom.start + end, self._code.language))
            # The product works on its users' folders, unless it names its own.
            if re.match(r"\$(?!\w*(?:ROOT|REPO|checkout))", folder) and not is_upkeep(self._file.path):
                folder = ELSEWHERE
        around = text[max(0, atom.start - 2000) : atom.start].split("\n")[-_MARGIN:]
        return replace(
            passage, folder=folder, context=" ".join((text[:300], *around, text[atom.start : atom.end + 200]))
        )
