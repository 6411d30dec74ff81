"""Kills a fix at moments of npm's install that are too short to hit by timing."""

import json
import os
import signal

import pytest

from scenarios.sandbox import SAFEFIX

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")

KILLER = """
const fs = require("node:fs/promises"), { FIX_PID, KILL_CALL, KILL_PATH } = process.env, real = fs[KILL_CALL];
fs[KILL_CALL] = (path, ...rest) => {
  if (String(path).includes(KILL_PATH)) for (const pid of [FIX_PID, process.pid]) process.kill(pid, "SIGKILL");
  return real(path, ...rest);
};
"""


@pytest.mark.parametrize(
    ("call", "path"),
    [("mkdir", "node_modules/vul"), ("rm", "node_modules/.vul-")],
    ids=["before-unpacking", "before-deleting-the-old-copy"],
)
def test_what_npm_had_set_aside_is_deleted_after_the_user_installs_more(world, tmp_path, call, path):
    world.publish("vul@1.0.0", bin="index.js")
    world.publish("other@1.0.0")
    world.install({"vul": "^1.0.0"})
    world.release_fix(bin="index.js")
    (killer := tmp_path / "killer.cjs").write_text(KILLER)
    env = {"NODE_OPTIONS": f"--require {json.dumps(str(killer))}", "KILL_CALL": call, "KILL_PATH": path}
    killed = world.sandbox.run("sh", "-c", 'FIX_PID=$$ exec "$@"', "sh", *SAFEFIX, "audit", "--yes", env=env)
    assert killed.code == -signal.SIGKILL, str(killed)
    world.sandbox.install("other")
    assert world.expect(0, "undo")["notes"][-1].startswith("The installed packages match the lockfile")
    recovered = world.fingerprint()
    world.sandbox.npm("ci", "--no-audit")
    assert recovered.keys() == world.fingerprint().keys()
