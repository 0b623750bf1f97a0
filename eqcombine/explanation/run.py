"""Optimizing one function, in a worker, with a recorder listening."""

from collections.abc import Sequence
from functools import partial

from eqcombine.driver import machine_for, prove_rules, require_functions, with_time_to_measure
from eqcombine.errors import InputError
from eqcombine.explanation.results import Explanation
from eqcombine.frontend.module import Module, function_name
from eqcombine.limits import exceeded_limit
from eqcombine.locations import locate
from eqcombine.modules import Llvm, Source, load
from eqcombine.options import Options
from eqcombine.outcome import Task
from eqcombine.report import is_named
from eqcombine.running.pool import Crash
from eqcombine.running.resources import Resources
from eqcombine.running.runner import Runner
from eqcombine.settings import Settings

_MAX_NAMED = 5


def explain_function(
    source: Source, name: str | None, options: Options, resources: Resources
) -> Explanation:
    """The name may be left out if the module defines only one function."""
    data, where = load(source)
    settings = Settings(options, resources)
    prove_rules(options)
    with Llvm() as llvm:
        module = llvm.read(data, where)
    text = _definition(module, name, where)
    task = Task(text, module.context_of(text), machine=machine_for(module, settings))
    result: Explanation | Crash
    if reason := exceeded_limit(task):
        result = Crash(reason)
    else:
        with Runner(with_time_to_measure(settings)) as runner:
            [result] = runner.map(partial(_work, options=options), [task])
    if isinstance(result, Crash):
        raise InputError(f"{where}: @{function_name(text)} stays as it was: {result.reason}")
    for change in result.changes:
        change.location = str(locate(change.location, module.context))
    return result


def _definition(module: Module, name: str | None, where: str) -> str:
    texts = module.functions
    if name is not None:
        require_functions([name], map(function_name, texts), where)
        return next(text for text in texts if is_named(function_name(text), [name]))
    if not texts:
        raise InputError(f"{where}: it defines no function")
    if len(texts) > 1:
        some = ", ".join(map(function_name, texts[:_MAX_NAMED]))
        more = ", ..." if len(texts) > _MAX_NAMED else ""
        raise InputError(f"{where}: name one of its functions: {some}{more}")
    return texts[0]


def _work(tasks: Sequence[Task], options: Options) -> list[Explanation]:
    """The import is local, so that only the process that does the work pays for it."""
    from eqcombine.explanation.recorder import explain_all

    return explain_all(tasks, options)
