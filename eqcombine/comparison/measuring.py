"""The figures of one function under every engine, all taken in the same way from the text."""

from collections.abc import Sequence
from dataclasses import dataclass

from eqcombine.comparison.results import Measure
from eqcombine.frontend.module import count_instructions
from eqcombine.options import Options
from eqcombine.outcome import Task


@dataclass(frozen=True, slots=True)
class Versions:
    """The input first. None where an engine has no such function."""

    tasks: Sequence[Task | None]

    @property
    def text(self) -> str:
        return "".join(task.text for task in self.tasks if task)

    def counted(self) -> list[Measure]:
        """For a function that cannot be priced."""
        texts = (task.text if task else "" for task in self.tasks)
        return [Measure(count_instructions(text), 0.0) for text in texts]


def measure_all(group: Sequence[Versions], options: Options) -> list[list[Measure]]:
    return [_measure(versions.tasks, options) for versions in group]


def _measure(tasks: Sequence[Task | None], options: Options) -> list[Measure]:
    from eqcombine.comparison.weights import weight_faults
    from eqcombine.extract.editor import Editor

    original = tasks[0]
    before = Editor(original, options) if original and "!prof" in original.text else None
    found = {"": Measure(0, 0.0)}
    for task in tasks:
        if task and task.text not in found:
            editor = before if before and task is original else Editor(task, options)
            lost, changed = weight_faults(before.flow, editor.function) if before else (0, 0)
            found[task.text] = Measure(
                count_instructions(task.text),
                editor.cost(),
                weights_lost=lost,
                weights_changed=changed,
            )
    return [found[task.text if task else ""] for task in tasks]
