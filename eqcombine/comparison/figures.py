"""The figures of one function under every engine, all taken in the same way from the text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from eqcombine.comparison.results import Measure
from eqcombine.extract.measure.codegen import Compile
from eqcombine.frontend.module import count_instructions
from eqcombine.limits import exceeded_limit
from eqcombine.machine_code import MachineCode, machine_code
from eqcombine.options import Options
from eqcombine.outcome import Task
from eqcombine.running.code_generator import CodeGenerator


@dataclass(frozen=True, slots=True)
class Versions:
    """One function as each engine left it, the input first. None where an engine lacks it."""

    tasks: Sequence[Task | None]

    @property
    def text(self) -> str:
        return "".join(task.text for task in self.tasks if task)

    def counted(self) -> list[Measure]:
        """Only the counts of instructions, for a function that cannot be priced."""
        texts = (task.text if task else "" for task in self.tasks)
        return [Measure(count_instructions(text), 0.0) for text in texts]


def figures_of_all(
    group: Sequence[Versions], options: Options, assembly: bool
) -> list[list[Measure]]:
    """This is the work of a worker. Only tasks that have a `machine` are compiled."""
    with CodeGenerator() as generator:
        codes = [_compiled(each, generator.compile, assembly) for each in group]
    return [
        list(map(_with_code, _priced(each, options), code))
        for each, code in zip(group, codes, strict=True)
    ]


def _with_code(measure: Measure, code: MachineCode | None) -> Measure:
    return replace(measure, text_bytes=code.code_size, assembly=code.assembly) if code else measure


def _compiled(versions: Versions, compile: Compile, assembly: bool) -> list[MachineCode | None]:
    distinct = {task.text: task for task in versions.tasks if task}
    found = {
        text: machine_code(text, task.context, task.machine, compile, assembly)
        for text, task in distinct.items()
        if task.machine
    }
    deleted = MachineCode(0, 0, "") if any(found.values()) else None
    return [found.get(task.text) if task else deleted for task in versions.tasks]


def _priced(versions: Versions, options: Options) -> list[Measure]:
    from eqcombine.comparison.weights import weight_faults
    from eqcombine.extract.editor import Editor

    tasks = versions.tasks
    if exceeded_limit(next(filter(None, tasks))):
        return versions.counted()
    original = tasks[0]
    before = Editor(original, options) if original and "!prof" in original.text else None
    found = {"": Measure(0, 0.0)}
    for task in tasks:
        if task and task.text not in found:
            editor = before if before and task is original else Editor(task, options)
            lost, changed = weight_faults(before.flow, editor.function) if before else (0, 0)
            measure = Measure(count_instructions(task.text), editor.cost())
            found[task.text] = replace(measure, weights_lost=lost, weights_changed=changed)
    return [found[task.text if task else ""] for task in tasks]
