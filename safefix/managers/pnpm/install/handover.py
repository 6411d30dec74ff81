"""Hands archives that safefix has downloaded and checked to pnpm, so that nothing is downloaded twice.

pnpm's store takes a package under its name only from a registry, so one is served on loopback for a moment.
"""

import json
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

from safefix.managers.pnpm.context import PnpmContext
from safefix.managers.pnpm.names import WORKSPACE_FILE
from safefix.model.graph import Package
from safefix.system.loopback import serving

_SECONDS = 1800
# Well within the 8,191 characters of a Windows command line, and with few archives in pnpm's memory at once.
_BATCH = 100


def hand_over(context: PnpmContext, archives: Mapping[Package, Path], scratch: Path) -> None:
    if not archives:
        return
    folder, specs = Path(tempfile.mkdtemp(dir=scratch)), sorted(str(package.release) for package in archives)
    (folder / WORKSPACE_FILE).write_text("packages: []\n", encoding="utf-8")
    (folder / "package.json").write_text(context.program.bare_manifest, encoding="utf-8")
    with _registry_of(archives) as address:
        scopes = {spec.partition("/")[0] for spec in specs if spec.startswith("@")}
        settings: dict[str, object] = {"registry": address, "noproxy": "127.0.0.1", "cache-dir": folder / "cache"}
        # This registry has no dates. The install that follows holds the lockfile to the project's policies.
        settings |= {f"{scope}:registry": address for scope in scopes} | {"minimum-release-age": 0}
        for start in range(0, len(specs), _BATCH):
            context.run(["store", "add", *specs[start : start + _BATCH]], settings, cwd=folder, timeout=_SECONDS)


@contextmanager
def _registry_of(archives: Mapping[Package, Path]) -> Iterator[str]:
    answers: dict[str, bytes | Path] = {}
    with serving(lambda asked: answers.get(unquote(asked.path))) as address:
        versions = dict[str, dict[str, object]]()
        for package, archive in archives.items():
            path = f"{package.name}/-/{package.name.rpartition('/')[2]}-{package.version}.tgz"
            dist = {"tarball": address + path, "integrity": package.integrity}
            versions.setdefault(package.name, {})[package.version] = {**package.release._asdict(), "dist": dist}
            answers[path] = archive
        for name, listed in versions.items():
            answers[name] = json.dumps(
                {"name": name, "dist-tags": {"latest": next(iter(listed))}, "versions": listed}
            ).encode()
        yield address
