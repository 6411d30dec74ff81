"""Runs pnpm on a scratch copy of the project, for its lockfile alone."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from safefix.ecosystems.node.project.manifest import table, text_of
from safefix.managers.pnpm.context import PnpmContext
from safefix.managers.pnpm.lockfile.blocks import main_document_start, texts_of, with_blocks
from safefix.managers.pnpm.lockfile.draft import is_usual_address
from safefix.managers.pnpm.lockfile.parse import PnpmLockfile, references
from safefix.managers.pnpm.names import LOCKFILE, package_id
from safefix.managers.pnpm.resolve.scratch_files import carried_over, for_scratch
from safefix.managers.program import PLANNING_SECONDS
from safefix.model.errors import SafefixError
from safefix.model.project import Files
from safefix.model.verdict import Refusal, RefusalCode, RefusedError
from safefix.system.formats.yaml_file import dump_yaml
from safefix.system.scratch import copy_into
from safefix.system.text import Style, decode

CHECKSUM = "pnpmfileChecksum"
RESOLVE_AGAIN = ("install", "--no-frozen-lockfile", "--no-prefer-frozen-lockfile")
_CHECKSUM_LINE = re.compile(rf"^{CHECKSUM}:.*\n(?:\r?\n)?(?=(\w+):|)", re.MULTILINE)
_OUTDATED = re.compile(r"ERR_PNPM_\w*LOCKFILE\w*")
_ADDRESS = re.compile(r", tarball: [^,}]+")


def without_checksum(data: bytes) -> bytes:
    """pnpm rejects a lockfile that was made with hooks once it is told not to run them."""
    return _CHECKSUM_LINE.sub("", decode(data)).encode()


def dump(lockfile: PnpmLockfile) -> bytes:
    settings = table(lockfile.document, "settings")
    numbers = {key: int(value) for key, value in settings.items() if isinstance(value, str) and value.isdecimal()}
    return dump_yaml({**lockfile.document, "settings": settings | numbers})


class PnpmResolver:
    def __init__(self, context: PnpmContext, scratch: Path, original: Files) -> None:
        self._context, self._scratch, self._original = context, scratch, original
        self._old = context.lockfile(original)
        self._has_checked_hooks = CHECKSUM not in self._old.document

    def notes(self) -> list[str]:
        hooks = (
            "This project has a pnpmfile, which safefix never runs. The present lockfile resolves the same without it, "
            "but its hooks did not see the new versions: `pnpm install --resolution-only` shows them to it."
        )
        return [*self._context.program.notes(), *([hooks] if CHECKSUM in self._old.document else [])]

    def run(self, files: Files, words: Sequence[str]) -> Files:
        """The files as pnpm leaves them, in the project's own style."""
        if not self._has_checked_hooks:
            self._check_hooks()
        resolved = self._run(files, words)
        return {**resolved, LOCKFILE: self._reconciled(resolved[LOCKFILE])}

    def frozen_install_problem(self) -> str | None:
        # Hooks and plugins can change the settings, and the copy has neither.
        if CHECKSUM in self._old.document or self._context.written_settings.get("configDependencies"):
            return None
        try:
            self._run(self._original, ["install", "--frozen-lockfile"])
        except SafefixError as error:
            if cause := _OUTDATED.search(str(error)):
                mend = "pnpm install --lockfile-only --no-frozen-lockfile"
                return f"`pnpm install --frozen-lockfile` rejects {LOCKFILE} ({cause[0]}). `{mend}` mends that"
        return None

    def _run(self, files: Files, words: Sequence[str]) -> Files:
        text = without_checksum(files[LOCKFILE]).decode()
        # The document before it locks pnpm itself and its plugins, which the copy does not have.
        given = {**for_scratch(self._context, files), LOCKFILE: text[main_document_start(text) :].encode()}
        copy, store = copy_into(self._scratch, self._context.root, given), self._context.planning_store
        settings = {
            "store-dir": store.parent if store else self._scratch / "pnpm-store",
            "ignore-scripts": True,
            "frozen-lockfile": "--frozen-lockfile" in words,
            "recursive-install": True,
            # The search has heeded engines already, and here pnpm would hold the project's own against this machine.
            "engine-strict": False,
        }
        self._context.run([*words, "--lockfile-only"], settings, cwd=copy, timeout=PLANNING_SECONDS)
        left = {name: (copy / name).read_bytes() for name in given}
        return {**carried_over(files, given, left), LOCKFILE: left[LOCKFILE]}

    def _check_hooks(self) -> None:
        unhooked = PnpmLockfile.parse(self._run(self._original, [*RESOLVE_AGAIN, "--fix-lockfile"])[LOCKFILE])
        if shaped := sorted(_dependencies(unhooked) ^ _dependencies(self._old)):
            message = (
                f"This project depends on its pnpmfile (.pnpmfile.cjs), which decides {shaped[0][1]} for "
                f"{shaped[0][0]}, and safefix runs no project code while it plans."
            )
            override = (
                "Move what the hook does into `overrides` or `packageExtensions`. Or run "
                "`pnpm update -r --lockfile-only PACKAGE` yourself, and then `safefix audit` to install the result."
            )
            raise RefusedError([Refusal(RefusalCode.RUNS_PROJECT_CODE, message, override=override)])
        self._has_checked_hooks = True

    def _reconciled(self, data: bytes) -> bytes:
        """pnpm also rewrites what did not change, from whatever the registry says of it today."""
        original, old, new = self._original[LOCKFILE], self._old, PnpmLockfile.parse(data)
        before, text = (decode(each).replace("\r\n", "\n") for each in (original, data))
        was, has_addresses = texts_of(before, "packages"), self._has_addresses()
        blocks = {}
        for identifier, block in texts_of(text, "packages").items():
            entry = new.packages[identifier]
            if identifier in was and _is_same_package(old.packages[identifier], entry):
                blocks[identifier] = was[identifier]
            elif not has_addresses and is_usual_address(new.release(identifier), _address(entry)):
                blocks[identifier] = _ADDRESS.sub("", block, count=1)
        text = with_blocks(text, "packages", blocks)
        text = before[: main_document_start(before)] + text[main_document_start(text) :]
        if line := _CHECKSUM_LINE.search(before):
            following = line[1] if line[1] and f"\n{line[1]}:" in text else "importers"
            at = text.rindex(f"\n{following}:") + 1
            text = text[:at] + line[0] + text[at:]
        reconciled = Style.of(original).with_newlines(text)
        return original if self._context.lockfile({LOCKFILE: reconciled}).document == old.document else reconciled

    def _has_addresses(self) -> bool:
        old = self._old
        return any(is_usual_address(old.release(each), _address(entry)) for each, entry in old.packages.items())


def _address(entry: Mapping[str, Any]) -> str:
    return text_of(table(entry, "resolution"), "tarball")


def _is_same_package(old: Mapping[str, Any], new: Mapping[str, Any]) -> bool:
    """Overrides change the peers of a package, and a local archive can change under its name."""
    is_local = _address(old).startswith("file:") or "directory" in table(old, "resolution")
    return not is_local and old.get("peerDependencies") == new.get("peerDependencies")


def _dependencies(lockfile: PnpmLockfile) -> set[tuple[str, str, str]]:
    entries = (*lockfile.importers.items(), *lockfile.snapshots.items())
    return {
        (package_id(owner), alias, package_id(reference))
        for owner, entry in entries
        for alias, reference, _ in references(entry)
    }
