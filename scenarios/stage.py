"""Sets a story up with the real package manager, runs its steps, and compares what happens with what it expects."""

import json
import os
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scenarios.pnpm import Pnpm
from scenarios.registry import Registry
from scenarios.sandbox import SAFEFIX, Result, Sandbox, why_no_workspaces
from scenarios.server import Reply
from scenarios.story import Step, Story
from scenarios.uv_project import UvProject, uv_project

_TOKEN = "story-token-5f2c81"
_TERMINAL = ("TERM", "COLORTERM", "NO_COLOR", "FORCE_COLOR", "COLUMNS", "WT_SESSION")


@dataclass(frozen=True)
class Outcome:
    result: Result
    report: Mapping[str, Any]
    problems: list[str]


@dataclass(frozen=True)
class Stage:
    story: Story
    sandbox: Sandbox
    public: Registry
    private: Registry
    python: UvProject | None = None
    """Set for a story about uv."""

    def set_up(self) -> None:
        story = self.story
        if self.python:
            return self._set_up_uv(self.python)
        for advisory in story.advisories:
            self.public.advise(**advisory)
            self.private.advise(**advisory)
        if story.audit_status:
            self.public.audit_reply = Reply(story.audit_status)
        self.sandbox.write(story.files())
        if story.advisories_file:
            self.sandbox.write({story.advisories_file: self.public.bulk()})
        if story.private_scope:
            self.sandbox.write({".npmrc": f"{story.private_scope}:registry={self.private.url}\n"})
            self.sandbox.user_npmrc.write_text(self.private.token_line(), encoding="utf-8")
        self._publish(story.packages)
        program, *words = shlex.split(story.setup)
        if program == "pnpm":
            Pnpm(self.sandbox).install(*words[1:])
        else:
            self.sandbox.npm(*words, "--no-audit", "--no-fund")
        return self._publish(story.fixes)

    def _set_up_uv(self, python: UvProject) -> None:
        self.sandbox.write(self.story.files())
        for spec, fields in self.story.packages.items():
            python.index.publish(spec, **fields)
        python.uv(*shlex.split(self.story.setup)[1:])
        for spec, fields in self.story.fixes.items():
            python.index.publish(spec, **fields)
        for advisory in self.story.advisories:
            python.osv.advise(**advisory)

    def play(self, step: Step, *, live: bool = False) -> Outcome:
        """With `live`, safefix writes straight to this terminal. The checks read a JSON copy of its report."""
        report_file = self.sandbox.root.parent / "report.json"
        report_file.unlink(missing_ok=True)
        _, command, *words = shlex.split(step.run)
        argv = (*SAFEFIX, command, "--format", f"json={report_file}", *words)
        before, served = self.sandbox.fingerprint(), self._served()
        result = self._run_live(argv) if live else self.sandbox.run(*argv)
        text = report_file.read_text(encoding="utf-8") if report_file.exists() else "{}"
        report = json.loads(text)
        problems = [
            *_report_problems(step, result.code, report, text),
            *self._disk_problems(step, before),
            *self._network_problems(step, self._served() - served, f"{result}{text}"),
        ]
        return Outcome(result, report, problems)

    def _publish(self, packages: Mapping[str, Mapping[str, Any]]) -> None:
        for spec, fields in packages.items():
            is_private = spec.partition("/")[0] == self.story.private_scope
            (self.private if is_private else self.public).publish(spec, **fields)

    def _served(self) -> int:
        servers = (self.public, self.private, *([self.python.index] if self.python else ()))
        return sum(server.archive_bytes_served for server in servers)

    def _run_live(self, argv: tuple[str, ...]) -> Result:
        env = self.sandbox.env | {name: os.environ[name] for name in _TERMINAL if name in os.environ}
        return Result(subprocess.call(argv, cwd=self.sandbox.root, env=env, stdin=subprocess.DEVNULL), "", "")

    def _disk_problems(self, step: Step, before: Mapping[str, str]) -> Iterator[str]:
        after = self.sandbox.fingerprint()
        if step.unchanged and after != before:
            changed = sorted({path for path, _ in before.items() ^ after.items()})
            yield f"the project changed: {', '.join(changed[:10])}"
        for path, version in step.installed.items():
            found = self.python.installed().get(path) if self.python else self.sandbox.version_at(path)
            if found != version:
                yield f"{path} is {found or 'absent'}, not {version}"
        present = self.python.installed() if self.python else after
        yield from (f"{path} exists" for path in step.absent if path in present)

    def _network_problems(self, step: Step, downloaded: int, output: str) -> Iterator[str]:
        if step.max_download is not None and downloaded > step.max_download:
            yield f"{downloaded:,} bytes of archives were downloaded, more than {step.max_download:,}"
        if _TOKEN in output:
            yield "the private registry's token was printed"
        if any(_TOKEN in str(request.headers) for request in self.public.requests):
            yield "the private registry's token went to the public one"


def obstacle(story: Story) -> str | None:
    """Why the story cannot run on this machine, if it cannot."""
    if not shutil.which(story.program):
        return f"{story.program} is not on PATH"
    return why_no_workspaces() if story.links_workspaces else None


@contextmanager
def staged(story: Story, folder: Path, make_sandbox: type[Sandbox] = Sandbox) -> Iterator[Stage]:
    with Registry() as public, Registry(token=_TOKEN) as private:
        sandbox = make_sandbox(folder, public.url)
        with uv_project(sandbox) if story.program == "uv" else nullcontext() as python:
            stage = Stage(story, sandbox, public, private, python)
            stage.set_up()
            yield stage


def _report_problems(step: Step, code: int, report: Mapping[str, Any], text: str) -> Iterator[str]:
    if code != step.exit:
        yield f"the exit code is {code}, not {step.exit}"
    if report.get("status") != step.status:
        yield f"the status is {report.get('status')}, not {step.status}"
    codes = {refusal["code"] for refusal in report.get("refusals", ())}
    yield from (f"there is no {wanted} refusal" for wanted in step.refusals if wanted not in codes)
    if step.suggests and (suggested := (report.get("suggestion") or {}).get("command")) != step.suggests:
        yield f"the report suggests {suggested}, not {step.suggests}"
    left = {each["package"]: each["reason"] for each in (report.get("plan") or {}).get("remaining", ())}
    if step.left is not None and left != step.left:
        yield f"the plan leaves {left}, not {step.left}"
    yield from (f"the report does not mention {words}" for words in step.mentions if words not in text)
