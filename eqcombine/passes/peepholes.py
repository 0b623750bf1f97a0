"""Folds that are not equalities between e-classes, and so are written in Python."""

from collections.abc import Callable, Iterable, Iterator

from eqcombine.extract.change import Change
from eqcombine.extract.editor import Changed, Editor
from eqcombine.extract.selection import attempt
from eqcombine.frontend.ir import Instruction
from eqcombine.passes.exact_floats import simplify_exact_float
from eqcombine.passes.shuffles import combine_shuffles
from eqcombine.passes.superopt.float_tests import superoptimize_float_test

_PEEPHOLES: list[Callable[[Editor, Instruction], Iterable[Change]]] = [
    combine_shuffles,
    simplify_exact_float,
    superoptimize_float_test,
]


def run_peepholes(editor: Editor, changed: Changed) -> None:
    for instruction in [each for block in editor.flow.preorder() for each in block if each.pure]:
        if not instruction.dead and (changed is None or instruction in changed):
            fold(editor, instruction)


def fold(editor: Editor, instruction: Instruction) -> bool:
    """Whether some peephole changed the instruction."""
    return any(attempt(editor, change) is not None for change in _candidates(editor, instruction))


def _candidates(editor: Editor, instruction: Instruction) -> Iterator[Change]:
    for peephole in _PEEPHOLES:
        yield from peephole(editor, instruction)
