"""What an instruction may read and write, and what a call may do with its pointers."""

import re
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

from eqcombine.frontend import ops
from eqcombine.frontend.attributes import argument_attributes
from eqcombine.frontend.context import Context
from eqcombine.frontend.ir import Function, Instruction
from eqcombine.frontend.layout import UnsizedError
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.syntax import QUOTED
from eqcombine.frontend.types import UNKNOWN, Type
from eqcombine.frontend.values import FALSE, Constant, Value

_NO_ACCESS = {
    ops.ALLOCA, ops.BR, ops.SWITCH, ops.INDIRECTBR, ops.RET, ops.RESUME, ops.UNREACHABLE,
    ops.LANDINGPAD,
}  # fmt: skip
_ORDERED = frozenset({"volatile", "atomic"})
_INTRINSIC = re.compile(
    r"@llvm\.(?:(memset|memcpy|memmove)(?:\.inline)?\.p\d|(lifetime\.(?:start|end))\.|(assume)$)"
)
_MEMORY = re.compile(r" memory\(([^)]*)\)")
_CAPTURES = re.compile(r" captures\(([^)]*)\)")
_NEVER_WRITES = re.compile(r" (?:readonly |readnone |byval\()")
_NEVER_READS = re.compile(r"^(?!.* byval\().* readnone ")
_WATCHED = re.compile(r" (?:sanitize_\w+|presplitcoroutine) ")
_HIDDEN_READERS = ("@llvm.invariant.start", "@llvm.localescape", "@llvm.gcroot", "@llvm.seh.")

LIFETIME = ("lifetime.start", "lifetime.end")
COPIES = ("memcpy", "memmove")


class Reach(IntEnum):
    """What an access may touch besides the memory that its own pointers lead to."""

    NOTHING = 0
    ESCAPED = 1
    EVERYTHING = 2


class Capture(IntEnum):
    """What others may do with a pointer once an instruction has used it."""

    NOTHING = 0
    READ = 1
    WRITE = 2


@dataclass(frozen=True, slots=True)
class Footprint:
    operands: tuple[int, ...] = ()
    """The operands that it accesses memory through."""
    size: int | None = None
    """How many bytes from the pointer on, or None for any part of the object."""
    reach: Reach = Reach.NOTHING


_BARRIER = Footprint(reach=Reach.EVERYTHING)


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


def filled(instruction: Instruction, context: Context) -> tuple[Value, int] | None:
    """The pointer and the size of a plain write that is sure to set all of those bytes."""
    kind = action(instruction)
    if kind == "store":
        type_ = instruction.args[0].type  # The padding in an aggregate keeps what it held.
        size = None if type_.is_aggregate else stored_size(type_, context)
        return (instruction.args[1], size) if size else None
    size = _length(instruction) if kind == "memset" or kind in COPIES else None
    return (instruction.args[0], size) if size else None


def _length(intrinsic: Instruction) -> int | None:
    length = intrinsic.args[2]
    return length.splat if isinstance(length, Constant) else None


def read_of(instruction: Instruction, context: Context) -> Footprint | None:
    """For an instruction that is not pure. None if it sees nothing that a store could change."""
    if instruction.op in _NO_ACCESS:
        return None
    if is_plain_load(instruction):
        return Footprint((0,), stored_size(instruction.type, context))
    match action(instruction):
        case "memcpy" | "memmove":
            return Footprint((1,), _length(instruction))
        case "store" | "memset" | "lifetime.start" | "lifetime.end" | "assume":
            return None
        case "" if instruction.op in (ops.CALL, ops.INVOKE):
            return _footprint_of_call(instruction, "read", context)
    return _BARRIER


def write_of(instruction: Instruction, context: Context) -> Footprint | None:
    """For an instruction that is not pure. None if it changes nothing that a load could see."""
    if instruction.op in _NO_ACCESS or is_plain_load(instruction):
        return None
    match action(instruction):
        case "store":
            return Footprint((1,), stored_size(instruction.args[0].type, context))
        case "memset" | "memcpy" | "memmove":
            return Footprint((0,), _length(instruction))
        case "lifetime.start" | "lifetime.end":
            return Footprint((0,))
        case "assume":
            return None
        case "" if instruction.op in (ops.CALL, ops.INVOKE):
            return _footprint_of_call(instruction, "write", context)
    return _BARRIER


