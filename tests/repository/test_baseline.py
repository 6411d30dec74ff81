"""`--baseline`: only what is new fails, and the report says what the change costs."""

import re
import shlex
import shutil

import pytest

from scenarios.sandbox import why_no_workspaces
from tests.repository.conftest import Repository
from tests.upgrades.conftest import app  # noqa: F401


def newness(report):
    return {each["package"]: each["new"] for each in report["findings"]}


def test_only_what_the_change_brings_fails_under_every_manager(app, registry):  # noqa: F811
    repo = Repository(app.sandbox, registry)
    app.publish("old@1.0.0", "gone@1.0.0")
    app.publish("inner@1.0.0", files={"inner/blob": 300_000})
    app.publish("added@1.0.0", needs={"inner": "^1.0.0"})
    app.install({"old": "^1.0.0", "gone": "^1.0.0"})
    repo.commit()
    # Published after the baseline was made.
    for name in ("old", "gone", "inner"):
        app.advise(name, "<2.0.0", "critical")
    assert newness(repo.expect(0, "audit", "--baseline", "HEAD")) == {"gone": False, "old": False}
    app.install({"old": "^1.0.0", "added": "^1.0.0"})
    app.install_frozen()
    before = app.fingerprint()
    report = repo.expect(1, "audit", "--baseline", "HEAD")
    assert (newness(report), app.fingerprint()) == ({"inner": True, "old": False}, before)
    assert [each["package"] for each in report["baseline"]["cleared"]] == ["gone"]
    cost = report["baseline"]["cost"]
    assert [(each["package"], each["through"]) for each in cost["added"]] == [("inner", "added"), ("added", "added")]
    # The install has just put the archives in the cache.
    assert (300_000 < cost["download_bytes"] < 305_000, 300_000 < cost["disk_bytes"] < 340_000) == (True, True)
    assert ([each["package"] for each in cost["removed"]], cost["unknown"]) == (["gone"], [])


@pytest.fixture
def changed(repo):
    """The last commit drops `gone` and adds `added`. Both have advisories, and so has `old`, which stays."""
    repo.project(".", "old", "gone")
    repo.commit()
    repo.publish("added@1.0.0", scripts={"postinstall": "exit 1"})
    repo.project(".", "old", "added")
    repo.commit()
    repo.release_fix("old", "gone", "added")
    return repo


def test_reports_lead_with_what_is_new_and_the_command_fixes_only_that(changed):
    words = "audit", "--dry-run", "--baseline", "HEAD~1"
    for name in ("text", "markdown"):
        shown = changed.shown(name, *words)
        parts = ("New", "added", "Cleared", "gone", "Cost of the change", "script", "Fixes 2 of 2")
        assert re.search(".*".join(parts), shown, re.DOTALL), shown
        assert "1 new advisory (1 high). 1 cleared, and 1 was there already." in shown
    assert "old" not in shown.partition("<details>")[0]
    annotations = changed.shown("github", *words)
    assert ("title=added@1.0.0" in annotations, "title=old@" in annotations) == (True, False)
    assert re.findall(r'"baselineState": "(\w+)"', changed.shown("sarif", *words)) == ["new", "unchanged"]
    changed.expect(1, *shlex.split(re.search(r"^safefix (audit --only.*)", shown, re.MULTILINE)[1]), "--yes")
    assert (changed.locked(".", "added"), changed.locked(".", "old")) == ("1.0.1", "1.0.0")
    changed.expect(0, *words)


def test_a_fix_that_would_be_refused_fails_only_a_change_that_brings_something(changed):
    changed.write({"safefix.toml": "forbid-fix = true\n"})
    assert changed.expect(0, "audit", "--baseline", "HEAD")["plan"] is None
    changed.expect(3, "audit", "--baseline", "HEAD", "--yes")
    changed.expect(3, "audit", "--baseline", "HEAD~1")
    report = changed.expect(0, "audit", "--baseline", "HEAD~1", "--audit-level", "critical")
    assert "would be refused" in report["warnings"][0]


