"""The components that terms are built from: typed operations that run on arrays of examples."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import permutations
from typing import NamedTuple, cast

from eqcombine.egraph.analysis.float_classes import EXTREMES, PREDICATES
from eqcombine.egraph.superopt.problem import Expr
from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.arrays import Array, Samples
from eqcombine.frontend.semantics.dag import Node
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.types import I1, Kind, Type

_SAME_TYPE = {
    Kind.INT: (
        ops.ADD, ops.SUB, ops.AND, ops.OR, ops.XOR, ops.SHL, ops.LSHR, ops.ASHR, ops.MUL,
        ops.UMIN, ops.UMAX, ops.SMIN, ops.SMAX, ops.EQ, ops.NE, ops.ULT, ops.ULE, ops.SLT, ops.SLE,
    ),
    Kind.POINTER: (ops.EQ, ops.NE, ops.ULT, ops.ULE),
    Kind.FLOAT: (ops.FNEG, ops.FABS, ops.COPYSIGN, *PREDICATES[1:-1]),
}  # fmt: skip
"""The operations that are always tried on operands of one type."""
_ON_BOOLEANS = (ops.AND, ops.OR, ops.XOR)

_RELATED: dict[Kind, dict[Opcode, set[str]]] = {
    Kind.INT: {
        ops.ABS: {ops.SELECT},
        ops.USUB_SAT: {ops.SELECT, ops.UMAX, ops.UMIN},
        ops.UADD_SAT: {ops.SELECT, ops.UMIN},
    },
    Kind.FLOAT: {
        ops.FADD: {ops.FSUB},
        ops.FSUB: {ops.FADD},
        **{op: {"nnan", *EXTREMES} for op in (ops.MINNUM, ops.MAXNUM)},
        # Many targets need several instructions for these, so no select becomes one.
        **{op: {ops.MINIMUM, ops.MAXIMUM} for op in (ops.MINIMUM, ops.MAXIMUM)},
    },
}
"""Each of these operations is tried where the slice has one of its opcodes or flags."""

_NEVER = frozenset({ops.PTRTOINT, ops.SITOFP, ops.UITOFP, ops.FPTOSI, ops.FPTOUI})
"""The first would expose an address, and the others are slow to simulate."""

INVERSES: dict[Opcode, Callable[[Samples, Samples], Samples]] = {
    ops.ADD: lambda result, left: result - left,
    ops.SUB: lambda result, left: left - result,
    ops.XOR: lambda result, left: result ^ left,
}
"""The right operand that gives a result with a left operand."""
SELECTIVE = frozenset({ops.AND, ops.OR, ops.UMIN, ops.UMAX, ops.SMIN, ops.SMAX})
"""For these, `op(a, b) = t` needs `op(a, t) = t`, so operands can be filtered one at a time."""


class Component(NamedTuple):
    op: Opcode
    type: Type
    operands: tuple[Type, ...]
    scale: int = 0
    """The bytes that a GEP's index counts."""

    @property
    def commutes(self) -> bool:
        return OPERATIONS[self.op].commutes

    def apply(self, *operands: Array) -> Array:
        words = [Samples(bits, t.bits) for bits, t in zip(operands, self.operands, strict=True)]
        if self.scale:
            return (words[0] + words[1] * words[1].const(self.scale)).array
        operation = OPERATIONS[self.op]
        if operation.sized_by_result:
            words.append(words[0].const(0, self.type.bits))
        assert operation.value
        return cast(Samples, operation.value(*words)).array

    @property
    def example(self) -> Expr:
        return self.term(*(Expr(ops.MEMBER, type_) for type_ in self.operands))

    def term(self, *operands: Expr) -> Expr:
        return Expr(self.op, self.type, operands, (self.scale,) if self.scale else ())


def components(types: tuple[Type, ...], nodes: Sequence[Node]) -> list[Component]:
    """The usual operations on these types, and the slice's own. None divides, which could trap."""
    scales = {1}.union(*(node.imm for node in nodes if node.op == ops.GEP))
    found = list(_usual(types, tuple(sorted(scales)[:4])))
    present = {word for node in nodes for word in (node.op, *node.flags)}
    for type_ in types:
        for op, related in () if type_.is_bool else _RELATED.get(type_.kind, {}).items():
            if related & present:
                found.append(_component(op, type_))
    for op, type_, args, _, _, _ in nodes:
        own = OPERATIONS.get(op)
        if own and own.value and own.syntax != "compare" and not own.trap and op not in _NEVER:
            operands = tuple([nodes[arg].type for arg in args])
            if len(args) < 3 and all(each in types for each in (type_, *operands)):
                found.append(Component(op, type_, operands))
    return list(dict.fromkeys(found))


@lru_cache(maxsize=1 << 10)
def _usual(types: tuple[Type, ...], scales: tuple[int, ...]) -> tuple[Component, ...]:
    found = [
        _component(op, type_)
        for type_ in types
        for op in (_ON_BOOLEANS if type_.is_bool else _SAME_TYPE.get(type_.kind, ()))
    ]
    for source, to in permutations(types, 2):
        kinds, same_size = (source.kind, to.kind), source.bits == to.bits
        if kinds == (Kind.INT, Kind.INT):
            casts = (ops.TRUNC,) if to.bits < source.bits else (ops.ZEXT, ops.SEXT)
            found += [Component(op, to, (source,)) for op in casts]
        elif kinds == (Kind.INT, Kind.POINTER) and same_size and not to.lanes:
            found += [Component(ops.GEP, to, (to, source), scale) for scale in scales if scale > 0]
        elif set(kinds) == {Kind.INT, Kind.FLOAT} and same_size:
            found.append(Component(ops.BITCAST, to, (source,)))
    return tuple(found)


def _component(op: Opcode, type_: Type) -> Component:
    operands, result = OPERATIONS[op].signature.split(">")
    result_type = type_.with_element(I1) if result == "b" else type_
    return Component(op, result_type, (type_,) * len(operands))
