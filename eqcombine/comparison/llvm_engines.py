"""LLVM's side of a comparison. Whatever goes wrong in it is a result."""

import math
import resource
import shutil
import signal
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from eqcombine.errors import InputError
from eqcombine.modules import Llvm
from eqcombine.running.pool import Crash
from eqcombine.running.runner import Runner
from frontend.module import Module, count_instructions, function_name

HANG = "hangs"

_ALONE = 1
"""The size of a group in which a task has no company, and so no other's crash to repeat."""
_PARTS = 8
_OPT_SECONDS, _OPT_INSTRUCTIONS_A_SECOND = 10, 200


@dataclass(frozen=True, slots=True)
class Output:
    """A module as an engine left it. The `dict`s are by function."""

    module: Module
    seconds: dict[str, float] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class _Request:
    text: str
    """A whole module."""
    places: Sequence[int] = ()


def instcombine_outputs(modules: Sequence[Module], runner: Runner) -> list[Output]:
    """A function on which InstCombine hangs or crashes stays as it was."""
    requests = [_Request(_text(module), range(len(module.functions))) for module in modules]
    outputs = []
    for module, request, result in zip(
        modules, requests, runner.map(_instcombine, requests, _ALONE), strict=True
    ):
        names = [function_name(text) for text in module.functions]
        faults: dict[int, str] = {}
        if isinstance(result, Crash):
            faults = _culprits(request, result, runner)
            request = _Request(request.text, [p for p in request.places if p not in faults])
            [result] = runner.map(_instcombine, [request])
        problems = {names[place]: problem for place, problem in faults.items()}
        if isinstance(result, Crash):
            outputs.append(Output(module, {}, dict.fromkeys(names, _problem(result)) | problems))
        else:
            seconds = dict(zip((names[place] for place in request.places), result[1], strict=True))
            outputs.append(Output(Module(result[0]), seconds, problems))
    return outputs


def _culprits(request: _Request, crash: Crash, runner: Runner) -> dict[int, str]:
    places = request.places
    if len(places) <= 1:
        return dict.fromkeys(places, _problem(crash))
    step = math.ceil(len(places) / _PARTS)
    parts = [_Request(request.text, places[at : at + step]) for at in range(0, len(places), step)]
    found: dict[int, str] = {}
    for part, result in zip(parts, runner.map(_instcombine, parts, _ALONE), strict=True):
        if isinstance(result, Crash):
            found |= _culprits(part, result, runner)
    return found


def _instcombine(requests: Sequence[_Request]) -> list[tuple[str, list[float]]]:
    from eqcombine.rivals import instcombine_functions

    return [instcombine_functions(each.text, each.places) for each in requests]


def _problem(crash: Crash) -> str:
    from eqcombine.rivals import is_hang

    return HANG if is_hang(crash.reason) else crash.reason.removeprefix("the worker ")


def find_opt(pipelines: Sequence[str]) -> str:
    """The `opt` on PATH, once it has accepted each pipeline."""
    program = shutil.which("opt-22") or shutil.which("opt")
    if not program:
        raise InputError("--passes needs LLVM's opt-22 or opt on PATH")
    for pipeline in pipelines:
        [(_, _, complaint)] = _opt([_Request("")], program, pipeline)
        if complaint:
            raise InputError(f"--passes {pipeline}: opt {complaint}")
    return program


def opt_outputs(
    modules: Sequence[Module], program: str, pipeline: str, runner: Runner, llvm: Llvm
) -> list[Output]:
    """`opt` runs on whole modules, so its time is shared by size, and a fault costs the file."""
    work = partial(_opt, program=program, pipeline=pipeline)
    results = runner.map(work, [_Request(_text(module)) for module in modules], _ALONE)
    outputs = []
    for module, result in zip(modules, results, strict=True):
        text, seconds, problem = (
            ("", 0.0, _problem(result)) if isinstance(result, Crash) else result
        )
        sizes = {function_name(each): count_instructions(each) for each in module.functions}
        try:
            module = module if problem else llvm.read(text, "its output")
        except InputError as error:
            problem = str(error)
        rate = seconds / max(1, sum(sizes.values()))
        shares = {name: rate * size for name, size in sizes.items()}
        outputs.append(Output(module, shares, dict.fromkeys(sizes if problem else (), problem)))
    return outputs


def _opt(requests: Sequence[_Request], program: str, pipeline: str) -> list[tuple[str, float, str]]:
    """For each: the output, the CPU seconds, and what went wrong."""
    results = []
    for request in requests:
        start = _children_seconds()
        limit = _OPT_SECONDS + count_instructions(request.text) // _OPT_INSTRUCTIONS_A_SECOND
        with subprocess.Popen(
            [program, "-S", f"-passes={pipeline}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        ) as process:
            # The system enforces this limit, even if we are killed meanwhile.
            resource.prlimit(process.pid, resource.RLIMIT_CPU, (limit, limit))
            text, said = process.communicate(request.text)
        problem = "fails: " + said.strip().partition("\n")[0][:300] if process.returncode else ""
        hung = process.returncode == -signal.SIGKILL
        results.append((text, _children_seconds() - start, HANG if hung else problem))
    return results


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def code_sizes(modules: Sequence[Module], runner: Runner) -> list[dict[str, int]]:
    """The bytes of each function. Nothing for a module that the code generator cannot compile."""
    texts = [_text(module) for module in modules]
    distinct = list(dict.fromkeys(texts))
    results = runner.map(_code_sizes, [_Request(text) for text in distinct], _ALONE)
    sizes = {t: {} if isinstance(r, Crash) else r for t, r in zip(distinct, results, strict=True)}
    return [sizes[text] for text in texts]


def _code_sizes(requests: Sequence[_Request]) -> list[dict[str, int]]:
    from eqcombine.rivals import text_bytes

    return [
        dict(zip(map(function_name, module.functions), text_bytes(module), strict=True))
        for module in (Module(each.text) for each in requests)
    ]


def _text(module: Module) -> str:
    return module.text(module.functions)
