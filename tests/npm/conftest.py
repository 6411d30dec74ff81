import json

import pytest


class World:
    """A registry and a project, with the steps that most stories share."""

    def __init__(self, registry, sandbox):
        self.registry, self.sandbox, self.root = registry, sandbox, sandbox.root
        self.publish, self.advise, self.write = registry.publish, registry.advise, sandbox.write
        self.safefix, self.version_at, self.fingerprint = sandbox.safefix, sandbox.version_at, sandbox.fingerprint

    def install(self, dependencies, *flags, **manifest):
        self.write({"package.json": {"name": "app", "version": "1.0.0", "dependencies": dependencies, **manifest}})
        self.sandbox.install(*flags)

    def lock(self, dependencies, *flags, **manifest):
        self.install(dependencies, "--package-lock-only", *flags, **manifest)

    def release_fix(self, name="vul", version="1.0.1", severity="high", **fields):
        self.publish(f"{name}@{version}", **fields)
        return self.advise(name, f"<{version}", severity)

    def vulnerable(self, *flags, **manifest):
        """Has `vul` 1.0.0, for which 1.0.1 is out."""
        self.publish("vul@1.0.0")
        self.install({"vul": "^1.0.0"}, *flags, **manifest)
        return self.release_fix()

    def monorepo(self, *flags, root=None):
        """`web` needs the vulnerable package, and `apps/desktop` a heavy one."""
        self.publish("vul@1.0.0")
        self.publish("heavy@1.0.0", files={"blob": 200_000})
        self.write({"web/package.json": {"name": "web", "dependencies": {"vul": "^1.0.0"}}})
        self.write({"apps/desktop/package.json": {"name": "desktop", "dependencies": {"heavy": "^1.0.0"}}})
        self.install(root or {}, *flags, workspaces=["web", "apps/*"])
        self.release_fix()

    def fix(self, *words, exits=0, **options):
        return self.expect(exits, "audit", "--yes", *words, **options)

    def expect(self, code, *words, **options):
        result = self.safefix(*words, **options)
        assert result.code == code, str(result)
        return result.json

    def refused(self, *words, **options):
        """Returns the refusals by code, having checked that nothing changed."""
        before = self.fingerprint()
        report = self.expect(3, *words, **options)
        assert (report["status"], self.fingerprint()) == ("refused", before)
        return {refusal["code"]: refusal for refusal in report["refusals"]}

    def left(self, *words):
        (remaining,) = self.fix(*words, exits=1)["plan"]["remaining"]
        return remaining

    def npm_major(self):
        return int(self.sandbox.npm("--version").stdout.split(".")[0])

    def locked(self):
        packages = self.sandbox.read_json("package-lock.json")["packages"]
        entries = ((path, entry) for path, entry in packages.items() if "node_modules/" in path and "version" in entry)
        return {path.replace("node_modules/", ""): entry["version"] for path, entry in entries}

    def edit_json(self, name, change):
        document = self.sandbox.read_json(name)
        change(document)
        self.write({name: document})

    def assert_npm_agrees(self, *flags):
        self.sandbox.npm("ci", "--dry-run", "--no-audit", *flags)
        listing = self.sandbox.npm("ls", "--all", "--json", "--package-lock-only", *flags, check=False)
        assert json.loads(listing.stdout).get("problems", []) == []


@pytest.fixture
def world(registry, sandbox):
    return World(registry, sandbox)
