"""Recognises a package manager's command in a list of words, and spells it in one way."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from safefix.managers.kind import FixForm, kinds, script_runners
from safefix.model.project import ROOT
from safefix.rules import tools
from safefix.system.shell_wrappers import program_name

_FLAG = re.compile(r"--?[A-Za-z]")
_UNSAFE = re.compile(r"[\s'\"\\;&|]")


@dataclass(frozen=True)
class Flag:
    name: str
    value: str = ""
    is_spaced: bool = False

    def __str__(self) -> str:
        if not self.value:
            return self.name
        value = "'{}'".format(self.value.replace("'", "'\\''")) if _UNSAFE.search(self.value) else self.value
        return f"{self.name} {value}" if self.is_spaced else f"{self.name}={value}"

    @property
    def selects_a_workspace(self) -> bool:
        """Whether it names one, and not a placeholder such as `NAME`."""
        return self.name in tools.WORKSPACE_FLAGS and bool(re.match(r"[\w@]", self.value)) and not self.value.isupper()

    @property
    def rule_value(self) -> str:
        """As a flag rule names it: a selector without the name that it happens to have here."""
        return self.name if not self.value or self.name in tools.WORKSPACE_FLAGS else f"{self.name}={self.value}"


@dataclass(frozen=True)
class ManagerCall:
    launcher: tuple[str, ...]
    program: str
    verbs: tuple[str, ...]
    flags: tuple[Flag, ...]
    operands: tuple[str, ...] = ()
    folder: str = ROOT
    served: str = ""
    """For a tool that several managers share, the project's own."""

    @property
    def form(self) -> FixForm | None:
        """Which fix command it is, if any."""
        names = {flag.name for flag in self.flags if flag.value != "false"}
        if self.operands or not names.isdisjoint(tools.READ_ONLY_FLAGS):
            takes_packages = self.verbs == ("up",) or self.program == "pip-audit"
            if not takes_packages or not names.isdisjoint(tools.READ_ONLY_FLAGS):
                return None
        forms = (form for form in tools.FIX_FORMS if (form.program, form.verbs) == (self.program, self.verbs))
        return next((form for form in forms if not form.needs_one_of or names & set(form.needs_one_of)), None)

    @property
    def manager(self) -> str:
        return self.served or tools.MANAGER_OF.get(self.program, self.program)

    @property
    def installs(self) -> bool:
        kind = kinds().get(self.program)
        return not tools.INSTALL_VERBS.isdisjoint(self.verbs) or (
            not self.verbs and kind is not None and kind.vocabulary.installs_with_no_verb
        )

    @property
    def options(self) -> tuple[Flag, ...]:
        """Its flags, less the one that makes it a fix."""
        return tuple(flag for flag in self.flags if str(flag) != "--fix")

    def with_selectors(self, resolve: Callable[[Flag], list[Flag]]) -> "ManagerCall":
        flags = [
            new for flag in self.flags for new in (resolve(flag) if flag.name in tools.WORKSPACE_FLAGS else [flag])
        ]
        return replace(self, flags=tuple(dict.fromkeys(flags)))

    def __str__(self) -> str:
        words = " ".join((*self.launcher, self.program, *self.verbs, *map(str, self.flags), *self.operands))
        return words if self.folder == ROOT else f"{Flag('cd', self.folder, True)} && {words}"


def tool_name(word: str) -> str:
    name = program_name(re.sub(r"(?<=\w)@[\w.^~-]+$", "", word))
    return tools.SPELLINGS.get(name, name)


def parse_flag(words: Sequence[str], program: str = "npm") -> tuple[Flag, int]:
    """The flag that the words start with, and how many of them it takes."""
    name, has_value, value = words[0].partition("=")
    name = tools.SHORT_FLAGS.get(program, {}).get(name, name)
    is_valued = name in tools.VALUED_FLAGS and (name != "-r" or program == "pip-audit")
    takes_next = not has_value and len(words) > 1 and (words[1] == "false" or (is_valued and words[1][:1] != "-"))
    if name == "--no-workspaces":
        return Flag("--workspaces", "false"), 1
    value = words[1] if takes_next else value
    is_spaced = (takes_next and value != "false") or name in tools.WORKSPACE_FLAGS | tools.FOLDER_FLAGS
    return Flag(name, "" if value == "true" else value, is_spaced), 1 + takes_next


def parse_command(words: Sequence[str], in_prose: bool = False) -> tuple[ManagerCall, int] | None:
    """The command, and how many words it takes. In prose it ends at the first word that cannot belong to it."""
    start = _launcher_length(words)
    if not words[start:] or (program := tool_name(words[start])) not in tools.ECOSYSTEMS:
        return None
    verbs: list[str] = []
    flags: list[Flag] = []
    operands: list[str] = []
    index = start + 1
    while index < len(words):
        word, taken = words[index], 1
        if _FLAG.match(word):
            flag, taken = parse_flag(words[index : index + 2], program)
            flags.append(flag)
        elif word in tools.VERBS and not operands and _may_follow(verbs, word):
            verbs.append(word)
        elif in_prose:
            break
        elif word != "--" and not word.startswith("$"):
            operands.append(word)
        index += taken
    return ManagerCall(tuple(words[:start]), program, tuple(verbs), tuple(flags), tuple(operands)), index


def _may_follow(verbs: list[str], word: str) -> bool:
    return not verbs or (verbs, word) in ((["audit"], "fix"), (["workspaces"], "focus"), (["cache"], "clean"))


def _launcher_length(words: Sequence[str]) -> int:
    for launcher in tools.LAUNCHERS:
        if words and (program_name(words[0]), *words[1 : len(launcher)]) == launcher:
            index = len(launcher)
            while index < len(words) and words[index].startswith("-"):
                index += parse_flag(words[index : index + 2])[1]
            if words[index:] and tool_name(words[index]) in (
                *tools.MANAGER_OF,
                *(script_runners() if launcher == ("npx",) else ()),
            ):
                return index
    return 0
