"""What the safety work adds to the bare scoped install of the same plan, on a corpus project with workspaces."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path
from unittest import mock

from benchmarks.corpus import check_out, environment, run
from safefix.commands.audit import fix
from safefix.commands.job import Job


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("registry")
    parser.add_argument("workspaces", nargs="+")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    scope = [f"--workspace={name}" for name in options.workspaces] + ["--ignore-scripts", "--no-audit", "--no-fund"]
    with tempfile.TemporaryDirectory() as folder:
        project, env = (
            check_out(options.project, Path(folder, "project"), options.registry),
            environment(options.registry, Path(folder, "cache")),
        )
        old = (project / "package-lock.json").read_bytes()
        run(["npm", "ci", *scope], project, env)

        def install(lockfile: bytes) -> float:
            (project / "package-lock.json").write_bytes(lockfile)
            return run(["npm", "install", *scope], project, env).seconds

        guarded, bare = [], []
        for _ in range(options.rounds + 1):
            guarded.append(time_apply(project, env))
            new = (project / "package-lock.json").read_bytes()
            install(old)
            bare.append(install(new))
            install(old)
    # The first round fills the cache.
    with_safety, without = statistics.median(guarded[1:]), statistics.median(bare[1:])
    print(
        f"bare install {without:.2f} s; safefix from approval to its end {with_safety:.2f} s; "
        f"added {with_safety - without:.2f} s"
    )


def time_apply(project: Path, env: dict[str, str]) -> float:
    approved = []
    with mock.patch.dict("os.environ", env, clear=True):
        report = fix(Job(project, {"strategy": "minimal"}, lambda *_: approved.append(time.perf_counter()) is None))
    assert report.status == "applied", report.error
    return time.perf_counter() - approved[0]


if __name__ == "__main__":
    main()
