"""Times a real fix by npm and by safefix on a whole checkout.

Before each run the workspaces are installed as they were, and the cache holds what that install fetched and no more.
"""

import argparse
import shutil
import statistics
import tempfile
from pathlib import Path

from benchmarks.corpus import SAFEFIX, environment, run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("registry")
    parser.add_argument("workspaces", nargs="+")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    lockfile, scope = options.checkout / "package-lock.json", [f"--workspace={name}" for name in options.workspaces]
    fixers = {
        "npm": ["npm", "audit", "fix", *scope, "--ignore-scripts"],
        "safefix": [*SAFEFIX, "audit", "--yes", "--manager", "npm", "--ignore-scripts"],
    }
    old, times = lockfile.read_bytes(), {name: list[float]() for name in fixers}
    with tempfile.TemporaryDirectory() as folder:
        first, cache = Path(folder, "first"), Path(folder, "cache")
        run(
            ["npm", "ci", *scope, "--ignore-scripts", "--no-audit"],
            options.checkout,
            environment(options.registry, first),
        )
        env = environment(options.registry, cache)
        for name in list(fixers) * options.rounds:
            shutil.copytree(first, cache)
            done = run(fixers[name], options.checkout, env)
            assert not done.code and lockfile.read_bytes() != old, done
            times[name].append(done.seconds)
            lockfile.write_bytes(old)
            run(["npm", "install", *scope, "--ignore-scripts", "--no-audit"], options.checkout, env)
            lockfile.write_bytes(old)
            shutil.rmtree(cache)
    npm, ours = (statistics.median(times[name]) for name in fixers)
    print(f"npm {npm:.2f} s; safefix {ours:.2f} s, which is {ours / npm:.2f} times as long")


if __name__ == "__main__":
    main()
