"""Finds the passages of a file, with a reader for each kind of file. A reader is imported when a file needs it."""

import posixpath
import re
from importlib import import_module

from safefix.rules.passage import File, Passage

_READERS = (
    (r"\.(?:md|mdx|mdc|markdown|html?)$", "markdown", "markdown"),
    (r"\.(?:rst|rest|adoc|asciidoc|org)$", "markup", "markup"),
    (r"^(?:requirements|constraints|cmakelists).*\.txt$", "comments", "line_comments"),
    (r"\.te?xt$|^(?:readme|security|contributing|hacking|install|notes|maintain\w*|\.\w+rules)$", "markup", "markup"),
    (r"\.(?:py|pyw|[cm]?[jt]sx?|go|rs|rb|groovy|gradle|kts?|java|cs|php)$|^jenkinsfile", "source", "source"),
    (r"\.(?:sh|bash|zsh|ksh|fish|command)$", "shell", "shell_script"),
    (r"\.psm?1$", "windows", "powershell"),
    (r"\.(?:bat|cmd)$", "windows", "batch"),
    (r"^(?:gnu)?makefile|\.(?:mk|make)$|^\.?justfile$|\.just$", "recipes", "recipes"),
    (r"^(?:docker|container)file|\.dockerfile$", "recipes", "dockerfile"),
    (r"\.ya?ml$", "workflow", "workflow"),
    (r"\.json$", "manifest", "json_file"),
    (r"\.toml$", "manifest", "toml_file"),
)
_INTERPRETERS = {"python": ".py", "uv": ".py", "node": ".js", "bun": ".js", "deno": ".js", "pwsh": ".ps1", "sh": ".sh"}


def kind_name(file: File) -> str:
    """The file's name in lower case, with the suffix that its first line or its folder implies."""
    name = posixpath.basename(file.path).lower()
    if "." not in name and file.text.startswith("#!"):
        first_line = file.text.partition("\n")[0]
        return name + next((suffix for word, suffix in _INTERPRETERS.items() if word in first_line), "")
    if name == "rakefile":
        return f"{name}.rb"
    return f"{name}.sh" if file.path.startswith(".husky/") else name


def passages(file: File) -> list[Passage]:
    name = kind_name(file)
    readers = ((module, function) for pattern, module, function in _READERS if re.search(pattern, name))
    module, function = next(readers, ("comments", "line_comments"))
    # Of a script without a fix, only the comments can matter.
    if not file.has_commands and module in ("recipes", "workflow", "shell"):
        module, function = "comments", "line_comments"
    found = getattr(import_module(f"{__name__}.{module}"), function)(file)
    return sorted(found, key=lambda passage: passage.line)
