"""One copy of what several paths do alike: at their start, or before they meet or end."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from math import inf

from eqcombine import policy
from eqcombine.extract.editor import Editor
from eqcombine.frontend import builder, cfg, ops
from eqcombine.frontend.ir import Block, Function, Instruction, Local
from eqcombine.frontend.values import Term, Value, poison
from eqcombine.passes.control.alike import column, keep_common_promises, shape
from eqcombine.passes.control.decisions import Decision, is_decision, is_jump, is_wide

Row = tuple[Instruction, ...]
"""One instruction from each path."""
Column = tuple[Value, ...]
"""One value from each path. Where they differ, the shared code reads a phi."""


def _are_alike(editor: Editor, row: Row) -> bool:
    return len({shape(editor.function, each) for each in row}) == 1


def share_heads(editor: Editor, block: Block) -> bool:
    """Hoist what every target of a decision begins with."""
    arms, changed = list(block.edges), False
    if not is_decision(block) or len(arms) < 2 or any(set(a.predecessors) != {block} for a in arms):
        return False
    if any(editor.function.is_address_taken(arm) for arm in arms):
        return False
    for row in zip(*(list(arm)[:-1] for arm in arms), strict=False):
        kept, *others = row
        is_same = all(each.args == kept.args for each in others) and _are_alike(editor, row)
        if not is_same or not editor.admit(kept, "shared-head"):
            break
        kept.move_before(block.terminator)
        keep_common_promises(editor.function, kept, others)
        for each in others:
            each.replace(kept)
        changed = True
    return _share_decision(editor, block, arms) or changed


def _share_decision(editor: Editor, block: Block, arms: list[Block]) -> bool:
    """Where all arms do nothing but make the same decision, the block makes that in their place."""
    is_same = len({_decision_of(arm) for arm in arms}) == 1
    if not is_same or not editor.admit(block.terminator, "shared-head"):
        return False
    model = arms[0]
    inputs = {phi: phi.input_from(model) for target in model.edges for phi in target.phis()}
    replace(Decision.of(editor.function, model), block=block).write(editor.function, inputs)
    block.terminator.set_metadata("llvm.loop", model.terminator.metadata.get("llvm.loop"))
    for arm in arms:
        cfg.set_unreachable(arm)
    return True


def _decision_of(block: Block) -> Hashable:
    """It is equal for blocks that hold nothing but the same decision."""
    last = block.terminator
    if not is_decision(block) or next(iter(block)) is not last or block in block.edges:
        return block
    inputs = [phi.input_from(block) for target in block.edges for phi in target.phis()]
    hints = [pair for pair in last.metadata.items() if pair[0] != "dbg"]
    return *last.args, *last.cases, *block.successors, *inputs, *hints


def share_tails(editor: Editor, join: Block, is_hot: bool) -> bool:
    """Sink what the jumps to a block end with. If only some of them take part, that costs one more
    jump, for which a hot block has no time under `speed`."""
    if len(join.predecessors) < 2 or join in editor.flow.headers or is_wide(join):
        return False
    changed = False
    for blocks in _grouped(editor, filter(is_jump, join.predecessors)):
        if not (is_hot and editor.costs.weighted) or len(blocks) == len(join.predecessors):
            changed |= _share(editor, blocks, join, is_hot)
    return changed


def share_endings(editor: Editor) -> None:
    """The same for the blocks that return, and for those that end in `unreachable`."""
    for op in (ops.RET, ops.UNREACHABLE):
        blocks = [b for b in editor.function.blocks if b.terminator.op == op and b.predecessors]
        for group in _grouped(editor, blocks):
            _share(editor, group[: policy.EDITED_EDGES], None, is_hot=False)


def _grouped(editor: Editor, blocks: Iterable[Block]) -> list[list[Block]]:
    """By the shape of the last instruction before the terminator."""
    groups: dict[Hashable, list[Block]] = {}
    for block in blocks:
        if last := next(_backwards(block), None):
            groups.setdefault(shape(editor.function, last), []).append(block)
    return [group for group in groups.values() if len(group) > 1]


def _backwards(block: Block) -> Iterator[Instruction]:
    for each in islice(reversed(block.instructions), 1, None):
        if not each.dead and each.op != ops.PHI:
            yield each


def _share(editor: Editor, blocks: list[Block], join: Block | None, is_hot: bool) -> bool:
    function, rows = editor.function, _best_tail(editor, blocks, join, is_hot)
    if not rows or not editor.admit(rows[0][0], "shared-tail"):
        return False
    join = join or _common_ending(function, blocks)
    shared = cfg.split_predecessors(function, join, blocks)
    for row in rows:
        _sink(editor, row, blocks, shared)
    return True


def _common_ending(function: Function, blocks: list[Block]) -> Block:
    """Have blocks that end alike jump to a new one that ends so."""
    ending, model = cfg.new_block(function, blocks[-1]), blocks[0].terminator
    results = [builder.phi(ending, arg.type, {}) for arg in model.args]
    if model.op == ops.RET:
        cfg.set_return(ending, results[0] if results else None)
    for block in blocks:
        cfg.set_jump(block, ending, dict(zip(results, block.terminator.args, strict=True)))
    return ending


def _sink(editor: Editor, row: Row, blocks: list[Block], shared: Block) -> None:
    kept, *others = row
    phis = {tuple(phi.input_from(block) for block in blocks): phi for phi in shared.phis()}
    operands = [column(row, index) for index in range(len(kept.args))]
    first = shared.after_phis()
    assert first
    kept.move_before(first)
    keep_common_promises(editor.function, kept, others)
    for index, values in enumerate(operands):
        if len(set(values)) > 1:
            inputs = dict(zip(blocks, values, strict=True))
            if values not in phis:
                phis[values] = builder.phi(shared, values[0].type, inputs)
            kept.set_operand(index, phis[values])
    for phi in [user for user in kept.users if user.op == ops.PHI and user.block is shared]:
        phi.replace(kept)
    for each in others:
        each.replace(poison(each.type)) if each.users else each.erase()


def _best_tail(editor: Editor, blocks: list[Block], join: Block | None, is_hot: bool) -> list[Row]:
    """The rows to sink, last first: as many as save most, once their phis are paid for.

    Operations alone are left to the e-graph, which can move them through a phi."""
    if join:
        given = [tuple(phi.input_from(block) for block in blocks) for phi in join.phis()]
    else:
        given = [column([b.terminator for b in blocks], 0) for _ in blocks[0].terminator.args]
    prices: dict[Column, float] = {values: 0 for values in given if len(set(values)) > 1}
    # A phi's input is set before the branch to an emptied block, so the hot path would pay for it.
    bars_phis = editor.costs.weighted and (join or blocks[0]).terminator.op == ops.UNREACHABLE
    rows: list[Row] = []
    best, length, saved, phis, has_effect = 0.0, 0, 0.0, len(prices), False
    for row in zip(*map(_backwards, blocks), strict=False):
        if not _are_alike(editor, row) or any(_is_split(row, values) for values in prices):
            break
        rows.append(row)
        prices.pop(row, None)
        for index in range(len(row[0].args)):
            if len(set(values := column(row, index))) > 1:
                price = inf if bars_phis else _price_of_phi(editor, row[0], values, is_hot)
                prices[values] = max(prices.get(values, 0), price)
        saved += (len(blocks) - 1) * editor.costs.cost(row[0])
        gain = saved - sum(prices.values())
        is_shorter = (len(blocks) - 1) * len(rows) >= len(prices) - phis
        has_effect = has_effect or not row[0].pure
        if gain > best and is_shorter and has_effect:
            best, length = gain, len(rows)
    return rows[:length]


def _is_split(row: Row, values: Column) -> bool:
    """Whether a phi would need the row's result on some paths, and another value on the rest."""
    return values != row and any(a is b for a, b in zip(row, values, strict=True))


def _price_of_phi(
    editor: Editor, user: Instruction, values: Sequence[Value], is_hot: bool
) -> float:
    """An argument is moved to its register in any case. A constant or an address that was part of
    its user's machine instruction now takes one of its own, for which neither speed nor a hot
    block has time."""
    if user.op == ops.CALL:
        return 0
    folded = sum(not isinstance(v, Local) or v.op in (ops.GEP, ops.ALLOCA) for v in values)
    if folded and (is_hot or editor.costs.weighted):
        return inf
    return editor.costs.simple * folded + editor.costs.cost(Term(ops.PHI, values[0].type, values))