def always_continues(instruction: Instruction, context: Context) -> bool:
    """False for a call that may unwind, exit or run for ever."""
    if instruction.op not in (ops.CALL, ops.INVOKE) or action(instruction):
        return True
    attributes = _attributes(instruction, context)
    return " nounwind " in attributes and " willreturn " in attributes


def _attributes(call: Instruction, context: Context) -> str:
    own, declared = call.call.attributes, _declaration(call, context)
    return context.attributes(own) + context.attributes(declared)


def returns_twice(call: Instruction, context: Context) -> bool:
    """As `setjmp` does: anything in the function may have run before it returns."""
    if call.op not in (ops.CALL, ops.INVOKE):
        return False
    return " returns_twice " in _attributes(call, context) or call.callee == "@llvm.eh.sjlj.setjmp"


def is_delicate(function: Function, effects: list[Instruction]) -> bool:
    """Whether its writes must stay as they are: a sanitizer watches them, or they matter in ways
    that its blocks and accesses do not show."""
    return bool(_WATCHED.search(function.attributes)) or any(
        each.callee.startswith(_HIDDEN_READERS) or returns_twice(each, function.context)
        for each in effects
    )


def _footprint_of_call(call: Instruction, access: str, context: Context) -> Footprint | None:
    """`access` is "read" or "write"."""
    if returns_twice(call, context) or call.callee.startswith(
        ("@llvm.coro.", "@llvm.stackrestore")
    ):
        return _BARRIER
    declaration = _declaration(call, context)
    own, declared = context.attributes(call.call.attributes), context.attributes(declaration)
    arguments, others = map(min, may_access(own, access), may_access(declared, access))
    if access == "read" and _may_copy_arguments(call, context):
        arguments = True
    if not arguments and not others:
        return None
    # LLVM infers `memory(argmem: ...)` even for a lock, which shows us other threads' writes.
    others |= declaration.startswith("define") and " nosync " not in QUOTED.sub("", declared)
    # An indirect call may not list its constant operands, and a vector's lanes are not followed.
    others |= not call.callee or any("ptr" in arg.type.text[1:] for arg in call.args)
    spared = _NEVER_WRITES if access == "write" else _NEVER_READS
    operands = tuple(
        index
        for index, arg in enumerate(call.args if arguments else ())
        if _may_be_pointer(arg) and not spared.search(parameter_attributes(call, index, context))
    )
    return Footprint(operands, None, Reach.ESCAPED if others else Reach.NOTHING)


def _may_copy_arguments(call: Instruction, context: Context) -> bool:
    """The call itself reads a `byval` argument, whatever the callee does."""
    texts = *call.call.parameters, _declaration(call, context)
    return any(" byval(" in text for text in texts)


def _may_be_pointer(value: Value) -> bool:
    return value.type is UNKNOWN or value.type.text.startswith("ptr")


@lru_cache(maxsize=1 << 10)
def may_access(attributes: str, access: str) -> tuple[bool, bool]:
    """Whether a function may "read" or "write" through its arguments, and whether anything else
    that we can name."""
    stated = _MEMORY.search(QUOTED.sub("", attributes))
    if not stated:
        return True, True
    entries = (entry.rpartition(": ") for entry in stated[1].split(", "))
    allowed = {location: access in ways for location, _, ways in entries}
    default = allowed.get("", False)
    return allowed.get("argmem", default), default or allowed.get("errnomem", False)


def capture(user: Instruction, index: int, context: Context) -> Capture:
    """For a use of a pointer by anything but a GEP, a phi or a select."""
    if user.op == ops.LOAD or (user.op in OPERATIONS and OPERATIONS[user.op].syntax == "compare"):
        return Capture.NOTHING
    if kind := action(user):
        return Capture.WRITE if kind == "store" and not index else Capture.NOTHING
    if user.op not in (ops.CALL, ops.INVOKE):
        return Capture.WRITE
    words = parameter_attributes(user, index, context)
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


def parameter_attributes(call: Instruction, index: int, context: Context) -> str:
    return argument_attributes(call, index, _declaration(call, context))
