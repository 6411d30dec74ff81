"""The examples of docs/ci.md, step by step, against a local repository and a stand-in for `gh`."""

import json
import os
import shlex
import shutil
import sys
from functools import partial
from pathlib import Path

import pytest
import yaml

from tests.repository.runner import TOP, example, needs_bash, run_job, safefix_script, script

pytestmark = needs_bash
needs_jq = pytest.mark.skipif(not shutil.which("jq"), reason="the stand-in for gh needs jq")
MARKER = "<!-- safefix report -->"


class GitHub:
    """The project's folder is the repository on the server."""

    def __init__(self, repo, folder, **state):
        self.repo, self.folder, self.runs = repo, folder, 0
        (folder / "state.json").write_text(json.dumps({"comments": [], "pulls": [], **state}))
        stand_in = [sys.executable, "-S", str(Path(__file__).with_name("gh.py")), str(folder / "state.json")]
        script(folder / "bin/gh", f'exec {shlex.join(stand_in)} "$@"')
        safefix_script(folder)
        self.env = {"PATH": f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"}
        self.env |= {"GITHUB_REPOSITORY": "owner/app", "GITHUB_REF_NAME": "main"}

    @property
    def state(self):
        return json.loads((self.folder / "state.json").read_bytes())

    def clone(self, branch, depth):
        """Returns what runs a command in it."""
        self.runs += 1
        clone = str(self.folder / f"clone{self.runs}")
        self.repo.git("clone", "-q", f"--depth={depth}", "--branch", branch, self.repo.root.as_uri(), clone)
        return partial(self.repo.sandbox.run, cwd=clone)

    def run(self, name, branch, **context):
        """The exit codes of the steps that ran."""
        workflow = example(f"name: {name}\n")
        run = self.clone(branch, workflow["jobs"]["safefix"]["steps"][0]["with"].get("fetch-depth", 1))
        context |= {"github.token": "token", "github.event.pull_request.number": 7}
        self.results = run_job(workflow, run, self.folder, context, self.env)
        return [result.code for result in self.results]


def propose(repo, *names):
    """A pull request that gives web/ these packages, and its merge into main."""
    repo.git("switch", "-q", "--force-create", "change", "main")
    repo.project("web", *names)
    repo.commit()
    repo.git("switch", "-q", "--force-create", "merge", "main")
    repo.git("merge", "-q", "--no-ff", "--no-edit", "change")


@pytest.fixture
def backlog(repo):
    repo.project("web", "old")
    repo.commit()
    repo.release_fix("old")
    repo.advise("bad", "*", "critical")
    return repo


@needs_jq
def test_a_pull_request_gets_one_comment_and_fails_only_for_what_it_brings(backlog, tmp_path):
    others = [
        {"id": 1, "user": {"type": "User"}, "body": MARKER},
        {"id": 2, "user": {"type": "Bot"}, "body": "Coverage"},
    ]
    github = GitHub(backlog, tmp_path, comments=others)
    propose(backlog, "old", "bad")
    assert github.run("Advisories", "merge", **{"github.event.pull_request.head.repo.fork": True}) == [1]
    assert github.run("Advisories", "merge") == [1, 0], github.results
    assert "1 new advisory (1 critical)" in github.state["comments"][2]["body"]
    propose(backlog, "old", "harmless")
    assert github.run("Advisories", "merge") == [0, 0], github.results
    *untouched, own = github.state["comments"]
    assert (untouched, "No new advisories" in own["body"], "`harmless`" in own["body"]) == (others, True, True)


@needs_jq
@pytest.mark.slow
def test_the_weekly_fix_opens_one_pull_request_and_updates_it(repo, tmp_path):
    test = (
        "node -e \"require('fs').writeFileSync('left-by-tests', ''); process.exit(+/1.0.1/.test(require('breaks')))\""
    )
    repo.project(".", "good", "breaks", scripts={"test": test})
    repo.commit()
    github = GitHub(repo, tmp_path, pulls=[{"number": 1, "head": "safefix/fix", "isCrossRepository": True}])
    repo.release_fix("good", "breaks")
    for version in ("1.0.1", "1.0.2"):
        assert github.run("Fix advisories", "main") == [0, 0, 0], github.results
        _, own = github.state["pulls"]
        assert (own["base"], f"1.0.0 → {version}" in own["body"], "Failed the tests" in own["body"]) == (
            "main",
            True,
            True,
        )
        assert repo.git("diff", "--name-only", "main", own["head"]) == "package-lock.json"
        locked = json.loads(repo.git("show", f"{own['head']}:package-lock.json"))["packages"]
        assert [locked[f"node_modules/{name}"]["version"] for name in ("good", "breaks")] == [version, "1.0.0"]
        repo.publish("good@1.0.2")
        repo.advise("good", "<1.0.2")
    repo.registry.advisories.clear()
    assert github.run("Fix advisories", "main") == [0, 0]


def test_the_gitlab_job_fetches_its_baseline(backlog, tmp_path):
    github, base = GitHub(backlog, tmp_path), backlog.git("rev-parse", "main")
    propose(backlog, "old", "bad")
    job, run = example("safefix:")["safefix"], github.clone("change", 1)
    result = run("bash", "-ec", "\n".join(job["script"]), env=github.env | {"CI_MERGE_REQUEST_DIFF_BASE_SHA": base})
    assert (result.code, "1 new advisory (1 critical). 1 was there already." in result.stdout) == (1, True), result
    assert run("ls", *job["artifacts"]["paths"]).code == 0


def test_the_pre_commit_hook_stops_only_a_commit_that_brings_an_advisory(backlog):
    (hook,) = yaml.safe_load((TOP / ".pre-commit-hooks.yaml").read_bytes())
    words = [*shlex.split(hook["entry"])[1:], *example("repos:")["repos"][0]["hooks"][0]["args"]]
    backlog.expect(1, *shlex.split(hook["entry"])[1:], "web")
    backlog.expect(0, *words)
    backlog.project("web", "old", "bad")
    before = backlog.fingerprint()
    # As git sets them for a hook.
    backlog.expect(1, *words, env={"GIT_DIR": ".git", "GIT_INDEX_FILE": ".git/index"})
    assert backlog.fingerprint() == before
