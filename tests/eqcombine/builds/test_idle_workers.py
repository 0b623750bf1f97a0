import os
import signal
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.eqcombine.harness import eventually, has_ended


@pytest.fixture
def lobby(shell, need, monkeypatch):
    need("clang-22")
    shell.write("a.c", "int marked(void) { return 1111; }")
    with TemporaryDirectory() as short:
        monkeypatch.setenv("TMPDIR", short)
        monkeypatch.setenv("EQCOMBINE_IDLE_SECONDS", "60")
        folder = Path(short, f"eqcombine-{os.getuid()}")
        yield folder
        for pid in idle(folder):
            os.kill(pid, signal.SIGKILL)


def idle(lobby):
    return {int(path.name.rpartition("-")[2]) for path in lobby.glob("[!.+]*")}


def both_idle(lobby):
    """The parser and the optimizer."""
    return eventually(lambda: len(idle(lobby)) == 2 and idle(lobby))


def start(source="a.c"):
    words = f"-m eqcombine cc clang-22 -O2 -S {source} -o -".split()
    return subprocess.Popen([sys.executable, *words], stdout=subprocess.PIPE, text=True)


def is_marked(process):
    return "2222" in process.communicate()[0]


def test_workers_serve_the_next_compile_and_may_be_killed(lobby):
    assert is_marked(start())
    first = both_idle(lobby)
    assert is_marked(start())
    assert both_idle(lobby) == first
    for pid in first:
        os.kill(pid, signal.SIGKILL)
    assert is_marked(start())
    assert both_idle(lobby).isdisjoint(first)


@pytest.mark.parametrize("victim", ["worker", "compile"])
def test_a_worker_at_work_may_be_killed_and_dies_with_its_compile(shell, lobby, victim):
    shell.write("b.c", "int stalls(void) { return 1111; }")
    process = start("b.c")
    worker = eventually(lambda: (note := lobby.parent / "stalled").exists() and note.read_text())
    os.kill(int(worker) if victim == "worker" else process.pid, signal.SIGKILL)
    assert is_marked(process) == (victim == "worker")
    eventually(lambda: has_ended(worker))


def test_workers_leave_when_idle(lobby, monkeypatch):
    monkeypatch.setenv("EQCOMBINE_IDLE_SECONDS", "1")
    process = start()
    workers = eventually(lambda: idle(lobby))
    assert is_marked(process)
    eventually(lambda: all(map(has_ended, workers)) and not idle(lobby))


def test_a_folder_that_others_can_enter_is_not_used(lobby):
    lobby.mkdir()
    lobby.chmod(0o755)
    assert is_marked(start())
    assert list(lobby.iterdir()) == []
