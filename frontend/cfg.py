"""Edits of blocks and edges. Each keeps predecessors, phis, uses and debug records in step.

Ask `may_restructure` first, and call `Flow.rebuild` afterwards. It is for the caller to see that
behaviour stays, and that each value still dominates its uses: see `cloning.repair_uses`. A pure
instruction that loses its last user to one of these edits is erased.
"""

from collections.abc import Collection, Mapping, Sequence

from eqcombine.frontend import builder, ops
from eqcombine.frontend.attributes import branch_weights
from eqcombine.frontend.ir import PADS, Block, Function, Instruction
from eqcombine.frontend.metadata import Weights, only
from eqcombine.frontend.semantics.operations import INVERSE_COMPARES
from eqcombine.frontend.types import UNKNOWN
from eqcombine.frontend.values import TRUE, Value, poison

Inputs = Mapping[Instruction, Value]
"""The value for each phi of a block that an edit adds an edge to. A phi that is left out keeps
what it already takes from the edge's source."""
NO_INPUTS: Inputs = {}


def may_restructure(function: Function) -> bool:
    """Whether blocks and instructions may change their order. The writer must then rename
    numbered values and blocks, which it cannot do for one that opaque text refers to."""
    fixed = [each.name for each in function.locals.values() if each.pinned]
    fixed += [block.name for block in function.blocks if function.is_address_taken(block)]
    return not any(name[1:].isdigit() for name in fixed)


def new_block(function: Function, after: Block) -> Block:
    """An empty block that ends in `unreachable`."""
    block = Block(function.fresh_name())
    block.fill([builder.make(Value(ops.UNREACHABLE, UNKNOWN), block)])
    function.blocks.insert(function.blocks.index(after) + 1, block)
    return block


def set_jump(block: Block, target: Block, inputs: Inputs = NO_INPUTS) -> Instruction:
    """End a block with an unconditional branch, in place of its terminator."""
    return _terminate(block, Value(ops.BR, UNKNOWN), [target], None, inputs)


def set_branch(
    block: Block,
    condition: Value,
    if_true: Block,
    if_false: Block,
    weights: Weights | None = None,
    inputs: Inputs = NO_INPUTS,
) -> Instruction:
    branch = Value(ops.BR, UNKNOWN, [condition])
    return _terminate(block, branch, [if_true, if_false], weights, inputs)


def set_switch(
    block: Block,
    value: Value,
    default: Block,
    cases: Mapping[Value, Block],
    weights: Weights | None = None,
    inputs: Inputs = NO_INPUTS,
) -> Instruction:
    targets = [default, *cases.values()]
    switch = _terminate(block, Value(ops.SWITCH, UNKNOWN, [value]), targets, weights, inputs)
    switch.cases = list(cases)
    return switch


def set_return(block: Block, value: Value | None) -> Instruction:
    return _terminate(block, Value(ops.RET, UNKNOWN, [value] if value else []), [], None, {})


def set_unreachable(block: Block) -> Instruction:
    return _terminate(block, Value(ops.UNREACHABLE, UNKNOWN), [], None, {})


def _terminate(
    block: Block, like: Value, targets: Sequence[Block], weights: Weights | None, inputs: Inputs
) -> Instruction:
    """The new terminator keeps the old one's location, and while it branches, its loop's hints."""
    old = block.terminator
    kept = only(old.metadata, "dbg", "llvm.loop") if targets else only(old.metadata, "dbg")
    new = builder.make(like, block, {**kept, "prof": weights.node()} if weights else kept)
    new.position, new.records = old.position, old.records
    block.instructions[-1] = block.terminator = new
    set_successors(block, targets, inputs)
    old.erase()
    return new


def set_successors(block: Block, targets: Sequence[Block], inputs: Inputs = NO_INPUTS) -> None:
    """Give a terminator other targets, one for each that it has."""
    before = block.edges
    block.link(targets)
    block.terminator.edited = True
    dropped: list[Value] = []
    for target in before | block.edges:
        count = len(block.edges.get(target, ()))
        for phi in target.phis():
            if count != len(before.get(target, ())) or phi in inputs:
                pairs = list(zip(phi.args, phi.incoming, strict=True))
                own = [value for value, source in pairs if source is block]
                added = [(inputs.get(phi) or own[0], block)] * count if count else []
                phi.set_inputs([pair for pair in pairs if pair[1] is not block] + added)
                dropped += own
    for value in dropped:
        if isinstance(value, Instruction) and value.unused:
            value.erase()


def redirect(source: Block, old: Block, new: Block, inputs: Inputs = NO_INPUTS) -> None:
    """Make every edge from `source` to `old` lead to `new`. Weights stay with their edges."""
    set_successors(source, [new if each is old else each for each in source.successors], inputs)


def invert_branch(function: Function, block: Block, negation: Value | None = None) -> None:
    """Negate the condition of a conditional branch, and swap its targets and its weights."""
    branch = block.terminator
    (condition,) = branch.args
    branch.set_operand(0, negation or _negation(condition, branch))
    if isinstance(condition, Instruction) and condition.unused:
        condition.erase()
    set_successors(block, block.successors[::-1])
    if weights := branch_weights(branch, function.context):
        branch.set_metadata("prof", Weights(weights.counts[::-1], weights.expected).node())


