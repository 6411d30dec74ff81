"""Managers whose projects safefix reads rules from, and must not fix with another manager's lockfile."""

from collections.abc import Mapping
from typing import NoReturn

from safefix.ecosystems.node.project.workspaces import declared_manager, describe, find_root
from safefix.managers.kind import Kind
from safefix.model.errors import InputError
from safefix.model.project import Project


def _kind(name: str, lockfiles: tuple[str, ...], settings: tuple[str, ...]) -> Kind:
    def decline(project: Project, _environ: Mapping[str, str]) -> NoReturn:
        sign = project.lockfile or '"packageManager" in package.json'
        raise InputError(
            f"this is a {name.title()} project ({sign}), which safefix cannot fix. Nothing was changed. "
            "'safefix rules' shows what the project documents"
        )

    return Kind(
        name,
        "node",
        lockfiles,
        find_root=lambda start: find_root(start, lockfiles),
        describe=lambda root, lockfile: describe(root, name, lockfile),
        open=decline,
        is_declared=lambda root: declared_manager(root) == name,
        settings=settings,
    )


UNSUPPORTED = (
    _kind("yarn", ("yarn.lock",), (".yarnrc", ".yarnrc.yml", ".pnp.cjs")),
    _kind("bun", ("bun.lock", "bun.lockb"), ("bunfig.toml",)),
)
