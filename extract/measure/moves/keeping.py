"""Keeping a constant or an address in a register, or making do without a constant."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from eqcombine.extract.measure.moves.move import (
    Move,
    Use,
    branch_condition,
    compare_with_constant,
    freeze_for,
    is_integer,
    is_literal,
    is_ordinary_call,
    is_word,
    latest_point,
    redirect,
    takes_any_address,
    uses_of,
)
from eqcombine.frontend import builder, ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.ir import Block, Instruction, Local
from eqcombine.frontend.types import integer
from eqcombine.frontend.values import Symbol, Value, splat

_CONSTANT_READERS = (ops.STORE, ops.PHI, ops.SELECT)
_ARITHMETIC = (ops.ADD, ops.MUL, ops.AND, ops.OR, ops.XOR, ops.EQ, ops.NE, ops.ULT, ops.UGT)
_SINKS = (ops.STORE, ops.RET)
_LOGIC = (ops.AND, ops.OR, ops.SELECT)
_MANY_USES = 4
_SHORT_IMMEDIATE = 64
_REGISTER_BITS = 32


def keep_address(flow: Flow) -> Iterator[Move]:
    """Compute an address once, where the code generator would fold it into each access."""
    for each in flow.function.instructions():
        if each.op == ops.GEP and is_word(each) and not each.pinned and len(each.users) > 1:
            uses = uses_of(each)
            if any(use.user.block is not each.block for use in uses):
                yield _freezing(each.name, each, uses, flow)


def keep_alloca(flow: Flow) -> Iterator[Move]:
    """Intrinsics such as lifetime markers must name the alloca itself."""
    for each in flow.order[0]:
        if each.allocated and not each.pinned:
            uses = [use for use in uses_of(each) if takes_any_address(use.user)]
            if len(uses) >= _MANY_USES:
                yield _freezing(each.name, each, uses, flow)


def keep_global(flow: Flow) -> Iterator[Move]:
    def wanted(user: Instruction, value: Value) -> bool:
        return isinstance(value, Symbol) and "@" in value.text and takes_any_address(user)

    for symbol, uses in _uses_by_value(flow, wanted).items():
        if is_word(symbol) and len({use.user.block for use in uses}) > 1:
            yield _freezing(repr(symbol), symbol, uses, flow)


def keep_constant(flow: Flow) -> Iterator[Move]:
    """The code generator takes a `bitcast` to the same type as a request for a register."""

    def wanted(user: Instruction, value: Value) -> bool:
        if not is_integer(value) or value.type.bits < _REGISTER_BITS:
            return False
        if user.op in _ARITHMETIC:
            return _SHORT_IMMEDIATE <= value.imm[0] <= value.type.mask - _SHORT_IMMEDIATE
        return is_ordinary_call(user) or (user.op in _CONSTANT_READERS)

    def keep(constant: Value, uses: Sequence[Use]) -> None:
        copy = Value(ops.BITCAST, constant.type, [constant])
        redirect(uses, builder.insert(copy, latest_point(uses, flow)))

    for constant, uses in _uses_by_value(flow, wanted).items():
        if len(uses) > 1:
            block = latest_point(uses, flow).block
            yield Move(repr(constant), block, partial(keep, constant, uses))


def keep_condition(flow: Flow) -> Iterator[Move]:
    """Compute a condition as one bit, where the code generator would split or repeat it."""
    for block in flow.order:
        condition = branch_condition(block)
        if condition and (condition.op in _LOGIC or condition.block is not block):
            yield _freezing(block.name, condition, uses_of(condition), flow)


def preset_phi(flow: Flow) -> Iterator[Move]:
    """Set a constant that several edges give to a phi once, before they part."""
    for block in flow.order:
        for phi in block.phis():
            for constant in dict.fromkeys(filter(is_literal, phi.args)):
                uses = [Use(phi, operand) for operand in phi.indices_of(constant)]
                if len({use.point for use in uses}) > 1:
                    yield _freezing(f"{phi.name} {constant!r}", constant, uses, flow)


def pass_tested_value(flow: Flow) -> Iterator[Move]:
    """On an edge where a branch has found `x == c`, give phis `x` for `c`."""
    for block, equal, value, constant in _equalities(flow):
        if uses := _phi_uses(constant, block, equal):
            yield Move(block.name, equal, partial(redirect, uses, value))


def reuse_tested_value(flow: Flow) -> Iterator[Move]:
    """The same in the block that only that edge leads to, and on the edges that leave it."""
    for _, block, value, constant in _equalities(flow):
        if len(block.predecessors) == 1:
            readers = (each for each in block if is_ordinary_call(each) or each.op in _SINKS)
            uses = [Use(each, operand) for each in readers for operand in each.indices_of(constant)]
            uses += [use for join in block.edges for use in _phi_uses(constant, block, join)]
            if uses:
                yield Move(block.name, block, partial(redirect, uses, value))


def _equalities(flow: Flow) -> Iterator[tuple[Block, Block, Value, Value]]:
    """Each edge on which a variable equals a constant, and the two.

    Had the variable been poison, or undef in any bit, the branch would have been undefined
    behaviour. Equal pointers may differ in provenance, so this is for integers only.
    """
    for block in flow.order:
        test = compare_with_constant(block)
        if test and test.op in (ops.EQ, ops.NE) and isinstance(test.args[0], Local):
            yield block, block.successors[test.op == ops.NE], test.args[0], test.args[1]


def _phi_uses(value: Value, source: Block, join: Block) -> list[Use]:
    uses = (Use(phi, operand) for phi in join.phis() for operand in phi.indices_of(value))
    return [use for use in uses if use.point is source.terminator]


def shift_out_bound(flow: Flow) -> Iterator[Move]:
    """`x < 2^k` is `x >> k == 0`, which needs no register for the bound."""
    for block in flow.order:
        test = compare_with_constant(block)
        if test and test.op in (ops.ULT, ops.UGT):
            bound = test.args[1].imm[0] + (test.op == ops.UGT)
            if bound.bit_count() == 1 and 1 < bound <= test.args[0].type.mask:
                yield Move(block.name, block, partial(_shift_out, test, bound.bit_length() - 1))


def _shift_out(test: Instruction, bits: int) -> None:
    value = test.args[0]
    if value.type.bits < _REGISTER_BITS:
        value = builder.insert(Value(ops.ZEXT, integer(_REGISTER_BITS), [value]), test)
    high = builder.insert(Value(ops.LSHR, value.type, [value, splat(value.type, bits)]), test)
    hidden = builder.insert(Value(ops.FREEZE, high.type, [high]), test)
    op = ops.EQ if test.op == ops.ULT else ops.NE
    test.replace(builder.insert(Value(op, test.type, [hidden, splat(high.type, 0)]), test))


def _freezing(place: str, value: Value, uses: Sequence[Use], flow: Flow) -> Move:
    """An address or a condition is frozen where it is computed. The rest are frozen as late as can
    be, and each use is then spared making them anew."""
    anchor, extent = latest_point(uses, flow), len(uses)
    if isinstance(value, Instruction) and value.pure:
        anchor, extent = anchor if anchor.block is value.block else value.block.terminator, 0
    return Move(place, anchor.block, partial(freeze_for, value, uses, anchor), extent)


def _uses_by_value(
    flow: Flow, wanted: Callable[[Instruction, Value], bool]
) -> dict[Value, list[Use]]:
    uses = defaultdict(list)
    for user in flow.function.instructions():
        for operand, value in enumerate(user.args):
            if not isinstance(value, Local) and wanted(user, value):
                uses[value].append(Use(user, operand))
    return uses
