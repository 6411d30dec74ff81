"""What the benchmarks share: working copies of corpus projects, clean settings, and the registry's counters.

A corpus folder holds one folder for each project, with `{registry}` in place of the registry's address.
The registry must answer bulk audits, and `GET /-/stats/reset` with the bytes that it has served.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import requests

SAFEFIX = (sys.executable, "-m", "safefix")


@dataclass(frozen=True)
class Run:
    code: int
    stdout: str
    stderr: str
    seconds: float
    peak_bytes: int
    """Of the largest process."""


def check_out(project: Path, destination: Path, registry: str) -> Path:
    for file in project.rglob("*"):
        if file.is_file():
            copy = destination / file.relative_to(project)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(file.read_bytes().replace(b"{registry}", registry.rstrip("/").encode()))
    return destination


def environment(registry: str, cache: Path) -> dict[str, str]:
    own = {"registry": registry, "cache": str(cache), "userconfig": os.devnull, "update_notifier": "false"}
    # A lockfile can name git hosts, and nothing but the registry is to be reached.
    own |= {"git": "false", "https_proxy": registry, "noproxy": "127.0.0.1", "fetch_retries": "0"}
    for_bun = {"BUN_CONFIG_REGISTRY": registry, "BUN_INSTALL_CACHE_DIR": str(cache / "bun"), "GIT_ALLOW_PROTOCOL": ""}
    for_bun |= {"HTTPS_PROXY": registry, "NO_PROXY": "127.0.0.1"}
    inherited = {name: value for name, value in os.environ.items() if not name.lower().startswith("npm_config_")}
    # An installed safefix has its bytecode, and does not compile itself on every run.
    inherited.pop("PYTHONDONTWRITEBYTECODE", None)
    return inherited | for_bun | {f"npm_config_{name}": value for name, value in own.items()}


def run(argv: list[str], cwd: Path, env: dict[str, str]) -> Run:
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        started, program = time.perf_counter(), shutil.which(argv[0]) or argv[0]
        with subprocess.Popen([program, *argv[1:]], cwd=cwd, env=env, stdout=stdout, stderr=stderr) as process:
            _, status, usage = os.wait4(process.pid, 0)
        seconds, unit = time.perf_counter() - started, 1 if sys.platform == "darwin" else 1024
        stdout.seek(0)
        stderr.seek(0)
        return Run(os.waitstatus_to_exitcode(status), stdout.read(), stderr.read(), seconds, usage.ru_maxrss * unit)


def served(registry: str) -> dict[str, int]:
    """The bytes served since the last call."""
    return dict(requests.get(registry.rstrip("/") + "/-/stats/reset", timeout=30).json())


def locked_versions(project: Path) -> set[tuple[str, str]]:
    """Read apart from safefix, so that it does not mark its own work."""
    lockfile = json.loads((project / "package-lock.json").read_bytes())
    if "packages" in lockfile:
        entries = ((path, entry) for path, entry in lockfile["packages"].items() if "node_modules/" in path)
        return {(e.get("name") or p.rpartition("node_modules/")[2], e["version"]) for p, e in entries if "version" in e}
    versions, pending = set(), [lockfile]
    while pending:
        for name, entry in pending.pop().get("dependencies", {}).items():
            versions.add((name, entry["version"]))
            pending.append(entry)
    return versions


def advisories_in(versions: set[tuple[str, str]], registry: str) -> set[tuple[str, str]]:
    asked: dict[str, list[str]] = {}
    for name, version in versions:
        asked.setdefault(name, []).append(version)
    answer = requests.post(registry.rstrip("/") + "/-/npm/v1/security/advisories/bulk", json=asked, timeout=60).json()
    return {(name, advisory["url"]) for name, advisories in answer.items() for advisory in advisories}


def disk_usage(folder: Path) -> int:
    return int(subprocess.run(["du", "-sk", folder], capture_output=True, text=True).stdout.split()[0]) * 1024
