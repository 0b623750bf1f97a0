"""A branch and a select are two forms of one choice. The cost and the odds decide between them."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction

from eqcombine import policy
from eqcombine.extract.editor import Editor
from eqcombine.extract.terms import may_trap
from eqcombine.frontend import builder, cfg, ops
from eqcombine.frontend.analysis.memory.effects import action
from eqcombine.frontend.attributes import branch_weights
from eqcombine.frontend.ir import Block, Function, Instruction
from eqcombine.frontend.metadata import only
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.types import I1, Kind
from eqcombine.frontend.values import FALSE, TRUE, Term, Value
from eqcombine.passes.control.alike import keep_common_promises
from eqcombine.passes.control.decisions import Decision, body_of, is_decision, is_jump, is_wide
from eqcombine.passes.control.membership import are_one_test

_SELECTED = (Kind.INT, Kind.POINTER, Kind.FLOAT)


# From a branch to selects.


@dataclass(frozen=True, slots=True)
class _Diamond:
    """The two ways of a branch, which meet again at once."""

    ends: tuple[Block, Block]
    """The block from which each way enters the join: a side, or else the branch's own block."""
    sides: list[Block]
    join: Block


def _diamond(editor: Editor, block: Block, owners: set[Block]) -> _Diamond | None:
    """A side is a block that only `owners` lead to, and that ends in a jump."""
    sides = [each for each in block.successors if _is_side(editor, each, owners) and is_jump(each)]
    for chosen in (sides, sides[:1], sides[1:]):
        first, second = (each if each in chosen else block for each in block.successors)
        joins = {each.successors[0] if each in chosen else each for each in block.successors}
        if chosen and len(joins) == 1 and not is_wide(join := joins.pop()):
            return _Diamond((first, second), chosen, join)
    return None


def _is_side(editor: Editor, block: Block, owners: set[Block]) -> bool:
    is_owned = block not in owners and owners.issuperset(block.predecessors)
    return is_owned and not any(block.phis()) and not editor.function.is_address_taken(block)


def _can_speculate(instruction: Instruction) -> bool:
    """Poison is harmless where it is not selected, unless an attribute forbids it."""
    is_total = instruction.op in OPERATIONS and not may_trap(instruction)
    return is_total and "noundef" not in instruction.text and not instruction.pinned


def _price_of_selects(editor: Editor, pairs: Iterable[tuple[Value, Value]]) -> float:
    price = 0.0
    for a, b in dict.fromkeys(pairs):
        if a is not b:
            is_scalar = a.type.kind in _SELECTED and len(a.type.cells) == 1
            select = Term(ops.SELECT, a.type, (TRUE, a, b))
            price += editor.costs.cost(select) if is_scalar else float("inf")
    return price


def _price_of_branch(editor: Editor, decision: Instruction, chance: Fraction) -> float:
    """One that nearly always goes one way is never mispredicted."""
    is_biased = min(chance, 1 - chance) <= policy.PREDICTABLE
    is_cheap = is_biased and "unpredictable" not in decision.metadata
    return editor.costs.simple * (policy.PREDICTED_BRANCH if is_cheap else policy.BRANCH)


def _waste(editor: Editor, body: Iterable[Instruction], chance: Fraction) -> float:
    """Of always running what is needed only with this chance."""
    return sum(map(editor.costs.cost, body)) * float(1 - chance)


def _overwritten_store(block: Block, effects: list[Instruction]) -> Instruction | None:
    """The block's last effect, if that is a store and the only effect after it is another to the
    same place. One store of a select then adds a store to no path."""
    earlier = next((each for each in reversed(body_of(block)) if not each.pure), None)
    if len(effects) != 1 or not earlier or {action(earlier), action(effects[0])} != {"store"}:
        return None
    (old, place), (new, same_place) = earlier.args, effects[0].args
    return earlier if place is same_place and old.type is new.type else None


