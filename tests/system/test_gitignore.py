"""The walk's idea of what is ignored, against git's own."""

import os
import random
import shutil
import subprocess

import pytest

from safefix.rules.scan.tree import Tree

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="git is not on PATH")

FOLDERS = ("", "a/", "a/b/", "a/b/a/", "b/", "b/.c/")
FILES = [folder + name for folder in FOLDERS for name in ("x.md", "y.sh", "b.md")]
PATTERNS = r"""* */ ** /* *.md /x.md a a/ /a/ a/* a/** a/b a/b/ **/b **/b/*.md a/**/x.md b* ?.sh [xy].* [!x].md
    .c \x.md #a"""


def git(root, *words):
    env = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "XDG_CONFIG_HOME": str(root)}
    return subprocess.run(["git", *words], cwd=root, env=env, check=True, capture_output=True, text=True).stdout


@pytest.mark.parametrize("seed", range(60))
def test_a_file_is_read_unless_git_ignores_it(tmp_path, seed):
    choose = random.Random(seed)
    for name in FILES:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("text")
    for folder in ("", choose.choice(FOLDERS[1:])):
        lines = [choose.choice(("", "!")) + pattern for pattern in choose.sample(PATTERNS.split(), 4)]
        (tmp_path / folder / ".gitignore").write_text("\n".join(["*"] * (seed % 2) + lines))
    git(tmp_path, "init", "-q")
    git(tmp_path, "add", "--force", *choose.sample(FILES, 2))
    tree = Tree(tmp_path, frozenset(), frozenset())
    read = {path for path in tree.walk() if not tree.is_ignored(path)}
    assert read == set(git(tmp_path, "ls-files", "--cached", "--others", "--exclude-standard").split())
