"""Times `safefix doctor` against `npm audit`, both with empty caches: python -m benchmarks.doctor CORPUS REGISTRY"""

import argparse
import json
import tempfile
from pathlib import Path

from benchmarks.corpus import check_out, environment
from benchmarks.timing import INSTALLED_SAFEFIX, medians, timed, with_bytecode


def compare(source, registry, runs, scratch):
    project = check_out(source, scratch / "project", registry)

    def audit(argv, evidence):
        with tempfile.TemporaryDirectory(dir=scratch) as home:
            env = with_bytecode(environment(registry, Path(home, "cache")), scratch / "bytecode")
            timing, done = timed(argv, cwd=project, env=env | {"HOME": home, "HERMES_HOME": f"{home}/none"})
        if not json.loads(done.stdout).get(evidence):
            raise SystemExit(f"{argv[0]} found no advisory, so it may not have audited:\n{done.stdout[:500]}")
        return timing

    times = medians(
        {
            "npm audit": lambda: audit(["npm", "audit", "--json"], "vulnerabilities"),
            "safefix doctor": lambda: audit([INSTALLED_SAFEFIX, "doctor", "--format", "json"], "findings"),
        },
        runs,
    )
    for name, timing in times.items():
        print(f"{name:15} {timing.wall:6.2f} s, CPU {timing.cpu:6.2f} s")
    npm, doctor = times.values()
    print(f"{source.name}: doctor is {npm.wall / doctor.wall:.1f} times as fast ({npm.cpu / doctor.cpu:.1f} by CPU)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder of projects")
    parser.add_argument("registry")
    parser.add_argument("--project", default="stylex-2024")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        compare(options.corpus / options.project, options.registry, options.runs, Path(folder))
