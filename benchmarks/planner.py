"""Lockfile-only fixes by npm, safefix and Bun, in alternation, with empty caches. POSIX only."""

import argparse
import json
import re
import shutil
import statistics
import tempfile
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from benchmarks.corpus import SAFEFIX, advisories_in, check_out, environment, locked_versions, run

FIXERS = {
    "npm": ["npm", "audit", "fix", "--package-lock-only", "--ignore-scripts"],
    "safefix": [*SAFEFIX, "audit", "--yes"],
    "safefix --no-suggest": [*SAFEFIX, "audit", "--yes", "--no-suggest"],
    "bun": ["bun", "audit", "fix", "--lockfile-only", "--ignore-scripts"],
}
CLEAN_INSTALL = ["npm", "ci", "--dry-run", "--ignore-scripts", "--no-audit", "--engine-strict=false"]


@dataclass(frozen=True)
class Outcome:
    advisories: int
    left: int
    new_versions: int
    seconds: float
    peak_bytes: int
    remark: str = ""

    def __str__(self) -> str:
        return f"{self.left}, {self.new_versions}, {self.seconds:.2f} s"


def bun_versions(project: Path) -> set[tuple[str, str]]:
    return set(re.findall(r'^ {4}"[^"]+": \["(@?[^"@]+)@(\d[^"]*)"', (project / "bun.lock").read_text(), re.MULTILINE))


def tree_problems(project: Path, env: dict[str, str]) -> set[str]:
    """Each by its kind and its package's name, which stay the same when a package moves."""
    listing = json.loads(run(["npm", "ls", "--all", "--json", "--package-lock-only"], project, env).stdout)
    return {re.sub(r"(?<=\w)@.*", "", problem) for problem in listing.get("problems", [])}


def measure(source: Path, fixer: str, registry: str, *, check: bool = False) -> Outcome | None:
    """None where Bun cannot convert the lockfile."""
    with tempfile.TemporaryDirectory() as folder:
        project = check_out(source, Path(folder, "project"), registry)
        env, other = (environment(registry, Path(folder, cache)) for cache in ("cache", "other"))
        read = bun_versions if fixer == "bun" else locked_versions
        if fixer == "bun" and (run(["bun", "pm", "migrate"], project, other).code or not read(project)):
            return None
        before = read(project)
        passed, problems = (
            (not run(CLEAN_INSTALL, project, other).code, tree_problems(project, other)) if check else ((), ())
        )
        done = run(FIXERS[fixer], project, env)
        after, remarks = read(project), [f"exits {done.code}"] if done.code > 1 else []
        if check:
            remarks += ["no longer passes npm ci"] if passed and run(CLEAN_INSTALL, project, other).code else []
            remarks += sorted(tree_problems(project, other).difference(problems))
        counts = (len(advisories_in(each, registry)) for each in (before, after))
        return Outcome(*counts, len(after - before), done.seconds, done.peak_bytes, "; ".join(remarks))


def compare(source: Path, fixers: list[str], registry: str, rounds: int) -> dict[str, Outcome]:
    """The first run of safefix is checked, and not timed."""
    remark = measure(source, "safefix", registry, check=True).remark
    runs = [[measure(source, fixer, registry) for fixer in fixers] for _ in range(rounds)]
    outcomes = {
        fixer: replace(own[-1], seconds=statistics.median(each.seconds for each in own))
        for fixer, own in zip(fixers, zip(*runs, strict=True), strict=True)
        if all(own)
    }
    return outcomes | {"safefix": replace(outcomes["safefix"], remark=remark)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("registry")
    parser.add_argument("projects", nargs="*", help="by default, all that have a package-lock.json")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    names = options.projects or sorted(each.parent.name for each in options.corpus.glob("*/package-lock.json"))
    fixers, results = [fixer for fixer, argv in FIXERS.items() if shutil.which(argv[0])], []
    print("Each cell: advisories left, new versions, time.\n")
    print(
        f"| Project (advisories) | {' | '.join(fixers)} | safefix's memory | Faults |\n{'| --- ' * (len(fixers) + 3)}|"
    )
    for name in names:
        results.append(each := compare(options.corpus / name, fixers, options.registry, options.rounds))
        ours, cells = each["safefix"], " | ".join(str(each.get(fixer, "did not run")) for fixer in fixers)
        print(f"| {name} ({ours.advisories}) | {cells} | {ours.peak_bytes / 1e6:.0f} MB | {ours.remark} |", flush=True)
    own = [fixer for fixer in fixers if fixer.startswith("safefix")]
    for fixer, other in product(own, (each for each in fixers if each not in own)):
        # A fixer that changed nothing has failed, and its time says nothing.
        pairs = [(each[fixer], each[other]) for each in results if other in each and each[other].new_versions]
        speed = statistics.geometric_mean(theirs.seconds / ours.seconds for ours, theirs in pairs)
        share = statistics.geometric_mean(max(1, o.new_versions) / max(1, t.new_versions) for o, t in pairs)
        worse = sum(ours.left > theirs.left for ours, theirs in pairs)
        print(f"\n{fixer} against {other}, on {len(pairs)} projects: {speed:.2f} times as fast, ", end="")
        print(f"with {share:.2f} of its new versions, and more left in {worse}")


if __name__ == "__main__":
    main()
