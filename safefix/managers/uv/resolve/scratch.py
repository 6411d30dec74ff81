"""Runs uv's resolver on a scratch copy of the manifests and the lockfile."""

import os
import posixpath
import shutil
import tempfile
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import tomlkit

from safefix.ecosystems.python.project.pyproject import PYPROJECT, at, manifest_path, table
from safefix.managers.program import PLANNING_SECONDS
from safefix.managers.uv.commands.program import UvError
from safefix.managers.uv.context import UvContext
from safefix.managers.uv.declarations.manifests import MEMBER_LISTS
from safefix.managers.uv.exports import exports_in, flags_of
from safefix.managers.uv.lockfile.parse import UvLockfile
from safefix.managers.uv.resolve.availability import lock_around_withheld
from safefix.managers.uv.resolve.interpreter import python_for_planning
from safefix.managers.uv.resolve.scratch_settings import for_scratch
from safefix.managers.uv.resolve.stand_ins import StandIns, find_stand_ins
from safefix.managers.uv.settings.indexes import Indexes
from safefix.managers.uv.settings.known import unknown_source_keys
from safefix.managers.uv.workspace import LOCKFILE
from safefix.model.errors import PlanError
from safefix.model.project import ROOT, Files, workspace_label
from safefix.model.rule import Source
from safefix.model.units import listed
from safefix.model.verdict import Refusal, RefusalCode, RefusedError
from safefix.system.formats import cite
from safefix.system.formats.toml_file import parse_layout
from safefix.system.scratch import copy_into
from safefix.system.text import Style, decode

_KEPT_OPTIONS = {
    "resolution-mode": "--resolution",
    "prerelease-mode": "--prerelease",
    "fork-strategy": "--fork-strategy",
}
# Written above the copy, to stop uv's search for settings: other users can write to a temporary folder.
_FENCE = '[project]\nname = "scratch"\nversion = "0"\n\n[tool.uv]\n'
_NOT_SOURCE = shutil.ignore_patterns(".git", ".venv", ".safefix", ".tox", "node_modules", "__pycache__")


def _refusal(cause: str, *sources: Source) -> RefusedError:
    message = f"Planning would run build code: {cause}."
    override = "If you trust that code, add `--allow-build`."
    return RefusedError([Refusal(RefusalCode.RUNS_PROJECT_CODE, message, sources, override=override)])


