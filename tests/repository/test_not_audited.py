"""Each lockfile and requirements file that a run does not audit is named."""

import pytest

from safefix.stages.inventory import take_inventory


def files_of(report):
    return [row["file"] for row in report["not_audited"]]


def test_audit_and_doctor_name_them_in_every_format_and_exit_as_without_them(repo):
    repo.project(".", "safe")
    repo.project("website", "vul")
    repo.release_fix("vul")
    repo.write({"docs/requirements.txt": "sphinx==1.0\n", "ml/poetry.lock": ""})
    expected = ["docs/requirements.txt", "ml/poetry.lock", "website/package-lock.json"]
    report = repo.expect(0, "audit")
    assert (report["status"], files_of(report)) == ("clean", expected)
    assert "`safefix audit --recursive`" in report["not_audited"][2]["reason"]
    assert (
        "`safefix audit .. --recursive`"
        in repo.expect(0, "audit", "--manager=npm", cwd="docs")["not_audited"][2]["reason"]
    )
    assert files_of(repo.expect(0, "doctor")) == expected
    for words in (("text", "doctor"), *((name, "audit") for name in ("text", "markdown", "sarif", "github"))):
        shown = repo.shown(*words)
        assert all(file in shown for file in expected), shown
    assert "No advisories in scope. 3 files were not audited." in repo.shown("text", "audit")
    assert files_of(repo.expect(1, "audit", "website")) == []


def test_a_lockfile_that_the_manager_does_not_read_is_named_too(repo):
    repo.write({"web/package.json": {"name": "web"}})
    repo.project(".", "safe", workspaces=["web"], packageManager="npm@10.0.0")
    repo.write({"yarn.lock": "# yarn lockfile v1\n", "web/package-lock.json": {}, "stray/package-lock.json": {}})
    for words in ((), ("--recursive",)):
        reasons = {row["file"]: row["reason"] for row in repo.expect(0, "audit", *words)["not_audited"]}
        assert list(reasons) == ["stray/package-lock.json", "web/package-lock.json", "yarn.lock"]
        assert "in a workspace" in reasons["web/package-lock.json"]
        assert "--manager yarn" in reasons["yarn.lock"]


@pytest.mark.parametrize("text", ["flask==1.0\n", "flask==1.0\n=\n"])
def test_a_requirements_file_that_cannot_be_audited_does_not_stop_the_fix_beside_it(repo, text):
    repo.project(".", "vul")
    repo.release_fix("vul")
    repo.write({"requirements.txt": text})
    report = repo.expect(0, "audit", "--yes")
    assert (report["status"], files_of(report)) == ("applied", ["requirements.txt"])
    assert "HTTP 404" in report["not_audited"][0]["reason"] or "=\n" in text
    assert [each["status"] for each in repo.expect(0, "doctor")["checks"] if each["id"] == "audit"] == ["ok", "note"]
    assert repo.sandbox.safefix("audit", "--manager", "pip").code in (2, 4)


def test_a_run_that_fails_still_names_them(repo):
    repo.write({"requirements.txt": "flask\n"})
    assert files_of(repo.expect(2, "audit")) == files_of(repo.expect(2, "doctor")) == ["requirements.txt"]
    repo.write({"package.json": {"dependencies": {"a": "1"}}, "web/package.json": {}, "web/package-lock.json": {}})
    assert files_of(repo.expect(2, "audit")) == ["requirements.txt", "web/package-lock.json"]


COUNTED = """a .github/actions/a examples/a e2e tests tests/e2e templates/a build/kept
    apps/external fixtures-api tests/e2e/web"""
NOT_COUNTED = """node_modules/a a/node_modules/b vendor/a third-party/a dist test/fixtures/a src/__fixtures__/a
    test/cases/a external/a testdata/a test-fixtures/a ignored/a a/tmp build/other env/lib/a"""


@pytest.mark.parametrize("start", [".", "a"])
def test_ignored_vendored_and_fixture_folders_do_not_count(repo, start):
    for folder in (*COUNTED.split(), *NOT_COUNTED.split()):
        repo.write({f"{folder}/package.json": {}, f"{folder}/package-lock.json": {}})
    repo.write({".gitignore": "ignored/\r\ntmp\r\nbuild\r\n", "env/pyvenv.cfg": ""})
    repo.git("init", "-q")
    repo.git("add", "--force", "build/kept")
    expected = COUNTED.split() if start == "." else ["."]
    assert sorted(take_inventory(repo.root / start).folders) == sorted(expected)


def test_a_tracked_project_in_an_ignored_folder_counts_in_a_worktree_and_in_any_index(repo, tmp_path):
    repo.write({"build/a/package.json": {}, "build/a/package-lock.json": {}})
    repo.commit()
    repo.write({".gitignore": "build\n"})
    repo.commit()
    repo.git("worktree", "add", "-q", str(tmp_path / "worktree"))
    assert take_inventory(tmp_path.resolve() / "worktree").folders == ["build/a"]
    for words in (["--split-index"], ["--no-split-index", "--index-version", "4"]):
        repo.git("update-index", *words)
        assert take_inventory(repo.root).folders == ["build/a"]


def test_a_repository_that_ignores_the_folder_itself_hides_nothing_in_it(repo):
    repo.write({".git/HEAD": "", ".gitignore": "*\n", "app/web/package.json": {}, "app/web/yarn.lock": ""})
    assert take_inventory(repo.root / "app").lockfiles == ("web/yarn.lock",)


def test_requirements_files_go_by_their_usual_names_and_a_submodule_is_only_named(repo):
    names = ["dev-requirements.txt", "requirements-test.txt", "requirements/base.txt", "sub/package-lock.json"]
    repo.write(dict.fromkeys([*names, "notes.txt", "requirements.in", "sub/package.json", "sub/.git", ".git/HEAD"], ""))
    inventory = take_inventory(repo.root)
    assert (inventory.lockfiles, sorted(row.file for row in inventory.others)) == ((), names)
