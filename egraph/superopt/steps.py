"""The operations that terms are built from, on the types of one window."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import permutations
from typing import NamedTuple, cast

from eqcombine.egraph.superopt.problem import Expr
from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.arrays import Array, Samples
from eqcombine.frontend.semantics.dag import Node
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.types import I1, Kind, Type

_ON_ONE_TYPE = {
    "bool": "and or xor",
    Kind.INT: "add sub and or xor shl lshr ashr mul umin umax smin smax eq ne ult ule slt sle",
    Kind.POINTER: "eq ne ult ule",
    Kind.FLOAT: "fneg fabs foeq fone folt fogt fole foge ford fueq fune fult fugt fule fuge funo",
}
_IF_RELATED = {
    Kind.INT: {"abs": "select", "usub_sat": "select umax umin", "uadd_sat": "select umin"},
    Kind.FLOAT: {"fadd": "fsub", "fsub": "fadd", "copysign": "select"},
}
"""Operations that are tried in a window that has one of some others, as its own always are."""

_UNTRIED = frozenset({ops.PTRTOINT, ops.SITOFP, ops.UITOFP, ops.FPTOSI, ops.FPTOUI})
"""One would expose an address, and the others are simulated a sample at a time."""

INVERSES: dict[Opcode, Callable[[Samples, Samples], Samples]] = {
    ops.ADD: lambda result, left: result - left,
    ops.SUB: lambda result, left: left - result,
    ops.XOR: lambda result, left: result ^ left,
}
SELECTIVE = frozenset({ops.AND, ops.OR, ops.UMIN, ops.UMAX, ops.SMIN, ops.SMAX})
"""Those for which `op(a, b) = t` needs `op(a, t) = t`."""


class Step(NamedTuple):
    op: Opcode
    type: Type
    operands: tuple[Type, ...]
    scale: int = 0
    """Of a GEP's index."""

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


def steps(types: tuple[Type, ...], nodes: Sequence[Node]) -> list[Step]:
    """No step divides, since that could trap."""
    scales = {1}.union(*(node.imm for node in nodes if node.op == ops.GEP))
    found, present = list(_usual(types, tuple(sorted(scales)[:4]))), {node.op for node in nodes}
    for type_ in types:
        for op, related in () if type_.is_bool else _IF_RELATED.get(type_.kind, {}).items():
            if not present.isdisjoint(related.split()):
                found.append(_step(Opcode(op), type_))
    for op, type_, args, _, _, _ in nodes:
        own = OPERATIONS.get(op)
        if own and own.value and own.form != "compare" and not own.trap and op not in _UNTRIED:
            operands = tuple([nodes[arg].type for arg in args])
            if len(args) < 3 and all(each in types for each in (type_, *operands)):
                found.append(Step(op, type_, operands))
    return list(dict.fromkeys(found))


@lru_cache(maxsize=1 << 10)
def _usual(types: tuple[Type, ...], scales: tuple[int, ...]) -> tuple[Step, ...]:
    found = [
        _step(Opcode(op), type_)
        for type_ in types
        for op in _ON_ONE_TYPE.get("bool" if type_.is_bool else type_.kind, "").split()
    ]
    for source, to in permutations(types, 2):
        kinds, same_size = (source.kind, to.kind), source.bits == to.bits
        if kinds == (Kind.INT, Kind.INT):
            casts = (ops.TRUNC,) if to.bits < source.bits else (ops.ZEXT, ops.SEXT)
            found += [Step(op, to, (source,)) for op in casts]
        elif kinds == (Kind.INT, Kind.POINTER) and same_size and not to.lanes:
            found += [Step(ops.GEP, to, (to, source), scale) for scale in scales if scale > 0]
        elif set(kinds) == {Kind.INT, Kind.FLOAT} and same_size:
            found.append(Step(ops.BITCAST, to, (source,)))
    return tuple(found)


def _step(op: Opcode, type_: Type) -> Step:
    operands, result = OPERATIONS[op].signature.split(">")
    return Step(op, type_.with_element(I1) if result == "b" else type_, (type_,) * len(operands))
