"""Fixes a filtered pnpm workspace, and compares safefix's estimates with what happens.

    python benchmarks/pnpm_workspace.py PROJECT REGISTRY --filter '@acme/nextjs...' [-- SAFEFIX OPTIONS]

PROJECT holds the manifests and the lockfile, and is copied. REGISTRY serves packages and audits, and counts the bytes
of archives that it has served as `tarball_bytes` at /-/stats. pnpm must be on the PATH.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.request import urlopen

from safefix.managers.discovery import find_projects, open_managers
from safefix.model.project import Scope


def du(*folders: Path) -> int:
    """Hard links count once."""
    output = subprocess.run(["du", "-sck", "--exclude=.safefix", *folders], capture_output=True, text=True, check=True)
    return 1024 * int(output.stdout.split()[-2])


def only_for_the_absent(project: Path, environ: dict[str, str]) -> tuple[set[str], set[str]]:
    """The names that only absent workspaces need, and the names on disk."""
    (manager,) = open_managers(find_projects(project), "pnpm", environ)
    graph = manager.reader.read_graph(manager.reader.read_files())
    installed = manager.reader.read_installed(graph)
    assert installed is not None
    everything, held = (graph.reachable(scope) for scope in (Scope(manager.project.folders), installed.scope))
    names = [{graph.packages[key].name for key in keys} for keys in (everything, held)]
    return names[0] - names[1], {release.name for release in installed.packages.values()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("project", type=Path)
    parser.add_argument("registry")
    parser.add_argument("--filter", required=True)
    parser.add_argument("options", nargs="*")
    arguments = parser.parse_intermixed_args()

    def served() -> int:
        with urlopen(f"{arguments.registry.rstrip('/')}/-/stats") as reply:
            return int(json.load(reply).get("tarball_bytes", 0))

    with tempfile.TemporaryDirectory(prefix="pnpm-benchmark-") as folder:
        project, store = Path(folder, "project"), Path(folder, "store")
        shutil.copytree(arguments.project, project)
        settings = {"registry": arguments.registry, "store_dir": store, "userconfig": os.devnull}
        environ = {f"{p}_config_{key}": str(value) for key, value in settings.items() for p in ("npm", "pnpm")}
        environ = {**os.environ, **environ, "XDG_CACHE_HOME": f"{folder}/cache"}

        def safefix(*words: str) -> dict:
            argv = [sys.executable, "-m", "safefix", words[0], "--format", "json", *words[1:]]
            return json.loads(subprocess.run(argv, cwd=project, env=environ, stdout=subprocess.PIPE).stdout)

        install = ["pnpm", "install", "--frozen-lockfile", "--ignore-scripts", "--filter", arguments.filter]
        subprocess.run(install, cwd=project, env=environ, check=True, capture_output=True)
        refused = safefix("run", "--yes", "--", "pnpm", "install")
        print(f"pnpm install: {refused['status']}, {[refusal['code'] for refusal in refused['refusals']]}")

        tree, both, downloaded, start = du(project), du(project, store), served(), time.monotonic()
        report = safefix("audit", "--yes", *arguments.options)
        print(f"safefix audit: {report['status']} in {time.monotonic() - start:.0f} s {report.get('error') or ''}")
        if report["status"] != "applied":
            sys.exit(str(report["refusals"]))
        left = {(each["package"], each["id"]): each["reason"] for each in report["plan"]["remaining"]}
        print(f"advisories: {len({(f['package'], f['id']) for f in report['findings']})} before, {len(left)} after")
        print(f"left: {sorted({(package, reason) for (package, _), reason in left.items()})}")
        theirs, on_disk = only_for_the_absent(project, environ)
        print(f"installed, of the {len(theirs)} packages that only absent workspaces need: {len(theirs & on_disk)}")
        estimate = report["estimate"]
        on_filesystems = sum(each["net_bytes"] for each in estimate["filesystems"])
        for name, expected, real in (
            ("download", estimate["download_bytes"], served() - downloaded),
            ("tree growth", estimate["net_bytes"], du(project) - tree),
            ("tree after", tree + estimate["net_bytes"], du(project)),
            ("tree and store growth", on_filesystems, du(project, store) - both),
        ):
            print(
                f"{name}: estimated {expected / 1e6:.1f} MB, real {real / 1e6:.1f}, {expected / (real or 1) - 1:+.1%}"
            )


if __name__ == "__main__":
    main()
