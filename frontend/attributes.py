"""What attributes and metadata promise about a value, and the weights of a branch."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

from eqcombine.frontend import ops
from eqcombine.frontend.context import Context
from eqcombine.frontend.ir import Instruction, Local
from eqcombine.frontend.module import function_symbol
from eqcombine.frontend.syntax import METADATA_KIND, QUOTED, closing, items
from eqcombine.frontend.values import Symbol, Value

FLOAT_CLASSES = {
    "snan": 1, "qnan": 2, "ninf": 4, "nnorm": 8, "nsub": 16, "nzero": 32, "pzero": 64,
    "psub": 128, "pnorm": 256, "pinf": 512, "nan": 3, "inf": 516, "norm": 264, "sub": 144,
    "zero": 96, "all": 1023,
}  # fmt: skip

_ATTACHMENT = re.compile(rf', !({METADATA_KIND}) (!\d+|!\{{[^}}]*\}})|"[^"]*"')
_RANGE = re.compile(r"\brange\(i\d+ (-?\d+), (-?\d+)\)")
_ADDRESS = re.compile(r"inttoptr \(i(\d+) (-?\d+) to ptr\)")
_ALIGN = re.compile(r" align (\d+)")
_NOFPCLASS = re.compile(r" nofpclass\(([a-z ]+)\)")
_NUMBER = re.compile(r"\bi\d+ (-?\d+|true|false)")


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


def attachments(instruction: Instruction) -> dict[str, str]:
    """The metadata of an instruction: `{"prof": "!7"}`."""
    if ", !" not in instruction.text:
        return {}
    return {kind: node for kind, node in _ATTACHMENT.findall(instruction.text) if kind}


def debug_node(instruction: Instruction) -> str:
    """Its `!dbg` node, if any, which only the context of the whole module can look up."""
    return attachments(instruction).get("dbg", "")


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
        alignment = _ALIGN.search(QUOTED.sub("", value.text))
        return Promises(True, value.type.text == "ptr", int(alignment[1]) if alignment else 1)
    if value.op == ops.LOAD:
        return _from_metadata(attachments(value), context)
    if value.op in (ops.CALL, ops.INVOKE) and value.callee:
        declaration = context.definitions.get(value.callee, "")
        words = value.text[len(value.name) + 2 : value.text.index(f"{value.callee}(")]
        if declaration.startswith(("declare", "define")) and f" {value.type.text} @" in declaration:
            words += declaration[: function_symbol(declaration)[1] - len(value.callee)]
        promised = _from_attributes(words)
        if not promised.ranges and ", !range " in value.text:
            return replace(promised, ranges=metadata_promises(value, context).ranges)
        return promised
    return _NONE


def operand_promises(user: Instruction, index: int, header: str, context: Context) -> Promises:
    """What a call, or a `ret` in the function of this header, promises about an operand."""
    if user.op == ops.RET:
        return _from_attributes(header[: header.index("@")])
    span = user.spans[index]
    callee = user.callee or getattr(user.args[-1], "name", "")
    if not (span and callee and f" {callee}(" in user.text):
        return _NONE
    text, start = user.text, user.text.index(f" {callee}(") + len(callee) + 1
    arguments = items(text, start + 1, closing(text, start))
    if index >= len(arguments) or arguments[index][1] != span[1]:
        return _NONE
    words, declaration = text[arguments[index][0] : span[0]], context.definitions.get(callee, "")
    if user.callee and declaration.startswith(("declare", "define")):
        start = function_symbol(declaration)[1]
        declared = items(declaration, start + 1, closing(declaration, start))[index : index + 1]
        words += "".join(f"{declaration[begin:end]} " for begin, end in declared)
    return _from_attributes(words)


def metadata_promises(instruction: Instruction, context: Context) -> Promises:
    return _from_metadata(attachments(instruction), context)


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


def _from_metadata(nodes: dict[str, str], context: Context) -> Promises:
    if not nodes.keys() & {"noundef", "nonnull", "align", "range"}:
        return _NONE
    bounds = _numbers(nodes.get("range", ""), context)
    return Promises(
        noundef="noundef" in nodes,
        nonnull="nonnull" in nodes,
        alignment=max(_numbers(nodes.get("align", ""), context), default=1),
        ranges=tuple(zip(bounds[::2], bounds[1::2], strict=True)),
    )


def _numbers(node: str, context: Context) -> list[int]:
    words = _NUMBER.findall(context.definitions.get(node, node))
    return [int(word == "true") if word.isalpha() else int(word) for word in words]


@dataclass(frozen=True, slots=True)
class Weights:
    """The `!prof` of a branch, switch or select: one unsigned count for each way."""

    counts: tuple[int, ...]
    expected: bool
    """Whether they come from `llvm.expect` and not from a run."""


def branch_weights(instruction: Instruction, context: Context) -> Weights | None:
    """None where there is no evidence, which includes all zeros."""
    if ", !prof " not in instruction.text:
        return None
    node = attachments(instruction).get("prof", "")
    text = context.definitions.get(node, node)
    counts = tuple(count % 2**32 for count in _numbers(node, context))
    if '!"branch_weights"' not in text or not any(counts):
        return None
    return Weights(counts, '!"expected"' in text)