class UvResolver:
    """For one thread: every call reuses one copy."""

    def __init__(
        self, context: UvContext, indexes: Indexes, scratch: Path, *, may_build: bool, keeps_index: bool = True
    ) -> None:
        self._context, self._indexes, self._scratch = context, indexes, scratch
        self._may_build, self._keeps_index = may_build, keeps_index
        self._copy: Path | None = None

    def run(self, files: Files, words: Sequence[str], moving: Collection[str] = (), folder: str = ROOT) -> Files:
        """`words` start with `lock` or `add`. Raises UvError, or RefusedError if a local package must be built."""
        context, result = self._context, files
        self._check_sources()

        def lock(withheld: Collection[str], flags: Sequence[str]) -> UvLockfile:
            nonlocal result
            stand_ins = find_stand_ins(context, files, may_build=self._may_build, moving=moving, withheld=withheld)
            self._check_needs_no_build(files, stand_ins)
            result = self._run_once(files, [*words, *flags], stand_ins, folder)
            return context.lockfile(result)

        before = context.lockfile(files)
        after = lock_around_withheld(lock, before, self._indexes, moving)
        is_same = _substance(before.document) == _substance(after.document)
        return {**result, LOCKFILE: files[LOCKFILE]} if is_same else result

    def _run_once(self, files: Files, words: Sequence[str], stand_ins: StandIns, folder: str) -> Files:
        context, written = self._context, self._for_scratch(stand_ins.put_in(files))
        copy = self._lay_out(written, stand_ins)
        own = [*stand_ins.write_wheels(self._folder), *self._as_locked(files, words)]
        # Without isolation, a build that uv starts nevertheless installs no backend.
        own += [] if self._may_build else [flag for flag in ("--no-build", "--no-build-isolation") if flag not in words]
        own += [f"--python={python}"] if (python := python_for_planning(context, context.lockfile(files))) else []
        context.program.plan([*words, *own], cwd=copy / folder, timeout=PLANNING_SECONDS, scratch=self._scratch)
        result = dict(files)
        for name in context.manifests(files).files.keys() & context.own_manifests.files.keys():
            if (edited := (copy / name).read_bytes()) != written[name]:
                result[name] = _with_requirements_of(edited, files[name], name)
        text = stand_ins.take_out(decode((copy / LOCKFILE).read_bytes()).replace("\r\n", "\n"))
        return {**result, LOCKFILE: Style.of(files[LOCKFILE]).with_newlines(text)}

    def _for_scratch(self, files: Files) -> Files:
        members, exports = tuple(self._context.own_manifests.documents), exports_in(files)
        return {
            name: data if name == LOCKFILE else for_scratch(name, data, may_build=self._may_build, members=members)
            for name, data in files.items()
            if name not in exports
        }

    def export(self, files: Files, name: str) -> str:
        """What the command that wrote this requirements file writes for the lockfile in `files`."""
        copy, members = (
            copy_into(self._folder, self._context.root, self._for_scratch(files)),
            self._context.own_manifests.documents,
        )
        member = posixpath.dirname(name)
        member = member if member in members else posixpath.dirname(member)
        words = ["export", "--frozen", "--no-header", "--format=requirements.txt", *flags_of(files[name])]
        output = copy / "exported.txt"
        self._context.program.plan(
            [*words, f"--output-file={output}"], cwd=copy / member, timeout=PLANNING_SECONDS, scratch=self._scratch
        )
        return decode(output.read_bytes()).replace("\r\n", "\n")

    @cached_property
    def _folder(self) -> Path:
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        (folder / PYPROJECT).write_text(_FENCE, encoding="utf-8")
        return folder

    def _check_sources(self) -> None:
        """Without a part of its source, a package could be taken from the public index."""
        for layer in self._context.layers:
            if keys := unknown_source_keys(layer.values):
                raise PlanError(f"{self._context.config.label(layer.file)}: safefix does not know {listed(keys)}")

    def run_or_refuse(
        self, files: Files, words: Sequence[str], moving: Collection[str] = (), folder: str = ROOT
    ) -> Files:
        try:
            return self.run(files, words, moving, folder)
        except UvError as error:
            if error.wants_build and not self._may_build:
                raise _refusal(f"only a build can tell what a package needs ({error})") from error
            raise

    def _check_needs_no_build(self, files: Files, stand_ins: StandIns) -> None:
        config = self._context.config
        if self._may_build:
            return
        if config.is_on("no-binary") or config.words("no-binary-package"):
            raise _refusal("uv's no-binary setting has packages built from source")
        if stand_ins.needs_build:
            causes = [
                f"the {' and '.join(sorted(fields))} of {workspace_label(folder)}"
                for folder, fields in stand_ins.needs_build.items()
            ]
            manifests = [file for file in map(manifest_path, stand_ins.needs_build) if file in files]
            sources = [cite(files, file, ("project", "dynamic")) for file in manifests]
            raise _refusal(f"only a build can tell {listed(causes)}", *sources)

    def _as_locked(self, files: Files, words: Sequence[str]) -> list[str]:
        """What the lockfile was made with and no setting says. Without it uv would choose every package anew."""
        context, lockfile = self._context, self._context.lockfile(files)
        given = {word.partition("=")[0] for word in words}
        flags = [
            f"{flag}={lockfile.options[key]}"
            for key, flag in _KEPT_OPTIONS.items()
            if key in lockfile.options and flag not in given and not context.config.value(flag[2:])
        ]
        unnamed = [each for each in lockfile.indexes if not any(index.is_at(each) for index in context.indexes)]
        if self._keeps_index and len(unnamed) == 1 and "://" in unnamed[0]:
            flags.append(f"--default-index={unnamed[0]}")
        return flags

    def _lay_out(self, files: Files, stand_ins: StandIns) -> Path:
        if self._copy is None:
            self._copy = self._first_copy(files, stand_ins)
        for name, data in files.items():
            Path(os.path.normpath(self._copy / name)).write_bytes(data)
        return self._copy

    def _first_copy(self, files: Files, stand_ins: StandIns) -> Path:
        context, lockfile = self._context, self._context.lockfile(files)
        indexes = [*lockfile.indexes, *(index.address for index in context.indexes)]
        archives = [path for path in context.local_paths(lockfile) if (context.root / path).is_file()]
        read = {posixpath.normpath(path) for path in (*indexes, *archives) if _is_relative(context.root, path)}
        built = [folder for folder in stand_ins.needs_build if _is_relative(context.root, folder)]
        # Empty files make the folders that the links and copies go in, however far above the root.
        marks = [*(posixpath.dirname(path) or ROOT for path in read), *built]
        copy = copy_into(self._folder, context.root, {**{f"{folder}/.keep": b"" for folder in marks}, **files})
        for folder in built:
            # A build writes beside its sources, so it gets a copy.
            shutil.copytree(
                context.root / folder,
                copy / folder,
                ignore=_NOT_SOURCE,
                dirs_exist_ok=True,
                ignore_dangling_symlinks=True,
            )
        for path in read:
            _lend(context.root / path, copy / path)
        if built and (context.root / ".git").exists():
            _lend(context.root / ".git", copy / ".git")
        return copy


def _is_relative(root: Path, path: str) -> bool:
    return "://" not in path and not os.path.isabs(path) and os.path.exists(root / path)


def _lend(original: Path, place: Path) -> None:
    if os.path.lexists(place):
        return
    try:
        place.symlink_to(original, target_is_directory=original.is_dir())
    except OSError:
        # Windows reserves links for administrators.
        (shutil.copytree if original.is_dir() else shutil.copyfile)(original, place)


def _substance(document: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in document.items() if key not in ("revision", "options")}


def _with_requirements_of(edited: bytes, original: bytes, name: str) -> bytes:
    """Takes over what `uv add` was asked for, without the stand-ins and the indexes that it wrote beside that."""
    new, document = (parse_layout(decode(data)) for data in (edited, original))
    sources = [("tool", "uv", "sources", each) for each in table(new, "tool", "uv", "sources")]
    for *parents, key in (*MEMBER_LISTS, *sources):
        value = at(new, *parents, key)
        if value is not None and value != at(document, *parents, key):
            holder: Any = document
            for parent in parents:
                holder = holder.setdefault(parent, tomlkit.table(is_super_table=parent != parents[-1]))
            holder[key] = value
    return Style.of(original).with_newlines(document.as_string())
