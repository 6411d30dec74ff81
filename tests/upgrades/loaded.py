"""Stands in for a project's tests: `loaded.py LOG RELEASE...` fails if the project would load one of the releases.

Releases joined by `+` fail only together. One that ends in `!` makes the run hang.
"""

import json
import sys
import time
from pathlib import Path


def loaded(root):
    """Each `name@version` that the project reaches, found as Node or Python would."""
    found = {path.stem.replace("-", "@") for path in root.glob(".venv/[Ll]ib/**/site-packages/*.dist-info")}
    folders = [root] if (root / "package.json").exists() else []
    for folder in folders:
        manifest = json.loads((folder / "package.json").read_bytes())
        found |= {f"{manifest['name']}@{manifest['version']}"} if folder != root else set()
        for name in manifest.get("dependencies", ()):
            places = (above / "node_modules" / name for above in (folder, *folder.parents))
            if (place := next(each for each in places if each.exists()).resolve()) not in folders:
                folders.append(place)
    return found


if __name__ == "__main__":
    log, *faults = sys.argv[1:]
    releases = loaded(Path.cwd())
    with open(log, "a", encoding="utf-8") as file:
        print(*sorted(releases), file=file)
    for fault in faults:
        if releases.issuperset(fault.removesuffix("!").split("+")):
            print(*(f"line {number}" for number in range(100)), sep="\n", flush=True)
            time.sleep(100 if fault.endswith("!") else 0)
            print(f"TypeError: {fault} is not a function", *["PASS another.test.js"] * 30, sep="\n")
            sys.exit(1)
