"""Holds the cost of a change, as `--baseline` gives it, against two real installs by `npm ci` with empty caches."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

from benchmarks.corpus import SAFEFIX, disk_usage, environment, run, served


def installed(clone, commit, registry, scratch):
    """The bytes of archives that were served, and of node_modules."""
    subprocess.run(["git", "checkout", "-q", commit, "--", "package.json", "package-lock.json"], cwd=clone, check=True)
    env = environment(registry, Path(tempfile.mkdtemp(dir=scratch)))
    served(registry)
    done = run(["npm", "ci", "--ignore-scripts", "--no-audit"], clone, env)
    assert done.code == 0, done.stderr
    return served(registry)["tarball_bytes"], disk_usage(clone / "node_modules")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path, help="an npm project in a spare clone, at the commit to measure")
    parser.add_argument("registry")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        words = [*SAFEFIX, "audit", "--dry-run", "--no-suggest", "--baseline", "HEAD^1", "--format", "json"]
        report = json.loads(run(words, options.project, environment(options.registry, Path(folder, "cache"))).stdout)
        before, after = (installed(options.project, commit, options.registry, folder) for commit in ("HEAD^1", "HEAD"))
    for key, old, new in zip(("download_bytes", "disk_bytes"), before, after, strict=True):
        print(f"{key:15} said {report['baseline']['cost'][key]:+13,}, measured {new - old:+13,}")
