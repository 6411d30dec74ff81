import json
import os
import subprocess
import sys

import psutil
import pytest

from safefix.model.errors import PlanError
from safefix.system import process

SLEEPER = "import time; time.sleep(60)"
PARENT = f"import subprocess, sys; child = subprocess.Popen([sys.executable, '-c', {SLEEPER!r}])"


def is_gone(pid):
    try:
        found = psutil.Process(pid)
        for _ in range(500):
            if found.status() == psutil.STATUS_ZOMBIE or not psutil.wait_procs([found], timeout=0.02)[1]:
                return True
    except psutil.NoSuchProcess:
        return True
    return False


def test_what_a_process_leaves_running_ends_with_it(tmp_path):
    done = process.run([sys.executable, "-c", f"{PARENT}; print(child.pid); sys.exit(3)"], cwd=tmp_path, timeout=30)
    assert done.code == 3
    assert is_gone(int(done.stdout))


def test_every_process_has_a_time_limit(tmp_path):
    with pytest.raises(PlanError, match="did not finish"):
        process.run([sys.executable, "-c", SLEEPER], cwd=tmp_path, timeout=0.1)


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows has batch files")
def test_a_batch_file_gets_its_arguments_whole_or_is_not_started(tmp_path):
    batch = tmp_path / "R&D (x86)" / "relay.cmd"
    batch.parent.mkdir()
    batch.write_text(f'@"{sys.executable}" -c "import json, sys; print(json.dumps(sys.argv[1:]))" %*\n')
    words = ["add", "x@^1", "y@>=1 <2||3", "a&b", "--filter=!web^...", "", "C:\\two words\\", "(é)"]
    assert json.loads(process.run([str(batch), *words], cwd=tmp_path, timeout=30).stdout) == words
    for word in ("%PATH%", 'a"b', "a\nb"):
        with pytest.raises(PlanError, match=r"cmd\.exe would act on"):
            process.run([str(batch), word], cwd=tmp_path, timeout=30)


def test_grandchildren_die_with_a_killed_safefix(tmp_path):
    family = (
        f"{PARENT}; open('pid.part', 'w').write(str(child.pid)); import os; os.rename('pid.part', 'pid'); child.wait()"
    )
    runner = "import sys; from safefix.system import process; "
    runner += f"process.run([sys.executable, '-c', {family!r}], cwd='.', timeout=60)"
    with subprocess.Popen([sys.executable, "-c", runner], cwd=tmp_path) as safefix:
        while not (tmp_path / "pid").exists():
            with pytest.raises(subprocess.TimeoutExpired):
                safefix.wait(0.02)
        safefix.kill()
    assert is_gone(int((tmp_path / "pid").read_text()))


@pytest.mark.skipif(os.name == "nt", reason="on Windows a child starts suspended")
def test_a_child_dies_with_a_safefix_that_is_killed_as_it_starts_it(tmp_path):
    runner = f"""
import os, subprocess, sys
from safefix.system import process

class DyingPopen(subprocess.Popen):
    def __init__(self, argv, **options):
        super().__init__(argv, **options)
        if {SLEEPER!r} in argv:
            print(self.pid, flush=True)
            os.kill(os.getpid(), 9)

subprocess.Popen = DyingPopen
process.run([sys.executable, "-c", {SLEEPER!r}], cwd=".", timeout=60)
"""
    assert is_gone(int(subprocess.run([sys.executable, "-c", runner], cwd=tmp_path, capture_output=True).stdout))


@pytest.mark.skipif(os.name == "nt", reason="Windows has no fork")
def test_a_ctrl_c_during_the_fork_is_not_lost(tmp_path):
    runner = f"""
import os, signal, sys
from safefix.system import interrupts, process

os.register_at_fork(after_in_parent=lambda: signal.raise_signal(signal.SIGINT))
with interrupts.interruptible():
    try:
        process.run([sys.executable, "-c", {SLEEPER!r}], cwd=".", timeout=5)
    except KeyboardInterrupt:
        print("interrupted")
"""
    done = subprocess.run([sys.executable, "-c", runner], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("interrupted\n", "")


@pytest.mark.skipif(os.name == "nt", reason="Windows has no fork")
def test_a_ctrl_c_that_reaches_the_forked_child_prints_nothing(tmp_path):
    runner = """
import os, signal, sys, threading
from safefix.system import interrupts, process

os.register_at_fork(after_in_child=lambda: signal.raise_signal(signal.SIGINT))
with interrupts.interruptible():
    thread = threading.Thread(target=lambda: print(process.run([sys.executable, "-V"], cwd=".", timeout=30).code))
    thread.start()
    thread.join()
"""
    done = subprocess.run([sys.executable, "-c", runner], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("0\n", "")


def test_a_program_is_never_taken_from_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    planted = tmp_path / ("npm.cmd" if sys.platform == "win32" else "npm")
    planted.touch(0o755)
    assert process.find_program("npm", os.pathsep.join(["", ".", str(tmp_path / "absent")])) is None
    assert process.find_program("npm", str(tmp_path)) == str(planted)


def test_bytes_pass_unchanged_through_files(tmp_path):
    (tmp_path / "in").write_bytes(data := bytes(range(256)) * 1000)
    copy = "import shutil, sys; shutil.copyfileobj(sys.stdin.buffer, sys.stdout.buffer)"
    with (tmp_path / "in").open("rb") as stdin, (tmp_path / "out").open("wb") as stdout:
        process.run([sys.executable, "-c", copy], cwd=tmp_path, timeout=60, files=process.Redirect(stdin, stdout))
    assert (tmp_path / "out").read_bytes() == data
