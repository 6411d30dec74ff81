"""Keeps one package that an index withholds from stopping a whole resolution."""

from collections.abc import Callable, Collection, Sequence

from safefix.managers.uv.commands.program import UvError
from safefix.managers.uv.lockfile.parse import Entry, UvLockfile
from safefix.managers.uv.resolve.stand_ins import replaceable
from safefix.managers.uv.settings.indexes import Indexes
from safefix.model.project import Release
from safefix.system.parallel import in_parallel

Lock = Callable[[Collection[str], Sequence[str]], UvLockfile]
"""Runs uv, given the locked packages that need a stand-in and some more flags."""


def lock_around_withheld(lock: Lock, before: UvLockfile, indexes: Indexes, moving: Collection[str]) -> UvLockfile:
    """A locked release that cannot be had stays as it is, and any other is passed over."""
    locked = {entry.release for entry in before.entries}
    entries = replaceable(before)
    withheld = {entry.release for entry in entries if entry.release in indexes.withheld and entry.name not in moving}
    while True:
        kept, avoided = withheld & locked, sorted(withheld - locked)
        try:
            after = lock({each.name for each in kept}, [f"--upgrade-package={n}!={version}" for n, version in avoided])
        except UvError as error:
            found = _behind(error, entries, indexes, moving) - withheld
            if not found:
                causes = [indexes.withheld[each] for each in sorted(withheld) if error.mentions(each.name)]
                error.unavailable = error.unavailable or next(iter(causes), "")
                raise
        else:
            new = [entry for entry in after.entries if entry.is_from_index and entry.release not in locked]
            answers = zip(new, in_parallel(indexes.is_withheld, new), strict=True)
            if not (found := {entry.release for entry, is_withheld in answers if is_withheld} - withheld):
                return after
        withheld |= found


def _behind(error: UvError, entries: list[Entry], indexes: Indexes, moving: Collection[str]) -> set[Release]:
    """The releases whose absence can explain a failure."""
    if error.refused_archive:
        indexes.record_refusal(*error.refused_archive)
        return {error.refused_archive[0]}
    suspects = [entry for entry in entries if (error.is_conflict or error.unavailable) and error.mentions(entry.name)]
    answers = zip(suspects, in_parallel(indexes.is_unlisted, suspects), strict=True)
    return {
        entry.release
        for entry, is_unlisted in answers
        if is_unlisted and (entry.name not in moving or indexes.page(entry).problem)
    }
