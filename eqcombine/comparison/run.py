"""Running every engine on every module, and measuring what comes out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from eqcombine.comparison.figures import Versions, figures_of_all
from eqcombine.comparison.full_pipeline import full_outputs
from eqcombine.comparison.llvmlite_engine import Output, Pipeline, llvmlite_outputs
from eqcombine.comparison.opt_engine import find_opt, opt_outputs
from eqcombine.comparison.report import Comparison
from eqcombine.comparison.results import (
    EGRAPH,
    FULL,
    INPUT,
    INSTCOMBINE,
    WORKLIST,
    FileComparison,
    FunctionComparison,
    Measure,
)
from eqcombine.driver import Driver
from eqcombine.frontend.module import Module, function_name
from eqcombine.machine_code import machine_of
from eqcombine.modules import Llvm, Source
from eqcombine.options import Engine, Options
from eqcombine.outcome import CYCLE, Task
from eqcombine.rivals import INSTCOMBINE_PASSES, in_workers
from eqcombine.running.pool import Crash
from eqcombine.running.resources import Resources
from eqcombine.running.runner import Job, Runner
from eqcombine.settings import Settings
from eqcombine.terminal import Progress

Outputs = dict[str, Output]
"""What each engine made of one module."""


def compare_sources(
    sources: Iterable[Source],
    options: Options,
    resources: Resources,
    passes: Sequence[str] = (),
    sizes: bool = True,
    assembly: bool = True,
    shows_progress: bool = False,
) -> Comparison:
    """A source that cannot be read gets an `error`, and does not stop the others."""
    program = find_opt(passes) if passes else ""
    with Llvm() as llvm, Runner(in_workers(resources)) as runner:
        inputs = list(llvm.read_each(sources))
        modules = [each for _, each in inputs if isinstance(each, Module)]
        by_engine = {INPUT: [Output(module) for module in modules]}
        size, settings = 2 * sum(module.size for module in modules), Settings(options, resources)
        with Progress(size, shows_progress) as progress:
            by_engine[EGRAPH] = _ours("egraph", modules, settings, progress)
            by_engine[WORKLIST] = _ours("worklist", modules, settings, progress)
        by_engine[INSTCOMBINE] = llvmlite_outputs(modules, Pipeline(INSTCOMBINE_PASSES), runner)
        by_engine[FULL], notes = full_outputs(modules, runner, llvm)
        for each in passes:
            by_engine[f"opt:{each}"] = opt_outputs(modules, program, each, runner, llvm)
        by_module = [{e: by_engine[e][n] for e in by_engine} for n in range(len(modules))]
        measured = _measured(by_module, options, runner, sizes, assembly)
        files = [
            FileComparison(name, next(measured))
            if isinstance(each, Module)
            else FileComparison(name, error=str(each))
            for name, each in inputs
        ]
    return Comparison(options, list(by_engine), files, notes)


def _ours(
    engine: Engine, modules: Sequence[Module], settings: Settings, progress: Progress
) -> list[Output]:
    outputs = []
    settings = settings._replace(options=settings.options._replace(engine=engine))
    with Driver(settings, progress) as driver:
        for _, result in driver.optimize_all((None, module, module.size) for module in modules):
            names = (each.name for each in result.functions)
            problems = {
                each.name: ("fails: " if each.status == "failed" else "stops in ") + each.reason
                for each in result.functions
                if each.status == "failed" or each.reason.startswith(CYCLE)
            }
            seconds = dict(zip(names, result.seconds, strict=True))
            outputs.append(Output(Module(result.text), seconds, problems))
    return outputs


def _measured(
    by_module: Sequence[Outputs], options: Options, runner: Runner, sizes: bool, assembly: bool
) -> Iterator[list[FunctionComparison]]:
    work = partial(figures_of_all, options=options, assembly=assembly)
    jobs = (_job(outputs, sizes) for outputs in by_module)
    for (outputs, versions), results in runner.stream(work, jobs):
        yield [
            _function(name, outputs, each, each.counted() if isinstance(result, Crash) else result)
            for (name, each), result in zip(versions.items(), results, strict=True)
        ]


def _function(
    name: str, outputs: Outputs, versions: Versions, measured: Sequence[Measure]
) -> FunctionComparison:
    """Join what a worker measured to what the engines told us."""
    measures = {}
    for engine, measure, task in zip(outputs, measured, versions.tasks, strict=True):
        measures[engine] = replace(
            measure,
            cpu_seconds=round(outputs[engine].seconds.get(name, 0.0), 6),
            problem=outputs[engine].problems.get(name, ""),
            code=task.text if task else "",
            definitions=task.context.definitions if task else {},
        )
    return FunctionComparison(name, measures)


def _job(outputs: Outputs, sizes: bool) -> Job[tuple[Outputs, dict[str, Versions]], Versions]:
    """The versions of each function, matched by name, since a pipeline may add or delete some."""
    machine = machine_of(outputs[INPUT].module) if sizes else None
    by_engine = [
        {
            function_name(text): Task(text, module.context_of(text), machine=machine)
            for text in module.functions
        }
        for module in (output.module for output in outputs.values())
    ]
    names = dict.fromkeys(name for tasks in by_engine for name in tasks)
    versions = {name: Versions([tasks.get(name) for tasks in by_engine]) for name in names}
    return Job((outputs, versions), list(versions.values()))
