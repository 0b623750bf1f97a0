"""Fixtures that run the command line around the stand-in optimizer, in a folder of their own."""

import json
import os
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from eqcombine import cli, driver
from tests.eqcombine import stand_in


class Shell:
    def __init__(self, capfd):
        self._capfd = capfd
        self._started = []
        self.out = self.err = ""

    def __call__(self, line, *more):
        status = cli.main([*line.split(), *more])
        self.out, self.err = self._capfd.readouterr()
        return status

    def start(self, line, program=stand_in.COMMAND, **options):
        options = {"stderr": subprocess.PIPE, "env": os.environ | stand_in.ENVIRONMENT} | options
        self._started.append(subprocess.Popen([*program, *line.split()], **options))
        return self._started[-1]

    def stop_all(self):
        for process in self._started:
            with process:
                process.kill()

    def write(self, name, *functions):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(functions))
        return path

    def report(self):
        return json.loads(Path("report.json").read_text())

    def calls(self):
        """The name, process and parent process of each function optimized so far."""
        return [line.split() for line in Path("calls").read_text().splitlines()]

    def newly_optimized(self):
        names = sorted(name for name, *_ in self.calls())
        Path("calls").write_text("")
        return names


@pytest.fixture(name="shell")
def shell_fixture(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(driver, "optimize_group", stand_in.optimize_group)
    monkeypatch.setenv("STAND_IN_LOG", str(tmp_path / "calls"))
    Path("calls").touch()
    shell = Shell(capfd)
    yield shell
    shell.stop_all()


def eventually(condition):
    for _ in range(3000):
        if found := condition():
            return found
        time.sleep(0.02)
    raise AssertionError("it never happened")


def has_ended(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def contents(folder):
    files = sorted(Path(folder).rglob("[!.]*.*"))
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}
