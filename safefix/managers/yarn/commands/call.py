"""A Yarn command line, as far as every version of Yarn reads it alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

from safefix.ecosystems.node.project.arguments import Arguments, OptionGrammar
from safefix.ecosystems.node.project.workspaces import running_in, workspace_around
from safefix.managers.yarn.kind import LOCKFILE
from safefix.model.command import Action
from safefix.model.project import Project


@dataclass(frozen=True)
class Call:
    grammar: ClassVar[OptionGrammar]
    actions: ClassVar[Mapping[str, Action]]
    """By verb."""
    groups: ClassVar[tuple[str, ...]] = ()
    """The words that start a verb of two words."""

    action: Action
    verb: str
    operands: list[str]
    words: Arguments
    workspace: str | None
    """The one that it runs in, and whose manifest it edits. None if it is for another project."""

    @classmethod
    def read(cls, argv: Sequence[str], folder: str, project: Project) -> Self:
        words = cls.grammar.read(argv[1:])
        workspace = workspace_around(project, running_in(project, folder, words.last("cwd")), LOCKFILE)
        if argv[0] == "yarn-audit-fix":
            return cls(Action.FIX, "", words.positional, words, workspace)
        verb, *operands = words.positional or ["install"]
        if verb == "workspace" and len(operands) > 1:
            name, verb, *operands = operands
            workspace = workspace and next((each.folder for each in project.workspaces if each.name == name), None)
        if verb in cls.groups and operands:
            verb = f"{verb} {operands.pop(0)}"
        return cls(cls.actions.get(verb, Action.OTHER), verb, operands, words, workspace)
