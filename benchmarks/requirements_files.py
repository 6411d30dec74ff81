"""Fixes a copy of a project with hashed requirements files, and compares the estimates with what happens.

    python -m benchmarks.requirements_files PROJECT ADVISORIES FILE...

Each FILE is installed in `.venv` first. Packages come from pip's own index, through a loopback relay that counts the
bytes. So that no build code runs, an empty wheel stands in for each pin that has none for this machine.
"""

import argparse
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

import requests
from packaging.tags import sys_tags
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

from benchmarks.uv_workspace import Relay, allocated
from scenarios.wheels import make_wheel

PIN = re.compile(r"(?m)^([\w.-]+)(?:\[.*])?==(\S+).*\n(?:[ \t]+\S.*\n)*")
TAGS = frozenset(sys_tags())


def install(root: Path, name: str, files: list[str], env: dict[str, str]) -> list[str]:
    """Into a new environment, with `--require-hashes`. Returns the packages that got a stand-in."""
    work, stand_ins = Path(tempfile.mkdtemp(dir=root.parent)), []

    def with_wheel(pin: re.Match[str]) -> str:
        page = requests.get(f"{env['PIP_INDEX_URL']}/{canonicalize_name(pin[1])}/", timeout=300).json()
        wheels = (each for each in page["files"] if each["filename"].endswith(".whl"))
        names = (parse_wheel_filename(each["filename"]) for each in wheels if each["hashes"]["sha256"] in pin[0])
        if any(version == Version(pin[2]) and tags & TAGS for _, version, _, tags in names):
            return pin[0]
        stand_ins.append(pin[1])
        (work / (wheel := make_wheel(pin[1], pin[2], ())).filename).write_bytes(wheel.data)
        return f"{pin[1]} @ {(work / wheel.filename).as_uri()} --hash=sha256:{hashlib.sha256(wheel.data).hexdigest()}\n"

    venv.create(root / name, symlinks=True)
    for number, file in enumerate(files):
        (work / f"{number}.txt").write_text(PIN.sub(with_wheel, (root / file).read_text("utf-8")), "utf-8")
        pip = [sys.executable, "-m", "pip", "-q", "--python", str(root / name), "install", "--no-compile"]
        words = ["--require-hashes", "--only-binary=:all:", "-r", f"{work}/{number}.txt"]
        subprocess.run([*pip, *words], env=env, check=True)
    return stand_ins


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("project", type=Path)
    parser.add_argument("advisories", type=Path)
    parser.add_argument("files", nargs="+")
    args = parser.parse_args()
    env = {name: value for name, value in os.environ.items() if name == "PIP_CERT" or not name.startswith("PIP_")}
    env |= {"PIP_CONFIG_FILE": os.devnull, "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    said = subprocess.check_output([sys.executable, "-m", "pip", "install", "--help"], text=True, env=env)
    index = os.environ.get("PIP_INDEX_URL") or re.findall(r"default\s+(https://[^\s)]+)", said)[0]
    with tempfile.TemporaryDirectory() as folder, Relay(index) as relay:
        root, env["PIP_INDEX_URL"] = shutil.copytree(args.project, Path(folder, "project")), f"{relay.url}simple"
        print("stand-ins:", *install(root, ".venv", args.files, env))
        tree, seen, started = allocated(root / ".venv"), len(relay.requests), time.monotonic()
        argv = [sys.executable, "-m", "safefix", "audit", "--yes", "--format=json"]
        done = subprocess.run(
            [*argv, "--advisories", args.advisories.resolve()], cwd=root, env=env, capture_output=True
        )
        report, seconds = json.loads(done.stdout), time.monotonic() - started
        if report["status"] != "applied":
            print(json.dumps(report, indent=1))
            return 1
        whole = sum(each.bytes_served for each in relay.requests[seen:] if each.is_archive and each.status == 200)
        plan, estimate = report["plan"], report["estimate"]
        rows = {
            "download": (estimate["download_bytes"], whole),
            "growth of .venv": (estimate["net_bytes"], allocated(root / ".venv") - tree),
        }
        print(f"{len(plan['fixed'])} advisories fixed and {len(plan['remaining'])} left in {seconds:.1f} s")
        for change in plan["changes"]:
            print(f"  {change['name']} {change['from']} -> {change['to']}")
        for each in plan["remaining"]:
            print(f"  left: {each['package']} {each['id']} ({each['reason']}): {each['advice']}")
        moved = {change["name"] for change in plan["changes"]}

        def rest(file: Path) -> str:
            return PIN.sub(lambda pin: "" if canonicalize_name(pin[1]) in moved else pin[0], file.read_text("utf-8"))

        others = [file for file in plan["files"] if rest(root / file) != rest(args.project / file)]
        for file in plan["files"]:
            install(root, f".check-{Path(file).stem}", [file], env)
        print(f"pip accepts {', '.join(plan['files'])}; other lines differ in: {others or 'none'}")
        for label, (estimated, real) in rows.items():
            print(f"{label}: estimated {estimated:,}, real {real:,} ({estimated / real - 1:+.1%})")
        return int(bool(others) or any(abs(estimated / real - 1) > 0.05 for estimated, real in rows.values()))


if __name__ == "__main__":
    sys.exit(main())
