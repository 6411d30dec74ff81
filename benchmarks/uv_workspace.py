"""Fixes a real uv workspace that was locked on 1 January 2023, and compares the estimates with what happens.

    python benchmarks/uv_workspace.py ADVISORIES

ADVISORIES is a file, folder or zip of OSV records. Packages come from uv's own index, through a loopback relay that
counts the bytes. The `ml` member needs torch and is never installed.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urljoin

import requests

from scenarios.server import Reply, Request, Server
from scenarios.uv_project import pyproject

FILES = {
    "pyproject.toml": pyproject("shop", [], '[tool.uv.workspace]\nmembers = ["packages/*"]'),
    "packages/web/pyproject.toml": pyproject(
        "web", ["aiohttp", "cryptography", "django", "flask", "pillow", "requests", "tornado"]
    ),
    "packages/ml/pyproject.toml": pyproject("ml", ["requests", "torch", "transformers"]),
}
_PASSED = ("content-type", "content-range", "accept-ranges", "cache-control")


class Relay(Server):
    def __init__(self, index: str) -> None:
        self._index = index.rstrip("/")
        self._files: dict[str, str] = {}
        super().__init__()

    def answer(self, request: Request) -> Reply:
        name, headers = (
            request.path.rpartition("/")[2],
            {k: request.headers[k] for k in ("range",) if k in request.headers},
        )
        if request.path.startswith("/simple/"):
            return self._page(f"{self._index}/{request.path.removeprefix('/simple/')}")
        archive = name.removesuffix(".metadata")
        address = self._files[archive] + name.removeprefix(archive)
        answer = requests.request(request.method, address, headers=headers, timeout=300)
        passed = {key: answer.headers[key] for key in _PASSED if key in answer.headers}
        passed |= {"Content-Length": answer.headers.get("content-length", "0")} if request.method == "HEAD" else {}
        return Reply(answer.status_code, answer.content, passed)

    def _page(self, address: str) -> Reply:
        kind = "application/vnd.pypi.simple.v1+json"
        page = requests.get(address, headers={"Accept": kind}, timeout=300).json()
        for file in page["files"]:
            self._files[file["filename"]] = urljoin(address, file["url"])
            file["url"] = f"{self.url}files/{file['filename']}"
        return Reply.json(page, content_type=kind)


def allocated(*folders: Path) -> int:
    """By `du`, which counts a hard-linked file once."""
    output = subprocess.check_output(["du", "-skc", *map(str, folders)], text=True)
    return int(output.splitlines()[-1].split()[0]) * 1024


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("advisories", type=Path)
    advisories = parser.parse_args().advisories.resolve()
    default = re.findall(r"default:\s+<(\S+)>", subprocess.check_output(["uv", "lock", "--help"], text=True))[0]
    with tempfile.TemporaryDirectory() as folder, Relay(os.environ.get("UV_DEFAULT_INDEX", default)) as relay:
        root, cache = Path(folder, "shop"), Path(folder, "cache")
        env = os.environ | {
            "UV_DEFAULT_INDEX": f"{relay.url}simple",
            "UV_CACHE_DIR": str(cache),
            "UV_PYTHON": sys.executable,
        }
        for name, text in FILES.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text, encoding="utf-8")
        for words in (["lock", "--exclude-newer", "2023-01-01"], ["sync", "--frozen", "--package", "web"]):
            subprocess.run(["uv", "-q", *words], cwd=root, env=env, check=True)

        def safefix(command: str, *words: str) -> dict:
            argv = [sys.executable, "-m", "safefix", command, "--format=json", f"--advisories={advisories}", *words]
            return json.loads(subprocess.run(argv, cwd=root, env=env, capture_output=True, check=False).stdout)

        seen = len(relay.requests)
        trap = safefix("run", "--yes", "--", "uv", "sync", "--frozen", "--all-packages")
        read = sum(each.bytes_served for each in relay.requests[seen:] if each.is_archive)
        print(f"uv sync --all-packages: {trap['status']}, {trap['refusals'][0]['cost']}; {read:,} bytes read")

        tree, both, seen, started = (
            allocated(root / ".venv"),
            allocated(root, cache),
            len(relay.requests),
            time.monotonic(),
        )
        report = safefix("audit", "--yes")
        seconds, estimate, plan = time.monotonic() - started, report["estimate"], report["plan"]
        if report["status"] != "applied":
            print(json.dumps(report, indent=1))
            return 1
        archives = [each for each in relay.requests[seen:] if each.is_archive]
        whole = sum(each.bytes_served for each in archives if each.status == 200)
        parts = [each for each in archives if each.status != 200]
        own = sum(each.bytes_served for each in parts if each.headers["user-agent"].startswith("safefix"))
        by_uv = sum(each.bytes_served for each in parts) - own
        print(f"parts of wheels read as metadata: {own:,} bytes by safefix, {by_uv:,} by uv")
        rows = {
            "download": (estimate["download_bytes"], whole),
            "growth of .venv": (estimate["net_bytes"], allocated(root / ".venv") - tree),
            "peak, against the growth of project and cache": (estimate["peak_bytes"], allocated(root, cache) - both),
        }
        heavy = [name for name in ("torch", "transformers") if any(root.glob(f".venv/lib/*/site-packages/{name}"))]
        found = len({(each["package"], each["id"]) for each in report["findings"]})
        print(f"{found} advisories, {len(plan['remaining'])} left; {len(plan['changes'])} changes in {seconds:.1f} s")
        for change in plan["changes"]:
            print(f"  {change['name']} {change['from']} -> {change['to']}")
        for each in plan["remaining"]:
            print(f"  left: {each['package']} {each['id']} ({each['reason']})")
        print(f"of ml in .venv: {heavy or 'nothing'}; upper bound {estimate['upper_bytes']:,}")
        for label, (estimated, real) in rows.items():
            print(f"{label}: estimated {estimated:,}, real {real:,} ({estimated / real - 1:+.1%})")
        return int(bool(heavy) or any(abs(estimated / real - 1) > 0.05 for estimated, real in rows.values()))


if __name__ == "__main__":
    sys.exit(main())