def test_a_shallow_clone_is_told_a_command_that_fetches_the_revision(changed, tmp_path):
    first = changed.git("rev-parse", "HEAD~1")
    changed.git("branch", "release/1", first)
    changed.git("tag", "-a", "-m", "one", "v1.0", first)
    for number, name in enumerate(("HEAD^1", "origin/release/1", "release/1", "v1.0", first, first[:8])):
        clone = str(tmp_path / f"clone{number}")
        changed.git("clone", "-q", "--depth=1", changed.root.as_uri(), clone)
        error = changed.expect(2, "audit", "--baseline", name, cwd=clone)["error"]
        changed.git(*shlex.split(re.search(r"shallow.*`git (fetch.*?)`", error)[1]), cwd=clone)
        assert newness(changed.expect(1, "audit", "--baseline", name, "--no-suggest", cwd=clone))["added"]


def test_an_earlier_report_serves_too(repo, tmp_path):
    repo.project("web", "old", "gone")
    repo.release_fix("old", "gone")
    for name, words in (("one", ["web"]), ("all", [])):
        (tmp_path / f"{name}.json").write_text(repo.shown("json", "audit", *words), encoding="utf-16")
    repo.publish("added@1.0.0")
    repo.advise("added", "*")
    repo.project("web", "old", "added")
    for name, words in (("one", ["web"]), ("one", []), ("all", ["web"]), ("all", [])):
        report = repo.expect(1, "audit", *words, "--baseline", str(tmp_path / f"{name}.json"))
        assert newness(report) == {"added": True, "old": False}
        assert ([each["package"] for each in report["baseline"]["cleared"]], report["baseline"]["cost"]) == (
            ["gone"],
            None,
        )
    repo.copy("web", "copy")
    report = repo.expect(1, "audit", "--baseline", str(tmp_path / "all.json"))
    assert all(each["new"] for each in report["findings"] if each["project"] == "copy")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", "{", "a.json:1: not valid JSON"),
        ("a.json", {"auditReportVersion": 2}, "not a report of safefix"),
        ("a.json", {"schema": 1, "audited": False, "findings": []}, "its audit did not finish"),
        ("a.json", {"schema": 1, "audited": True, "findings": [1], "projects": [], "status": ""}, "damaged report"),
        ("missing.json", None, "missing.json: No such file"),
        ("main", None, "git"),
        ("", None, "is empty"),
    ],
)
def test_a_baseline_that_cannot_be_used_is_bad_input(repo, name, content, cause):
    repo.write({} if content is None else {name: content})
    assert cause in repo.expect(2, "audit", f"--baseline={name}")["error"].replace("cannot find", "No such file")


def test_a_file_that_is_named_like_the_revision_does_not_stand_in_for_it(changed):
    changed.write({"HEAD~1": changed.shown("json", "audit")})
    changed.expect(1, "audit", "--baseline", "HEAD~1")
    assert "neither a revision" in changed.expect(2, "audit", "--baseline=--output=x")["error"]


def test_projects_that_are_new_moved_or_were_unreadable(repo):
    repo.project("before", "vul")
    repo.project("mended", "vul")
    whole = (repo.root / "mended/package-lock.json").read_bytes()
    repo.write({"mended/package-lock.json": "{"})
    repo.commit()
    repo.write({"mended/package-lock.json": whole})
    shutil.move(repo.root / "before", repo.root / "moved")
    repo.project("new", "vul")
    repo.release_fix("vul")
    report = repo.expect(1, "audit", "--baseline", "main")
    assert {each["project"]: each["new"] for each in report["findings"]} == {
        "mended": True,
        "moved": False,
        "new": True,
    }
    assert report["warnings"][0].startswith("mended/: The baseline's lockfile cannot be read")
    repo.expect(0, "audit", "--baseline", "main", cwd="moved")


@pytest.mark.skipif(bool(why_no_workspaces()), reason=why_no_workspaces() or "")
def test_projects_that_become_workspaces_and_projects_again_bring_nothing_new(repo):
    repo.project("a", "one")
    repo.project("b", "two")
    apart = repo.commit()
    for folder in "ab":
        (repo.root / folder / "package-lock.json").unlink()
    repo.project(".", workspaces=["a", "b"])
    joined = repo.commit()
    repo.release_fix("one", "two")
    assert newness(repo.expect(0, "audit", "--baseline", apart)) == {"one": False, "two": False}
    repo.project(".", workspaces=["a"])
    repo.project("b", "two", dependencies={"two": "1.0.0"})
    assert repo.expect(0, "audit", "--recursive", "--baseline", joined)["baseline"]["cleared"] == []
    partly = repo.commit()
    repo.git("checkout", "-q", joined)
    repo.expect(0, "audit", "--baseline", partly)
    repo.git("checkout", "-q", apart)
    report = repo.expect(0, "audit", "--baseline", joined)
    assert (newness(report), report["baseline"]["cleared"]) == ({"one": False, "two": False}, [])


