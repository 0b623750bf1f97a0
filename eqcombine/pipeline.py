"""The way through the optimizer, for many functions at once."""

from collections.abc import Sequence

from eqcombine.options import Options
from eqcombine.outcome import FunctionReport, Outcome, Task
from frontend.reader import read_function
from frontend.writer import write_function


def optimize_functions(tasks: Sequence[Task], options: Options) -> list[Outcome]:
    """Each outcome depends on its own task alone, however the tasks are grouped."""
    functions = [read_function(task.text, task.context) for task in tasks]
    return [Outcome(write_function(each), FunctionReport(each.name[1:])) for each in functions]
