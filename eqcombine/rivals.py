"""LLVM's own passes, which we measure ourselves against.

LLVM may abort or never return, so call these functions only in a worker: give a `Runner` the
resources from `in_workers`. A hang kills the worker, and `is_hang` tells that from a crash.
"""

import signal
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

from llvmlite import binding

from eqcombine.frontend.llvm import parse
from eqcombine.frontend.module import Module, count_instructions
from eqcombine.running.resources import Resources

DEFAULT_TRIPLE = "x86_64-unknown-linux-gnu"
"""For modules that name no target, so that results do not depend on the machine."""

INSTCOMBINE_PASSES = ("instruction_combine",)
"""Passes are named as llvmlite's `add_..._pass` methods name them."""

_PASS_SECONDS = 2
_O2_SECONDS = 10
_INSTRUCTIONS_PER_LIMIT = 2000
"""Each limit is granted once more for every so many instructions."""


@dataclass(frozen=True, slots=True)
class Request:
    """A whole module, as a task for a worker."""

    text: str
    places: Sequence[int] = ()
    """The definitions to work on, for work that goes by function."""

    @classmethod
    def of(cls, module: Module) -> "Request":
        return cls(module.text(module.functions), range(len(module.functions)))


def in_workers(resources: Resources) -> Resources:
    """The same resources, but with at least one worker."""
    return resources._replace(jobs=1) if resources.jobs == 0 else resources


def instcombine(module: str) -> str:
    """The module after one run of InstCombine."""
    return run_passes(module, range(len(Module(module).functions)), INSTCOMBINE_PASSES)[0]


def run_passes(module: str, places: Iterable[int], names: Sequence[str]) -> tuple[str, list[float]]:
    """The module after these passes have run on the definitions at these places, and the CPU
    seconds that each definition took."""
    seconds = []
    with parse(module) as parsed:
        builder = _pass_builder(parsed)
        definitions = [each for each in parsed.functions if not each.is_declaration]
        texts = Module(str(parsed)).functions
        for place in places:
            passes = binding.create_new_function_pass_manager()  # a second use would abort
            for name in names:
                getattr(passes, f"add_{name}_pass")()
            start = time.process_time()
            with _cpu_limit(_PASS_SECONDS, texts[place]):
                passes.run(definitions[place], builder)
            seconds.append(time.process_time() - start)
        return str(parsed), seconds


def set_switch(name: str) -> None:
    """Turn on one of LLVM's global options, for the life of this process."""
    binding.set_option("eqcombine", f"-{name}")


def o2(module: str) -> str:
    """The module after LLVM's -O2 pipeline."""
    # The pipeline adds this module flag, and aborts if it is there already.
    with parse(module.replace('!"CG Profile"', '!"earlier CG Profile"')) as parsed:
        builder = _pass_builder(parsed)
        with _cpu_limit(_O2_SECONDS, module):
            builder.getModulePassManager().run(parsed, builder)
        return str(parsed)


def names_target(triple: str) -> bool:
    return bool(triple) and not triple.startswith("unknown")


def is_hang(reason: str) -> bool:
    """Whether a worker that died for this reason had used up its CPU time."""
    return str(signal.strsignal(signal.SIGPROF)) in reason


@contextmanager
def _cpu_limit(seconds: float, code: str) -> Iterator[None]:
    """End the process at a limit. It counts CPU time, so a busy machine is not taken for a hang."""
    scale = 1 + count_instructions(code) / _INSTRUCTIONS_PER_LIMIT
    signal.setitimer(signal.ITIMER_PROF, seconds * scale)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def _pass_builder(module: binding.ModuleRef) -> binding.PassBuilder:
    tuning = binding.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_vectorization = tuning.slp_vectorization = True  # as `opt -O2` has them
    return binding.create_pass_builder(_machine(module.triple), tuning)


@cache
def _machine(triple: str) -> binding.TargetMachine:
    binding.initialize_all_targets()
    target = binding.Target.from_triple(triple if names_target(triple) else DEFAULT_TRIPLE)
    return target.create_target_machine(opt=2, codemodel="default")
