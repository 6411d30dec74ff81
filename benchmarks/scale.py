"""Time and memory of a dry run, on generated lockfiles of growing size and on the projects of a corpus.

Memory is safefix's own high-water mark, without npm's. Needs a POSIX system.
"""

import argparse
import json
import random
import sys
import tempfile
from pathlib import Path

from benchmarks.corpus import check_out, environment, run
from scenarios.registry import Registry

MEASURED = """
import resource, sys
from safefix.cli.main import main
main(sys.argv[1:])
usage = resource.getrusage(resource.RUSAGE_SELF)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10), file=sys.stderr)
"""


def dry_run(label: str, project: Path, registry: str) -> None:
    argv = [sys.executable, "-c", MEASURED, "audit", "--dry-run", "--format", "json"]
    done = run(argv, project, environment(registry, project.with_name("cache")))
    report, (seconds, megabytes) = json.loads(done.stdout), done.stderr.split()[-2:]
    outcome = f"{report['status']}: {report['error'][:90]}" if report["error"] else report["status"]
    print(f"| {label} | {outcome} | {done.seconds:.1f} s | {float(seconds):.1f} s | {megabytes} MB |", flush=True)


def generate(project: Path, registry: Registry, size: int) -> None:
    """Each package has up to four dependencies, and one in three hundred has an advisory with a fix."""
    chance = random.Random(size)
    root = {"name": "app", "dependencies": {f"p{number}": "^1.0.0" for number in range(1, 21)}}
    entries: dict[str, object] = {"": root}
    for number in range(1, size + 1):
        below = {
            *range(20 + 2 * number - 1, 20 + 2 * number + 1),
            *(chance.randint(2 * number, 3 * number + 20) for _ in range(2)),
        }
        needs = {f"p{each}": "^1.0.0" for each in sorted(below) if number < each <= size}
        entries[f"node_modules/p{number}"] = {
            "version": "1.0.0",
            "integrity": f"sha512-{'A' * 86}==",
            "dependencies": needs,
        }
        if number % 300 == 0:
            for version in ("1.0.0", "1.0.1"):
                registry.publish(f"p{number}@{version}", dependencies=needs)
            registry.advise(f"p{number}", "<1.0.1")
    project.mkdir()
    (project / "package.json").write_text(json.dumps(root))
    (project / "package-lock.json").write_text(json.dumps({"lockfileVersion": 3, "packages": entries}, indent=2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="*", default=[3000, 10_000, 30_000])
    parser.add_argument("--corpus", nargs=2, metavar=("FOLDER", "REGISTRY"))
    options = parser.parse_args()
    print("| Project | Result | Time | Own CPU time | Own memory |\n" + "| --- " * 5 + "|")
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as folder, Registry() as registry:
            generate(Path(folder, "project"), registry, size)
            dry_run(f"{size:,} packages", Path(folder, "project"), registry.url)
    for source in sorted(Path(options.corpus[0]).glob("*/package-lock.json")) if options.corpus else ():
        with tempfile.TemporaryDirectory() as folder:
            dry_run(
                source.parent.name,
                check_out(source.parent, Path(folder, "project"), options.corpus[1]),
                options.corpus[1],
            )


if __name__ == "__main__":
    main()
