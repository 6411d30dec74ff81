"""A git repository with projects in several folders."""

import json
import shutil
from importlib.resources import files

import jsonschema
import pytest

SCHEMA = jsonschema.Draft202012Validator(
    json.loads(files("safefix.report").joinpath("report.schema.json").read_bytes())
)


class Repository:
    def __init__(self, sandbox, registry):
        self.sandbox, self.registry, self.root = sandbox, registry, sandbox.root
        self.publish, self.advise, self.write = registry.publish, registry.advise, sandbox.write
        self.version_at = sandbox.version_at
        for role in ("AUTHOR", "COMMITTER"):
            sandbox.env |= {f"GIT_{role}_NAME": "test", f"GIT_{role}_EMAIL": "test@example.invalid"}
        sandbox.env |= {"GIT_CONFIG_NOSYSTEM": "1", "COLUMNS": "200"}
        sandbox.env.setdefault("SAFEFIX_OSV_URL", f"{registry.url}no-osv")

    def project(self, folder, *names, installed=False, **manifest):
        """An npm project that locks each package at 1.0.0."""
        for name in names:
            if name not in self.registry.packages:
                self.publish(f"{name}@1.0.0")
        own = {"name": folder.replace("/", "-").strip(".") or "top", "dependencies": dict.fromkeys(names, "^1.0.0")}
        self.write({f"{folder}/package.json": own | manifest})
        self.sandbox.npm("install", "--no-audit", *([] if installed else ["--package-lock-only"]), cwd=folder)

    def copy(self, folder, *others):
        """Saves a start of npm for each."""
        for other in others:
            shutil.copytree(self.root / folder, self.root / other, symlinks=True)

    def release_fix(self, *names, **fields):
        for name in names:
            self.publish(f"{name}@1.0.1", **fields)
        return [self.advise(name, "<1.0.1").id for name in names]

    def locked(self, folder, name):
        return self.sandbox.read_json(f"{folder}/package-lock.json")["packages"][f"node_modules/{name}"]["version"]

    def git(self, *words, cwd="."):
        if not shutil.which("git"):
            pytest.skip("git is not on PATH")
        result = self.sandbox.run("git", *words, cwd=cwd)
        assert result.code == 0, result
        return result.stdout.strip()

    def commit(self):
        if not (self.root / ".git").exists():
            self.git("init", "-q", "-b", "main")
            (self.root / ".git/info").mkdir(exist_ok=True)
            (self.root / ".git/info/exclude").write_text("node_modules\n.venv\n")
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "change")
        return self.git("rev-parse", "HEAD")

    def expect(self, code, *words, **options):
        result = self.sandbox.safefix(*words, **options)
        assert result.code == code, str(result)
        if words[0] in ("audit", "undo"):
            SCHEMA.validate(result.json)
        return result.json

    def shown(self, format_name, *words, **options):
        return self.sandbox.safefix(*words, "--format", format_name, **options).stdout

    def fingerprint(self):
        """With safefix's own state, of which nothing may stay after an undo."""
        state = {str(path): "" for path in self.root.glob(".safefix")}
        return state | {
            path: value for path, value in self.sandbox.fingerprint().items() if not path.startswith(".git/")
        }


@pytest.fixture
def repo(sandbox, registry):
    return Repository(sandbox, registry)
