"""YAML: the shell steps of CI workflows, task runners and hooks."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import yaml

from safefix.model.project import ROOT
from safefix.rules.formats.comments import hash_comments
from safefix.rules.formats.shell import ELSEWHERE, commands, denied
from safefix.rules.passage import File, Passage, Voice
from safefix.rules.scan.origins import is_upkeep
from safefix.rules.tools import DENY_KEY
from safefix.system.formats.yaml_file import parse_nodes

_SHELL_KEYS = frozenset(
    {"run", "script", "before_script", "after_script", "command", "commands", "cmd", "cmds", "entry", "bash", "pwsh"}
)
_FOLDER_KEYS = ("working-directory", "working_directory", "workingDirectory", "dir")
_EXPRESSION = re.compile(r"\$\{\{\s*(?:\w+\.)*([\w-]+)[^}]*\}\}|\{\{\s*\.(\w+)\s*\}\}")
_RUNS_THINGS = re.compile(r"(?i)^\.|compose|task|pipeline|build|\bci\b")


@dataclass(frozen=True)
class _StepContext:
    folder: str = ROOT
    variables: Mapping[str, str] = field(default_factory=dict)
    names: str = ""


def workflow(file: File) -> Iterator[Passage]:
    yield from hash_comments(file.text)
    # An action's steps run in the repositories that use it, and other YAML is data.
    if file.path in ("action.yml", "action.yaml") or not (is_upkeep(file.path) or _RUNS_THINGS.search(file.path)):
        return
    if (documents := parse_nodes(file.text)) is None:
        file.note_invalid("YAML")
        return
    seen: set[int] = set()
    for document in documents:
        yield from _walk(file, document, _StepContext(), seen)


def _walk(file: File, node: yaml.Node, scope: _StepContext, seen: set[int]) -> Iterator[Passage]:
    if id(node) in seen:
        return
    seen.add(id(node))
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _walk(file, item, scope, seen)
    if not isinstance(node, yaml.MappingNode) or _text(node, "if") in ("false", "${{ false }}"):
        return
    if name := _text(node, "name"):
        yield Passage(name, node.start_mark.line + 1, Voice.COMMENT)
    inner = _scope_of(node, scope)
    for key, value in _fields(node):
        if key in _SHELL_KEYS:
            yield from _steps(file, value, inner)
        elif DENY_KEY.match(key):
            yield from map(denied, _steps(file, value, inner))
        yield from _walk(file, value, inner, seen)


def _scope_of(node: yaml.Node, outer: _StepContext) -> _StepContext:
    variables = dict(outer.variables)
    for key in ("env", "variables", "vars", "environment"):
        variables |= {name: value.value for name, value in _fields(_child(node, key)) if isinstance(value.value, str)}
    folders = (_text(holder, key) for holder in (node, _child(node, "defaults", "run")) for key in _FOLDER_KEYS)
    folder = next(filter(None, folders), outer.folder)
    if outer.folder == ELSEWHERE or any(_text(_child(step, "with"), "repository") for step in _items(node, "steps")):
        folder = ELSEWHERE
    return _StepContext(folder, variables, f"{outer.names} {_text(node, 'name')}")


def _steps(file: File, node: yaml.Node, scope: _StepContext) -> Iterator[Passage]:
    def fill(text: str) -> str:
        return _EXPRESSION.sub(lambda m: scope.variables.get(m[1] or m[2], f"${m[1] or m[2]}".replace("-", "_")), text)

    items = node.value if isinstance(node, yaml.SequenceNode) else [node]
    scalars = [item for item in items if isinstance(item, yaml.ScalarNode)]
    if not scalars:
        return
    is_argv = all(" " not in item.value for item in scalars)
    text = (" " if is_argv else "\n").join(item.value.rstrip("\n") for item in scalars)
    line = scalars[0].start_mark.line + 1 + (scalars[0].style in ("|", ">"))
    for passage in commands(file, fill(text), line, fill(scope.folder), scope.variables):
        yield replace(passage, context=scope.names)


def _fields(node: yaml.Node | None) -> list[tuple[str, yaml.Node]]:
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    return [(key.value, value) for key, value in pairs if isinstance(key.value, str)]


def _child(node: yaml.Node | None, *path: str) -> yaml.Node | None:
    for key in path:
        node = dict(_fields(node)).get(key)
    return node


def _items(node: yaml.Node | None, key: str) -> list[yaml.Node]:
    child = _child(node, key)
    return list(child.value) if isinstance(child, yaml.SequenceNode) else []


def _text(node: yaml.Node | None, key: str) -> str:
    child = _child(node, key)
    return str(child.value) if isinstance(child, yaml.ScalarNode) else ""
