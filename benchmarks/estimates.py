"""Estimates against the registry's counters and `du`, on applications installed as of a past date."""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from benchmarks.corpus import SAFEFIX, disk_usage, environment, run, served

APPLICATIONS = {
    "express": ["express"],
    "web stack": ["express", "mongoose", "axios", "jsonwebtoken", "lodash", "moment"],
    "build tools": ["webpack@5", "eslint", "@babel/core", "postcss"],
}


def allocated(project: Path) -> int:
    """As `du`, but each inode counts once even if it is renamed or linked during the walk."""
    blocks = {project.stat().st_ino: project.stat().st_blocks}
    for folder, folders, files in os.walk(project):
        for name in (*folders, *files):
            with suppress(OSError):
                status = os.lstat(os.path.join(folder, name))
                blocks[status.st_ino] = status.st_blocks
    return 512 * sum(blocks.values())


def with_peak(argv: list[str], project: Path, env: dict[str, str]) -> tuple[dict, int]:
    """Runs it while sampling the project, which can only miss the very top."""
    samples, done = [0], threading.Event()

    def sample() -> None:
        while not done.is_set():
            samples.append(allocated(project))

    sampler = threading.Thread(target=sample)
    sampler.start()
    report = json.loads(run(argv, project, env).stdout)
    done.set()
    sampler.join()
    return report, max(samples)


def own_bytes(folder: Path) -> int:
    listing = subprocess.run(["du", "-sk", "--exclude=node_modules", "."], cwd=folder, capture_output=True, text=True)
    return int(listing.stdout.split()[0]) * 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("registry")
    parser.add_argument("--before", default="2022-01-01")
    registry, before = parser.parse_args().registry, parser.parse_args().before
    print("| Application | Packages | Download: estimated, real | Net: estimated, real | Error | Peak: bound, seen |")
    print("| --- " * 6 + "|")
    for name, packages in APPLICATIONS.items():
        with tempfile.TemporaryDirectory() as folder:
            project, cache = Path(folder, "project"), Path(folder, "cache")
            project.mkdir()
            (project / "package.json").write_text("{}")
            env = environment(registry, cache)
            run(["npm", "install", "--no-audit", "--ignore-scripts", f"--before={before}", *packages], project, env)
            shutil.rmtree(cache)
            tree, whole = disk_usage(project / "node_modules"), disk_usage(project)
            served(registry)
            # With the cache on the same filesystem, the bound covers it too.
            report, peak = with_peak([*SAFEFIX, "audit", "--yes", "--format", "json"], project, env)
            download, estimate = served(registry)["tarball_bytes"], report["estimate"]
            net = disk_usage(project / "node_modules") - tree
            paths = [change["path"] for change in report["plan"]["changes"] if change["to"]]
            error = abs(estimate["net_bytes"] - net) / sum(own_bytes(project / path) for path in paths)
            print(
                f"| {name} | {len(paths)} | {estimate['download_bytes']:,}, {download:,} "
                f"| {estimate['net_bytes']:,}, {net:,} | {error:.1%} of the bytes written "
                f"| {estimate['upper_bytes']:,}, {peak - whole + disk_usage(cache):,} |"
            )


if __name__ == "__main__":
    main()
