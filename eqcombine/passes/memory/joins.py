"""A load whose value is at hand on every edge into its block becomes a phi."""

from eqcombine import policy
from eqcombine.extract.editor import Editor
from eqcombine.frontend import builder, ops
from eqcombine.frontend.analysis.memory import prepare_reuse
from eqcombine.frontend.analysis.memory.aliasing import Location
from eqcombine.frontend.analysis.memory.effects import action, is_plain_load, stored_size
from eqcombine.frontend.analysis.memory.liveness import Liveness
from eqcombine.frontend.ir import Block, Instruction
from eqcombine.frontend.values import Value


def join_loads(editor: Editor, liveness: Liveness) -> None:
    flow = editor.flow
    for load in liveness.effects:
        block = load.block
        is_join = 1 < len(flow.sources[block]) <= policy.JOINED_LOAD_EDGES
        if is_join and is_plain_load(load) and not (load.dead or load.pinned) and load.type.cells:
            _join(editor, liveness, load)


def _join(editor: Editor, liveness: Liveness, load: Instruction) -> None:
    flow, block, pointer = editor.flow, load.block, load.args[0]
    size = stored_size(load.type, editor.function.context)
    location = liveness.location(load, pointer, size)
    # The address must mean the same on the edges, so it may not depend on this block's phis.
    base, top = location.address.base, block.instructions[0]
    is_fixed = flow.available(pointer if location.address.terms else base, top)
    if not size or not is_fixed or any(each not in flow.rank for each in block.predecessors):
        return
    if _search(liveness, location, block, block.index(load)) is not block:
        return
    inputs: dict[Block, Value] = {}
    for source in flow.sources[block]:
        if (value := _value_at_end(editor, liveness, location, source)) is None:
            return
        inputs[source] = value
    if editor.admit(load, "load-on-each-edge"):
        for value in inputs.values():
            if isinstance(value, Instruction) and value.op == ops.LOAD:
                prepare_reuse(value, load)
                editor.numbering.reconsider(value)
        editor.replace(load, builder.phi(block, load.type, inputs))


def _value_at_end(
    editor: Editor, liveness: Liveness, location: Location, block: Block
) -> Value | None:
    for _ in range(policy.JOINED_LOAD_BLOCKS):
        found = _search(liveness, location, block, len(block.instructions))
        if not isinstance(found, Block):
            return found
        if len(editor.flow.sources[block]) != 1:
            break
        (block,) = editor.flow.sources[block]
    return None


def _search(liveness: Liveness, location: Location, block: Block, end: int) -> Value | Block | None:
    """Going up from a place in a block: the value of the location, the block if nothing in it
    matters, or None if the value is unknown or would have to be kept across a call."""
    aliasing, load, address = liveness.aliasing, location.site, location.address
    if end > policy.JOINED_LOAD_SCAN:
        start, outcome = end - policy.JOINED_LOAD_SCAN, None
    else:
        start, outcome = 0, block
    for effect in reversed(block.instructions[start:end]):
        if effect.pure or effect.dead:
            continue
        kind = action(effect)
        if effect is load or (effect.op in (ops.CALL, ops.INVOKE) and not kind):
            return None
        if kind == "store" or is_plain_load(effect):
            value = effect.args[0] if kind else effect
            other = aliasing.addresses.of(effect.args[-1])
            if value.type is load.type and other.is_same(address):
                return value
        if aliasing.may_write(effect, location):
            return None
    return outcome