def _negation(condition: Value, branch: Instruction) -> Value:
    if condition.op == ops.XOR and condition.args[1] is TRUE:
        return condition.args[0]
    inverse = INVERSE_COMPARES.get(condition.op)
    if inverse and isinstance(condition, Instruction):
        compare = Value(inverse, condition.type, condition.args, flags=condition.flags)
        return builder.insert(compare, condition)
    return builder.insert(Value(ops.XOR, condition.type, [condition, TRUE]), branch)


def split_block(function: Function, first: Instruction) -> Block:
    """Move an instruction that is no phi or pad, and all after it, to a new block. The rest of
    its block then jumps there. An alloca that leaves the entry block this way becomes dynamic."""
    head, tail = first.block, new_block(function, first.block)
    index = head.index(first)
    moved = head.instructions[index:]
    jump = builder.make(Value(ops.BR, UNKNOWN), head, only(first.metadata, "dbg"))
    head.fill([*head.instructions[:index], jump])
    tail.fill(moved)
    _pass_edges(head, tail)
    head.link([tail])
    return tail


def can_split_edge(source: Block, target: Block) -> bool:
    first = next(each for each in target if each.op != ops.PHI)
    unwinds = first.op in PADS or first.op == ops.CATCHSWITCH
    return not unwinds and source.terminator.op in (ops.BR, ops.SWITCH, ops.INVOKE)


def split_edge(function: Function, source: Block, target: Block) -> Block:
    """Put a new block on the edges from `source` to `target`."""
    middle = new_block(function, source)
    jump = set_jump(middle, target, {phi: phi.input_from(source) for phi in target.phis()})
    jump.metadata = only(source.terminator.metadata, "dbg")
    redirect(source, target, middle)
    return middle


def split_predecessors(function: Function, block: Block, sources: Sequence[Block]) -> Block:
    """Put one new block on the edges from all these sources, with the phis that they need."""
    middle = new_block(function, sources[-1])
    inputs = {phi: {source: phi.input_from(source) for source in sources} for phi in block.phis()}
    jump = set_jump(middle, block, {phi: poison(phi.type) for phi in inputs})
    jump.metadata = only(sources[-1].terminator.metadata, "dbg")
    for source in sources:
        source.link([middle if each is block else each for each in source.successors])
        source.terminator.edited = True
    for phi, values in inputs.items():
        differ = len(set(values.values())) > 1
        joined = builder.phi(middle, phi.type, values) if differ else values[sources[0]]
        others = zip(phi.args[:-1], phi.incoming[:-1], strict=True)
        phi.set_inputs([*(pair for pair in others if pair[1] not in values), (joined, middle)])
    return middle


def can_merge(function: Function, block: Block) -> bool:
    """Whether the only way into a block is an unconditional branch from another."""
    if len(block.predecessors) != 1 or function.is_address_taken(block):
        return False
    (source,) = block.predecessors
    jumps = source.terminator.op == ops.BR and not source.terminator.args
    return jumps and source is not block and not any(phi.pinned for phi in block.phis())


def merge_into_predecessor(function: Function, block: Block) -> None:
    (source,) = block.predecessors
    fold_phis(block)
    source.terminator.erase()
    for instruction in block.instructions:
        instruction.block, instruction.position = source, source.instructions[-1].position + 1
        source.instructions.append(instruction)
    source.terminator = block.terminator
    source.link([])
    _pass_edges(block, source)
    block.fill([builder.make(Value(ops.UNREACHABLE, UNKNOWN), block)])
    function.blocks.remove(block)


def fold_phis(block: Block) -> None:
    """Replace each phi of a block that has one predecessor by its input."""
    for phi in block.phis():
        phi.replace(poison(phi.type) if phi.args[0] is phi else phi.args[0])


def _pass_edges(old: Block, new: Block) -> None:
    """Make the edges that leave `old` leave `new`, which now holds their terminator."""
    for target in old.edges:
        for phi in target.phis():
            phi.incoming = [new if each is old else each for each in phi.incoming]
            phi.edited = True
    successors = old.successors
    old.link([])
    new.link(successors)


def remove_blocks(function: Function, blocks: Collection[Block]) -> None:
    """Remove blocks that no other block leads to. What still reads their values reads poison."""
    for block in blocks:
        set_successors(block, [])
    for block in blocks:
        for instruction in reversed(block.instructions):
            if instruction.dead:
                continue
            if instruction.users:
                instruction.replace(poison(instruction.type))
            else:
                instruction.erase()
    gone = set(blocks)
    function.blocks = [block for block in function.blocks if block not in gone]


def unreachable_blocks(function: Function) -> list[Block]:
    """The blocks that no path reaches. A block must stay, with all that it leads to, if its
    address is taken or opaque text may refer to one of its values."""
    kept = [
        block
        for block in function.blocks
        if block is function.blocks[0]
        or function.is_address_taken(block)
        or any(each.pinned for each in block.instructions)
    ]
    reached = set(kept)
    for block in kept:
        kept += [target for target in block.edges if target not in reached]
        reached.update(block.edges)
    return [block for block in function.blocks if block not in reached]


def reorder_blocks(function: Function, order: Sequence[Block]) -> None:
    assert order[0] is function.blocks[0] and len(order) == len(function.blocks)
    function.blocks = list(order)
