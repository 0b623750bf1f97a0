"""Running a tool, and what the run cost."""

import ctypes
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

EQCOMBINE = (sys.executable, "-m", "eqcombine")
_PR_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True, slots=True)
class Run:
    output: bytes
    messages: str
    wall: float
    cpu: float
    """Seconds of user and system time, its workers' included."""
    peak_mib: float
    """The resident memory of its largest process."""


def run(*words: object, folder: Path | None = None) -> Run:
    """A tool that is missing or fails ends the benchmark, with the tool's own message."""
    command = [str(word) for word in words]
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        try:
            process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=errors)
        except FileNotFoundError:
            sys.exit(f"{command[0]} is not installed; docs/benchmarks.md lists what is needed")
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        printed, messages = output.read(), errors.read().decode(errors="replace")
    if process.returncode:
        sys.exit(f"{messages}{shlex.join(command)}: exit status {process.returncode}")
    return Run(printed, messages, wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def cpu_with_orphans(commands: Iterable[Sequence[object]]) -> float:
    """The CPU seconds of these commands, and of the idle workers that outlive them. They get a
    temporary folder of their own, so that they cannot take over the workers of another build."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with tempfile.TemporaryDirectory() as folder:
        settings = "env", f"TMPDIR={folder}", "EQCOMBINE_IDLE_SECONDS=5"
        cpu = sum(run(*settings, *words).cpu for words in commands)
        with suppress(ChildProcessError):
            while True:
                usage = os.wait3(0)[2]
                cpu += usage.ru_utime + usage.ru_stime
    return cpu


def executed_instructions(command: Sequence[object], folder: Path) -> tuple[int, bytes]:
    """Cachegrind's count for the whole process, and what the process printed."""
    with tempfile.NamedTemporaryFile("r") as counts:
        options = "--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={counts.name}"
        printed = run("valgrind", *options, *command, folder=folder).output
        return int(counts.read().rpartition("summary:")[2]), printed
