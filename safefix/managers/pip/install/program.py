"""The program that changes the environment: its own pip, or uv."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from safefix.ecosystems.python.tree.environment import Environment
from safefix.managers.pip.indexes import without_pip_settings
from safefix.managers.program import INSTALL_SECONDS
from safefix.model.errors import InputError, ManagerError
from safefix.system import process
from safefix.system.connection import redact


class PipProgram:
    """It runs with none of the user's settings, which could name another place to install into."""

    def __init__(self, environment: Environment, environ: Mapping[str, str], scratch: Path) -> None:
        self._scratch = scratch
        self._environ = without_pip_settings(dict(environ)) | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(scratch))
        # pip, and what a .pth file imports, would leave compiled code outside the snapshot.
        self._environ["PYTHONDONTWRITEBYTECODE"] = "1"
        python, has_pip = str(environment.interpreter), any(each.name == "pip" for each in environment.distributions())
        uv, pip = (process.find_program(name, environ.get("PATH")) for name in ("uv", "pip"))
        if not environment.interpreter.exists():
            raise InputError(f"{python}: is missing. Delete the environment and make it again")
        self.is_uv = uv is not None and (environment.is_by_uv or not (has_pip or pip))
        if uv and self.is_uv:
            self._start, self._end = [uv, "pip"], ["--python", python, "--no-config", "--no-cache", "--color=never"]
        elif has_pip or pip:
            self._start, self._end = (
                [python, "-I", "-B", "-m", "pip"] if has_pip else [str(pip), "--python", python],
                ["--no-input"],
            )
        else:
            raise InputError(f"{environment.folder}: has no pip, and neither uv nor pip is on PATH")

    def uninstall(self, names: Sequence[str]) -> None:
        self._run("uninstall", *([] if self.is_uv else ["--yes"]), *names)

    def install(self, pins: Path, archives: Path, indexes: Sequence[str] = ()) -> None:
        """`pins` is a requirements file. The `indexes` serve only a build, for the tools that it needs."""
        again = (
            ["--reinstall", "--link-mode=copy"]
            if self.is_uv
            else ["--force-reinstall", "--no-compile", "--no-cache-dir"]
        )
        prefix = "UV" if self.is_uv else "PIP"
        # In variables, since an address can hold a password.
        variables = (
            {f"{prefix}_INDEX_URL": indexes[0], f"{prefix}_EXTRA_INDEX_URL": " ".join(indexes[1:])} if indexes else {}
        )
        sources = ["--find-links", str(archives), *([] if indexes else ["--no-index"])]
        self._run("install", "--no-deps", "--require-hashes", *again, *sources, "-r", str(pins), **variables)

    def _run(self, *words: str, **variables: str) -> None:
        environ = self._environ | {name: value for name, value in variables.items() if value}
        done = process.run([*self._start, *words, *self._end], cwd=self._scratch, env=environ, timeout=INSTALL_SECONDS)
        if done.code:
            cause = " ".join(" ".join(done.stderr.replace("ERROR: ", "").splitlines()[-6:]).split())
            raise ManagerError(
                f"{'uv pip' if self.is_uv else 'pip'} {words[0]} exited with {done.code}: {redact(cause)[:700]}"
            )
