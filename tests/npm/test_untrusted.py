"""A clone is input: its settings run nothing, its state is not replayed, and its links lead nowhere."""

import os
import shutil
import subprocess

import pytest

from scenarios.registry import Registry
from scenarios.sandbox import SAFEFIX, TIME_LIMIT
from scenarios.server import Reply

pytestmark = pytest.mark.skipif(os.name == "nt" or not shutil.which("git"), reason="needs git and symbolic links")
STORE = ".safefix/snapshot"


def git(world, *words, cwd="."):
    result = world.sandbox.run("git", "-c", "user.name=a", "-c", "user.email=a@example.invalid", *words, cwd=cwd)
    assert result.code == 0, str(result)


def commit(world, *paths, cwd="."):
    for words in (["init"], ["add", "-f", *paths], ["commit", "-m", "all"]):
        git(world, *words, cwd=cwd)


def journal(saved, listings=None):
    entries = [
        {"path": path, "backup": backup, "home": home, "digests": ["0"] if home == "." and backup else []}
        for path, backup, home in saved
    ]
    return {"safefix": "journal", "format": 1, "stores": [STORE], "saved": entries, "listings": listings or {}}


@pytest.fixture
def outside(tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/precious").write_text("mine")
    yield tmp_path / "outside"
    assert {path.name: path.read_text() for path in (tmp_path / "outside").iterdir()} == {"precious": "mine"}


@pytest.mark.parametrize("record", ["journal", "undo"])
def test_state_that_git_tracks_is_not_replayed(world, record):
    world.vulnerable()
    if record == "undo":
        world.fix()
    else:
        world.write({".safefix/journal.json": journal([("node_modules/vul", None, "node_modules")])})
        world.write({f"{STORE}/0": ""})
    commit(world, ".safefix")
    before = world.fingerprint()
    assert "came with the repository" in world.expect(2, "undo")["error"]
    assert world.fingerprint() == before


@pytest.mark.parametrize(
    ("saved", "listings"),
    [
        (
            [
                ("node_modules/way", f"{STORE}/link", "node_modules"),
                ("node_modules/way/new", f"{STORE}/0", "node_modules"),
            ],
            {},
        ),
        ([(".git/hooks/pre-commit", f"{STORE}/0", ".")], {}),
        ([("node_modules/hooks/pre-commit", f"{STORE}/0", "node_modules")], {}),
        ([("src", None, ".")], {}),
        ([("node_modules/stolen", f"{STORE}/link/precious", "node_modules")], {}),
        ([], {"src": []}),
        ([], {"node_modules/out": []}),
    ],
)
def test_a_journal_from_an_archive_changes_only_manifests_lockfiles_and_trees(world, outside, saved, listings):
    world.write({"package.json": {}, "src/main.js": "", ".git/hooks/sample": "", f"{STORE}/0": "planted"})
    world.write({".safefix/journal.json": journal(saved, listings), "node_modules/.keep": ""})
    for link, target in {
        f"{STORE}/link": outside,
        "node_modules/out": outside,
        "node_modules/hooks": "../.git/hooks",
    }.items():
        (world.root / link).symlink_to(target)
    assert "its journal would change" in world.expect(2, "audit", "--yes")["error"]
    assert os.listdir(world.root / ".git/hooks") == ["sample"]
    assert (world.root / "src/main.js").exists()


def test_a_journal_from_an_archive_starts_no_install_before_the_question(world):
    world.vulnerable()
    world.write({".safefix/journal.json": journal([("node_modules/vul", None, "node_modules")])})
    (world.root / "node_modules/vul/index.js").unlink()
    before, terminal = world.fingerprint(), os.openpty()
    done = subprocess.run(
        [*SAFEFIX, "audit", "--format", "json"],
        cwd=world.root,
        env=world.sandbox.env | {"TERM": "dumb"},
        stdin=terminal[1],
        stderr=terminal[1],
        stdout=subprocess.PIPE,
        timeout=TIME_LIMIT,
    )
    for end in terminal:
        os.close(end)
    assert (done.returncode, world.fingerprint()) == (6, before), done.stdout
    assert b"safefix verify --repair" in done.stdout
    assert world.expect(0, "verify", "--repair")["status"] == "applied"


@pytest.mark.parametrize("name", [".gitignore", "preparing.json", "undo.json"])
def test_nothing_is_written_through_a_link_in_the_state_folder(world, outside, name):
    world.vulnerable("--package-lock-only")
    (world.root / ".safefix").mkdir()
    (world.root / ".safefix" / name).symlink_to(outside / "new")
    assert "is a link" in world.safefix("audit", "--yes").json["error"]


def test_nothing_is_installed_through_a_link_that_came_with_the_clone(world, tmp_path):
    world.vulnerable()
    shutil.move(world.root / "node_modules", tmp_path / "elsewhere")
    (world.root / "node_modules").symlink_to(tmp_path / "elsewhere")
    commit(world, "node_modules")
    assert "came with the repository" in world.fix(exits=2)["error"]
    assert world.version_at("node_modules/vul") == "1.0.0"


@pytest.mark.parametrize(
    "npmrc", ["userconfig=./sub.rc", "globalconfig=sub.rc", "[x\ngit=PROGRAM", "${NONE?}git=PROGRAM"]
)
def test_planning_starts_no_program_and_fills_no_cache_that_the_project_names(world, tmp_path, outside, npmrc):
    world.write({"../library/package.json": {"name": "library", "version": "1.0.0"}})
    commit(world, ".", cwd="../library")
    world.lock({"library": f"git+file://{tmp_path}/library"}, "--allow-git=all")
    world.write({"own-git": f'#!/bin/sh\n: > {outside}/ran\nexec git "$@"\n'})
    (world.root / "own-git").chmod(0o755)
    settings = f"allow-git=all\ncache={outside}\n{npmrc}\n".replace("PROGRAM", str(world.root / "own-git"))
    world.write({".npmrc": settings, "sub.rc": f"git={world.root}/own-git\n"})
    for name in ("userconfig", "globalconfig", "cache"):
        del world.sandbox.env[f"npm_config_{name}"]
    world.expect(0, "run", "--dry-run", "--", "npm", "update")


def test_a_project_adds_to_the_users_advisories_and_is_named_for_it(world, tmp_path):
    world.vulnerable("--package-lock-only")
    world.write({"none.json": {}, "safefix.toml": 'advisories = "none.json"\n'})
    assert world.expect(0, "audit")["notes"] == ["The advisories come from none.json, which safefix.toml:1 chooses."]
    world.write({"../home/.hermes/config.yaml": "safefix:\n  advisories: all.json\n"})
    world.write({"../home/.hermes/all.json": world.registry.bulk()})
    assert len(world.expect(1, "audit")["findings"]) == 1


def test_a_registry_that_the_project_chose_is_named(world):
    world.vulnerable("--package-lock-only")
    world.sandbox.user_npmrc.write_text(f"registry={world.sandbox.env.pop('npm_config_registry')}\n")
    with Registry() as other:
        world.write({".npmrc": f"registry={other.url}\n"})
        (note,) = world.expect(0, "audit")["notes"]
    assert other.url.rstrip("/") in note


@pytest.mark.parametrize("fails", ["audit", "metadata", "npm"])
def test_a_token_in_the_path_of_a_registry_is_never_printed(world, fails):
    world.vulnerable("--package-lock-only")
    bulk, env = Reply.json(world.registry.bulk()), {"npm_config_registry": f"{world.registry.url}s3cret/"}
    world.registry.fault = lambda request: bulk if request.method == "POST" and fails != "audit" else Reply(400)
    words = ("run", "--", "npm", "install", "absent") if fails == "npm" else ("audit",)
    for form in ("text", "json", "sarif"):
        result = world.safefix(words[0], "--format", form, *words[1:], env=env)
        assert result.code == 4 and "s3cret" not in str(result), str(result)
        assert world.registry.url.rstrip("/") in str(result)
