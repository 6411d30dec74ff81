"""How Node finds packages in nested `node_modules` folders, on lockfile paths."""

from collections.abc import Container
from functools import lru_cache

from safefix.model.project import ROOT

MODULES = "node_modules"
_CACHED_PATHS = 1 << 16


def slot(owner: str, name: str) -> str:
    """The root's path is empty."""
    return f"{owner}/{MODULES}/{name}" if owner else f"{MODULES}/{name}"


def modules_of(folder: str) -> str:
    """The root may be given as its path or as its key."""
    return MODULES if folder in ("", ROOT) else f"{folder}/{MODULES}"


@lru_cache(maxsize=_CACHED_PATHS)
def split_slot(path: str) -> tuple[str, str] | None:
    """The owner and the name of a package's folder. None for the root, a workspace or a linked folder."""
    owner, separator, name = f"/{path}".rpartition(f"/{MODULES}/")
    return (owner[1:], name) if separator else None


def name_in(path: str) -> str:
    return (split_slot(path) or ("", path.rpartition("/")[2]))[1]


@lru_cache(maxsize=_CACHED_PATHS)
def search_path(path: str) -> tuple[str, ...]:
    """The folders in whose `node_modules` a package looks, nearest first."""
    folders = []
    while path:
        folders.append(path)
        parts = split_slot(path)
        path = parts[0] if parts else path.rpartition("/")[0]
        if path.endswith(".."):
            return tuple(folders)
    return (*folders, "")


@lru_cache(maxsize=_CACHED_PATHS)
def _prefixes(path: str) -> tuple[str, ...]:
    return tuple(slot(owner, "") for owner in search_path(path))


def resolve(paths: Container[str], dependent: str, name: str) -> str | None:
    for prefix in _prefixes(dependent):
        if (candidate := prefix + name) in paths:
            return candidate
    return None


def home_of(path: str) -> str:
    """The outermost `node_modules` that a package lies in."""
    return (
        f"/{path}".partition(f"/{MODULES}/")[0][1:] + f"/{MODULES}" if not path.startswith(f"{MODULES}/") else MODULES
    )


def path_of(key: str) -> str:
    return "" if key == ROOT else key
