"""The optimizer, from Python."""

import os
import warnings
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from eqcombine.driver import Driver
from eqcombine.errors import FailureWarning, InputError
from eqcombine.files import find_inputs, read_text
from eqcombine.frontend.downgrade import downgrade
from eqcombine.frontend.source import VERSIONS
from eqcombine.hunting.results import Rival
from eqcombine.modules import LlvmliteModule, Source, load
from eqcombine.options import Effort, Engine, Goal, Options, RuleFile
from eqcombine.report import FileReport, Result
from eqcombine.report import warnings as faults_in
from eqcombine.running.resources import Resources
from eqcombine.settings import Settings

if TYPE_CHECKING:
    from eqcombine.comparison.report import Comparison
    from eqcombine.explanation.results import Explanation
    from eqcombine.hunting.report import Hunt
    from eqcombine.verification import Verification

PathName = str | os.PathLike[str]


def optimize(
    ir: Source,
    *,
    goal: Goal = "speed",
    effort: Effort = "normal",
    prove: bool = False,
    rules: PathName | Iterable[PathName] = (),
    engine: Engine = "egraph",
    order: int | None = None,
    both_ways: bool = False,
    keep_blocks: bool = False,
    measure: bool | None = None,
    trials: int | None = None,
    functions: str | Iterable[str] = (),
    bisect_limit: int | None = None,
    jobs: int | None = None,
    cache: PathName | None = None,
    scheduler: str | None = None,
    for_llvm: int | None = None,
) -> Result:
    """Optimize a module: IR as `str`, IR or bitcode as `bytes`, a path, or a module of llvmlite.

    The keywords mean what the options of `eqcombine opt` do. Bad input raises `InputError`. A
    function that a failure of ours leaves as it was gives a `FailureWarning`.
    """
    _require_whole("bisect_limit", bisect_limit)
    if for_llvm not in (None, *VERSIONS):
        raise InputError(f"for_llvm must be from {VERSIONS[0]} to {VERSIONS[-1]}")
    options = Options(
        goal, effort, prove, _read(rules), engine, order, both_ways, keep_blocks, measure, trials
    )
    folder = None if cache is None else Path(cache)
    resources = _resources(jobs, scheduler)
    settings = Settings(_checked(options), resources, _words(functions), bisect_limit, folder)
    data, name = load(ir)
    with Driver(settings) as driver:
        result = driver.optimize(driver.read(data, name))
    _warn(faults_in(FileReport(name, "", result.functions)))
    return replace(result, text=downgrade(result.text, for_llvm))


