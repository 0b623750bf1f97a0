import os
import shutil

import pytest

from eqcombine import driver
from tests.eqcombine.builds import marking
from tests.ir import ROOT


@pytest.fixture
def need():
    def need(*programs):
        for program in programs:
            if not shutil.which(program):
                pytest.skip(f"needs {program}")

    return need


@pytest.fixture
def shell(shell, monkeypatch):
    """With the marking optimizer, here and in the processes that a build starts."""
    monkeypatch.setattr(driver, "optimize_group", marking.optimize_group)
    hook = shell.write(
        "hook/sitecustomize.py",
        "from eqcombine import driver\n",
        "from tests.eqcombine.builds import marking\n",
        "driver.optimize_group = marking.optimize_group\n",
    )
    monkeypatch.setenv("PYTHONPATH", f"{hook.parent.absolute()}{os.pathsep}{ROOT}")
    monkeypatch.setenv("EQCOMBINE_IDLE_SECONDS", "0")
    return shell
