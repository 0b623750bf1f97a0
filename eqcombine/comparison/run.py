"""Running every engine on every module, and measuring what comes out."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

from eqcombine.comparison.full_pipeline import full_outputs
from eqcombine.comparison.llvmlite_engine import Output, Pipeline, code_sizes, llvmlite_outputs
from eqcombine.comparison.measuring import Versions, measure_all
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
from eqcombine.driver import Driver, Settings
from eqcombine.errors import InputError
from eqcombine.frontend.module import Module, function_name
from eqcombine.limits import exceeded_limit
from eqcombine.modules import Llvm, Source, load
from eqcombine.options import Engine, Options
from eqcombine.outcome import CYCLE, Task
from eqcombine.rivals import INSTCOMBINE_PASSES, apart
from eqcombine.running.pool import Crash
from eqcombine.running.resources import Resources
from eqcombine.running.runner import Job, Runner
from eqcombine.terminal import Progress

Outputs = dict[str, Output]
"""Of one module, by engine."""


def compare_sources(
    sources: Iterable[Source],
    options: Options,
    resources: Resources,
    passes: Sequence[str] = (),
    sizes: bool = True,
    shows_progress: bool = False,
) -> Comparison:
    """A source that cannot be read gets an `error`, and does not stop the others."""
    program = find_opt(passes) if passes else ""
    with Llvm() as llvm, Runner(apart(resources)) as runner:
        files, modules = _read(sources, llvm)
        by_engine = {INPUT: [Output(module) for module in modules]}
        size, settings = 2 * sum(module.size for module in modules), Settings(options, resources)
        with Progress(size) if shows_progress else nullcontext() as shown:
            by_engine[EGRAPH] = _ours("egraph", modules, settings, shown)
            by_engine[WORKLIST] = _ours("worklist", modules, settings, shown)
        by_engine[INSTCOMBINE] = llvmlite_outputs(modules, Pipeline(INSTCOMBINE_PASSES), runner)
        by_engine[FULL], notes = full_outputs(modules, runner, llvm)
        for each in passes:
            by_engine[f"opt:{each}"] = opt_outputs(modules, program, each, runner, llvm)
        by_module = [{e: by_engine[e][n] for e in by_engine} for n in range(len(modules))]
        measured = iter(_measured(by_module, options, runner, sizes))
        files = [file if file.error else replace(file, functions=next(measured)) for file in files]
    return Comparison(options, list(by_engine), files, notes)


def _read(sources: Iterable[Source], llvm: Llvm) -> tuple[list[FileComparison], list[Module]]:
    files, modules = [], []
    for source in sources:
        name = str(source)
        try:
            data, name = load(source)
            modules.append(llvm.read(data, name))
            files.append(FileComparison(name))
        except InputError as error:
            files.append(FileComparison(name, error=str(error)))
    return files, modules


def _ours(
    engine: Engine, modules: Sequence[Module], settings: Settings, progress: Progress | None
) -> list[Output]:
    outputs = []
    settings = replace(settings, options=replace(settings.options, engine=engine))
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
    by_module: Sequence[Outputs], options: Options, runner: Runner, sizes: bool
) -> list[list[FunctionComparison]]:
    modules = [output.module for outputs in by_module for output in outputs.values()]
    all_bytes = iter(code_sizes(modules, runner) if sizes else [{} for _ in modules])
    work = partial(measure_all, options=options)
    return [
        list(_functions(outputs, versions, iter(results), [next(all_bytes) for _ in outputs]))
        for (outputs, versions), results in runner.stream(work, map(_job, by_module))
    ]


def _functions(
    outputs: Outputs,
    versions: dict[str, Versions],
    priced: Iterator[list[Measure] | Crash],
    file_bytes: Sequence[dict[str, int]],
) -> Iterator[FunctionComparison]:
    """Join what the workers measured to what the engines and the code generator told us."""
    for name, each in versions.items():
        result = next(priced) if _is_priceable(each) else None
        bare = result if isinstance(result, list) else each.counted()
        measures = {
            engine: replace(
                measure,
                text_bytes=code_bytes.get(name, 0) if code_bytes else None,
                cpu_seconds=round(output.seconds.get(name, 0.0), 6),
                problem=output.problems.get(name, ""),
                code=task.text if task else "",
                definitions=task.context.definitions if task else {},
            )
            for (engine, output), measure, code_bytes, task in zip(
                outputs.items(), bare, file_bytes, each.tasks, strict=True
            )
        }
        yield FunctionComparison(name, measures)


def _job(outputs: Outputs) -> Job[tuple[Outputs, dict[str, Versions]], Versions]:
    """A pipeline may delete functions, or add some."""
    by_engine = [
        {function_name(text): Task(text, module.context_of(text)) for text in module.functions}
        for module in (output.module for output in outputs.values())
    ]
    names = dict.fromkeys(name for tasks in by_engine for name in tasks)
    versions = {name: Versions([tasks.get(name) for tasks in by_engine]) for name in names}
    return Job((outputs, versions), list(filter(_is_priceable, versions.values())))


def _is_priceable(versions: Versions) -> bool:
    return not exceeded_limit(next(filter(None, versions.tasks)))