def compare(
    sources: Source | Iterable[Source],
    *,
    goal: Goal = "speed",
    effort: Effort = "normal",
    prove: bool = False,
    rules: PathName | Iterable[PathName] = (),
    order: int | None = None,
    both_ways: bool = False,
    keep_blocks: bool = False,
    passes: str | Iterable[str] = (),
    sizes: bool = True,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> "Comparison":
    """Run the e-graph, the worklist combiner and LLVM's passes on modules, or on folders of them.

    The keywords mean what the options of `eqcombine compare` do. A module that cannot be read
    gets an `error`; if none can, that raises `InputError`.
    """
    from eqcombine.comparison.results import EGRAPH
    from eqcombine.comparison.run import compare_sources

    modules = _modules(sources)
    options = Options(
        goal, effort, prove, _read(rules), "egraph", order, both_ways, keep_blocks, measure=False
    )
    resources = _resources(jobs, scheduler)
    comparison = compare_sources(modules, _checked(options), resources, _words(passes), sizes)
    if comparison.files and all(file.error for file in comparison.files):
        raise InputError(comparison.files[0].error)
    _warn(
        f"{file.input}: @{function.name}: {EGRAPH} {problem}"
        for file in comparison.files
        for function in file.functions
        if (problem := function.measures[EGRAPH].problem)
    )
    return comparison


def explain(
    ir: Source,
    function: str | None = None,
    *,
    goal: Goal = "speed",
    effort: Effort = "normal",
    prove: bool = False,
    rules: PathName | Iterable[PathName] = (),
    engine: Engine = "egraph",
    order: int | None = None,
    both_ways: bool = False,
    keep_blocks: bool = False,
    measure: bool | None = None,
    trials: int | None = None,
) -> "Explanation":
    """Each change that `optimize` makes to a function, which need not be named if it is alone."""
    from eqcombine.explanation.run import explain_function

    options = Options(
        goal, effort, prove, _read(rules), engine, order, both_ways, keep_blocks, measure, trials
    )
    explanation = explain_function(ir, function, _checked(options), Resources())
    if explanation.report.status == "failed":
        _warn([f"@{explanation.report.name} stays as it was: {explanation.report.reason}"])
    return explanation


def hunt(
    sources: Source | Iterable[Source],
    *,
    llvm: Rival = "o2",
    goal: Goal = "speed",
    effort: Effort = "max",
    prove: bool = False,
    rules: PathName | Iterable[PathName] = (),
    order: int | None = None,
    measure: bool = True,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> "Hunt":
    """Find the gains that LLVM leaves in modules, or in folders of them.

    The keywords mean what the options of `eqcombine hunt` do. A module that cannot be read is
    listed in `errors`; if none can, that raises `InputError`.
    """
    from eqcombine.hunting.run import hunt_sources

    _require_choice(llvm, Rival)
    modules = _modules(sources)
    options = _checked(Options(goal, effort, prove, _read(rules), order=order, measure=measure))
    found = hunt_sources(modules, options, _resources(jobs, scheduler), llvm)
    if found.errors and len(found.errors) == len(modules):
        raise InputError(found.errors[0])
    _warn(found.problems)
    return found


def verify(
    src: Source,
    tgt: Source | None = None,
    *,
    functions: str | Iterable[str] = (),
    jobs: int | None = None,
) -> "Verification":
    """Whether each function of `tgt` refines the one of the same name in `src`. Without `tgt`,
    whether each `@tgt` of the one module refines its `@src`.

    Each module is given as to `optimize`. Bad input raises `InputError`.
    """
    from eqcombine.verification import Verification, read_pairs, verdicts

    resources = _resources(jobs)
    return Verification(list(verdicts(read_pairs(src, tgt, _words(functions)), resources)))


def _warn(faults: Iterable[str]) -> None:
    for fault in faults:
        warnings.warn(fault, FailureWarning, stacklevel=3)


def _words(given: str | Iterable[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


def _modules(sources: Source | Iterable[Source]) -> list[Source]:
    modules: list[Source] = []
    if isinstance(sources, str | bytes | os.PathLike | LlvmliteModule):
        sources = [sources]
    for each in sources:
        if isinstance(each, str | os.PathLike) and os.path.isdir(each):
            modules += [file.path for file in find_inputs([Path(each)])]
        else:
            modules.append(each)
    return modules


def _read(rules: PathName | Iterable[PathName]) -> tuple[RuleFile, ...]:
    paths = [rules] if isinstance(rules, str | os.PathLike) else rules
    return tuple(RuleFile(os.fspath(path), read_text(Path(path))) for path in paths)


def _checked(options: Options) -> Options:
    _require_whole("trials", options.trials)
    if options.measure is False and options.trials is not None:
        raise InputError("trials cannot go with measure=False")
    _require_choice(options.goal, Goal)
    _require_choice(options.effort, Effort)
    _require_choice(options.engine, Engine)
    return options


def _resources(jobs: int | None, scheduler: str | None = None) -> Resources:
    _require_whole("jobs", jobs)
    return Resources(jobs, scheduler=scheduler)


def _require_choice(value: str, choices: object) -> None:
    if value not in get_args(choices):
        raise InputError(f"{value!r} is not one of {', '.join(get_args(choices))}")


def _require_whole(keyword: str, value: int | None) -> None:
    if value is not None and value < 0:
        raise InputError(f"{keyword} cannot be negative")
