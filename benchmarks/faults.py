"""Strikes a fix with a fault at a random moment, under each manager. Exits 1 if safefix breaks any project.

It needs Linux and root, for small filesystems. The fix itself runs as `nobody`. A project ends as
  old     byte for byte as it was;
  new     as an undisturbed fix leaves it;
  kept    after the user's own install: with that package, and as a clean install of its lockfile;
  broken  anything else, or an exit code or status that the disk belies, an internal error or a traceback.
After SIGKILL safefix gets its `undo`, and `npm audit fix` a second run, which is what each one's user would try.
"""

import argparse
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from itertools import count, islice
from pathlib import Path
from typing import IO

from benchmarks import fault_checks as checks
from benchmarks.fault_checks import BrokenError
from benchmarks.fault_projects import NAMES, NEW, PROJECTS, Project
from benchmarks.unprivileged import AS_NOBODY, hand_over, make_reachable
from scenarios.managers import why_missing
from scenarios.sandbox import SAFEFIX, Result
from scenarios.server import Reset
from scenarios.tmpfs import fill, small_disk, use_up_inodes

FAULTS = {
    "disk-full": "Disk filled",
    "no-inodes": "No inodes",
    "kill": "SIGKILL",
    "interrupt": "SIGINT twice",
    "registry": "The registry dies",
    "two-runs": "Two runs at once",
    "root-folder": "A folder belongs to root",
    "kill-add": "SIGKILL, then the user adds a package",
}
NPM_AUDIT_FIX = "npm-audit-fix"
CHECKOUT = Path(__file__).resolve().parents[1]
_JOURNAL = ".safefix/journal.json"
_TIME_LIMIT = 300


class Run:
    """A fix under way, in a process group of its own as in a terminal."""

    def __init__(self, argv: list[str], project: Project, stack: ExitStack) -> None:
        self.outputs = [stack.enter_context(_output_file()) for _ in range(2)]
        self.process = subprocess.Popen(
            [*AS_NOBODY, *argv],
            cwd=project.sandbox.root,
            env=project.sandbox.env,
            stdin=subprocess.DEVNULL,
            stdout=self.outputs[0],
            stderr=self.outputs[1],
            start_new_session=True,
        )
        stack.callback(self.process.kill)

    def wait_until(self, has_happened: Callable[[], bool]) -> float:
        """Returns how long it took, which is until the run's end at most."""
        started = time.monotonic()
        while self.process.poll() is None and not has_happened():
            if time.monotonic() - started > _TIME_LIMIT:
                raise BrokenError(f"still running after {_TIME_LIMIT} s")
            time.sleep(0.002)
        return time.monotonic() - started

    def result(self) -> Result:
        self.wait_until(lambda: False)
        for output in self.outputs:
            output.seek(0)
        return Result(self.process.returncode, *(output.read() for output in self.outputs))


