"""Values, facts and source locations in words."""

import re
from collections.abc import Callable, Collection, Mapping

from frontend.ir import Instruction
from frontend.semantics.known import Known, anything
from frontend.syntax import unescape
from frontend.values import Term, Value

_MAX_DEPTH = 6
_MAX_SCOPES = 32


def expression(
    value: Value, name: Callable[[Value], str], opened: Collection[Value], depth: int = _MAX_DEPTH
) -> str:
    """A value as nested operations, down to those that exist anyway."""
    if not isinstance(value, Term) and not (depth > 0 and value in opened):
        return name(value)
    operands = [expression(arg, name, opened, depth - 1) for arg in value.args]
    if value.op == "within":
        return membership(operands[0], value.imm)
    if value.op == "gep":
        operands[1:] = (
            f"{each} x {scale}" for each, scale in zip(operands[1:], value.imm, strict=True)
        )
    return f"{value.op}({', '.join(operands)})"


def membership(subject: str, known: Known) -> str:
    top = anything(known.width)
    if known.value is not None:
        return f"{subject} is {('false', 'true')[known.value] if known.width == 1 else known.smin}"
    parts = []
    if (known.smin, known.smax) != (top.smin, top.smax):
        parts.append(f"is in {known.smin}..{known.smax}")
    if (known.umin, known.umax) not in ((top.umin, top.umax), (known.smin, known.smax)):
        parts.append(f"is in {known.umin}..{known.umax} unsigned")
    parts += [f"has bits {known.zeros:#x} clear"] * bool(known.zeros)
    parts += [f"has bits {known.ones:#x} set"] * bool(known.ones)
    parts += ["has at most one bit set"] * known.single
    return f"{subject} {', '.join(parts) or 'is anything'}"


def debug_node(instruction: Instruction) -> str:
    found = re.search(r", !dbg (!\d+)", instruction.text)
    return found[1] if found else ""


def source_location(node: str, definitions: Mapping[str, str]) -> str:
    """`file:line:column` for a `!DILocation`; nothing if it has no line."""

    def field(node: str, name: str) -> str:
        found = re.search(rf'[( ]{name}: ("[^"]*"|[^,)]+)', definitions.get(node, ""))
        return found[1] if found else ""

    line, column = field(node, "line"), field(node, "column")
    for _ in range(_MAX_SCOPES):
        if not field(node, "file"):
            node = field(node, "scope")
    file = unescape(field(field(node, "file"), "filename").strip('"')).decode(errors="replace")
    return ":".join(filter(None, [file, line, column])) if line not in ("", "0") else ""
