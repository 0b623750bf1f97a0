"""A real Dask scheduler and two workers, on loopback."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from eqcombine.running import cluster
from tests.eqcombine.harness import contents, eventually, has_ended
from tests.eqcombine.stand_in import function

DASK = [sys.executable, "-m", "dask"]
LOOPBACK = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"


@pytest.fixture
def dask(shell, monkeypatch):
    """The scheduler's process and address."""
    monkeypatch.setenv("DASK_TEMPORARY_DIRECTORY", os.getcwd())
    quiet = {"program": DASK, "stderr": subprocess.DEVNULL}
    scheduler = shell.start(f"scheduler {LOOPBACK} --port 0 --scheduler-file at.json", **quiet)
    file = Path("at.json")
    eventually(lambda: file.exists() and file.read_text().endswith("}"))
    address = json.loads(file.read_text())["address"]
    for _ in range(2):
        shell.start(f"worker {address} {LOOPBACK} --nthreads 1 --no-nanny", **quiet)
    return scheduler, address


def stalled(shell):
    return next((pids for name, *pids in shell.calls() if name == "stall"), None)


def test_losing_a_worker_changes_nothing(shell, dask):
    shell.write("in/a.ll", *(function(f"f{n}", 200) for n in range(70)))
    shell.write("in/b.ll", function("stall"), function("g"))
    run = shell.start(f"batch in -o remote -j 2 --scheduler {dask[1]}")
    process, dask_worker = eventually(lambda: stalled(shell))
    os.kill(int(dask_worker), signal.SIGKILL)
    assert run.wait() == 0
    eventually(lambda: has_ended(process))
    shell("batch in -o local")
    assert contents("remote") == contents("local")
    assert b"mul" not in contents("remote")["b.ll"]


def test_a_mismatched_or_lost_cluster_is_an_error(shell, dask, monkeypatch):
    scheduler, address = dask
    shell.write("in.ll", function("stall"))
    monkeypatch.setattr(cluster, "fingerprint", lambda: b"older")
    assert shell(f"opt in.ll --scheduler {address}") == 2
    assert "another version" in shell.err

    run = shell.start(f"opt in.ll -o out.ll --scheduler {address}")
    eventually(lambda: stalled(shell))
    scheduler.kill()
    message = run.communicate()[1]
    assert run.returncode == 2
    assert b"the cluster failed" in message
    assert b"Traceback" not in message
