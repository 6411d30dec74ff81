"""Times commands in turns, so that a change in the machine's load falls on all of them alike. POSIX only."""

import resource
import shutil
import statistics
import subprocess
import sysconfig
import time
from dataclasses import dataclass

INSTALLED_SAFEFIX = shutil.which("safefix", path=sysconfig.get_path("scripts"))


@dataclass(frozen=True)
class Timing:
    wall: float
    cpu: float


def with_bytecode(environment, folder):
    """As an installed package has it, even in an editable checkout that may not write any."""
    return {**environment, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder)}


def timed(argv, **options):
    def cpu():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    cpu_before, started = cpu(), time.perf_counter()
    done = subprocess.run(argv, capture_output=True, text=True, **options)
    return Timing(time.perf_counter() - started, cpu() - cpu_before), done


def medians(contestants, runs):
    """Each contestant is a function that gives a Timing. The first round only warms up."""
    rounds = [{name: contestant() for name, contestant in contestants.items()} for _ in range(runs + 1)][1:]
    return {
        name: Timing(*(statistics.median(getattr(each[name], kind) for each in rounds) for kind in ("wall", "cpu")))
        for name in contestants
    }
