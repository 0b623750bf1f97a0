"""Running every engine on every module, and measuring what comes out."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

from eqcombine.comparison.llvm_engines import Output, code_sizes, instcombine_outputs
from eqcombine.comparison.measuring import Versions, measure_all
from eqcombine.comparison.opt_engine import find_opt, opt_outputs
from eqcombine.comparison.results import (
    EGRAPH,
    INPUT,
    INSTCOMBINE,
    WORKLIST,
    Comparison,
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
from eqcombine.rivals import apart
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
        columns = {INPUT: [Output(module) for module in modules]}
        size, settings = 2 * sum(module.size for module in modules), Settings(options, resources)
        with Progress(size) if shows_progress else nullcontext() as shown:
            columns[EGRAPH] = _ours("egraph", modules, settings, shown)
            columns[WORKLIST] = _ours("worklist", modules, settings, shown)
        columns[INSTCOMBINE] = instcombine_outputs(modules, runner)
        for each in passes:
            columns[f"opt:{each}"] = opt_outputs(modules, program, each, runner, llvm)
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        measured = iter(_measured(rows, options, runner, sizes))
        files = [file if file.error else replace(file, functions=next(measured)) for file in files]
    return Comparison(options, list(columns), files)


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
    rows: Sequence[Outputs], options: Options, runner: Runner, sizes: bool
) -> list[list[FunctionComparison]]:
    modules = [output.module for row in rows for output in row.values()]
    all_bytes = iter(code_sizes(modules, runner) if sizes else [{} for _ in modules])
    work = partial(measure_all, options=options)
    return [
        list(_functions(row, versions, iter(results), [next(all_bytes) for _ in row]))
        for (row, versions), results in runner.stream(work, map(_job, rows))
    ]


def _functions(
    row: Outputs,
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
            )
            for (engine, output), measure, code_bytes, task in zip(
                row.items(), bare, file_bytes, each.tasks, strict=True
            )
        }
        yield FunctionComparison(name, measures)


def _job(row: Outputs) -> Job[tuple[Outputs, dict[str, Versions]], Versions]:
    """A pipeline may delete functions, or add some."""
    columns = [
        {function_name(text): Task(text, module.context_of(text)) for text in module.functions}
        for module in (output.module for output in row.values())
    ]
    names = dict.fromkeys(name for column in columns for name in column)
    versions = {name: Versions([column.get(name) for column in columns]) for name in names}
    return Job((row, versions), list(filter(_is_priceable, versions.values())))


def _is_priceable(versions: Versions) -> bool:
    return not exceeded_limit(next(filter(None, versions.tasks)))
