"""What a move is, and the edits that several kinds share."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from eqcombine.frontend import builder, ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.ir import Block, Instruction, Local
from eqcombine.frontend.semantics.operations import INVERSE_COMPARES, OPERATIONS
from eqcombine.frontend.types import Kind
from eqcombine.frontend.values import Constant, Value


class Move(NamedTuple):
    """An edit that gives an equal program, or one with less poison or undefined behaviour."""

    place: str
    """Tells it from the other moves of its kind, in any copy of the function."""
    block: Block
    """Where it matters."""
    make: Callable[[], object]
    extent: int = 0
    """How many uses or cases it bears on, for a kind whose gain grows with them."""


Finder = Callable[[Flow], Iterable[Move]]
"""It is a generator, which checks each move only once those before it may have been made."""


class Use(NamedTuple):
    user: Instruction
    operand: int

    @property
    def point(self) -> Instruction:
        """Where the value must be available. A phi reads at the end of the incoming block."""
        user = self.user
        return user.incoming[self.operand].terminator if user.op == ops.PHI else user


def uses_of(value: Local) -> list[Use]:
    return [Use(user, index) for user in value.users for index in user.indices_of(value)]


def latest_point(uses: Sequence[Use], flow: Flow) -> Instruction:
    """The last instruction before which a definition dominates all of these uses."""
    points = [use.point for use in uses]
    block = points[0].block
    for point in points:
        while not flow.dominates(block, point.block):
            block = flow.idom[block]
    here = (point for point in points if point.block is block)
    return min(here, key=lambda point: point.position, default=block.terminator)


def is_word(value: Value) -> bool:
    """Whether it is one integer or pointer."""
    return value.type.kind in (Kind.INT, Kind.POINTER) and not value.type.lanes


def is_literal(value: Value) -> bool:
    """Whether it is an integer constant or null, and neither poison nor undef."""
    return isinstance(value, Constant) and value.splat is not None and is_word(value)


def is_integer(value: Value) -> bool:
    return is_literal(value) and value.type.kind is Kind.INT


def can_rewire(instruction: Instruction) -> bool:
    """Whether we know every use of it and of its operands. Opaque text may hide some."""
    values = (instruction, *instruction.args)
    return not any(isinstance(each, Local) and each.pinned for each in values)


def branch_condition(block: Block) -> Instruction | None:
    """The operation on which a block branches to one of two others."""
    if block.terminator.op != ops.BR or len(block.edges) != 2:
        return None
    (condition,) = block.terminator.args
    if isinstance(condition, Instruction) and condition.op in OPERATIONS and can_rewire(condition):
        return condition
    return None


def compare_with_constant(block: Block) -> Instruction | None:
    test = branch_condition(block)
    return test if test and test.op in INVERSE_COMPARES and is_integer(test.args[1]) else None


def freeze_for(value: Value, uses: Iterable[Use], anchor: Instruction) -> None:
    """Have these uses read a `freeze` of the value, which the code generator cannot see through.

    `freeze` gives its operand if that is defined, and else one of the values that it stands for.
    """
    redirect(uses, builder.insert(Value(ops.FREEZE, value.type, [value]), anchor))


def redirect(uses: Iterable[Use], value: Value) -> None:
    for user, operand in uses:
        user.set_operand(operand, value)


def is_ordinary_call(user: Instruction) -> bool:
    """An intrinsic, inline assembly or an operand bundle may require a constant or an alloca."""
    return user.call.is_complete and not user.callee.startswith("@llvm.")


def takes_any_address(user: Instruction) -> bool:
    return is_ordinary_call(user) or user.op in (ops.LOAD, ops.STORE, ops.GEP)
