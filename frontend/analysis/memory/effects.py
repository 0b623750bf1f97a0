"""What an instruction may write, and what a call may do with the pointers that it is given."""

import re
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

from eqcombine.frontend import ops
from eqcombine.frontend.attributes import argument_attributes
from eqcombine.frontend.context import Context
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.layout import UnsizedError
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.syntax import QUOTED
from eqcombine.frontend.types import UNKNOWN, Type
from eqcombine.frontend.values import FALSE, Constant, Value

_NEVER_WRITE = {
    ops.ALLOCA, ops.BR, ops.SWITCH, ops.INDIRECTBR, ops.RET, ops.RESUME, ops.UNREACHABLE,
    ops.LANDINGPAD,
}  # fmt: skip
_ORDERED = frozenset({"volatile", "atomic"})
_INTRINSIC = re.compile(
    r"@llvm\.(?:(memset|memcpy|memmove)(?:\.inline)?\.p\d|(lifetime\.(?:start|end))\.|(assume)$)"
)
_MEMORY = re.compile(r" memory\(([^)]*)\)")
_CAPTURES = re.compile(r" captures\(([^)]*)\)")
_READS_ONLY = re.compile(r" (?:readonly |readnone |byval\()")


class Reach(IntEnum):
    """What a write may change besides the memory that its own pointers lead to."""

    NOTHING = 0
    ESCAPED = 1
    EVERYTHING = 2


class Capture(IntEnum):
    """What others may do with a pointer once an instruction has used it."""

    NOTHING = 0
    READ = 1
    WRITE = 2


@dataclass(frozen=True, slots=True)
class Write:
    operands: tuple[int, ...] = ()
    """The operands that it writes through."""
    size: int | None = None
    """How many bytes from the pointer on, or None for any part of the object."""
    reach: Reach = Reach.NOTHING


_BARRIER = Write(reach=Reach.EVERYTHING)


def is_plain_load(instruction: Instruction) -> bool:
    return instruction.op == ops.LOAD and not instruction.flags & _ORDERED


def action(instruction: Instruction) -> str:
    """The short name of a plain store or a memory intrinsic; "volatile" for such an intrinsic."""
    if instruction.op == ops.STORE:
        return "" if instruction.flags & _ORDERED else "store"
    if instruction.op != ops.CALL or not (match := _INTRINSIC.match(instruction.callee)):
        return ""
    if match[1] and (instruction.args[3] is not FALSE or len(instruction.args) > 4):
        return "volatile"
    return match[1] or match[2] or match[3]


def stored_size(type_: Type, context: Context) -> int | None:
    try:
        return context.layout.stored_size(type_)
    except UnsizedError:
        return None


def write_of(instruction: Instruction, context: Context) -> Write | None:
    """For an instruction that is not pure. None if it changes nothing that a load could see."""
    if instruction.op in _NEVER_WRITE or is_plain_load(instruction):
        return None
    match action(instruction):
        case "store":
            return Write((1,), stored_size(instruction.args[0].type, context))
        case "memset" | "memcpy" | "memmove":
            length = instruction.args[2]
            return Write((0,), length.splat if isinstance(length, Constant) else None)
        case "lifetime.start" | "lifetime.end":
            return Write((0,))
        case "assume":
            return None
        case "" if instruction.op in (ops.CALL, ops.INVOKE):
            return _write_of_call(instruction, context)
    return _BARRIER


def returns_twice(call: Instruction, context: Context) -> bool:
    """As `setjmp` does: anything in the function may have run before it returns."""
    if call.op not in (ops.CALL, ops.INVOKE):
        return False
    attributes = context.attributes(call.call.attributes)
    attributes += context.attributes(_declaration(call, context))
    return " returns_twice " in attributes or call.callee == "@llvm.eh.sjlj.setjmp"


def _write_of_call(call: Instruction, context: Context) -> Write | None:
    if returns_twice(call, context) or call.callee.startswith("@llvm.coro."):
        return _BARRIER
    declaration = _declaration(call, context)
    own, declared = context.attributes(call.call.attributes), context.attributes(declaration)
    arguments, others = map(min, _may_write(own), _may_write(declared))
    if not arguments and not others:
        return None
    # LLVM infers `memory(argmem: ...)` even for a lock, which shows us other threads' writes.
    others |= declaration.startswith("define") and " nosync " not in QUOTED.sub("", declared)
    # An indirect call may not list its constant operands, and a vector's lanes are not followed.
    others |= not call.callee or any("ptr" in arg.type.text[1:] for arg in call.args)
    operands = tuple(
        index
        for index, arg in enumerate(call.args if arguments else ())
        if _may_be_pointer(arg) and not _READS_ONLY.search(_parameter(call, index, context))
    )
    return Write(operands, None, Reach.ESCAPED if others else Reach.NOTHING)


def _may_be_pointer(value: Value) -> bool:
    return value.type is UNKNOWN or value.type.text.startswith("ptr")


@lru_cache(maxsize=1 << 10)
def _may_write(attributes: str) -> tuple[bool, bool]:
    """Whether it may write through its arguments, and whether anything else that we can name."""
    stated = _MEMORY.search(QUOTED.sub("", attributes))
    if not stated:
        return True, True
    entries = (entry.rpartition(": ") for entry in stated[1].split(", "))
    writes = {location: "write" in access for location, _, access in entries}
    default = writes.get("", False)
    return writes.get("argmem", default), default or writes.get("errnomem", False)


def capture(user: Instruction, index: int, context: Context) -> Capture:
    """For a use of a pointer by anything but a GEP, a phi or a select."""
    if user.op == ops.LOAD or (user.op in OPERATIONS and OPERATIONS[user.op].form == "compare"):
        return Capture.NOTHING
    if kind := action(user):
        return Capture.WRITE if kind == "store" and not index else Capture.NOTHING
    if user.op not in (ops.CALL, ops.INVOKE):
        return Capture.WRITE
    words = _parameter(user, index, context)
    if " byval(" in words:
        return Capture.NOTHING
    stated = (each.replace("read_provenance", "read") for each in _CAPTURES.findall(words))
    return Capture(min((2 if "provenance" in s else "read" in s for s in stated), default=2))


def is_fresh(call: Instruction, context: Context) -> bool:
    """Whether a call returns `noalias` memory, as `malloc` does."""
    texts = call.call.result, _declaration(call, context)
    return any(re.match(r'[^@%("]* noalias ', text) for text in texts)


def _declaration(call: Instruction, context: Context) -> str:
    """The callee's header, unless a bundle may do what its attributes rule out."""
    return "" if call.call.has_bundles else context.header(call.callee)


def _parameter(call: Instruction, index: int, context: Context) -> str:
    return argument_attributes(call, index, _declaration(call, context))
