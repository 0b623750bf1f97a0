"""Making instructions. The writer names them, and spells them from their fields."""

from collections.abc import Mapping, Sequence

from eqcombine.frontend import ops
from eqcombine.frontend.ir import Block, CallSite, Instruction
from eqcombine.frontend.metadata import NO_METADATA, Metadata, only
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.types import UNKNOWN, Type
from eqcombine.frontend.values import Value


def make(value: Value, block: Block, metadata: Metadata = NO_METADATA) -> Instruction:
    """An instruction like `value`, on the same operands, that is not yet listed in its block."""
    new = Instruction("", "", block)
    new.op, new.type, new.imm, new.flags = value.op, value.type, value.imm, value.flags
    new.pure = new.op in OPERATIONS or new.op == ops.PHI
    new.metadata, new.edited = metadata, True
    new.attach(list(value.args))
    return new


def insert(value: Value, anchor: Instruction, metadata: Metadata | None = None) -> Instruction:
    """Put an instruction like `value` before `anchor`, by default with its debug location."""
    new = make(value, anchor.block, only(anchor.metadata, "dbg") if metadata is None else metadata)
    anchor.block.insert(new, anchor)
    return new


def phi(block: Block, type_: Type, inputs: Mapping[Block, Value]) -> Instruction:
    """`inputs` has a value for each predecessor."""
    args = [inputs[source] for source in block.predecessors]
    new = insert(Value(ops.PHI, type_, args), block.instructions[0], NO_METADATA)
    new.incoming = list(block.predecessors)
    return new


def load(type_: Type, pointer: Value, align: int, anchor: Instruction) -> Instruction:
    new = insert(Value(ops.LOAD, type_, [pointer]), anchor)
    new.align = align
    return new


def store(value: Value, pointer: Value, align: int, anchor: Instruction) -> Instruction:
    new = insert(Value(ops.STORE, UNKNOWN, [value, pointer]), anchor)
    new.align = align
    return new


def alloca(allocated: Type, pointer: Type, align: int, anchor: Instruction) -> Instruction:
    """`pointer` is the type of the result, which must be in the default address space."""
    new = insert(Value(ops.ALLOCA, pointer), anchor, NO_METADATA)
    new.allocated, new.align = allocated, align
    return new


def call(
    callee: str, type_: Type | None, args: Sequence[Value], anchor: Instruction
) -> Instruction:
    """A call with no attributes, of an intrinsic or a declared function that is not variadic.
    A `type_` of None stands for `void`."""
    new = insert(Value(ops.CALL, type_ or UNKNOWN, args), anchor)
    result = f" {type_.text if type_ else 'void'} "
    new.callee, new.call = callee, CallSite("", result, (" ",) * len(args), is_complete=True)
    return new
