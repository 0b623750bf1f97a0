"""Programs that throw or panic print the same after optimization."""

import shutil
import subprocess
from pathlib import Path

import pytest

import eqcombine

HERE = Path(__file__).parent


def output_of(*command, given=None):
    return subprocess.run(command, input=given, capture_output=True, text=True, check=True).stdout


@pytest.mark.skipif(not shutil.which("clang++-22"), reason="needs clang++-22")
@pytest.mark.parametrize("goal", ["speed", "size"])
@pytest.mark.parametrize("level", ["-O2", "-O2 -Xclang -disable-llvm-passes"])
def test_exceptions(tmp_path, level, goal):
    def printed(ir):
        program = tmp_path / "program"
        output_of("clang++-22", "-w", "-x", "ir", "-", "-o", program, given=ir)
        return output_of(program)

    source = HERE / "exceptions.cpp"
    ir = output_of("clang++-22", *level.split(), "-S", "-emit-llvm", source, "-o", "-")
    result = eqcombine.optimize(ir, goal=goal, jobs=0)
    assert (result.totals.changed > 0, result.totals.failed) == (True, 0)
    assert printed(result.text) == printed(ir)


@pytest.mark.skipif(not (shutil.which("cargo") and shutil.which("clang-22")), reason="needs cargo")
def test_panics(shell, monkeypatch):
    monkeypatch.setenv("EQCOMBINE_IDLE_SECONDS", "0")
    shell.write("Cargo.toml", '[package]\nname = "panics"\nversion = "0.1.0"\nedition = "2021"\n')
    shell.write("src/main.rs", (HERE / "panics.rs").read_text())
    assert (shell("cargo run --release -q"), shell.err) == (0, "")
    assert shell.out == output_of("cargo", "run", "--release", "-q")
    assert "line" in shell.out
