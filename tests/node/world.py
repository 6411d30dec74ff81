"""A Node project, its registry, and its own manager as the judge of what safefix leaves."""

import pytest

from scenarios.sandbox import why_no_workspaces


class World:
    def __init__(self, sandbox, registry, program, lockfile):
        self.sandbox, self.registry, self.program, self._lockfile = sandbox, registry, program, lockfile
        self.publish, self.advise, self.write = registry.publish, registry.advise, sandbox.write
        self.root, self.version_at = sandbox.root, sandbox.version_at
        registry.publish("vul@1.0.0")

    def describe(self, dependencies, members=None, **fields):
        """`members` are the dependencies of each workspace, by its name."""
        if members:
            if reason := why_no_workspaces():
                pytest.skip(reason)
            fields = {"private": True, "workspaces": list(members)} | fields
        for name, own in (members or {}).items():
            self.write({f"{name}/package.json": {"name": name, "version": "1.0.0", "dependencies": own}})
        self.write({"package.json": {"name": "app", "dependencies": dependencies, **fields}})

    def install(self, dependencies, *words, members=None, **fields):
        self.describe(dependencies, members, **fields)
        self.program.install(*words)

    def publish_fix(self, name="vul", **fields):
        self.publish(f"{name}@1.0.1", **fields)
        self.publish(f"{name}@1.1.0", **fields)
        self.advise(name, "<1.0.1")

    def expect(self, code, *words, **options):
        result = self.sandbox.safefix(*words, **options)
        assert result.code == code, str(result)
        return result.json

    def fix(self, *words, exits=0):
        return self.expect(exits, "audit", "--yes", *words)

    def archives(self):
        """The file names of those that were asked for."""
        return {each.path.rpartition("/")[2] for each in self.registry.requests if each.is_archive}

    @property
    def lockfile(self):
        return (self.root / self._lockfile).read_bytes()


def reasons(report):
    return {each["package"]: each["reason"] for each in report["plan"]["remaining"]}


def patch_of(release):
    """A patch after which the package exports "mended"."""
    head = "diff --git a/index.js b/index.js\n--- a/index.js\n+++ b/index.js\n@@ -1 +1 @@\n"
    return f'{head}-module.exports = "{release}";\n+module.exports = "mended";\n'


def marking(file):
    """JavaScript that creates the file."""
    return f"require('fs').writeFileSync({file.as_posix()!r}, '')"