def test_an_advisory_that_enters_the_scope_is_new(repo):
    repo.publish("vul@1.0.0")
    repo.project(".", devDependencies={"vul": "^1.0.0"})
    repo.commit()
    repo.project(".", "vul")
    repo.release_fix("vul")
    repo.expect(0, "audit", "--baseline", "HEAD")
    repo.expect(1, "audit", "--baseline", "HEAD", "--omit", "dev")


@pytest.mark.skipif(bool(why_no_workspaces()), reason=why_no_workspaces() or "")
def test_what_only_a_deleted_excluded_workspace_needed_is_new(repo):
    repo.publish("vul@1.0.0")
    repo.write({"safefix.toml": 'exclude = ["desktop"]\n', "desktop/package.json": {"dependencies": {"vul": "1"}}})
    repo.project(".", workspaces=["desktop"])
    repo.commit()
    shutil.rmtree(repo.root / "desktop")
    repo.project(".", "vul")
    repo.release_fix("vul")
    repo.expect(1, "audit", "--baseline", "HEAD")


@pytest.mark.parametrize("app", ["uv"], indirect=True)
@pytest.mark.parametrize("rest", ["", "[project.optional-dependencies]\ngpu = []"])
def test_what_leaves_an_extra_that_was_not_installed_is_new(app, registry, rest):  # noqa: F811
    app.publish("safe@1.0.0", "vul@1.0.0")
    app.install({"safe": "^1.0.0"}, '[project.optional-dependencies]\ngpu = ["vul"]')
    Repository(app.sandbox, registry).commit()
    app.install({"safe": "^1.0.0", "vul": "^1.0.0"}, rest)
    app.advise("vul", "<2")
    app.expect(1, "audit", "--baseline", "HEAD")


def test_a_script_is_new_only_if_the_package_had_none(repo):
    for version in ("1.0.0", "2.0.0"):
        repo.publish(f"native@{version}", scripts={"install": "exit 1"})
        repo.publish(f"hijacked@{version}", scripts={"install": "exit 1"} if version == "2.0.0" else {})
    repo.project(".", "native", "hijacked")
    repo.commit()
    repo.project(".", dependencies={"native": "2", "hijacked": "2"})
    cost = repo.expect(0, "audit", "--baseline", "HEAD")["baseline"]["cost"]
    assert [(each["package"], each["version"]) for each in cost["new_install_scripts"]] == [("hijacked", "2.0.0")]


@pytest.mark.skipif(bool(why_no_workspaces()), reason=why_no_workspaces() or "")
@pytest.mark.parametrize(("needed", "through"), [("desktop", "apps/desktop"), ("heavy", "heavy")])
def test_an_excluded_subtree_that_a_wanted_workspace_comes_to_need_is_named(repo, needed, through):
    repo.publish("heavy@1.0.0", files={"blob": 400_000})
    repo.write({"safefix.toml": 'exclude = ["apps/desktop"]\n', "apps/web/package.json": {"name": "web"}})
    repo.write({"apps/old/package.json": {"name": "old"}})
    repo.write({"apps/desktop/package.json": {"name": "desktop", "version": "1.0.0", "dependencies": {"heavy": "1"}}})
    repo.project(".", workspaces=["apps/*"])
    repo.commit()
    shutil.rmtree(repo.root / "apps/old")
    repo.write({"apps/web/package.json": {"name": "web", "dependencies": {needed: "1"}}})
    repo.project(".", workspaces=["apps/*"])
    (need,) = repo.expect(0, "audit", "--baseline", "HEAD")["baseline"]["cost"]["excluded"]
    assert [need[key] for key in ("workspace", "excluded", "through", "packages")] == [
        "apps/web",
        "apps/desktop",
        through,
        1,
    ]
    assert (need["disk_bytes"] > 400_000, need["source"]["file"]) == (True, "safefix.toml")
    assert "**Excluded:** apps/web now" in repo.shown("markdown", "audit", "--baseline", "HEAD")
