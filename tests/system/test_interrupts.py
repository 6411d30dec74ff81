import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Windows does not end a process with a signal")

# Making a dataclass runs `exec`, so an import can be interrupted there.
COMMAND = """
import atexit, signal, sys
from safefix.cli import config
from safefix.cli.main import main

config.{step} = lambda _: exec("signal.raise_signal(signal.SIGINT)")
atexit.register(signal.raise_signal, signal.SIGINT)
sys.exit(main())
"""


@pytest.mark.parametrize("step", ["configure", "run"])
def test_two_ctrl_cs_end_in_the_documented_exit_code(tmp_path, step):
    (tmp_path / "interrupted.py").write_text(COMMAND.format(step=step))
    done = subprocess.run([sys.executable, "-m", "interrupted", "config"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (4, "safefix: interrupted; nothing was changed\n")
