"""Works out the strings that a piece of source code stands for, from its literals and constants alone."""

import re
from collections.abc import Iterator, Sequence

from safefix.model.project import ROOT
from safefix.rules.formats.atoms import Atom, AtomKind, lex
from safefix.rules.tools import MANAGER
from safefix.system.shell_wrappers import enter

OPENING, CLOSING = ("(", "[", "{"), (")", "]", "}")
_FIELD = re.compile(r"[$#]?\{([^{}]*)\}|%[sv]")
_OWN_FILE = re.compile(r"__file__|__dirname|import\.meta|CARGO_MANIFEST_DIR|show-toplevel")
_ASSIGNED = re.compile(r"(?m)^([ \t]*)(?:(?:const|let|var|mut) )*(\w+)(?:: [^=\n]+)? :?= (?:[\w:]+\(|[\[(])\s*\Z")
_MAX_DEPTH = 3
_DEFINITION_LENGTH = 600
_MAX_ARGUMENTS = 120


class Code:
    def __init__(self, text: str, language: str) -> None:
        self.text = text
        self.language = language
        self._definitions: dict[tuple[str, int], list[Atom]] = {}

    def definition(self, name: str, before: int) -> list[Atom]:
        """The value last assigned to a name, or else the first that follows."""
        pattern = rf"{re.escape(name)}(?<![\w.]{re.escape(name)})(?: *:[^=\n(]+?| [\w\[\]]+)? *:?=(?![=>])\s*"
        ends = [match.end() for match in re.finditer(pattern, self.text) if self._starts_statement(match.start())]
        if not ends:
            return []
        start = max((end for end in ends if end < before), default=ends[0])
        if (name, start) not in self._definitions:
            atoms = lex(self.text, start, start + _DEFINITION_LENGTH, self.language)
            self._definitions[name, start] = list(self._statement([a for a in atoms if a.kind is not AtomKind.COMMENT]))
        return self._definitions[name, start]

    def strings(self, atom: Atom, depth: int = 0) -> list[str]:
        """What a literal or a name holds; `$name` where only the run can tell."""
        if atom.kind is AtomKind.STRING:
            return [self.fill(atom, depth=depth)]
        if (
            atom.kind is not AtomKind.NAME
            or atom.text in ("as", "const")
            or self.text.startswith(("(", "![", "{"), atom.end)
        ):
            return []
        value = self.definition(atom.text, atom.start) if depth < _MAX_DEPTH else []
        if any(part.text in ("?", "if", "or", "|") for part in value if part.kind is not AtomKind.STRING):
            # Of a choice, only a program's name is the same either way.
            value = [part for part in value if part.kind is AtomKind.STRING and re.match(MANAGER, part.text)][:1]
        found = [text for part in value for text in self.strings(part, depth + 1) if not text.startswith("$")]
        return found or [f"${atom.text}"]

    def fill(self, literal: Atom, arguments: Sequence[Atom] = (), depth: int = 0) -> str:
        """A string with its fields filled in, from their names or from a format call's arguments."""
        remaining = iter(arguments)

        def value(field: re.Match[str]) -> str:
            name = re.search(r"[A-Za-z_]\w*", field[1] or "")
            atom = Atom(AtomKind.NAME, name[0], literal.start, literal.end) if name else next(remaining, None)
            if atom and atom.kind is AtomKind.NAME and self.is_own_folder(atom):
                return "$ROOT"
            return " ".join(self.strings(atom, depth + 1)) if atom else "$value"

        text = _FIELD.sub(value, literal.text) if depth <= _MAX_DEPTH else literal.text
        return re.sub(r"\\([`'\"\\])", r"\1", re.sub(r"\\[nt]|\\(?:033|x1b|u001b)\[[\d;]*m", " ", text))

    def is_own_folder(self, name: Atom) -> bool:
        value = self.definition(name.text, name.start)
        has_subfolder = any(atom.kind is AtomKind.STRING and atom.text.strip("./") for atom in value)
        return bool(value and _OWN_FILE.search(self.text, value[0].start, value[-1].end)) and not has_subfolder

    def arguments(self, atoms: Sequence[Atom]) -> list[str]:
        """The words of an argument list, a call's arguments or a chain of `.arg()` calls, from the program on."""
        words: list[str] = []
        depth = 0
        for index, atom in enumerate(atoms[:_MAX_ARGUMENTS]):
            before, after = (
                atoms[index - 1].text if index else "",
                "".join(a.text for a in atoms[index + 1 : index + 3]),
            )
            if atom.kind is AtomKind.MARK:
                depth += (atom.text in OPENING) - (atom.text in CLOSING)
                goes_on = after.startswith(("+", ".arg", ".concat", ".current_dir")) or (
                    not words and after.startswith(",")
                )
                ends_call = atom.text in CLOSING and (depth < 0 or (depth == 0 and atom.text == ")"))
                if (ends_call and not goes_on) or atom.text in ";?" or (atom.text == "{" and before != "string"):
                    break
                depth = max(depth, 0)
            elif atom.kind is AtomKind.NAME and (after.startswith(("=", ":")) or atom.text in ("if", "for")):
                break
            elif atom.text != "current_dir" and "current_dir" not in (a.text for a in atoms[max(0, index - 2) : index]):
                words += self.strings(atom)
        return words

    def additions(self, atom: Atom) -> list[str] | None:
        """What later statements always add to the list or the builder that an atom opens.

        None if it is only the start of longer lists, as in `BASE + [...]`, which are read where they stand.
        """
        assignment = _ASSIGNED.search(self.text, max(0, atom.start - 200), atom.start)
        if not assignment:
            return []
        indent, name = assignment.groups()
        following = self.text[atom.end : atom.end + 4 * _DEFINITION_LENGTH]
        if re.search(rf"\b{name} \+ \[|[*.]{name}, *[\"']", following):
            return None
        scope = re.split(rf"\n(?!{indent}|\n)", following)[0]
        starts = (
            m.end() for m in re.finditer(rf"\n{indent}{name}(?:\.(?:append|extend|push|args?)(?=\()| \+= )", scope)
        )
        pieces = (lex(self.text, atom.end + at, atom.end + at + _DEFINITION_LENGTH, self.language) for at in starts)
        return [word for atoms in pieces for word in self.arguments(list(self._statement(atoms)))]

    def folder(self, atoms: Sequence[Atom], depth: int = 0) -> str:
        """The folder that an expression such as `ROOT / "web"` or `join(dir, "web")` names."""
        folder = ROOT
        for index, atom in enumerate(atoms):
            following = atoms[index + 1].text if atoms[index + 1 :] else ""
            if atom.kind is AtomKind.STRING:
                folder = enter(folder, self.fill(atom))
            elif atom.kind is AtomKind.NAME and (
                _OWN_FILE.match(atom.text) or atom.text == "meta" or self.is_own_folder(atom)
            ):
                folder = "$ROOT/."
            elif atom.kind is AtomKind.NAME and following not in ("(", ".") and folder == ROOT:
                value = self.definition(atom.text, atom.start) if depth < _MAX_DEPTH else []
                known = self.folder(value, depth + 1) if any(part.kind is AtomKind.STRING for part in value) else ""
                folder = known or f"${atom.text}"
        return folder

    def _starts_statement(self, offset: int) -> bool:
        before = self.text[self.text.rfind("\n", 0, offset) + 1 : offset]
        return bool(re.fullmatch(r"\s*(?:(?:export|pub|const|let|var|static|mut|readonly) +)*", before))

    def _statement(self, atoms: list[Atom]) -> Iterator[Atom]:
        depth = 0
        for index, atom in enumerate(atoms):
            if depth <= 0 and index and (atom.text == ";" or "\n" in self.text[atoms[index - 1].end : atom.start]):
                return
            if atom.kind is AtomKind.MARK:
                depth += (atom.text in OPENING) - (atom.text in CLOSING)
            yield atom
