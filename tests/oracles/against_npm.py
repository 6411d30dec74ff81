"""Holds safefix's fix of a generated project to what the real npm does with it."""

import json
import shutil

from tests.oracles.tangled import MINORS, Tangle

LOCKFILE = "package-lock.json"
ONLY_LOCK = ("--package-lock-only", "--ignore-scripts", "--no-fund", "--prefer-online")


def generate(sandbox, registry, seed):
    """Draws until npm can lock the project and accepts its own lockfile."""
    for draw in range(100):
        tangle = Tangle(f"{seed} {draw}")
        registry.packages.clear()
        shutil.rmtree(sandbox.root)
        for spec, manifest in tangle.releases(0):
            registry.publish(spec, **manifest)
        sandbox.write(tangle.manifests())
        version = f"--lockfile-version={tangle.chance.choice([2, 3, 3])}"
        if not sandbox.npm("install", version, "--no-audit", *ONLY_LOCK, check=False).code and not faults_of(sandbox):
            break
    for minor in range(1, MINORS):
        for spec, manifest in tangle.releases(minor):
            registry.publish(spec, **manifest)
    for name, affected in tangle.advisories():
        registry.advise(name, affected)


def faults_of(sandbox):
    """What npm has against the lockfile."""
    before = (sandbox.root / LOCKFILE).read_bytes()
    if sandbox.npm("ci", "--dry-run", "--no-audit", "--ignore-scripts", "--prefer-online", check=False).code:
        return ["npm ci fails"]
    listing = sandbox.npm("ls", "--all", "--json", "--package-lock-only", check=False)
    problems = json.loads(listing.stdout).get("problems", [])
    failed = sandbox.npm("install", "--no-audit", *ONLY_LOCK, check=False).code
    is_changed = (sandbox.root / LOCKFILE).read_bytes() != before
    (sandbox.root / LOCKFILE).write_bytes(before)
    return problems + ["npm install changes the lockfile"] * bool(failed or is_changed)


def advisories_left(sandbox, registry):
    asked = {}
    for path, entry in sandbox.read_json(LOCKFILE)["packages"].items():
        if "node_modules/" in path and "version" in entry:
            asked.setdefault(entry.get("name", path.rpartition("node_modules/")[2]), []).append(entry["version"])
    return {row["url"].rpartition("/")[2] for rows in registry.bulk(asked).values() for row in rows}


def compare(sandbox, registry):
    """Returns the advisories at first, after npm's fix and after safefix's, and safefix's faults."""
    lockfile, found = sandbox.root / LOCKFILE, advisories_left(sandbox, registry)
    original = {path: path.read_bytes() for path in sandbox.root.rglob("package*.json")}
    sandbox.npm("audit", "fix", *ONLY_LOCK, check=False)
    by_npm, npm_lockfile = advisories_left(sandbox, registry), lockfile.read_bytes()
    for path, data in original.items():
        path.write_bytes(data)

    report = sandbox.safefix("audit", "--yes").json
    if report["error"] or report["refusals"]:
        return found, by_npm, found, [f"safefix fails: {report['error'] or report['refusals']}"]
    left, remaining = advisories_left(sandbox, registry), report["plan"]["remaining"]
    faults = faults_of(sandbox) if lockfile.read_bytes() != original[lockfile] else []
    faults += [f"the report notes: {note}" for note in report["notes"] if "minimal plan failed" in note]
    faults += ["the report leaves other advisories"] * (left != {each["id"] for each in remaining})
    vague = ("not-attempted", "unknown", "failed-check", "manager-failed")
    faults += sorted({f"{each['package']} is {each['reason']}" for each in remaining if each["reason"] in vague})
    if len(left) > len(by_npm):
        # A lockfile that npm itself rejects is no fix.
        lockfile.write_bytes(npm_lockfile)
        faults += [] if faults_of(sandbox) else [f"{len(left)} are left, and npm leaves {len(by_npm)}"]
    return found, by_npm, left, faults
