"""Optimizing one function, in a worker, with a recorder listening."""

from collections.abc import Sequence
from functools import partial

from eqcombine.driver import Driver, Settings
from eqcombine.errors import InputError
from eqcombine.explanation.results import Explanation
from eqcombine.explanation.wording import source_location
from eqcombine.limits import exceeded_limit
from eqcombine.modules import Source, load
from eqcombine.options import Options
from eqcombine.outcome import Task
from eqcombine.report import is_named
from eqcombine.running.pool import Crash
from eqcombine.running.resources import Resources
from eqcombine.running.runner import Runner
from frontend.module import function_name


def explain_function(
    source: Source, name: str | None, options: Options, resources: Resources
) -> Explanation:
    """The name may be left out if the module defines only one function."""
    data, where = load(source)
    with Driver(Settings(options, Resources(), () if name is None else (name,))) as driver:
        module = driver.read(data, where)
    texts = [t for t in module.functions if name is None or is_named(function_name(t), [name])]
    if name is None and len(texts) != 1:
        some = ", ".join(map(function_name, texts[:5])) + ", ..." * (len(texts) > 5)
        raise InputError(
            f"{where}: name one of its functions: {some}"
            if texts
            else f"{where}: it defines no function"
        )
    task = Task(texts[0], module.context_of(texts[0]))
    with Runner(resources) as runner:
        reason = exceeded_limit(task)
        [result] = (
            [Crash(reason)] if reason else runner.map(partial(_work, options=options), [task])
        )
    if isinstance(result, Crash):
        raise InputError(f"{where}: @{function_name(task.text)} stays as it was: {result.reason}")
    for change in result.changes:
        change.location = source_location(change.location, module.context.definitions)
    return result


def _work(tasks: Sequence[Task], options: Options) -> list[Explanation]:
    """Only the process that does the work pays for importing the optimizer."""
    from eqcombine.explanation.recorder import explain_all

    return explain_all(tasks, options)
