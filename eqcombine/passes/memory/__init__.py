"""Copies, stores and loads that need not be made."""

from eqcombine import policy
from eqcombine.extract.editor import Changed, Editor
from eqcombine.frontend.analysis.memory.effects import (
    COPIES,
    action,
    filled,
    is_delicate,
    is_plain_load,
)
from eqcombine.frontend.analysis.memory.liveness import Liveness
from eqcombine.frontend.analysis.memory.scopes import unused_declarations
from eqcombine.passes.memory.coalescing import coalesce
from eqcombine.passes.memory.copies import forward_copy
from eqcombine.passes.memory.joins import join_loads
from eqcombine.passes.memory.merging import merge_loads


def optimize_memory(editor: Editor, changed: Changed) -> None:
    """It always looks at the whole function, since a change anywhere may leave a store dead."""
    instructions, context = editor.function.instructions(), editor.function.context
    for declaration in unused_declarations(instructions, context):
        editor.remove([declaration], "unused-scope")
    loads = list(filter(is_plain_load, instructions))
    if len(loads) < 2 and not any(filled(each, context) for each in instructions if not each.pure):
        return
    liveness = Liveness(editor.flow)
    if is_delicate(editor.function, liveness.effects):
        return
    fills = [each for each in liveness.effects if action(each) in ("memset", *COPIES)]
    for place, copy in enumerate(fills):
        if not copy.dead and action(copy) in COPIES and not coalesce(editor, liveness, copy):
            earlier = fills[max(place - policy.EARLIER_FILLS, 0) : place]
            forward_copy(editor, liveness, copy, earlier)
    join_loads(editor, liveness)
    _remove_dead_stores(editor, liveness)
    merge_loads(editor, loads)  # This comes last, since `liveness` does not know of new loads.


def _remove_dead_stores(editor: Editor, liveness: Liveness) -> None:
    """Later ones go first, since a copy that is dead no longer reads its source."""
    for write in reversed(liveness.effects):
        written = None if write.dead else filled(write, editor.function.context)
        if written and liveness.is_dead_after(write, liveness.location(write, *written)):
            editor.remove([write], "dead-store")
