"""A pipeline of the system's `opt`, as one more rival."""

import resource
import shutil
import signal
import subprocess
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from eqcombine.comparison.llvmlite_engine import ALONE, HANG, Output, problem_of
from eqcombine.errors import InputError
from eqcombine.frontend.module import Module, count_instructions, function_name
from eqcombine.modules import Llvm
from eqcombine.rivals import Request
from eqcombine.running.pool import Crash
from eqcombine.running.runner import Runner

_SECONDS, _INSTRUCTIONS_A_SECOND = 10, 200


class _Run(NamedTuple):
    text: str
    seconds: float
    problem: str


def find_opt(pipelines: Sequence[str]) -> str:
    """The `opt` on PATH, once it has accepted each pipeline."""
    program = shutil.which("opt-22") or shutil.which("opt")
    if not program:
        raise InputError("--passes needs LLVM's opt-22 or opt on PATH")
    for pipeline in pipelines:
        if problem := _run("", program, pipeline).problem:
            raise InputError(f"--passes {pipeline}: opt {problem}")
    return program


def opt_outputs(
    modules: Sequence[Module], program: str, pipeline: str, runner: Runner, llvm: Llvm
) -> list[Output]:
    work = partial(_run_all, program=program, pipeline=pipeline)
    results = runner.map(work, [Request.of(module) for module in modules], ALONE)
    runs = (_Run("", 0.0, problem_of(r)) if isinstance(r, Crash) else r for r in results)
    return [_output(module, run, llvm) for module, run in zip(modules, runs, strict=True)]


def _output(module: Module, run: _Run, llvm: Llvm) -> Output:
    """`opt` runs on a whole module, so all functions share its time, by size, and any failure."""
    sizes = {function_name(each): count_instructions(each) for each in module.functions}
    rate = run.seconds / max(1, sum(sizes.values()))
    shares = {name: rate * size for name, size in sizes.items()}
    if run.problem:
        return Output(module, shares, dict.fromkeys(sizes, run.problem))
    try:
        return Output(llvm.read(run.text, "its output"), shares)
    except InputError as error:
        return Output(module, shares, dict.fromkeys(sizes, str(error)))


def _run_all(requests: Sequence[Request], program: str, pipeline: str) -> list[_Run]:
    return [_run(request.text, program, pipeline) for request in requests]


def _run(module: str, program: str, pipeline: str) -> _Run:
    # The system enforces this limit, even if we are killed meanwhile.
    limit = _SECONDS + count_instructions(module) // _INSTRUCTIONS_A_SECOND
    limited = ["/bin/sh", "-c", f'ulimit -t {limit}; exec "$0" "$@"']
    start = _children_seconds()
    done = subprocess.run(
        [*limited, program, "-S", f"-passes={pipeline}"],
        input=module,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    problem = ""
    if -done.returncode in (signal.SIGKILL, signal.SIGXCPU):
        problem = HANG
    elif done.returncode:
        problem = "fails: " + done.stderr.strip().partition("\n")[0][:300]
    return _Run(done.stdout, _children_seconds() - start, problem)


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