class Rig:
    """Lays one project out again and again. Always at the same path, since installed files hold it."""

    def __init__(self, base: Path, fixer: str, stack: ExitStack, environment: dict[str, str]) -> None:
        self.is_safefix = fixer != NPM_AUDIT_FIX
        own = [*SAFEFIX, "audit", "--yes", "--min-free", "0", "--format", "json"]
        self.argv = own if self.is_safefix else ["npm", "audit", "fix", "--ignore-scripts"]
        self.folder, self.template = base / "run", base / "template"
        self.project = PROJECTS[fixer if self.is_safefix else "npm"](self.folder, stack, environment)
        self.root = self.project.sandbox.root
        self.folder.rename(self.template)
        self.results: list[Result] = []
        """Of the trial's commands, to show if it breaks."""
        self.calibrate(shares_disk=False)
        self.calibrate(shares_disk=True)

    def calibrate(self, *, shares_disk: bool) -> None:
        """Takes the new tree and the length of each phase from an undisturbed fix, which the manager must bear out."""
        with self.laid_out(shares_disk) as (_, stack):
            is_changing, run = self.watch(), self.start(stack)
            run.wait_until(self.has_asked)
            self.planning, self.applying = run.wait_until(is_changing), run.wait_until(lambda: False)
            assert (run.result().code, self.project.versions()) == (0, {NEW}), _summary(run.result())
            new = checks.timeless(self.project, self.project.sandbox.fingerprint())
            assert not (different := checks.differences(new, getattr(self, "new", new))), f"two fixes: {different}"
            self.new = new
            if shares_disk:
                checks.check_against_lockfile(self.project)

    @contextmanager
    def laid_out(self, shares_disk: bool) -> Iterator[tuple[Path, ExitStack]]:
        """The disk that a fault fills holds the project, and if it is shared also the caches and temporary files."""
        for server in self.project.servers:
            server.fault = None
            server.requests.clear()
        with ExitStack() as stack:
            disk = stack.enter_context(small_disk(self.folder))
            if shares_disk:
                _copy(self.template, disk)
            else:
                hand_over(disk)
                for part in self.template.iterdir():
                    if part.name in (self.project.sandbox.cache.name, self.project.sandbox.temp.name):
                        stack.enter_context(small_disk(disk / part.name))
                    _copy(part, disk / part.name)
            yield disk, stack

    def start(self, stack: ExitStack) -> Run:
        return Run(self.argv, self.project, stack)

    def has_asked(self) -> bool:
        return any(server.requests for server in self.project.servers)

    def watch(self) -> Callable[[], bool]:
        """Whether the lockfile or the folder of packages has been written to since."""
        paths = (self.root / self.project.lockfile, self.project.folder_of(NAMES[0]).parent)
        marks = [path.stat().st_mtime_ns for path in paths]

        def is_changing() -> bool:
            with suppress(FileNotFoundError):
                return [path.stat().st_mtime_ns for path in paths] != marks
            return True

        return is_changing

    def trial(self, fault: str, chance: random.Random) -> str:
        self.results = []
        with self.laid_out(shares_disk=chance.random() < 0.5) as (disk, stack):
            if fault == "root-folder":
                self.give_root_a_folder(chance)
            old, is_changing, runs = self.project.sandbox.fingerprint(), self.watch(), [self.start(stack)]
            # Mostly while the project is being written, which is a short part of a run.
            if chance.random() < (0.2 if fault in ("two-runs", "registry") else 0.75):
                runs[0].wait_until(is_changing)
                time.sleep(chance.uniform(0, self.applying))
            else:
                runs[0].wait_until(self.has_asked)
                time.sleep(chance.uniform(0, self.planning))
            if fault == "two-runs":
                runs.append(self.start(stack))
            self.strike(fault, disk, runs[0].process)
            self.results = [run.result() for run in runs]
            state = self.add_and_recover(old, stack) if fault == "kill-add" else self.judge(fault, old, stack)
            if (self.root / _JOURNAL).exists():
                raise BrokenError(f"{state}, but the journal is still open")
            return state

    def give_root_a_folder(self, chance: random.Random) -> None:
        """As one run under sudo leaves it: a new folder in a package, or one of the package's own."""
        package = self.project.folder_of(chance.choice(NAMES))
        if chance.random() < 0.5:
            (package / "__pycache__").mkdir()
            (package / "__pycache__/module.pyc").write_text("compiled")
        else:
            os.chown(package / "lib/3", 0, 0)

    def strike(self, fault: str, disk: Path, process: "subprocess.Popen[bytes]") -> None:
        if fault == "disk-full":
            fill(disk)
        elif fault == "no-inodes":
            use_up_inodes(disk)
        elif fault in ("kill", "kill-add"):
            process.kill()
        elif fault == "interrupt":
            for _ in range(2):
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGINT)
                time.sleep(0.02)
        elif fault == "registry":
            for server in self.project.servers:
                server.fault = lambda _: Reset()

    def judge(self, fault: str, old: checks.Fingerprint, stack: ExitStack) -> str:
        if fault == "kill" and self.results[0].code == -signal.SIGKILL:
            return self.recover(old, stack)
        state = checks.state_of(self.project, old, self.new)
        if self.is_safefix:
            checks.check_claims(self.results, state)
        if fault == "root-folder" and state != "old":
            raise BrokenError("root's folder is gone")
        return state

    def recover(self, old: checks.Fingerprint, stack: ExitStack) -> str:
        if not self.is_safefix:
            self.start(stack).result()
            return checks.state_of(self.project, old, self.new)
        # `undo` would revert a fix that was committed before the kill, which is no recovery.
        if not (self.root / _JOURNAL).exists():
            with suppress(BrokenError):
                if checks.state_of(self.project, old, self.new) == "new":
                    return "new"
        code, state = self.undo(), checks.state_of(self.project, old, self.new)
        if (code, state) != (0, "old"):
            raise BrokenError(f"the project is {state} after `undo`, which exited {code}")
        return state

    def add_and_recover(self, old: checks.Fingerprint, stack: ExitStack) -> str:
        """The manager may fail on what the kill left. Then there is nothing to keep, but the tree must still match."""
        self.results.append(added := self.project.sandbox.run(*self.project.add_other))
        if self.is_safefix:
            before, code = self.project.sandbox.fingerprint(), self.undo()
            # It refuses to revert a committed fix whose files have been edited since.
            if code and (code, self.project.sandbox.fingerprint()) != (3, before):
                raise BrokenError(f"`undo` exited {code}")
        else:
            self.start(stack).result()
        if not added.code and not any(self.root.glob(self.project.package_folder.format("other"))):
            raise BrokenError("the user's package is gone")
        if strays := sorted(path for path in self.project.sandbox.fingerprint().keys() - old if "/" not in path):
            raise BrokenError(f"{strays[0]} is left in the project's folder")
        checks.check_against_lockfile(self.project)
        return "kept"

    def undo(self) -> int:
        self.results.append(result := self.project.sandbox.safefix("undo", "--min-free", "0"))
        return checks.ending(result)[0]


