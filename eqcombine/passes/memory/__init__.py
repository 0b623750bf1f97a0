"""Copies and stores that need not be made."""

from eqcombine import policy
from eqcombine.extract.editor import Changed, Editor
from eqcombine.frontend.analysis.memory.effects import COPIES, action, filled, is_delicate
from eqcombine.frontend.analysis.memory.liveness import Liveness
from eqcombine.frontend.analysis.memory.scopes import unused_declarations
from eqcombine.passes.memory.coalescing import coalesce
from eqcombine.passes.memory.copies import forward_copy


def optimize_memory(editor: Editor, changed: Changed) -> None:
    """It always looks at the whole function, since a change anywhere may leave a store dead."""
    instructions = editor.function.instructions()
    for declaration in unused_declarations(instructions, editor.function.context):
        editor.remove([declaration], "unused-scope")
    if not any(action(each) in ("store", "memset", *COPIES) for each in instructions):
        return
    liveness = Liveness(editor.flow)
    if is_delicate(editor.function, liveness.effects):
        return
    fills = [each for each in liveness.effects if action(each) in ("memset", *COPIES)]
    for place, copy in enumerate(fills):
        if not copy.dead and action(copy) in COPIES and not coalesce(editor, liveness, copy):
            earlier = fills[max(place - policy.EARLIER_FILLS, 0) : place]
            forward_copy(editor, liveness, copy, earlier)
    _remove_dead_stores(editor, liveness)


def _remove_dead_stores(editor: Editor, liveness: Liveness) -> None:
    """Later ones go first, since a copy that is dead no longer reads its source."""
    for write in reversed(liveness.effects):
        written = None if write.dead else filled(write, editor.function.context)
        if written and liveness.is_dead_after(write, liveness.location(write, *written)):
            editor.remove([write], "dead-store")
