"""What an install may touch in the environment."""

import os
from collections.abc import Collection
from pathlib import Path

from safefix.ecosystems.python.registry.wheels import WheelSource
from safefix.ecosystems.python.tree.environment import Distribution, Environment
from safefix.model.errors import InputError
from safefix.system.disk import is_link, stored_path
from safefix.system.snapshot import HOME_STORE
from safefix.system.transaction import Footprint


def footprint_of(
    root: Path, environment: Environment, sources: Collection[WheelSource], replaced: Collection[Distribution]
) -> Footprint:
    """Whole entries of `site-packages`, since an installer also deletes what Python has compiled in them."""
    site, folder = environment.site, environment.folder
    listed = {environment.scripts, site, *(parent for parent in site.parents if parent.is_relative_to(folder))}
    owned = {file for each in replaced for file in environment.files_of(each)}
    arriving = [path for each in sources for path in each.files or ()]
    _check_can_be_saved(environment, replaced, {*owned, *filter(None, map(environment.path_of, arriving))})
    is_known = all(each.files is not None for each in sources) and all(each.record for each in replaced)
    # A wheel's `.data` folder can put files anywhere in the environment.
    is_contained = is_known and not any(_reaches_out(path) for path in arriving)
    is_contained &= all(file.is_relative_to(site) or file.parent == environment.scripts for file in owned)
    if is_contained:
        linked = {_top(site, file) for file in owned if file.is_relative_to(site)} | {site / "__pycache__"}
        linked |= {each.info for each in replaced} | {site / path.partition("/")[0] for path in arriving}
    else:
        linked = {child for parent in listed - {environment.scripts} for child in parent.iterdir()}
        linked -= {*listed, folder / HOME_STORE}
    # In copy mode uv writes through a file that is in its way, and so through a hard link to it.
    in_the_way = (file for path in arriving if (file := environment.path_of(path)) and file not in owned)
    copied = {_top(site, file) for file in in_the_way if file.is_relative_to(site) and file.is_file()}
    linked |= set(environment.scripts.iterdir())

    def names(paths: set[Path]) -> list[str]:
        return sorted(stored_path(root, path) for path in paths if os.path.lexists(path))

    return Footprint(stored_path(root, folder), names(linked - copied), names(copied), names(listed))


def _check_can_be_saved(environment: Environment, replaced: Collection[Distribution], files: set[Path]) -> None:
    """An installer writes and deletes through a link to a folder, and a snapshot holds only the link."""
    folder, site = environment.folder, environment.site
    parents = {parent for file in files for parent in file.parents if folder in parent.parents}
    for parent in sorted({*parents, site, environment.scripts}):
        is_above = parent == site or parent in site.parents
        if not parent.resolve().is_relative_to(folder.resolve()) or (is_link(parent) and not is_above):
            raise InputError(
                f"{parent}: is reached through a link, and what an install changes there could not be restored"
            )
    for each in replaced:
        if outside := next((row.path for row in each.record or () if environment.path_of(row.path) is None), None):
            raise InputError(f"{each.info}: lists {outside}, which lies outside the environment")


def _top(site: Path, file: Path) -> Path:
    return site / file.relative_to(site).parts[0]


def _reaches_out(path: str) -> bool:
    top, _, rest = path.partition("/")
    return top.endswith(".data") and not rest.startswith("scripts/")


def shared_files(environment: Environment, replaced: Collection[Distribution]) -> set[Path]:
    """An installer deletes a file with any package that lists it, also where one that stays lists it too."""
    rows = {row.path for each in replaced for row in each.record or ()}
    staying = (each for each in environment.distributions() if each not in replaced)
    files = (environment.path_of(row.path, each) for each in staying for row in each.record or () if row.path in rows)
    return set(filter(None, files))