def _output_file() -> IO[str]:
    return tempfile.TemporaryFile("w+", errors="replace")


def _copy(source: Path, target: Path) -> None:
    """With owners, times, and the hard links between a tree and its store."""
    subprocess.run(["cp", "-aT", source, target], check=True)


def _summary(result: Result) -> str:
    with suppress(AssertionError):
        report = result.json
        said = [report["status"], report["error"], *result.refusals, *report["notes"], *report["warnings"]]
        return f"exit {result.code}: {'; '.join(filter(None, said))} {result.stderr[-1500:]}"
    return f"exit {result.code}: {(result.stdout + result.stderr)[-1500:] if result.code else ''}"


def run_trials(base: Path, fixer: str, faults: list[str], seed: int) -> Counter[tuple[str, str]]:
    caches = base / fixer / "compiled"
    caches.mkdir(parents=True)
    hand_over(caches)
    environment = dict.fromkeys(("PYTHONPYCACHEPREFIX", "NODE_COMPILE_CACHE"), str(caches))
    outcomes: Counter[tuple[str, str]] = Counter()
    with ExitStack() as stack:
        rig = Rig(base / fixer, fixer, stack, environment | {"PYTHONPATH": str(CHECKOUT)})
        for number, fault in enumerate(faults):
            try:
                outcomes[fault, rig.trial(fault, random.Random(f"{seed} {fixer} {number}"))] += 1
            except BrokenError as error:
                outcomes[fault, "broken"] += 1
                if rig.is_safefix:
                    lines = [f"{fixer}, {fault}: {error}", *(_summary(result).strip() for result in rig.results)]
                    print("\n    ".join(lines), file=sys.stderr)
    return outcomes


def pairings(faults: list[str], fixers: list[str]) -> Iterator[tuple[str, str]]:
    """In an order in which even a few runs meet every fault and every fixer."""
    for turn in count():
        for number, fault in enumerate(faults):
            yield fault, fixers[(turn + number) % len(fixers)]


def print_table(outcomes: dict[str, Counter[tuple[str, str]]], faults: list[str]) -> None:
    print(f"| Fault | {' | '.join(outcomes)} |\n{'| --- ' * (len(outcomes) + 1)}|")
    for fault in faults:
        ends = ("kept", "broken") if fault == "kill-add" else ("old", "new", "broken")
        cells = (", ".join(f"{counts[fault, end]} {end}" for end in ends) for counts in outcomes.values())
        print(f"| {FAULTS[fault]} | {' | '.join(cells)} |")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=416, help="in all, spread evenly over fixers and faults")
    parser.add_argument(
        "--fixers",
        nargs="+",
        choices=[*PROJECTS, NPM_AUDIT_FIX],
        default=list(PROJECTS),
        help="safefix under these managers (default: all), or npm's own fix for comparison",
    )
    parser.add_argument("--faults", nargs="+", choices=FAULTS, default=list(FAULTS))
    parser.add_argument("--jobs", type=int, default=1, help="how many fixers are tried at once")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if sys.platform != "linux" or os.geteuid():
        parser.error("this needs Linux and root")
    others = {NPM_AUDIT_FIX: "npm", "pip": "uv"}
    needed = {"setpriv"} | {others.get(fixer, fixer) for fixer in options.fixers}
    if reasons := list(filter(None, map(why_missing, sorted(needed)))):
        parser.error("; ".join(reasons))
    programs = filter(None, (*map(shutil.which, (*needed, "node")), os.environ.get("SAFEFIX_TEST_YARN4")))
    make_reachable([*programs, sys.executable, *sys.path, CHECKOUT, tempfile.gettempdir()])
    os.umask(0o022)
    # A shell starts a background job with SIGINT ignored, and the fixes would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    trials = list(islice(pairings(options.faults, options.fixers), options.runs))
    with tempfile.TemporaryDirectory() as base, ThreadPoolExecutor(options.jobs) as pool:
        os.chmod(base, 0o755)

        def outcomes_of(fixer: str) -> Counter[tuple[str, str]]:
            faults = [fault for fault, each in trials if each == fixer]
            return run_trials(Path(base).resolve(), fixer, faults, options.seed)

        spread = pool.map if options.jobs > 1 else map
        outcomes = dict(zip(options.fixers, spread(outcomes_of, options.fixers), strict=True))
    print_table(outcomes, options.faults)
    broken = sum(outcomes[fixer][fault, "broken"] for fixer in outcomes.keys() - {NPM_AUDIT_FIX} for fault in FAULTS)
    print(f"\nsafefix broke {broken} of {sum(fixer != NPM_AUDIT_FIX for _, fixer in trials)} projects.")
    return int(broken > 0)


if __name__ == "__main__":
    sys.exit(main())
