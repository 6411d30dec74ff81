"""The advisories that are left in npm lockfiles as each further kind of upgrade is permitted. POSIX only."""

import argparse
import json
import tempfile
from pathlib import Path

from benchmarks.corpus import SAFEFIX, advisories_in, check_out, environment, locked_versions, run
from benchmarks.planner import CLEAN_INSTALL, tree_problems

STEPS = {
    "in range": [],
    "pins": ["--bump-pins"],
    "compatible overrides": ["--bump-pins", "--overrides", "compatible"],
    "majors": ["--bump-pins", "--overrides", "compatible", "--allow-major", "*"],
    "any override": ["--bump-pins", "--overrides", "any", "--allow-major", "*"],
}


def fix(source: Path, words: list[str], registry: str) -> tuple[int, int, set[str], list[str]]:
    """The advisories before and after, the reasons for those left, and the faults of the result."""
    with tempfile.TemporaryDirectory() as folder:
        project, env = (
            check_out(source, Path(folder, "project"), registry),
            environment(registry, Path(folder, "cache")),
        )
        before, problems = advisories_in(locked_versions(project), registry), tree_problems(project, env)
        report = json.loads(run([*SAFEFIX, "audit", "--yes", "--format", "json", *words], project, env).stdout)
        faults = [report["status"]] if report["exit_code"] > 1 else []
        faults += ["npm ci fails"] if run(CLEAN_INSTALL, project, env).code else []
        faults += sorted(tree_problems(project, env) - problems)
        reasons = {each["reason"] for each in (report["plan"] or {"remaining": ()})["remaining"]}
        return len(before), len(advisories_in(locked_versions(project), registry)), reasons, faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("registry")
    parser.add_argument("projects", nargs="+")
    options = parser.parse_args()
    print(f"| Project | at first | {' | '.join(STEPS)} | Last reasons | Faults |\n{'| --- ' * (len(STEPS) + 4)}|")
    rows = []
    for name in options.projects:
        results = {step: fix(options.corpus / name, words, options.registry) for step, words in STEPS.items()}
        before, _, reasons, _ = list(results.values())[-1]
        rows.append([before, *(after for _, after, _, _ in results.values())])
        faults = "; ".join(f"{step}: {fault}" for step, (*_, own) in results.items() for fault in own)
        print(f"| {name} | {' | '.join(map(str, rows[-1]))} | {', '.join(sorted(reasons))} | {faults} |", flush=True)
    print(f"| All | {' | '.join(str(sum(column)) for column in zip(*rows, strict=True))} | | |")


if __name__ == "__main__":
    main()
