"""The journal of a transaction: what was saved, and how to put it back. docs/safety.md gives the format."""

from dataclasses import asdict, dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path, PurePosixPath

from safefix.model.errors import InputError
from safefix.system.state import STATE_FOLDER, dump_record, inner_path, load_record

FORMAT = 1


class Phase(StrEnum):
    """The journal's file name. Moving on is a rename, which needs no free space."""

    PREPARING = "preparing.json"
    CHANGING = "journal.json"
    FINISHED = "finished.json"

    def path(self, root: Path) -> Path:
        return root / STATE_FOLDER / self.value


@dataclass(frozen=True)
class Saved:
    path: str
    backup: str | None
    """None where nothing was there."""
    home: str
    """The installed tree that it belongs to, or `.` for a file of the project."""
    digests: tuple[str, ...] = ()
    """For a file of the project, every content that safefix knows of. Any other is the user's edit."""


@dataclass(frozen=True)
class Journal:
    stores: tuple[str, ...]
    saved: tuple[Saved, ...]
    listings: dict[str, list[str]]
    """The names that were in each folder. Whatever else appears there is new."""

    def covers(self, path: str) -> bool:
        """Whether the transaction may have changed or added this path."""
        lineage = (PurePosixPath(path), *PurePosixPath(path).parents)
        is_new = any(each.name not in self.listings.get(str(each.parent), [each.name]) for each in lineage)
        return is_new or not self._saved_paths.isdisjoint(map(str, lineage))

    @cached_property
    def _saved_paths(self) -> frozenset[str]:
        return frozenset(item.path for item in self.saved)

    def dump(self) -> bytes:
        return dump_record("journal", FORMAT, asdict(self))

    @classmethod
    def load(cls, path: Path) -> "Journal":
        record = load_record(path, "journal", FORMAT)
        try:
            saved = tuple(
                Saved(
                    _stored_path(item["path"]),
                    None if item["backup"] is None else _stored_path(item["backup"]),
                    _stored_path(item["home"]),
                    tuple(item["digests"]),
                )
                for item in record["saved"]
            )
            listings = {_stored_path(folder): list(names) for folder, names in record["listings"].items()}
            return cls(tuple(map(_stored_path, record["stores"])), saved, listings)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path}: damaged journal ({error}); remove it and run 'safefix verify'") from error


def _stored_path(text: object) -> str:
    """Absolute for a tree outside the project, which a rollback only touches while its snapshot lies in it."""
    is_absolute = isinstance(text, str) and Path(text).is_absolute() and ".." not in Path(text).parts
    return str(text) if is_absolute else inner_path(text)


def unfinished_phase(root: Path) -> Phase | None:
    return next((phase for phase in Phase if phase.path(root).exists()), None)
