"""Lockfile-only fixes by `npm audit fix` and by safefix's minimal planner, in alternation, with empty caches."""

import argparse
import json
import statistics
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks.corpus import SAFEFIX, advisories_in, check_out, environment, locked_versions, run, served

PROJECTS = ("hermes-0.19.1", "http-server", "bruno", "stylex-2024", "hackathon-starter-2020")
FIXERS = {
    "npm": ["npm", "audit", "fix", "--package-lock-only", "--ignore-scripts"],
    "safefix": [*SAFEFIX, "audit", "--yes", "--strategy", "minimal"],
}


@dataclass(frozen=True)
class Outcome:
    left: int
    introduced: int
    new_versions: int
    seconds: float
    metadata_bytes: int
    soundness: str


def tree_problems(project: Path, env: dict[str, str]) -> set[str]:
    listing = json.loads(run(["npm", "ls", "--all", "--json", "--package-lock-only"], project, env).stdout)
    return {problem.replace(str(project), "") for problem in listing.get("problems", [])}


def measure(source: Path, fixer: str, registry: str, *, check: bool) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        project = check_out(source, Path(folder, "project"), registry)
        env, before = environment(registry, Path(folder, "cache")), locked_versions(project)
        problems = tree_problems(project, env) if check else set()
        served(registry)
        seconds = run(FIXERS[fixer], project, env).seconds
        metadata, after = served(registry)["metadata_bytes"], locked_versions(project)
        soundness = ""
        if check:
            clean_install = run(["npm", "ci", "--dry-run", "--ignore-scripts", "--no-audit"], project, env)
            added = tree_problems(project, env) - problems
            soundness = f"npm ci exits {clean_install.code}; new npm ls problems: {sorted(added)}"
        left = advisories_in(after, registry)
        introduced = left - advisories_in(before, registry)
        return Outcome(len(left), len(introduced), len(after - before), seconds, metadata, soundness)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("registry")
    parser.add_argument("projects", nargs="*", default=PROJECTS)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--warm", action="store_true", help="skip the warm-up and its check of safefix's lockfile")
    options = parser.parse_args()
    ratios = []
    print("| Project | Fixer | Left | Introduced | New versions | Time | Metadata |\n" + "| --- " * 7 + "|")
    for name in options.projects:
        source = options.corpus / name
        for fixer in () if options.warm else FIXERS:
            if soundness := measure(source, fixer, options.registry, check=fixer == "safefix").soundness:
                print(f"<!-- {name}: {soundness} -->")
        rounds = [[measure(source, f, options.registry, check=False) for f in FIXERS] for _ in range(options.rounds)]
        figures = []
        for fixer, runs in zip(FIXERS, zip(*rounds, strict=True), strict=True):
            last, seconds = runs[-1], statistics.median(each.seconds for each in runs)
            figures.append((seconds, max(1, last.new_versions), max(1, last.metadata_bytes)))
            cells = (name, fixer, last.left, last.introduced, last.new_versions, f"{seconds:.1f} s")
            print("|", " | ".join(map(str, cells)), f"| {last.metadata_bytes / 1e6:.2f} MB |", flush=True)
        ratios.append([ours / theirs for theirs, ours in zip(*figures, strict=True)])
    time, versions, metadata = map(statistics.geometric_mean, zip(*ratios, strict=True))
    print(
        f"\nGeometric means: {1 / time:.1f} times as fast, {versions:.2f} of the new versions, "
        f"{metadata:.2f} of the metadata"
    )


if __name__ == "__main__":
    main()
