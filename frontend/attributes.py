"""What attributes and metadata promise about a value, and the weights of a branch."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

from eqcombine.frontend import ops
from eqcombine.frontend.context import Context
from eqcombine.frontend.ir import Instruction, Local
from eqcombine.frontend.metadata import Weights, numbers, read_weights
from eqcombine.frontend.module import declared_parameters, function_symbol
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.syntax import QUOTED
from eqcombine.frontend.values import Symbol, Value

FLOAT_CLASSES = {
    "snan": 1, "qnan": 2, "ninf": 4, "nnorm": 8, "nsub": 16, "nzero": 32, "pzero": 64,
    "psub": 128, "pnorm": 256, "pinf": 512, "nan": 3, "inf": 516, "norm": 264, "sub": 144,
    "zero": 96, "all": 1023,
}  # fmt: skip

_RANGE = re.compile(r"\brange\(i\d+ (-?\d+), (-?\d+)\)")
_ADDRESS = re.compile(r"inttoptr \(i(\d+) (-?\d+) to ptr\)")
_ALIGN = re.compile(r" align (\d+)")
_NOFPCLASS = re.compile(r" nofpclass\(([a-z ]+)\)")


@dataclass(frozen=True, slots=True)
class Promises:
    """Breaking `noundef` is undefined behaviour. Breaking any other makes the value poison."""

    noundef: bool = False
    nonnull: bool = False
    alignment: int = 1
    ranges: tuple[tuple[int, int], ...] = ()
    """Half-open and possibly wrapping; the value is in one of them."""
    never: int = 0
    """The float classes that it is not in, as `llvm.is.fpclass` numbers them."""


_NONE = Promises()


def promises(value: Value, context: Context) -> Promises:
    """For an argument, a global, or an instruction that is not modelled."""
    if isinstance(value, Symbol):
        if address := _ADDRESS.fullmatch(value.text):
            fits = int(address[1]) == value.type.bits
            return Promises(True, ranges=((int(address[2]), int(address[2]) + 1),) * fits)
        if value.text[0] != "@":
            return _NONE
        definition = QUOTED.sub("", context.definitions.get(value.text, "extern_weak"))
        is_data = not definition.startswith(("declare", "define"))
        alignment = _ALIGN.search(definition) if is_data else None
        strong = not re.search(r"extern_weak|absolute_symbol|\b(alias|ifunc) ", definition)
        return Promises(
            True, strong and value.type.text == "ptr", int(alignment[1]) if alignment else 1
        )
    if not isinstance(value, Local):
        return _NONE
    if not isinstance(value, Instruction):
        return _from_attributes(value.text[: -len(value.name)])
    if value.op == ops.ALLOCA:
        return Promises(True, value.type.text == "ptr", value.align)
    if value.op == ops.LOAD:
        return metadata_promises(value, context)
    if value.op in (ops.CALL, ops.INVOKE) and value.callee:
        words, header = value.call.result, context.header(value.callee)
        if f" {value.type.text} @" in header:
            words += header[: function_symbol(header)[1] - len(value.callee)]
        promised = _from_attributes(words)
        if not promised.ranges and "range" in value.metadata:
            return replace(promised, ranges=metadata_promises(value, context).ranges)
        return promised
    return _NONE


def operand_promises(user: Instruction, index: int, header: str, context: Context) -> Promises:
    """What a call, or a `ret` in the function of this header, promises about an operand."""
    if user.op == ops.RET:
        return _from_attributes(header[: header.index("@")])
    if user.op in OPERATIONS:
        return _NONE
    return _from_attributes(argument_attributes(user, index, context.header(user.callee)))


def argument_attributes(call: Instruction, index: int, header: str) -> str:
    """The attributes of an argument: those at the call, and those in the callee's header."""
    if index >= len(call.call.parameters):
        return ""
    declared = declared_parameters(header)[index : index + 1] if header else ()
    return "".join([QUOTED.sub("", call.call.parameters[index]), *declared])


@lru_cache(maxsize=1 << 10)
def _from_attributes(words: str) -> Promises:
    words = QUOTED.sub("", words)
    alignment, bounds, never = _ALIGN.search(words), _RANGE.search(words), _NOFPCLASS.search(words)
    return Promises(
        noundef=" noundef " in words or " dereferenceable(" in words,
        nonnull=" nonnull " in words or " dereferenceable(" in words,
        alignment=int(alignment[1]) if alignment else 1,
        ranges=((int(bounds[1]), int(bounds[2])),) if bounds else (),
        never=sum(FLOAT_CLASSES[name] for name in never[1].split()) if never else 0,
    )


def metadata_promises(instruction: Instruction, context: Context) -> Promises:
    metadata = instruction.metadata
    if metadata.keys().isdisjoint(("noundef", "nonnull", "align", "range")):
        return _NONE
    bounds = numbers(metadata.get("range", ""), context)
    return Promises(
        noundef="noundef" in metadata,
        nonnull="nonnull" in metadata,
        alignment=max(numbers(metadata.get("align", ""), context), default=1),
        ranges=tuple(zip(bounds[::2], bounds[1::2], strict=True)),
    )


def branch_weights(instruction: Instruction, context: Context) -> Weights | None:
    """Those of a branch, a switch or a select, unless they are missing or all zero."""
    node = instruction.metadata.get("prof")
    return read_weights(node, context) if node else None
