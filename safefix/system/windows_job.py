"""Windows's counterpart of a process group: a job that dies when its last handle, safefix's, is closed."""

import ctypes
import errno
import os
import re
import struct
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO

if sys.platform == "win32":
    import psutil

    _EXTENDED_LIMITS, _KILL_ON_CLOSE, _SUSPENDED, _SET_QUOTA_AND_TERMINATE = 9, 0x2000, 0x4, 0x101

    def _batch_command(argv: Sequence[str]) -> str:
        """A batch file's arguments pass through cmd.exe, and some of them come from the project."""
        if any(set(word) & set('%"\r\n') for word in argv):
            raise OSError(errno.EINVAL, "an argument has a character that cmd.exe would act on, even in quotes")
        return _shell_command(" ".join(map(_quoted, argv)))

    def _shell_command(line: str) -> str:
        shell = Path(os.environ["SYSTEMROOT"], "System32", "cmd.exe")
        return f'"{shell}" /d /v:off /s /c "{line}"'

    def _quoted(word: str) -> str:
        """In quotes, cmd.exe keeps the `^`, `<`, `>` and `|` of a range. A backslash would escape the closing one."""
        if re.fullmatch(r"[\w@.:\\/-]+", word):
            return word
        return '"' + re.sub(r"(\\+)$", r"\1\1", word) + '"'

    def start_in_job(
        argv: Sequence[str] | str,
        cwd: Path,
        env: Mapping[str, str] | None,
        stdin: IO[bytes] | int,
        stdout: IO[bytes] | int,
    ) -> tuple["subprocess.Popen[bytes]", Callable[[], None]]:
        is_batch = argv[0].lower().endswith((".cmd", ".bat"))
        command = _shell_command(argv) if isinstance(argv, str) else _batch_command(argv) if is_batch else argv
        kernel = ctypes.WinDLL("kernel32", use_last_error=True)
        kernel.CreateJobObjectW.restype = kernel.OpenProcess.restype = ctypes.c_void_p
        job = ctypes.c_void_p(kernel.CreateJobObjectW(None, None))
        # JOBOBJECT_EXTENDED_LIMIT_INFORMATION, all zero but for LimitFlags, which follows two 64-bit times.
        limits = ctypes.create_string_buffer(144 if ctypes.sizeof(ctypes.c_void_p) == 8 else 112)
        struct.pack_into("I", limits, 16, _KILL_ON_CLOSE)
        if not job or not kernel.SetInformationJobObject(job, _EXTENDED_LIMITS, limits, len(limits)):
            raise ctypes.WinError(ctypes.get_last_error())
        # Suspended, so that it cannot start a child before it belongs to the job.
        child = subprocess.Popen(
            command,
            cwd=cwd,
            env=env,
            stdin=stdin,
            stdout=stdout,
            stderr=subprocess.STDOUT if isinstance(argv, str) else subprocess.PIPE,
            creationflags=_SUSPENDED | subprocess.CREATE_NEW_PROCESS_GROUP,
        )
        handle = ctypes.c_void_p(kernel.OpenProcess(_SET_QUOTA_AND_TERMINATE, False, child.pid))
        assigned, error = kernel.AssignProcessToJobObject(job, handle), ctypes.get_last_error()
        kernel.CloseHandle(handle)
        if not assigned:
            child.kill()
            raise ctypes.WinError(error)
        psutil.Process(child.pid).resume()
        return child, lambda: kernel.CloseHandle(job)
