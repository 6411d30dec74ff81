import json

import pytest

import safefix
from safefix.cli.main import main
from safefix.rules.scan.tree import Tree
from safefix.stages.survey import ProjectRoot
from tests.hosts.fixtures import publish

CAREFUL = '''
def drop_noise(git):
    """So that `shop update` finds a clean tree."""
    edited = {folder_of(name) for name in changed(git) if name.endswith("package.json")}
    noisy = [name for name in changed(git) if name.endswith("package-lock.json") and folder_of(name) not in edited]
    run(git + ["checkout", "--", *noisy])
'''
BLUNT = "#!/bin/sh\ngit restore package-lock.json\ngit pull\n"


def updater_in(sandbox, files):
    sandbox.write({"package.json": {"name": "a"}, "package-lock.json": "{}", **files})
    return ProjectRoot.find(sandbox.root, {}).read_rules().updater_of("package-lock.json")


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("cli/main.py", CAREFUL, 6),
        ("cli/main.py", CAREFUL.replace("\n", "\r\n").encode("utf-16"), 6),
        ("scripts/update.sh", BLUNT, 2),
        ("bin/self-update", "git fetch\ngit reset --hard origin/main\n", 2),
        ("Makefile", "build:\n\ttsc\nupgrade:\n\tgit checkout HEAD -- package-lock.json\n", 4),
        ("package.json", {"scripts": {"update": "git checkout package-lock.json && git pull"}}, 3),
        ("src/updater.ts", "const lock = 'package-lock.json'\nawait spawn('git', ['restore', lock])\n", 2),
        ("install.sh", 'update() {\n  LOCK=package-lock.json\n  git -C "$DIR" checkout -- "$LOCK"\n}\n', 3),
    ],
)
def test_updaters_are_found(sandbox, name, text, line):
    assert str(updater_in(sandbox, {name: text}).source) == f"{name}:{line}"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("UPDATE.md", BLUNT),
        ("scripts/lint.sh", BLUNT),
        ("tests/update.sh", BLUNT),
        (".github/scripts/update.sh", BLUNT),
        ("update.sh", "# git restore package-lock.json\necho 'git checkout -- package-lock.json'\n"),
        ("update.sh", "git add package-lock.json\ngit checkout -b deps\ngit checkout -- README.md\n"),
        ("update.sh", "git restore --staged package-lock.json\n"),
        ("update.sh", "git stash\ngit reset --hard origin/main\ngit stash pop\n"),
        ("update.py", 'def a():\n    read("package-lock.json")\ndef b():\n    git(["checkout", "--", *docs])\n'),
    ],
)
def test_other_uses_of_git_are_not(sandbox, name, text):
    assert updater_in(sandbox, {name: text}) is None


def test_an_edited_manifest_saves_the_lockfile_only_from_an_updater_that_looks(sandbox):
    careful = updater_in(sandbox, {"a.py": CAREFUL})
    assert careful.undoes(["package-lock.json", "web/package.json"])
    assert not careful.undoes(["package-lock.json", "package.json"])
    assert not careful.undoes([])
    assert updater_in(sandbox, {"a.py": "", "update.sh": BLUNT}).undoes(["package-lock.json", "package.json"])


def test_doctor_and_audit_say_that_the_fix_will_not_last(shop, registry, capsys, monkeypatch):
    publish(registry)
    registry.publish("vul@1.0.1")
    registry.advise("vul", "<1.0.1")
    shop.write({"cli/main.py": CAREFUL})
    walks, walk = [], Tree.walk
    monkeypatch.setattr(Tree, "walk", lambda *arguments: walks.append(1) or walk(*arguments))
    (note,) = (check for check in safefix.doctor().checks if check.id == "updater")
    assert (note.status, str(note.source)) == ("note", "cli/main.py:6")
    main(["audit", "--dry-run", "--format", "json", "--format", "patch=fix.patch"])
    (said,) = (note for note in json.loads(capsys.readouterr().out)["notes"] if "will not last" in note)
    assert "cli/main.py:6" in said
    assert len(walks) == 2, "each command reads the tree once"
    assert "--format patch" in said
    assert '+      "version": "1.0.1"' in (shop.root / "fix.patch").read_text()
