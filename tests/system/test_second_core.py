import os
import subprocess
import sys
import threading

import pytest

from safefix.system.second_core import in_child

# In a process of its own, since the test runner has threads.
PROGRAM = """
import os, time
from safefix.system.second_core import in_child

parent = os.getpid()

def job():
    {fault}
    return os.getpid() != parent, "x" * 1_000_000

with in_child(job) as wait:
    print({answer})
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
@pytest.mark.parametrize(
    ("fault", "answer", "expected"),
    [
        ("pass", "wait()[0]", "True"),
        ("assert os.getpid() == parent", "wait()[0]", "False"),
        ("os.getpid() == parent or os._exit(9)", "wait()[0]", "False"),
        ("time.sleep(600)", "'not waited for'", "not waited for"),
    ],
)
def test_the_parent_gets_the_result_whatever_becomes_of_the_child(fault, answer, expected):
    program = PROGRAM.format(fault=fault, answer=answer)
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    assert (done.stdout, done.stderr) == (f"{expected}\n", "")


def test_there_is_no_fork_beside_another_thread():
    over = threading.Event()
    threading.Thread(target=over.wait).start()
    try:
        with in_child(os.getpid) as wait:
            assert wait() == os.getpid()
    finally:
        over.set()
