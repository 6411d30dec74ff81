"""A sandbox that starts safefix, npm and pnpm sooner. `python -m scenarios` starts them as a user does."""

import json
import multiprocessing
import os
import pkgutil
import sys
import tempfile
from pathlib import Path

import safefix
from safefix.cli.main import main
from scenarios.sandbox import SAFEFIX, TIME_LIMIT, Result, Sandbox

_CAN_FORK = sys.platform == "linux"
if _CAN_FORK:
    # Each run is a process of its own, forked from one that has done nothing but import.
    _forks = multiprocessing.get_context("forkserver")
    _modules = (each.name for each in pkgutil.walk_packages(safefix.__path__, "safefix."))
    _forks.set_forkserver_preload([__name__, *(name for name in _modules if name != "safefix.__main__")])


def _run_safefix(words, cwd, environment, outputs):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None
    for stream, file in zip((sys.stdout, sys.stderr), outputs, strict=True):
        os.dup2(os.open(file, os.O_WRONLY), stream.fileno())
        stream.reconfigure(encoding="utf-8")
    sys.exit(int(main(words)))


class QuickSandbox(Sandbox):
    def __init__(self, base, registry_url):
        super().__init__(base, registry_url)
        self.env.setdefault(
            "NODE_OPTIONS", f"--require {json.dumps(str(Path(__file__).with_name('compile_cache.cjs')))}"
        )

    def run(self, *argv, cwd=".", env=None, stdin=""):
        if argv[: len(SAFEFIX)] != SAFEFIX or stdin or not _CAN_FORK:
            return super().run(*argv, cwd=cwd, env=env, stdin=stdin)
        with tempfile.NamedTemporaryFile() as stdout, tempfile.NamedTemporaryFile() as stderr:
            job = list(argv[len(SAFEFIX) :]), self.root / cwd, self.env | (env or {}), (stdout.name, stderr.name)
            child = _forks.Process(target=_run_safefix, args=job)
            child.start()
            child.join(TIME_LIMIT)
            child.kill()
            child.join()
            return Result(child.exitcode, *(file.read().decode(errors="replace") for file in (stdout, stderr)))
