"""Compares safefix with `npm audit fix` on thousands of generated projects, as tests/oracles/ does on a few."""

import argparse
import json
import os
import select
import subprocess
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path

from scenarios.registry import Registry
from scenarios.sandbox import Result
from tests.oracles.against_npm import compare, generate
from tests.quick.sandbox import QuickSandbox

# npm never ends on some cycles of peers.
SECONDS = 8


@cache
def resident_npm() -> subprocess.Popen:
    home = Path(subprocess.check_output(["npm", "root", "--global"], text=True).strip(), "npm")
    argv = ["node", "--no-warnings", Path(__file__).with_name("resident_npm.cjs"), home]
    clean = {"PATH": os.environ["PATH"]}
    return subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=clean)


class ResidentSandbox(QuickSandbox):
    def npm(self, *words: str, **_: object) -> Result:
        node = resident_npm()
        print(json.dumps({"words": words, "cwd": str(self.root), "env": self.env}), file=node.stdin, flush=True)
        if select.select([node.stdout], [], [], SECONDS)[0] and (line := node.stdout.readline()):
            return Result(**json.loads(line), stderr="")
        node.kill()
        resident_npm.cache_clear()
        return Result(1, "{}", "")


def try_seed(seed: int) -> tuple[set[str], set[str], set[str], list[str]]:
    with tempfile.TemporaryDirectory() as folder, Registry() as registry:
        sandbox = ResidentSandbox(Path(folder), registry.url)
        generate(sandbox, registry, seed)
        return compare(sandbox, registry)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=2000)
    options = parser.parse_args()
    seeds, totals = range(options.first, options.first + options.seeds), Counter[str]()
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for seed, (found, by_npm, left, faults) in zip(seeds, pool.map(try_seed, seeds), strict=True):
            totals.update({"advisories": len(found), "left by npm": len(by_npm), "left by safefix": len(left)})
            totals.update({"seeds with fewer left": len(left) < len(by_npm), "seeds with a fault": bool(faults)})
            if faults:
                print(f"seed {seed}: {'; '.join(faults)}", flush=True)
    print(", ".join(f"{count} {what}" for what, count in totals.items()))


if __name__ == "__main__":
    main()
