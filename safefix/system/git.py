"""What git says of a project, and of its earlier revisions."""

import os
import re
import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path

from safefix.model.errors import InputError
from safefix.model.invocation import quoted
from safefix.system import process
from safefix.system.scratch import temp_root

_SECONDS = 120
_UNWRITABLE = re.compile(r"\n|^/|(?:^|/)\.\.(?:/|$)" + (r"|[\\:]" if os.name == "nt" else ""))


def _run(folder: Path, *words: str, files: process.Redirect | None = None) -> process.Finished:
    git = process.find_program("git", os.environ.get("PATH"))
    if git is None:
        return process.Finished(127, "", "git is not on the PATH")
    # A hook's variables are for the top of its repository, and a repository can name a program as its file monitor.
    environ = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
    argv = [git, "-c", "core.fsmonitor=false", *words]
    return process.run(argv, cwd=folder, env=environ | {"LC_ALL": "C"}, timeout=_SECONDS, files=files)


def tracked(root: Path, paths: Collection[str]) -> list[str]:
    """The files that git tracks at or below these paths, and that so came with the repository."""
    patterns = [f":(icase,literal){path}" for path in paths]
    return _run(root, "ls-files", "-z", "--", *patterns).stdout.split("\0")[:-1] if paths else []


def commit_named(folder: Path, name: str) -> str | None:
    done = _run(folder, "rev-parse", "--quiet", "--verify", "--end-of-options", f"{name}^{{commit}}")
    return None if done.code or name.startswith("^") else done.stdout.strip()


def why_no_commit(folder: Path, name: str) -> str:
    """With the command that fetches it, where it may only be missing from this clone."""
    shallow = _run(folder, "rev-parse", "--is-shallow-repository")
    if shallow.code:
        cause = shallow.stderr.strip().partition("\n")[0].removeprefix("fatal: ")
        return f"there is no such file, and git cannot read a revision here: {cause}"
    is_shallow, remotes = shallow.stdout.strip() == "true", _run(folder, "remote").stdout.split()
    parts = re.fullmatch(r"([\w][\w./+-]*)((?:[~^][0-9]{0,6})*)", name)
    if not remotes or not parts or (not is_shallow and (parts[2] or parts[1] == "HEAD")):
        return "it is neither a revision of this repository nor a file"
    steps = re.findall(r"([~^])([0-9]*)", parts[2])
    depth = 1 + sum(int(number or 1) if sign == "~" else 1 for sign, number in steps)
    remote, _, branch = parts[1].partition("/")
    if remote not in remotes or not branch:
        remote, branch = "origin" if "origin" in remotes else remotes[0], ""
    if parts[1] == "HEAD":
        words, hint = [f"--deepen={depth - 1}"], f"fetch-depth: {depth}"
    elif is_shallow and re.fullmatch("[0-9a-f]{7,39}", parts[1]):
        # A server gives a commit only by its whole name.
        words, hint = ["--unshallow"], "fetch-depth: 0"
    else:
        words, hint = (
            [*[f"--depth={depth}"] * is_shallow, remote, *_refspec(parts[1], remote, branch)],
            "fetch-depth: 0",
        )
    command = quoted(["git", "fetch", *words])
    if is_shallow:
        return f"this shallow clone does not have it. Run `{command}`, or give actions/checkout `{hint}`"
    return f"it is neither a revision of this clone nor a file. If {remote} has it, run `{command}`"


def _refspec(name: str, remote: str, branch: str) -> list[str]:
    if branch:
        return [f"+{branch}:refs/remotes/{remote}/{branch}"]
    if re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", name):
        return [name]
    return ["tag", name] if re.match(r"v?[0-9]+\.[0-9]", name) else [f"{name}:{name}"]


def files_in(top: Path, commit: str) -> list[str]:
    """Those whose paths can be written below a folder."""
    with tempfile.TemporaryFile(dir=temp_root()) as listing:
        _check(_run(top, "ls-tree", "-r", "-z", "--name-only", commit, files=process.Redirect(None, listing)))
        listing.seek(0)
        paths = os.fsdecode(listing.read()).split("\0")[:-1]
    return [path for path in paths if not _UNWRITABLE.search(path)]


def write_files(top: Path, commit: str, paths: Sequence[str], folder: Path) -> None:
    """As they are stored: no filter of the repository runs. A link is written as the file that it leads to."""
    with tempfile.TemporaryFile(dir=temp_root()) as asked, tempfile.TemporaryFile(dir=temp_root()) as answers:
        asked.write(b"".join(os.fsencode(f"{commit}:{path}\n") for path in paths))
        asked.seek(0)
        _check(_run(top, "cat-file", "--batch", "--follow-symlinks", files=process.Redirect(asked, answers)))
        answers.seek(0)
        for path in paths:
            *_, kind, size = [b"", *answers.readline().split()]
            if not size.isdigit():
                raise InputError(f"git does not have {path} of {commit[:7]}; this may be a partial clone")
            data = answers.read(int(size) + 1)[:-1]
            if kind == b"blob":
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(data)


def _check(done: process.Finished) -> None:
    if done.code:
        raise InputError(f"git failed: {' '.join(done.stderr.split())}")
