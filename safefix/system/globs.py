"""Workspace globs, with minimatch's meaning."""

from collections.abc import Iterable
from functools import lru_cache

from wcmatch import glob

from safefix.model.project import ROOT, Workspace

GLOB_FLAGS = glob.GLOBSTAR | glob.BRACE | glob.EXTGLOB | glob.FORCEUNIX


def normalise(pattern: str) -> str:
    parts = [part for part in pattern.replace("\\", "/").split("/") if part not in ("", ".")]
    return "/".join(parts) or ROOT


def matches(path: str, pattern: str) -> bool:
    return _compiled(pattern).match(path)


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> "glob.WcMatcher[str]":
    return glob.compile(pattern, flags=GLOB_FLAGS)


def select_workspaces(workspaces: Iterable[Workspace], wanted: str) -> frozenset[str]:
    """The folders that a folder, a parent folder, a package name, an extra, a group or a glob stands for."""
    everything, pattern = list(workspaces), normalise(wanted)
    exact = frozenset(w.folder for w in everything if w.folder == pattern)
    named = frozenset(w.folder for w in everything if w.name == wanted)
    members = [w for w in everything if w.folder != ROOT]
    return (
        exact
        or named
        or frozenset(w.folder for w in members if w.folder.endswith((f"[{wanted}]", f"[group:{wanted}]")))
        or frozenset(
            w.folder
            for w in members
            if w.folder.startswith(pattern + "/") or matches(w.folder, pattern) or matches(w.name, pattern)
        )
    )
