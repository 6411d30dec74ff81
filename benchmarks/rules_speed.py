"""Times `safefix rules` against `grep -rIlE 'npm|workspace'`: python -m benchmarks.rules_speed [--source DIR]

The tree is a monorepo filled with copies of the text files under DIR (by default, this Python's own library),
with a few rules among them. `--project DIR` times a real project as it is.
"""

# safefix: ignore-file

import argparse
import itertools
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

from benchmarks.rules_score import write_project

_SUFFIXES = {".py", ".js", ".ts", ".md", ".rst", ".txt", ".sh", ".yml"}
_FILES_IN_A_FOLDER = 25
_RULES = {
    "SECURITY.md": "Run `npm audit fix -w web`. Never install `apps/desktop`, and never pass `--force`.\n",
    "package.json": '{"scripts": {"patch": "npm audit fix -w web"}}',
}


def fill(root, source, count):
    """No folder has a name that the reader skips, so that it reads every file that grep does."""
    write_project(root, _RULES, ["apps/desktop", "apps/shared", "web"])
    originals = sorted(path for path in source.rglob("*") if path.suffix in _SUFFIXES and path.is_file())
    for number, original in zip(range(count), itertools.cycle(originals)):
        folder = root / "src" / f"part{number // _FILES_IN_A_FOLDER}"
        folder.mkdir(parents=True, exist_ok=True)
        copy = folder / f"file{number}{original.suffix}"
        if number < len(originals):
            shutil.copyfile(original, copy)
        else:
            first = number % len(originals)
            os.link(root / "src" / f"part{first // _FILES_IN_A_FOLDER}" / f"file{first}{original.suffix}", copy)


def best_time(argv, runs):
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        # Into a pipe: grep stops at its first match when it sees that the output is discarded.
        subprocess.run(argv, stdout=subprocess.PIPE, check=True)
        times.append(time.perf_counter() - start)
    return min(times)


def compare(root, label, runs):
    grep = best_time(["grep", "-rIlE", "npm|workspace", root], runs)
    rules = best_time([sys.executable, "-m", "safefix", "rules", root, "--format", "json"], runs)
    print(f"{label}: grep {grep:.2f} s, safefix rules {rules:.2f} s, {rules / grep:.1f} times as long")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--source", type=Path, default=Path(sysconfig.get_path("stdlib")))
    parser.add_argument("--files", type=int, nargs="+", default=[8_000, 80_000])
    parser.add_argument("--project", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    if options.project:
        compare(options.project, options.project.name, options.runs)
    for files in () if options.project else options.files:
        with tempfile.TemporaryDirectory() as scratch:
            fill(Path(scratch), options.source, files)
            compare(scratch, f"{files:,} files", options.runs)
