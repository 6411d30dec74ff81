"""Faults at random moments, for `npm audit fix` and for safefix. Needs Linux and root, for small filesystems.

A project is whole if it is the old tree byte for byte, or the tree of an undisturbed fix. After SIGKILL safefix
gets its `undo`, and npm a second run, which is what each one's user would try. Exits 1 if safefix breaks any.
"""

import argparse
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from scenarios.registry import Registry
from scenarios.sandbox import SAFEFIX, Sandbox
from scenarios.server import Reset
from scenarios.tmpfs import fill, small_disk, use_up_inodes

FAULTS = ("disk full", "no inodes", "SIGKILL", "SIGINT twice", "registry dies", "two runs")
FIXERS = {"npm": ["npm", "audit", "fix"], "safefix": [*SAFEFIX, "audit", "--yes", "--min-free", "0"]}
NAMES = [f"package-{number}" for number in range(10)]
Fingerprint = dict[str, str]


def publish(registry: Registry, version: str) -> None:
    files = {f"lib/{number % 8}/{number}.js": 4000 + 50 * number for number in range(100)}
    for name in NAMES:
        registry.publish(f"{name}@{version}", files=files | {"version": version}, bin="index.js")


@dataclass
class Rig:
    base: Path
    template: Path
    registry: Registry
    fixer: str
    old: Fingerprint
    new: Fingerprint | None = None
    window: tuple[float, float] = (0, 0)
    """When an undisturbed run first touches the project, and when it ends."""

    def calibrate(self) -> None:
        with small_disk(self.base / "disk") as disk:
            sandbox = self.lay_out(disk, cache_on_disk=False)
            marks = [(sandbox.root / name, (sandbox.root / name).stat().st_mtime_ns) for name in (".", "node_modules")]
            started, child = time.monotonic(), self.start(sandbox)
            while child.poll() is None and all(path.stat().st_mtime_ns == mark for path, mark in marks):
                time.sleep(0.002)
            touched = time.monotonic() - started
            assert child.wait() == 0
            self.window, self.new = (touched, time.monotonic() - started), _without_record(sandbox.fingerprint())

    def lay_out(self, disk: Path, *, cache_on_disk: bool) -> Sandbox:
        shutil.rmtree(self.base / "run", ignore_errors=True)
        sandbox = Sandbox(self.base / "run", self.registry.url)
        sandbox.root = shutil.copytree(self.template, disk / "project", symlinks=True)
        sandbox.env |= {"npm_config_fetch_retry_mintimeout": "100", "npm_config_fetch_retry_maxtimeout": "200"}
        if cache_on_disk:
            sandbox.env["npm_config_cache"] = str(disk / "cache")
        return sandbox

    def start(self, sandbox: Sandbox) -> "subprocess.Popen[bytes]":
        quiet = subprocess.DEVNULL
        return subprocess.Popen(
            FIXERS[self.fixer], cwd=sandbox.root, env=sandbox.env, stdin=quiet, stdout=quiet, stderr=quiet
        )

    def trial(self, fault: str, chance: random.Random) -> str:
        with small_disk(self.base / "disk") as disk:
            sandbox = self.lay_out(disk, cache_on_disk=chance.random() < 0.5)
            children = [self.start(sandbox)]
            # Mostly while the project is being written, which is a short part of a run.
            first = self.window[0] if chance.random() < 0.8 and fault not in ("two runs", "registry dies") else 0
            time.sleep(chance.uniform(first, self.window[1 if fault != "two runs" else 0]))
            self.strike(fault, disk, sandbox, children)
            for child in children:
                child.wait(timeout=300)
            self.registry.fault = None
            if fault == "SIGKILL":
                self.recover(sandbox)
            found = sandbox.fingerprint()
            return "old" if found == self.old else "new" if _without_record(found) == self.new else "broken"

    def strike(self, fault: str, disk: Path, sandbox: Sandbox, children: list["subprocess.Popen[bytes]"]) -> None:
        if fault == "disk full":
            fill(disk)
        elif fault == "no inodes":
            use_up_inodes(disk)
        elif fault == "SIGKILL":
            children[0].kill()
        elif fault == "SIGINT twice":
            for _ in range(2):
                children[0].send_signal(signal.SIGINT)
                time.sleep(0.02)
        elif fault == "registry dies":
            self.registry.fault = lambda _: Reset()
        else:
            children.append(self.start(sandbox))

    def recover(self, sandbox: Sandbox) -> None:
        if self.fixer == "npm":
            self.start(sandbox).wait(timeout=300)
        elif (sandbox.root / ".safefix/journal.json").exists():
            sandbox.safefix("undo")


def _without_record(fingerprint: Fingerprint) -> Fingerprint:
    """npm's cache of the tree's state is no part of the tree."""
    return {path: value for path, value in fingerprint.items() if path != "node_modules/.package-lock.json"}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=204, help="for each fixer")
    parser.add_argument("--fixers", nargs="+", choices=FIXERS, default=list(FIXERS))
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    outcomes: Counter[tuple[str, str, str]] = Counter()
    with tempfile.TemporaryDirectory() as folder, Registry() as registry:
        template = Sandbox(Path(folder, "template"), registry.url)
        publish(registry, "1.0.0")
        template.write({"package.json": {"name": "app", "dependencies": dict.fromkeys(NAMES, "^1.0.0")}})
        template.install()
        publish(registry, "1.0.1")
        for name in NAMES:
            registry.advise(name, "<1.0.1")
        for fixer in options.fixers:
            rig, chance = (
                Rig(Path(folder), template.root, registry, fixer, template.fingerprint()),
                random.Random(options.seed),
            )
            rig.calibrate()
            for number in range(options.runs):
                fault = FAULTS[number % len(FAULTS)]
                outcomes[fixer, fault, rig.trial(fault, chance)] += 1
                registry.requests.clear()
    print("| Fault | " + " | ".join(f"{fixer}: old, new, broken" for fixer in options.fixers) + " |")
    print("| --- " * (len(options.fixers) + 1) + "|")
    for fault in FAULTS:
        cells = (
            ", ".join(str(outcomes[fixer, fault, end]) for end in ("old", "new", "broken")) for fixer in options.fixers
        )
        print(f"| {fault} | {' | '.join(cells)} |")
    return int(any(outcomes["safefix", fault, "broken"] for fault in FAULTS))


if __name__ == "__main__":
    sys.exit(main())
