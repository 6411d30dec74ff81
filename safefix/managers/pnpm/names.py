"""What pnpm calls its files and folders."""

import hashlib
import os
import re

from safefix.ecosystems.node.tree.paths import MODULES

LOCKFILE = "pnpm-lock.yaml"
WORKSPACE_FILE = "pnpm-workspace.yaml"
VIRTUAL_STORE = f"{MODULES}/.pnpm"
HOISTED = f"{VIRTUAL_STORE}/{MODULES}"
MODULES_RECORD = f"{MODULES}/.modules.yaml"
CONFIG_DEPENDENCIES = f"{MODULES}/.pnpm-config"
CURRENT_LOCKFILE = f"{VIRTUAL_STORE}/lock.yaml"
LINKED_SKILLS = "linkedSkills"
"""In the record: the links that pnpm 12 has made in agents' folders."""
DEFAULT_NAME_LENGTH = 60 if os.name == "nt" else 120
_HASH_LENGTH = 32
_RUNTIME = ("runtime:", "tool:")
_PREFIXED = re.compile(r"(?!(?:file|link|runtime|tool|workspace):)([A-Za-z][\w.-]*):(\d+\.\d+\.\d+[\w.+-]*)")


def package_id(snapshot: str) -> str:
    """A snapshot's key, less the peers and the patch that it names in brackets."""
    if not snapshot.endswith(")"):
        return snapshot
    depth = 0
    for index in range(len(snapshot) - 1, 0, -1):
        depth += (snapshot[index] == ")") - (snapshot[index] == "(")
        if depth == 0 and snapshot[index - 1] != ")":
            return snapshot[:index]
    return snapshot


def split_prefix(source: str) -> tuple[str, str]:
    """`work:1.0.0` as the name of its registry and its version. Anything else has an empty name."""
    match = _PREFIXED.fullmatch(source)
    return (match[1], match[2]) if match else ("", source)


def is_runtime(spec: str) -> bool:
    """Whether it asks for Node or the like, which pnpm locks as a dependency when a manifest has it downloaded."""
    return spec.startswith(_RUNTIME)


def snapshot_of(alias: str, reference: str) -> str | None:
    """The snapshot that a dependency refers to. None for a link."""
    if reference.startswith("link:"):
        return None
    names_its_package = reference.startswith("@") or re.match(r"[^:(@]*@", reference)
    return reference if names_its_package else f"{alias}@{reference}"


def entry_name(snapshot: str, max_length: int) -> str:
    """A snapshot's folder in the virtual store."""
    name = re.sub(r'[\\/:*?"<>|#]', "+", snapshot)
    if "(" in name:
        name = re.sub(r"\)\(|\(|\)", "_", name.removesuffix(")"))
    if len(name) > max_length or (name != name.lower() and not name.startswith("file+")):
        digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:_HASH_LENGTH]
        return f"{name[: max(0, max_length - _HASH_LENGTH - 1)]}_{digest}"
    return name
