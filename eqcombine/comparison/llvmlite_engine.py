"""The passes that come with llvmlite, as a rival. Whatever goes wrong in them is a result."""

import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from eqcombine.frontend.module import Module, function_name
from eqcombine.rivals import Request, is_hang, run_passes, set_switch
from eqcombine.running.pool import Crash, Work
from eqcombine.running.runner import Runner
from eqcombine.running.worker import Worker

HANG = "hangs"
ALONE = 1
"""The group size that gives each task its own call, so that a crash never reruns another."""

_PARTS = 8
"""After a crash, the functions are split into so many parts to find those at fault."""

_Optimized = tuple[str, list[float]]
"""A module after the passes, and the CPU seconds for each place of the request."""


class Pipeline(NamedTuple):
    passes: tuple[str, ...]
    switches: tuple[str, ...] = ()
    """LLVM's global options to turn on."""


@dataclass(frozen=True, slots=True)
class Output:
    """A module as an engine left it. Both mappings are keyed by the name of a function."""

    module: Module
    seconds: dict[str, float] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)


def problem_of(crash: Crash) -> str:
    return HANG if is_hang(crash.reason) else crash.reason.removeprefix("the worker ")


def llvmlite_outputs(modules: Sequence[Module], pipeline: Pipeline, runner: Runner) -> list[Output]:
    work = partial(_run_all, pipeline=pipeline)
    results = runner.map(work, [Request.of(module) for module in modules], ALONE)
    return [_output(*pair, work, runner) for pair in zip(modules, results, strict=True)]


def _output(
    module: Module, result: _Optimized | Crash, work: Work[Request, _Optimized], runner: Runner
) -> Output:
    """A function on which LLVM hangs or crashes stays as it was."""
    names, request = [function_name(text) for text in module.functions], Request.of(module)
    problems = {}
    if isinstance(result, Crash):
        faults = _culprits(request, result, work, runner)
        problems = {names[place]: problem for place, problem in faults.items()}
        request = replace(request, places=[each for each in request.places if each not in faults])
        [result] = runner.map(work, [request])
    if isinstance(result, Crash):
        return Output(module, {}, dict.fromkeys(names, problem_of(result)) | problems)
    text, seconds = result
    timed = (names[place] for place in request.places)
    return Output(Module(text), dict(zip(timed, seconds, strict=True)), problems)


def _culprits(
    request: Request, crash: Crash, work: Work[Request, _Optimized], runner: Runner
) -> dict[int, str]:
    """The problem of each function that fails alone, by its index in the module."""
    places = request.places
    if len(places) <= 1:
        return dict.fromkeys(places, problem_of(crash))
    step = math.ceil(len(places) / _PARTS)
    parts = [Request(request.text, places[at : at + step]) for at in range(0, len(places), step)]
    found: dict[int, str] = {}
    for part, result in zip(parts, runner.map(work, parts, ALONE), strict=True):
        if isinstance(result, Crash):
            found |= _culprits(part, result, work, runner)
    return found


def _run_all(requests: Sequence[Request], pipeline: Pipeline) -> list[_Optimized]:
    """A switch cannot be turned off again, so those that need one get a process of their own."""
    if not pipeline.switches:
        return _run_here(requests, pipeline)
    with closing(Worker()) as worker:
        return worker.call(partial(_run_here, pipeline=pipeline), requests)


def _run_here(requests: Sequence[Request], pipeline: Pipeline) -> list[_Optimized]:
    for switch in pipeline.switches:
        set_switch(switch)
    return [run_passes(each.text, each.places, pipeline.passes) for each in requests]
