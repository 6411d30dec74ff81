"""What `safefix undo` needs: the old files, and no packages. docs/safety.md gives the format."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from safefix.commands.records import fields
from safefix.model.errors import InputError
from safefix.model.project import Scope
from safefix.model.proposal import Proposal
from safefix.system.files import digest
from safefix.system.state import UNDO_RECORD, check_state_is_local, dump_record, load_record

FORMAT = 1


@dataclass(frozen=True)
class UndoStep:
    """One manager's part of the last fix."""

    manager: str
    before: dict[str, bytes]
    """The files that it changed, as they were."""
    digests: dict[str, str]
    """Of every input, as the fix left it."""
    old_scope: Scope | None
    new_scope: Scope | None
    flags: tuple[str, ...]
    created: tuple[str, ...]
    """The files that it made."""
    removed: tuple[str, ...]
    """The keys of the packages that it took off the disk."""


def dump_undo_record(proposals: Sequence[Proposal], run_id: str) -> bytes:
    steps = []
    for proposal in proposals:
        state = proposal.state
        old_scope = state.installed.scope if state.installed else None
        steps.append(
            {
                "manager": state.project.manager,
                "before": {
                    change.path: fields.pack(change.before)
                    for change in proposal.plan.files
                    if change.before is not None
                },
                "created": [change.path for change in proposal.plan.files if change.before is None],
                "digests": {path: digest(data) for path, data in proposal.resolution.files.items()},
                "old_scope": fields.dump_scope(old_scope),
                "new_scope": fields.dump_scope(proposal.target.scope if proposal.target else old_scope),
                "flags": proposal.resolution.flags,
                "removed": sorted(proposal.target.removed) if proposal.target else [],
            }
        )
    return dump_record("undo", FORMAT, {"steps": steps, **({"run": run_id} if run_id else {})})


def run_of_undo_record(root: Path) -> str | None:
    """The recursive run that wrote it, if one did."""
    with suppress(InputError):
        return load_record(root / UNDO_RECORD, "undo", FORMAT).get("run")
    return None


def load_undo_record(root: Path) -> list[UndoStep]:
    path = root / UNDO_RECORD
    if not path.exists():
        return []
    check_state_is_local(root)
    record = load_record(path, "undo", FORMAT)
    with fields.reading(path):
        return [
            UndoStep(
                str(step["manager"]),
                {name: fields.unpack(data) for name, data in step["before"].items()},
                dict(step["digests"]),
                fields.load_scope(step["old_scope"]),
                fields.load_scope(step["new_scope"]),
                fields.words(step["flags"]),
                fields.words(step.get("created", [])),
                fields.words(step.get("removed", [])),
            )
            for step in record["steps"]
        ]
