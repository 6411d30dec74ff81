"""A plan kept for review. docs/safety.md gives the format."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from safefix.commands.records import fields
from safefix.model.errors import InputError
from safefix.model.project import Installed, Scope
from safefix.model.proposal import Proposal
from safefix.model.settings import Settings
from safefix.system.files import digest, write_atomically
from safefix.system.state import dump_record, load_record

FORMAT = 1


@dataclass(frozen=True)
class SavedPart:
    manager: str
    strategy: str
    commands: tuple[str, ...]
    inputs: dict[str, str]
    """The digest of each file that it was planned from."""
    tree: str | None
    """A digest of the installed packages."""
    files: dict[str, bytes]
    scope: Scope | None
    flags: tuple[str, ...]
    run_scripts: bool


@dataclass(frozen=True)
class SavedPlan:
    parts: tuple[SavedPart, ...]
    permissions: dict[str, object]
    """The options that the reviewer saw it planned with. The limits are those of the machine that applies it."""


def tree_digest(installed: Installed | None) -> str | None:
    if installed is None:
        return None
    return digest(
        repr(sorted((key, str(release)) for key, release in installed.packages.items())).encode(errors="replace")
    )


def save_plan(path: Path, proposals: Sequence[Proposal], settings: Settings) -> None:
    if path.is_file() and path.stat().st_size and b'"safefix": "plan"' not in path.read_bytes()[:100]:
        raise InputError(f"--save-plan {path}: that file exists and is not a saved plan")
    permissions = {
        "bump-pins": settings.bump_pins,
        "allow-major": settings.allow_major,
        "overrides": settings.overrides != "none" and settings.overrides,
        "allow": settings.allow,
        "only": settings.only,
        "skip": settings.skip,
        "include-uninstalled": settings.include_uninstalled,
    }
    record = {
        "permissions": {key: value for key, value in permissions.items() if value},
        "parts": [_dump_part(p) for p in proposals],
    }
    try:
        write_atomically(path, dump_record("plan", FORMAT, record))
    except OSError as error:
        raise InputError(f"--save-plan {path}: {error.strerror}") from error


def _dump_part(proposal: Proposal) -> dict[str, object]:
    state, plan, target = proposal.state, proposal.plan, proposal.target
    return {
        "manager": state.project.manager,
        "strategy": plan.strategy,
        "commands": plan.commands,
        "changes": [f"{change.path}: {change.old or 'absent'} -> {change.new or 'absent'}" for change in plan.changes],
        "inputs": {name: digest(data) for name, data in state.files.items()},
        "tree": tree_digest(state.installed),
        "scope": fields.dump_scope(target.scope if target else None),
        "flags": proposal.resolution.flags,
        "run_scripts": target is None or target.run_scripts,
        "files": {change.path: fields.pack(change.after or b"") for change in plan.files},
    }


def load_plan(path: Path) -> SavedPlan:
    record = load_record(path, "plan", FORMAT)
    with fields.reading(path):
        parts = tuple(
            SavedPart(
                str(part["manager"]),
                str(part["strategy"]),
                fields.words(part["commands"]),
                dict(part["inputs"]),
                part["tree"],
                {name: fields.unpack(data) for name, data in part["files"].items()},
                fields.load_scope(part["scope"]),
                fields.words(part["flags"]),
                bool(part["run_scripts"]),
            )
            for part in record["parts"]
        )
        if not parts:
            raise ValueError("it has no parts")
        known = ("bump-pins", "allow-major", "overrides", "allow", "only", "skip", "include-uninstalled")
        return SavedPlan(parts, {key: value for key, value in record["permissions"].items() if key in known})
