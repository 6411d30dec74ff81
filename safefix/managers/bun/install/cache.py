"""Bun's cache, which has each package unpacked. Installed files are hard links to it."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from safefix.ecosystems.node.registry.relay import DIRECT
from safefix.ecosystems.node.tree.folders import entries_of, release_at
from safefix.managers.bun.commands.program import without_settings
from safefix.managers.bun.context import BunContext
from safefix.managers.bun.kind import LOCKFILE
from safefix.model.graph import Package
from safefix.system.files import remove
from safefix.system.loopback import serving
from safefix.system.scratch import copy_into


def cached_copies(context: BunContext, packages: list[Package]) -> dict[str, Path]:
    """By key. A folder is `name@version@@host@@@1`, with a hash for a prerelease. Bun's own registry has no host."""
    scopes = {package.name.rpartition("/")[0] for package in packages}
    folders: dict[str, list[str]] = {}
    for path in (path.removeprefix("./") for scope in scopes for path in entries_of(context.cache, scope or ".")):
        if found := re.fullmatch(r"(.[^@]*@[\d.]+)[^@]*(?:@@[^@]+)?@@@1", path):
            folders.setdefault(found[1], []).append(path)
    copies = {}
    for package in packages:
        for path in folders.get(f"{package.name}@{re.split('[-+]', package.version)[0]}", ()):
            host = re.sub(r"__\w+$", "", path.removesuffix("@@@1").partition("@@")[2])
            is_ours = host in ("", urlsplit(context.registry.base_for(package.name)).hostname)
            if is_ours and (release := release_at(context.cache / path)) and release.version == package.version:
                copies[package.key] = context.cache / path
    return copies


def add_to_cache(context: BunContext, archives: Mapping[Package, Path], scratch: Path) -> None:
    """Bun takes an archive only from a server. So it installs these in a scratch project, from one on loopback."""
    files, registry = list(archives.values()), context.registry
    needs = {"dependencies": {f"p{index}": f"npm:{package.release}" for index, package in enumerate(archives)}}
    # The registries are not asked. Their addresses are part of the names in the cache.
    scopes = {p.name.partition("/")[0]: registry.base_for(p.name) for p in archives if p.name.startswith("@")}
    npmrc = "".join([f"registry={registry.main}\n", *(f"{scope}:registry={url}\n" for scope, url in scopes.items())])
    with serving(lambda asked: files[int(asked.path.removesuffix(".tgz"))]) as address:
        rows = {
            f"p{index}": [str(package.release), f"{address}{index}.tgz", {}, package.integrity or ""]
            for index, package in enumerate(archives)
        }
        lockfile = {"lockfileVersion": 1, "workspaces": {"": needs}, "packages": rows}
        texts = {"package.json": json.dumps(needs), LOCKFILE: json.dumps(lockfile), ".npmrc": npmrc}
        folder = copy_into(scratch, context.root, {name: text.encode() for name, text in texts.items()})
        words = ["install", "--frozen-lockfile", "--backend=symlink", f"--cache-dir={context.cache}"]
        context.program.run([*words, *without_settings(scratch)], folder, DIRECT)
    remove(folder)
