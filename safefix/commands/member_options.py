"""Gives each project of a recursive run the options that concern it."""

from collections.abc import Sequence
from dataclasses import replace

from safefix.commands.job import Job
from safefix.commands.members import Member, names_path
from safefix.model.errors import InputError
from safefix.model.project import ROOT, without_suffix
from safefix.model.report import NotAudited
from safefix.model.rule import RuleKind
from safefix.model.settings import Settings
from safefix.settings import values
from safefix.settings.layers import PROJECT_FILES
from safefix.system.globs import normalise, select_workspaces

_FLAGS = ("exclude", "allow")


class MemberOptions:
    def __init__(self, job: Job, settings: Settings, left_out: Sequence[NotAudited]) -> None:
        """`settings` are the top folder's."""
        self._job, self._left_out = job, left_out
        given = {key: job.flags.get(key) for key in _FLAGS}
        self._words = {
            key: [word for entry in (own if isinstance(own, list) else ()) for word in values.names(entry)]
            for key, own in given.items()
        }
        rules = (rule for rule in settings.rules if rule.kind is RuleKind.EXCLUDE)
        self._written = [rule.value for rule in rules if any(each.file in PROJECT_FILES for each in rule.sources)]

    def job_for(self, member: Member) -> Job:
        """As if the user had named the project's folder, and only those workspaces that it has."""
        job = self._job
        own = {key: [name for word in self._words[key] for name in self._within(member, word)] for key in _FLAGS}
        if member.folder != ROOT:
            own["exclude"] += (name for word in self._written for name in _by_path(member, word))
        # Of two lockfiles in one folder, one can be excluded.
        locked = [project for project in member.projects if project.lockfile]
        kept = [project.manager for project in locked if project.lockfile in member.lockfiles]
        chosen = {"manager": kept} if len(kept) == 1 < len(locked) and "manager" not in job.flags else {}
        flags = {key: value for key, value in job.flags.items() if key not in own}
        flags |= {key: words for key, words in own.items() if words} | {key: each for key, (each,) in chosen.items()}
        start, options = job.start / member.folder, {f"--{key}": words for key, words in (own | chosen).items()}
        invocation = job.invocation.for_project(start.as_posix(), options)
        return replace(job, start=start, flags=flags, invocation=invocation, project=member.folder)

    def unmatched(self, members: Sequence[Member]) -> list[str]:
        """A warning for each word of `--exclude` that names nothing. For `--allow` that is an error."""
        unknown = {
            key: [word for word in words if not any(self._within(member, word) for member in members)]
            for key, words in self._words.items()
        }
        if unknown["allow"]:
            raise InputError(f"--allow {unknown['allow'][0]}: none of these projects has such a workspace")
        unused = (word for word in unknown["exclude"] if not self._names_a_project(word))
        return [f"--exclude {word}: no project or workspace here has that name." for word in unused]

    def _names_a_project(self, word: str) -> bool:
        return any(names_path(word, row.file) for row in self._left_out)

    def _within(self, member: Member, word: str) -> list[str]:
        """A word that stands for a project's folder is no name of another project's workspace."""
        workspaces = [workspace for project in member.projects for workspace in project.workspaces]
        is_path = self._names_a_project(word) or (word.startswith("./") and member.folder != ROOT)
        return [word] if not is_path and select_workspaces(workspaces, word) else _by_path(member, word)


def _by_path(member: Member, word: str) -> list[str]:
    """The workspaces that a path from the top folder stands for."""
    folders = sorted({folder for project in member.projects for folder in project.folders})
    return [f for f in folders if without_suffix(f) != ROOT and names_path(word, normalise(f"{member.folder}/{f}"))]
