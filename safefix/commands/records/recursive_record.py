"""The projects of the last recursive fix, for one `undo`. Each keeps its own undo record, marked with the run."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from safefix.commands.records import fields
from safefix.commands.records.undo_record import run_of_undo_record
from safefix.managers.kind import kinds
from safefix.system.files import digest, write_atomically
from safefix.system.journal import unfinished_phase
from safefix.system.state import (
    STATE_FOLDER,
    UNDO_RECORD,
    check_state_is_local,
    drop_empty_state_folder,
    dump_record,
    load_record,
    make_state_folder,
)

FORMAT = 1
_RECORD = f"{STATE_FOLDER}/recursive.json"


class PendingUndo(NamedTuple):
    run_id: str
    folders: list[str]
    overtaken: list[str]
    """The run changed these too, but no longer made their last fix."""


@contextmanager
def recording_run(top: Path, run_id: str, folders: Sequence[str]) -> Iterator[None]:
    """Written first, so that a killed run can be undone. A run that changes nothing leaves the earlier record."""
    make_state_folder(top)
    file = top / _RECORD
    earlier = file.read_bytes() if file.is_file() else None
    record = {"run": run_id, "projects": list(folders), "earlier_undo": _undo_digest(top)}
    write_atomically(file, dump_record("recursive run", FORMAT, record))
    try:
        yield
    finally:
        with suppress(OSError):
            if changed := _changed(top, run_id, folders):
                write_atomically(file, dump_record("recursive run", FORMAT, {**record, "changed": changed}))
            else:
                file.unlink() if earlier is None else write_atomically(file, earlier)
                drop_empty_state_folder(top)


def pending_undo(top: Path) -> PendingUndo | None:
    """None if nothing of that run is left, or if the folder's own project has had a fix since, which comes first."""
    file = top / _RECORD
    if not file.is_file():
        return None
    check_state_is_local(top)
    record = load_record(file, "recursive run", FORMAT)
    with fields.reading(file):
        run_id, folders = str(record["run"]), fields.words(record["projects"])
        were_changed = fields.words(record.get("changed", []))
        is_overtaken = _undo_digest(top) not in (None, record["earlier_undo"]) and run_of_undo_record(top) != run_id
    if is_overtaken or not (changed := _changed(top, run_id, folders)):
        return None
    return PendingUndo(run_id, changed, [folder for folder in were_changed if folder not in changed])


def remove_if_undone(top: Path) -> None:
    with suppress(OSError):
        if not pending_undo(top):
            (top / _RECORD).unlink()
            drop_empty_state_folder(top)


def _changed(top: Path, run_id: str, folders: Sequence[str]) -> list[str]:
    # Deleting a project with git leaves its state behind.
    inside = (folder for folder in folders if (top / folder).resolve().is_relative_to(top))
    inside = (each for each in inside if any(kind.find_root(top / each) == top / each for kind in kinds().values()))
    return [each for each in inside if unfinished_phase(top / each) or run_of_undo_record(top / each) == run_id]


def _undo_digest(top: Path) -> str | None:
    file = top / UNDO_RECORD
    return digest(file.read_bytes()) if file.is_file() else None
