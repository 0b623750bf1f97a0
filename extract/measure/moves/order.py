"""Orders that mean nothing in IR, but that break the code generator's ties."""

from collections.abc import Iterator
from functools import partial
from itertools import takewhile

from eqcombine.extract.measure.moves.move import (
    Move,
    branch_condition,
    can_rewire,
    is_integer,
    is_word,
)
from eqcombine.frontend import builder, cfg, ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.ir import Block, Function, Instruction, Local
from eqcombine.frontend.layout import UnsizedError
from eqcombine.frontend.semantics.operations import INVERSE_COMPARES, OPERATIONS
from eqcombine.frontend.types import Kind
from eqcombine.frontend.values import TRUE, Value


def swap_operands(flow: Flow) -> Iterator[Move]:
    for each in flow.function.instructions():
        operation = OPERATIONS.get(each.op)
        commutes = operation and operation.commutes and operation.syntax != "call"
        variables = all(isinstance(arg, Local) and is_word(arg) for arg in each.args)
        if commutes and variables and can_rewire(each):
            yield Move(each.name, each.block, partial(_swap, each))


def _swap(instruction: Instruction) -> None:
    first, second = instruction.args
    instruction.set_operand(0, second)
    instruction.set_operand(1, first)


def rotate_phis(flow: Flow) -> Iterator[Move]:
    """The phis of a block all read at once, so any of them may come first."""
    if cfg.may_restructure(flow.function):
        for block in flow.order:
            for phi in list(block.phis())[1:]:
                yield Move(phi.name, block, partial(_put_first, phi))


def _put_first(phi: Instruction) -> None:
    phi.move_before(phi.block.instructions[0])


def sort_allocas(flow: Flow) -> Iterator[Move]:
    """By uses for each byte, either way, since the slots near one end have short offsets."""
    entry = flow.order[0]
    allocas = list(takewhile(lambda each: each.allocated, entry))

    def density(alloca: Instruction) -> float:
        assert alloca.allocated
        try:
            return len(alloca.users) / max(1, flow.function.context.layout.size(alloca.allocated))
        except UnsizedError:
            return 0

    def arrange(rising: bool) -> None:
        for alloca in sorted(allocas, key=density, reverse=rising):
            alloca.move_before(entry.instructions[0])

    if len(allocas) > 1 and cfg.may_restructure(flow.function):
        yield Move("rising", entry, partial(arrange, rising=True))
        yield Move("falling", entry, partial(arrange, rising=False))


def follow_predecessor(flow: Flow) -> Iterator[Move]:
    """Put a block right after one that leads to it."""
    function = flow.function
    if cfg.may_restructure(function):
        before = dict(zip(function.blocks[1:], function.blocks, strict=False))
        for block, previous in before.items():
            for source in dict.fromkeys(block.predecessors):
                if source not in (block, previous):
                    place = f"{source.name} {block.name}"
                    yield Move(place, block, partial(_put_after, function, block, source))


def _put_after(function: Function, block: Block, source: Block) -> None:
    order = [each for each in function.blocks if each is not block]
    order.insert(order.index(source) + 1, block)
    cfg.reorder_blocks(function, order)


def even_odds(flow: Flow) -> Iterator[Move]:
    """Branch on `not c`. From a test for equality or for a sign, the code generator would guess
    odds, and by those order the blocks and split the edges."""
    for block in flow.order:
        test = branch_condition(block)
        if test and _suggests_odds(test) and set(flow.chances(block).values()) == {0.5}:
            yield Move(block.name, block, partial(_negate, flow.function, block, test))


def _suggests_odds(test: Instruction) -> bool:
    if test.op not in INVERSE_COMPARES:
        return False
    other = test.args[1]
    if other.type.kind is Kind.POINTER:
        return test.op in (ops.EQ, ops.NE)
    return is_integer(other) and other.imm[0] in (0, 1, other.type.mask)


def _negate(function: Function, block: Block, test: Instruction) -> None:
    negation = builder.insert(Value(ops.XOR, test.type, [test, TRUE]), block.terminator)
    cfg.invert_branch(function, block, negation)


def invert_branch(flow: Flow) -> Iterator[Move]:
    """The weights are swapped with the targets."""
    for block in flow.order:
        test = branch_condition(block)
        if test and test.op in INVERSE_COMPARES and len(test.users) == 1:
            yield Move(block.name, block, partial(cfg.invert_branch, flow.function, block))
