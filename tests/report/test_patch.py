import random
import shutil
import subprocess
from dataclasses import replace

import pytest

from safefix.model.change import FileChange
from safefix.model.errors import InputError
from safefix.report import patch
from tests.report.samples import FAILED, PLAN, PLANNED, REFUSED, SAMPLES

CASES = [
    FileChange("plain.json", b"a\nb\nc\n", b"a\nB\nc\n"),
    FileChange("crlf.json", b"a\r\nb\r\nc\r\n", b"a\r\nB\r\nc\r\n"),
    FileChange("no-final-newline.json", b"a\nb", b"a\nB"),
    FileChange("gains-newline.json", b"a\r\nb", b"a\r\nb\r\n"),
    FileChange("odd-bytes.json", b"\xef\xbb\xbfa\x0c\r\xff\nb\n", b"\xef\xbb\xbfa\x0c\r\xfe\nb\n"),
    FileChange("a folder/日本.json", b"-- a\n", b"++ b\n"),
    FileChange("new.json", None, b"a\n"),
    FileChange("new-and-empty.json", None, b""),
    FileChange("unchanged.json", b"a\n", b"a\n"),
]


def random_cases():
    choices = random.Random(1).choices
    pieces = [b"a\n", b"b\n", b"a\r\n", b"\n", b"c", b"\r", b"\\ x\n"]
    return [FileChange(f"r{n}", *(b"".join(choices(pieces, k=n % 25)) for _ in range(2))) for n in range(100)]


def changing(*files):
    return replace(PLANNED, plan=replace(PLAN, files=files))


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
@pytest.mark.parametrize(("prefix", "applied_in"), [("", "."), ("web/", "."), ("web/", "web")])
def test_git_applies_the_patch_byte_for_byte(tmp_path, prefix, applied_in):
    files = CASES + random_cases()
    for file in files:
        (tmp_path / prefix / file.path).parent.mkdir(parents=True, exist_ok=True)
        if file.before is not None:
            (tmp_path / prefix / file.path).write_bytes(file.before)
    diff = patch.render(changing(*files), prefix).encode("utf-8", "surrogateescape")
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    subprocess.run(["git", "-c", "core.autocrlf=false", "apply"], cwd=tmp_path / applied_in, input=diff, check=True)
    assert [(tmp_path / prefix / file.path).read_bytes() for file in files] == [file.after for file in files]


@pytest.mark.parametrize("report", [REFUSED, FAILED, SAMPLES["rolled-back"], SAMPLES["clean"]])
def test_there_is_no_patch_without_a_plan_on_offer(report):
    assert patch.render(report) == ""


def test_a_patch_never_shows_a_credential():
    secret = b'"resolved": "https://me:hunter2@host.invalid/a.tgz"\n'
    with pytest.raises(InputError, match=r"credential that lock\.json holds"):
        patch.render(changing(FileChange("lock.json", secret + b"a\n", secret + b"b\n")))
    far = secret + b"\n" * 5
    assert "+b" in patch.render(changing(FileChange("lock.json", far + b"a\n", far + b"b\n")))