def _gain_of_flattening(editor: Editor, block: Block, diamond: _Diamond) -> float:
    decision = Decision.of(editor.function, block)
    first, second = diamond.ends
    pairs = [(phi.input_from(first), phi.input_from(second)) for phi in diamond.join.phis()]
    effects = [each for side in diamond.sides for each in body_of(side) if not _can_speculate(each)]
    if effects:
        earlier = _overwritten_store(block, effects)
        if not earlier:
            return -float("inf")
        pairs.append((earlier.args[0], effects[0].args[0]))
    price = _price_of_selects(editor, pairs)
    if len(diamond.join.predecessors) == 2:
        price -= sum(editor.costs.cost(phi) for phi in diamond.join.phis() if phi.type is I1)
    for side in diamond.sides:
        price += _waste(editor, filter(_can_speculate, body_of(side)), decision.chance(side))
    return _price_of_branch(editor, block.terminator, decision.chance(diamond.sides[0])) - price


def flatten(editor: Editor, block: Block) -> bool:
    """Run both sides of a branch, and let selects choose what the phis after it chose."""
    diamond = _diamond(editor, block, {block}) if _is_branch(block) else None
    if not diamond or _gain_of_flattening(editor, block, diamond) < 0:
        return False
    branch = block.terminator
    if not editor.admit(branch, "branch-to-select"):
        return False
    first, second = diamond.ends
    effects = [each for side in diamond.sides for each in body_of(side) if not each.pure]
    earlier = _overwritten_store(block, effects) if effects else None
    for side in diamond.sides:
        _speculate(side, branch)
    if earlier:
        (later,) = effects
        values = [later.args[0], earlier.args[0]][:: 1 if later.block is first else -1]
        earlier.move_before(branch)
        earlier.set_operand(0, _select(branch, *values, before=earlier))
        keep_common_promises(editor.function, earlier, [later])
        later.erase()
    inputs = {
        phi: _select(branch, phi.input_from(first), phi.input_from(second))
        for phi in diamond.join.phis()
    }
    jump = cfg.set_jump(block, diamond.join, inputs)
    for side in diamond.sides:
        jump.metadata = {**only(side.terminator.metadata, "llvm.loop"), **jump.metadata}
        cfg.set_unreachable(side)
    return True


def _is_branch(block: Block) -> bool:
    return is_decision(block) and block.terminator.op == ops.BR and len(block.edges) == 2


def _speculate(side: Block, branch: Instruction) -> None:
    """What runs on every path belongs to no one line of source."""
    for each in body_of(side):
        if each.pure:
            each.move_before(branch)
            each.set_metadata("dbg", None)


def _select(
    branch: Instruction, if_true: Value, if_false: Value, *, before: Instruction | None = None
) -> Value:
    """It runs just as the branch did, so it has the same weights."""
    if if_true is if_false:
        return if_true
    select = Value(ops.SELECT, if_true.type, [branch.args[0], if_true, if_false])
    metadata = only(branch.metadata, "dbg", "prof", "unpredictable")
    return builder.insert(select, before or branch, metadata)


# From two branches to one.


def merge_conditions(editor: Editor, block: Block) -> bool:
    """Join a branch with the next, where both lead to one place. The code generator would only
    part them again, so the two must become one test, or go on to become selects."""
    for way, side in enumerate(block.successors if _is_branch(block) else ()):
        common = block.successors[1 - way]
        if not (_is_branch(side) and common in side.edges and _is_side(editor, side, {block})):
            continue
        if _merging_pays(editor, block, side, common) and editor.admit(
            block.terminator, "merged-conditions"
        ):
            if side.successors[way] is common:
                cfg.invert_branch(editor.function, side)
            _merge(editor.function, block, side, common)
            return True
    return False


def _merging_pays(editor: Editor, block: Block, side: Block, common: Block) -> bool:
    body, first = body_of(side), Decision.of(editor.function, block)
    if not all(map(_can_speculate, body)) or is_wide(common):
        return False
    if ("prof" in block.terminator.metadata) != ("prof" in side.terminator.metadata):
        return False
    if any(phi.input_from(block) is not phi.input_from(side) for phi in common.phis()):
        return False
    reaching = [(each.terminator.args[0], each.successors[0] is common) for each in (block, side)]
    if are_one_test(editor, reaching, body):
        return True
    diamond = _diamond(editor, side, {block, side})
    if not diamond or not all(each.pure for one in diamond.sides for each in body_of(one)):
        return False
    price = editor.costs.simple + _waste(editor, body, first.chance(side))
    saved = _price_of_branch(editor, block.terminator, first.chance(side))
    return min(saved - price, 0) + _gain_of_flattening(editor, side, diamond) >= 0


