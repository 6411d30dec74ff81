"""A story, as its folder describes it. README.md gives the format."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

_HERE = Path(__file__).parent


@dataclass(frozen=True)
class Step:
    say: str
    run: str
    exit: int
    status: str
    refusals: Sequence[str] = ()
    mentions: Sequence[str] = ()
    suggests: str = ""
    left: Mapping[str, str] | None = None
    unchanged: bool = False
    installed: Mapping[str, str] = field(default_factory=dict)
    absent: Sequence[str] = ()
    max_download: int | None = None


@dataclass(frozen=True)
class Story:
    folder: Path
    title: str
    summary: str
    setup: str
    steps: Sequence[Step]
    packages: Mapping[str, Mapping[str, Any]]
    fixes: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    advisories: Sequence[Mapping[str, str]] = ()
    audit_status: int | None = None
    advisories_file: str | None = None
    private_scope: str | None = None

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def program(self) -> str:
        return self.setup.split()[0]

    @property
    def links_workspaces(self) -> bool:
        return self.program != "uv" and sum(name.endswith("package.json") for name in self.files()) > 1

    def files(self) -> dict[str, bytes]:
        """They are stored with `.in` added, so that no scanner takes them for this repository's own."""
        project = self.folder / "project"
        return {
            path.relative_to(project).with_suffix("").as_posix(): path.read_bytes() for path in project.rglob("*.in")
        }


def load_stories() -> dict[str, Story]:
    return {path.parent.name: _load(path) for path in sorted(_HERE.glob("*/story.toml"))}


def _load(path: Path) -> Story:
    fields = _as_fields(tomllib.loads(path.read_text(encoding="utf-8")))
    try:
        return Story(path.parent, **{**fields, "steps": [Step(**_as_fields(step)) for step in fields.get("steps", ())]})
    except TypeError as error:
        raise ValueError(f"{path}: {error}") from error


def _as_fields(table: Mapping[str, Any]) -> dict[str, Any]:
    return {key.replace("-", "_"): value for key, value in table.items()}
