"""Hands archives that safefix has downloaded and checked to pnpm, so that nothing is downloaded twice.

pnpm's store takes a package under its name only from a registry, so one is served on loopback for a moment.
"""

import json
import secrets
import shutil
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

from safefix.managers.pnpm.context import Context
from safefix.managers.pnpm.names import WORKSPACE_FILE
from safefix.model.graph import Package

_SECONDS = 1800
# Well within the 8,191 characters of a Windows command line, and with few archives in pnpm's memory at once.
_BATCH = 100


def hand_over(context: Context, archives: Mapping[Package, Path], scratch: Path) -> None:
    if not archives:
        return
    folder, specs = Path(tempfile.mkdtemp(dir=scratch)), sorted(str(package.release) for package in archives)
    (folder / WORKSPACE_FILE).write_text("packages: []\n", encoding="utf-8")
    (folder / "package.json").write_text(context.program.bare_manifest, encoding="utf-8")
    with _serving(archives) as address:
        scopes = {spec.partition("/")[0] for spec in specs if spec.startswith("@")}
        settings: dict[str, object] = {"registry": address, "noproxy": "127.0.0.1", "cache-dir": folder / "cache"}
        # This registry has no dates. The install that follows holds the lockfile to the project's policies.
        settings |= {f"{scope}:registry": address for scope in scopes} | {"minimum-release-age": 0}
        for start in range(0, len(specs), _BATCH):
            context.run(["store", "add", *specs[start : start + _BATCH]], settings, cwd=folder, timeout=_SECONDS)


@contextmanager
def _serving(archives: Mapping[Package, Path]) -> Iterator[str]:
    """Yields its address. The secret in that keeps private packages from other local users."""
    prefix = f"/{secrets.token_hex(16)}/"
    answers: dict[str, bytes | Path] = {}

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def log_message(self, *_: object) -> None:
            pass

        def do_GET(self) -> None:
            answer = answers.get(unquote(self.path), b"")
            self.send_response(200 if answer else 404)
            self.send_header("Content-Length", str(len(answer) if isinstance(answer, bytes) else answer.stat().st_size))
            self.end_headers()
            if isinstance(answer, bytes):
                self.wfile.write(answer)
            else:
                with answer.open("rb") as archive:
                    shutil.copyfileobj(archive, self.wfile)

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

        def handle_error(self, *_: object) -> None:
            """pnpm reports any failure itself."""

    with Server(("127.0.0.1", 0), Handler) as server:
        origin, versions = f"http://127.0.0.1:{server.server_port}", dict[str, dict[str, object]]()
        for package, archive in archives.items():
            path = f"{prefix}{package.name}/-/{package.name.rpartition('/')[2]}-{package.version}.tgz"
            dist = {"tarball": origin + path, "integrity": package.integrity}
            versions.setdefault(package.name, {})[package.version] = {**package.release._asdict(), "dist": dist}
            answers[path] = archive
        for name, listed in versions.items():
            document = {"name": name, "dist-tags": {"latest": next(iter(listed))}, "versions": listed}
            answers[prefix + name] = json.dumps(document).encode()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield origin + prefix
        finally:
            server.shutdown()
