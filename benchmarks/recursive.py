"""Times `audit --recursive --dry-run`: against the separate runs on a checkout, and on 10 and 100 small projects."""

import argparse
import json
import shutil
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.corpus import environment
from benchmarks.timing import INSTALLED_SAFEFIX, Timing, medians, timed, with_bytecode
from scenarios.registry import Registry
from scenarios.sandbox import Sandbox

AUDIT = [INSTALLED_SAFEFIX, "audit", "--dry-run", "--format", "json"]


def audit(folder, env, *words):
    timing, done = timed([*AUDIT, *words], cwd=folder, env=env)
    if not (report := json.loads(done.stdout))["audited"]:
        raise SystemExit(f"{folder}: {report['error']}")
    return timing, report


def on_checkout(checkout, env, words, runs):
    _, whole = audit(checkout, env, "--recursive", *words)
    folders = [row["project"] for row in whole["results"]]

    def separately():
        timings, reports = zip(*(audit(checkout / folder, env, *words) for folder in folders), strict=True)
        assert sum(len(report["plan"]["fixed"]) for report in reports) == len(whole["plan"]["fixed"])
        return Timing(sum(each.wall for each in timings), sum(each.cpu for each in timings))

    print("lockfiles:", *(project["lockfile"] for project in whole["projects"]))
    together = {"recursive": lambda: audit(checkout, env, "--recursive", *words)[0], "separate": separately}
    show(medians(together, runs))


def on_small_projects(scratch, runs):
    """Each locks ten packages, of which one is its own and vulnerable."""
    with Registry() as registry:
        sandbox = Sandbox(scratch, registry.url)
        shared = {f"shared{number}": "^1.0.0" for number in range(9)}
        for name in shared:
            registry.publish(f"{name}@1.0.0")
        for number in range(100):
            registry.publish(f"own{number}@1.0.0")
            manifest = {"name": f"app{number}", "dependencies": {**shared, f"own{number}": "^1.0.0"}}
            sandbox.write({f"100/app{number}/package.json": manifest})
            sandbox.npm("install", "--package-lock-only", "--no-audit", cwd=f"100/app{number}")
            registry.publish(f"own{number}@1.0.1")
            registry.advise(f"own{number}", "<1.0.1")
        for number in range(10):
            shutil.copytree(sandbox.root / f"100/app{number}", sandbox.root / f"10/app{number}")

        def run(count):
            timing, report = audit(sandbox.root / str(count), with_bytecode(sandbox.env, scratch / "bytecode"), "-r")
            assert len(report["plan"]["fixed"]) == count
            return timing

        show(medians({f"{count} projects": partial(run, count) for count in (100, 10)}, runs))


def show(times):
    for name, timing in times.items():
        print(f"{name:13} {timing.wall:6.2f} s, CPU {timing.cpu:6.2f} s")
    first, second = times.values()
    print(f"ratio {first.wall / second.wall:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("registry")
    parser.add_argument("advisories", type=Path, help="a folder of advisories for every ecosystem of the checkout")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        env = with_bytecode(environment(options.registry, Path(folder, "cache")), Path(folder, "bytecode"))
        on_checkout(options.checkout.resolve(), env, ["--advisories", str(options.advisories.resolve())], options.runs)
        on_small_projects(Path(folder, "small"), options.runs)
