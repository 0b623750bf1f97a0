"""The control-flow pass: a few sweeps over a function, with fresh analyses for each."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from eqcombine import policy
from eqcombine.extract.editor import Changed, Editor
from eqcombine.frontend import cfg, ops
from eqcombine.frontend.ir import Block, Instruction
from eqcombine.frontend.semantics.known import Known
from eqcombine.passes.control.cleanup import (
    clean_up,
    invert_condition,
    remove_dead_ends,
    tidy_block,
)
from eqcombine.passes.control.jump_threading import thread_jumps
from eqcombine.passes.control.prediction import Prediction
from eqcombine.passes.control.selects import flatten, merge_conditions, unfold_dear_selects
from eqcombine.passes.control.sharing import share_endings, share_heads, share_tails
from eqcombine.passes.control.switches import improve_switch

_FIXED_BLOCKS = re.compile(r" (?:convergent|presplitcoroutine|optforfuzzing|sanitize_\w+) ")
"""In such a function, others depend on the branches: threads, a later pass, or a checker."""
_FUNCLETS = (ops.CATCHSWITCH, ops.CATCHRET, ops.CLEANUPRET, ops.CLEANUPPAD)

_Subjects = dict[Instruction, Known]
"""What is known of the subject of each switch. It is not kept by block, since a block that ends in
a jump may come to stand for others, and then take in a later switch."""


def restructure(editor: Editor, changed: Changed, threads: bool) -> None:
    if len(editor.function.blocks) == 1 or not _may_change_blocks(editor):
        return
    with editor.restructuring():
        clean_up(editor)
    subjects: _Subjects = {}
    if threads and len(editor.function.blocks) > 1:
        subjects = _thread_until_stable(editor)
    with _tidily(editor):
        _reshape(editor, subjects)


def finish_branches(editor: Editor, changed: Changed) -> None:
    """The edits that would hide something from the other passes, and so come after them."""
    if _may_change_blocks(editor):
        with _tidily(editor):
            if editor.costs.weighted:
                unfold_dear_selects(editor)
            remove_dead_ends(editor)


@contextmanager
def _tidily(editor: Editor) -> Iterator[None]:
    """Clean up after any edits, and rebuild the analyses."""
    changes = editor.report.changes
    with editor.restructuring():
        yield
        if editor.report.changes != changes:
            clean_up(editor)


def _may_change_blocks(editor: Editor) -> bool:
    function = editor.function
    has_funclets = any(each.op in _FUNCLETS for each in function.instructions())
    is_fixed = has_funclets or _FIXED_BLOCKS.search(function.attributes)
    return not (editor.options.keep_blocks or is_fixed) and cfg.may_restructure(function)


def _thread_until_stable(editor: Editor) -> _Subjects:
    for _ in range(policy.THREADING_SWEEPS):
        prediction = Prediction(editor)
        before = {block.terminator: known for block, known in prediction.subjects.items()}
        with _tidily(editor):
            has_new_paths = thread_jumps(editor, prediction)
            subjects = _carried_over(before)
        if not has_new_paths:
            return subjects
    return {}


def _carried_over(subjects: _Subjects) -> _Subjects:
    """To the switches that have just been written in the place of these, on the same subjects."""
    pairs = [(old, old.block.terminator) for old in subjects]
    return {
        new: subjects[old] for old, new in pairs if new.op == ops.SWITCH and new.args == old.args
    }


def _reshape(editor: Editor, subjects: _Subjects) -> None:
    """The edits that look only at a block and its neighbours, from the entry down."""
    hot = editor.flow.hot_blocks()
    for block in editor.flow.order:
        invert_condition(editor, block)
    share_endings(editor)
    entry, pending = editor.function.blocks[0], editor.flow.order[::-1]
    while pending:
        block = pending.pop()
        if block is not entry and not block.predecessors:
            continue
        near = list(dict.fromkeys([*block.predecessors, *block.successors]))
        if _improve(editor, block, subjects) or share_tails(editor, block, block in hot):
            near = list(dict.fromkeys([*near, *block.predecessors, *block.successors, block]))
            pending += near
            for each in near:
                pending += tidy_block(editor, each)


def _improve(editor: Editor, block: Block, subjects: _Subjects) -> bool:
    last = block.terminator
    known = subjects.get(last)
    if improve_switch(editor, block, known):
        subjects |= _carried_over({last: known} if known else {})
        return True
    return merge_conditions(editor, block) or share_heads(editor, block) or flatten(editor, block)