def _merge(function: Function, block: Block, side: Block, common: Block) -> None:
    """Both branches reach `common` on the same value of their conditions. The select keeps the
    second condition's poison from the branch wherever the first decides."""
    first, second = Decision.of(function, block), Decision.of(function, side)
    direct, onward = (TRUE, FALSE) if block.successors[0] is common else (FALSE, TRUE)
    _speculate(side, block.terminator)
    arms = {direct: direct, onward: second.subject}
    first.subject = _select(block.terminator, arms[TRUE], arms[FALSE])
    first.targets[onward] = other = second.targets[onward]
    if first.counts and second.counts:
        joining = first.counts[onward] * second.chance(common)
        first.counts[direct] += joining
        first.counts[onward] -= joining
        first.expected &= second.expected
    else:
        first.counts = {}
    marks = only(side.terminator.metadata, "llvm.loop", "unpredictable")
    first.write(function, {phi: phi.input_from(side) for phi in other.phis()})
    block.terminator.metadata = {**marks, **block.terminator.metadata}
    cfg.set_unreachable(side)


# From a select to a branch.


def unfold(function: Function, select: Instruction, condition: Value) -> list[Block]:
    """Replace a select by a branch and a phi. Returns the two sides, which are empty."""
    head, join = select.block, cfg.split_block(function, select)
    sides = [cfg.new_block(function, head) for _ in range(2)][::-1]
    for side in sides:
        cfg.set_jump(side, join)
    branch = cfg.set_branch(head, condition, sides[0], sides[1])
    branch.metadata = only(select.metadata, "dbg", "prof", "unpredictable")
    select.replace(builder.phi(join, select.type, dict(zip(sides, select.args[1:], strict=True))))
    return sides


def unfold_dear_selects(editor: Editor) -> None:
    """Branch round work that the weights show to be wasted. The margin keeps `flatten` from
    undoing that."""
    for select in [each for block in editor.flow.order for each in block if each.op == ops.SELECT]:
        if select.args[0].type is not I1 or "unpredictable" in select.metadata or select.pinned:
            continue
        weights = branch_weights(select, editor.function.context)
        if not weights or len(weights.counts) != 2:
            continue
        chances = [Fraction(count, sum(weights.counts)) for count in weights.counts]
        bodies = [_needed_only_by(select, arm) for arm in select.args[1:]]
        waste = sum(_waste(editor, *pair) for pair in zip(bodies, chances, strict=True))
        is_dear = waste > policy.UNFOLD_MARGIN * policy.BRANCH * editor.costs.simple
        # An alloca that left the entry block would no longer have a fixed place in the frame.
        can_split = is_dear and not any(each.op == ops.ALLOCA for each in select.block)
        if can_split and editor.admit(select, "select-to-branch"):
            frozen = builder.insert(Value(ops.FREEZE, I1, select.args[:1]), select)
            for side, body in zip(unfold(editor.function, select, frozen), bodies, strict=True):
                for each in body:
                    each.move_before(side.terminator)


def _needed_only_by(select: Instruction, arm: Value) -> list[Instruction]:
    """The instructions of its block that only this arm reads, in their order."""
    found, pending = {select: None}, [arm] * (select.args.count(arm) == 1)
    while pending and len(found) <= policy.DYING_INSTRUCTIONS:
        each = pending.pop()
        if not isinstance(each, Instruction) or each.op not in OPERATIONS or each in found:
            continue
        is_own = each is arm or each not in select.args
        if is_own and each.block is select.block and each.users.keys() <= found.keys():
            found[each] = None
            pending += each.args
    return sorted(found, key=lambda each: each.position)[:-1]
