"""Splits shell text into the simple commands that it would run, without running anything."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import takewhile

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from safefix.system.powershell import as_shell
from safefix.system.shell_wrappers import (
    POWERSHELLS,
    SHELLS,
    Scripts,
    enter,
    inline_script,
    program_name,
    script_call,
    unwrap,
)

_MAX_NESTING = 6
_MAX_COMMANDS = 20_000
_MAX_VALUE = 4096
_MAX_ROUNDS = 32
_OWN_PROCESS = {"subshell", "command_substitution", "process_substitution", "function_definition"}
_EXPANSION = re.compile(r"\$(?:(\w+)|\{(\w+)(?:\[[@*]\])?(?::?[-=](.*))?\})", re.DOTALL)

_Nested = tuple[str, str, frozenset[tuple[str, str]]]
"""A shell text that a command runs, its folder, and the scripts that are running then."""


@dataclass(frozen=True)
class SimpleCommand:
    words: tuple[str, ...]
    """Unquoted, without redirects or wrappers such as `sudo`. What only the run can tell stays as typed: `$FLAGS`."""
    folder: str = "."
    """Where it runs: the starting folder joined with each `cd`. It may be absolute, or start with `~` or `$`."""
    environment: Mapping[str, str] = field(default_factory=dict)
    """What the text itself assigns or exports for it."""
    line: int = 1

    @property
    def program(self) -> str:
        """`npm` for `/usr/bin/npm` and for `npm.cmd`."""
        return program_name(self.words[0])

    @property
    def is_exact(self) -> bool:
        """Whether its words and its folder are known without running anything."""
        return not any("$" in part or "`" in part for part in (*self.words, self.folder))


def simple_commands(
    text: str,
    folder: str = ".",
    variables: Mapping[str, str] | None = None,
    scripts: Scripts | None = None,
    runners: Mapping[str, bool] | None = None,
) -> list[SimpleCommand]:
    """Every command that can run, in order, those inside `bash -c`, `eval` and `$(...)` included.

    With `scripts` and their `runners`, an `npm run NAME` is followed by the commands that it stands for.
    """
    walker = _Walker(scripts, runners or {})
    walker.read(text, _State(folder, dict(variables or {})), None)
    return walker.found


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_bash.language()))


def _source(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


@dataclass
class _State:
    folder: str
    variables: dict[str, str]
    exported: dict[str, str] = field(default_factory=dict)
    pushed: tuple[str, ...] = ()
    previous: str = "$OLDPWD"
    depth: int = 0
    rounds: int = 1
    scripts: frozenset[tuple[str, str]] = frozenset()
    """The package.json scripts that are running, each with its folder."""

    def fork(self) -> "_State":
        return replace(self, variables=dict(self.variables), exported=dict(self.exported))

    def change_folder(self, words: list[str]) -> None:
        # cmd.exe has `cd /d FOLDER`.
        operands = words[2:] if words[2:] and words[1].lower() == "/d" else words[1:]
        target = next((word for word in operands if word == "-" or not word.startswith("-")), "~")
        if words[0] == "popd":
            entered, self.pushed = (self.pushed or (self.folder,))[-1], self.pushed[:-1]
        else:
            entered = self.previous if target == "-" else enter(self.folder, target)
        if words[0] == "pushd":
            self.pushed += (self.folder,)
        self.previous, self.folder = self.folder, entered

    def text_of(self, node: Node) -> str:
        source = _source(node)
        match node.type:
            case "raw_string":
                return source[1:-1]
            case "ansi_c_string":
                return source[2:-1].replace("\\n", "\n")
            case "word":
                return re.sub(r"\\(.)", r"\1", source)
            case "string":
                body = _EXPANSION.sub(self._expand, source[1:-1])
                return re.sub(r'\\([\\"$`])', r"\1", body.replace("\\\n", ""))
            case "simple_expansion" | "expansion":
                return _EXPANSION.sub(self._expand, source)
            case "concatenation" | "command_name":
                return "".join(self.text_of(child) for child in node.children)
            case "array":
                return " ".join(self.text_of(child) for child in node.named_children if child.type != "comment")
        return source

    def words_of(self, node: Node) -> list[str]:
        inner = node.children[0] if node.type == "command_name" and node.children else node
        splits = inner.type in ("simple_expansion", "expansion") or "[@]}" in _source(inner)
        return self.text_of(inner).split() if splits else [self.text_of(inner)]

    def assignment(self, node: Node) -> tuple[str, str]:
        name, value = node.child_by_field_name("name"), node.child_by_field_name("value")
        key, text = _source(name) if name else "", self.text_of(value) if value else ""
        if any(child.type == "+=" for child in node.children):
            text = self.variables.get(key, "") + (" " if value and value.type == "array" else "") + text
        return key, text if len(text) <= _MAX_VALUE else f"${key}"

    def _expand(self, match: re.Match[str]) -> str:
        default = match[0] if match[3] is None else match[3].strip("\"'")
        return self.variables.get(match[1] or match[2], default)


class _Walker:
    def __init__(self, scripts: Scripts | None, runners: Mapping[str, bool]) -> None:
        self.scripts, self.runners = scripts, runners
        self.found: list[SimpleCommand] = []

    def read(self, text: str, state: _State, line: int | None) -> None:
        root = _parser().parse(text.replace("\r\n", "\n").encode(errors="replace")).root_node
        # An explicit stack, since a long `a && b && ...` chain nests deeper than Python can recurse.
        stack = [iter([(root, state)])]
        while stack and len(self.found) < _MAX_COMMANDS:
            if step := next(stack[-1], None):
                stack.append(self._visit(*step, line))
            else:
                stack.pop()

    def _visit(self, node: Node, state: _State, line: int | None) -> Iterator[tuple[Node, _State]]:
        if node.type in _OWN_PROCESS:
            state = state.fork()
        for child in _children(node, state):
            yield child, state.fork() if node.type == "pipeline" else state
        if node.type == "command":
            self._command(node, state, line or node.start_point[0] + 1)
        elif node.type == "variable_assignment":
            name, value = state.assignment(node)
            state.variables[name] = value
            if name in state.exported or (node.parent and _source(node.parent.children[0]) == "export"):
                state.exported[name] = value

    def _command(self, node: Node, state: _State, line: int) -> None:
        assigned = dict(state.assignment(child) for child in node.children if child.type == "variable_assignment")
        redirects = _redirects(node)
        parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        # The grammar files the words that follow a redirect under that redirect.
        parts += [part for redirect in redirects for part in redirect.children_by_field_name("destination")[1:]]
        words, wrapped, moved = unwrap([word for part in parts for word in state.words_of(part)])
        if not words:
            return
        if words[0] in ("cd", "pushd", "popd"):
            state.change_folder(words)
            return
        environment = state.exported | assigned | wrapped
        command = SimpleCommand(tuple(words), enter(state.folder, moved), environment, line)
        self.found.append(command)
        if state.depth < _MAX_NESTING:
            for text, folder, scripts in self._nested(command, redirects, state):
                inner = _State(folder, state.variables | environment, dict(environment))
                self.read(text, replace(inner, depth=state.depth + 1, scripts=scripts), line)

    def _nested(self, command: SimpleCommand, redirects: list[Node], state: _State) -> Iterator[_Nested]:
        if (text := inline_script(command.words)) is not None:
            yield as_shell(text) if command.program in POWERSHELLS else text, command.folder, state.scripts
        elif command.program in SHELLS:
            for redirect in redirects:
                for child in redirect.named_children:
                    if child.type == "heredoc_body" or redirect.type == "herestring_redirect":
                        yield state.text_of(child), command.folder, state.scripts
        elif self.scripts and (call := script_call(command.words, self.runners)):
            folder = enter(command.folder, call.folder)
            # `"build": "npm run build --workspaces"` calls the workspaces' scripts of that name, not itself.
            if (folder, call.name) not in state.scripts:
                running = state.scripts | {(folder, call.name)}
                yield from ((text, folder, running) for text in call.lines(self.scripts(folder)))


def _children(node: Node, state: _State) -> Iterator[Node]:
    """As they run: a loop's body once for each value, and nothing under `if false` or after `exit`."""
    if node.type == "for_statement":
        name, values = _source(node.children[1]), node.children_by_field_name("value")
        yield from values
        words = [word for value in values for word in state.words_of(value)]
        unrolls = 0 < len(words) * state.rounds <= _MAX_ROUNDS and not re.search(r"[$`*?{]", "".join(words))
        rounds = state.rounds
        state.rounds *= len(words) if unrolls else 1
        for word in words if unrolls else [f"${name}"]:
            state.variables[name] = word
            yield from node.children_by_field_name("body")
        state.rounds = rounds
    elif node.type == "if_statement" and node.named_children and node.named_children[0].text == b"false":
        yield from (child for child in node.named_children if child.type.endswith("_clause"))
    elif node.type == "program":
        yield from takewhile(lambda child: not re.fullmatch(rb"exit(?: \d+)?", child.text or b""), node.named_children)
    else:
        yield from (c for c in node.named_children if node.type != "command" or c.type != "variable_assignment")


def _redirects(command: Node) -> list[Node]:
    """The grammar hangs the redirects of a list's last command on the whole list."""
    node = command
    while node.parent and node.parent.type in ("list", "pipeline") and node.parent.end_byte == node.end_byte:
        node = node.parent
    outer = node.parent.children if node.parent and node.parent.type == "redirected_statement" else []
    return [child for child in (*command.children, *outer) if child.type.endswith("_redirect")]
