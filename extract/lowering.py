"""The ways in which LLVM can spell the e-nodes of a class."""

from collections.abc import Iterator
from typing import NamedTuple

from eqcombine.egraph.unit import Class, ENode, Saturated
from eqcombine.frontend import ops, types
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.operations import FAST_MATH, OPERATIONS
from eqcombine.frontend.types import Kind, Type, signed
from eqcombine.frontend.values import NO_FLAGS, Constant, Flags, Immediates, splat

_COMPARES = {
    each.alias or (name, False, False): name
    for name, each in OPERATIONS.items()
    if each.syntax == "compare"
}
_FIELDS = {
    field: (name, index)
    for name, each in OPERATIONS.items()
    for index, field in enumerate(each.fields)
    if OPERATIONS[field].syntax == "none"
}
_MAX_SCALE = 1 << 31


class Lowering(NamedTuple):
    """One instruction, or one result of an intrinsic: see `field_of`."""

    op: Opcode
    type: Type
    args: tuple[Class | Constant, ...]
    imm: Immediates = ()
    flags: Flags = NO_FLAGS
    """Those that the e-graph knows to hold."""


class Lowerings:
    def __init__(self, graph: Saturated) -> None:
        self.graph = graph
        self._lowerings: dict[Class, list[Lowering]] = {}
        self._negations = {
            enode.args[0]: (cls, enode.type)  # By congruence there is only one.
            for cls, enodes in graph.enodes.items()
            for enode in enodes
            if enode.op == ops.NOT
        }

    def of(self, cls: Class) -> list[Lowering]:
        lowerings = self._lowerings.get(cls)
        if lowerings is None:
            lowerings = [
                lowering for enode in self._enodes(cls) for lowering in self._spell(cls, enode)
            ]
            if cls in self._negations:
                negation, type_ = self._negations[cls]
                lowerings += self._spell(cls, ENode(ops.NOT, type_, (negation,)))
            lowerings = self._lowerings[cls] = list(dict.fromkeys(lowerings))
        return lowerings

    def inverted(self, select: Lowering) -> Lowering | None:
        """The same select on the negation of its condition, if the e-graph has that."""
        condition, if_true, if_false = select.args
        if condition not in self._negations:
            return None
        return select._replace(args=(self._negations[condition][0], if_false, if_true))

    def _enodes(self, cls: Class, op: Opcode = ops.NONE) -> list[ENode]:
        enodes = self.graph.enodes.get(cls, [])
        return [enode for enode in enodes if enode.op == op] if op else enodes

    def _spell(self, cls: Class, enode: ENode) -> Iterator[Lowering]:
        op, type_, args = enode
        operation = OPERATIONS[op]
        if operation.syntax == "compare":
            yield from self._compares(enode, False)
        elif op == ops.NOT:
            yield Lowering(ops.XOR, type_, (args[0], splat(type_, -1)))
            for inner in self._enodes(args[0]) if type_.is_bool else ():
                if OPERATIONS[inner.op].syntax == "compare":
                    yield from self._compares(inner, True)
        elif op == ops.PTRADD:
            yield from self._geps(enode)
        elif op == ops.SELECT:
            scalars = [each.args[0] for each in self._enodes(args[0], ops.SPLAT)]
            yield from (
                Lowering(op, type_, (condition, *args[1:])) for condition in scalars or args[:1]
            )
        elif op == ops.IS_FPCLASS:
            if args[1] in self.graph.constants:
                mask = splat(types.I32, self.graph.constants[args[1]].imm[0] & 1023)
                yield Lowering(op, type_, (args[0], mask))
        elif op in _FIELDS:
            yield Lowering(op, type_, args)
        elif op != ops.SPLAT:
            flags = self.graph.flags.get((cls, op, args), NO_FLAGS)
            yield Lowering(op, type_, args, (), flags - FAST_MATH)

    def _compares(self, enode: ENode, negated: bool) -> Iterator[Lowering]:
        """With a constant on the right, strictly where that is possible, and also on pointers."""
        op, type_, (a, b) = enode
        constants = self.graph.constants
        swapped = a in constants and not OPERATIONS[op].commutes
        if a in constants:
            a, b = b, a
        name = _COMPARES[op, swapped, negated]
        bound = constants.get(b)
        if bound and name in (ops.UGE, ops.ULE, ops.SGE, ops.SLE):
            step, number = -1 if name[1] == "g" else 1, bound.imm[0]
            flip = 1 << bound.type.bits - 1 if name[0] == "s" else 0
            if 0 <= (number ^ flip) + step <= bound.type.mask:
                name, bound = Opcode(name[:2] + "t"), splat(bound.type, number + step)
        yield Lowering(name, type_, (a, bound or b))
        for left in self._pointers(a):
            if bound:
                pointer = bound.type.with_element(types.pointer(bound.type.bits))
                yield Lowering(name, type_, (left, splat(pointer, bound.imm[0])))
            for right in self._pointers(b) if not bound else ():
                yield Lowering(name, type_, (left, right))

    def _pointers(self, cls: Class) -> list[Class]:
        """The pointers whose whole address this class is."""
        return [
            n.args[0]
            for n in self._enodes(cls, ops.PTRTOINT)
            if n.type.bits == self.graph.pointer_bits
        ]

    def _geps(self, enode: ENode) -> Iterator[Lowering]:
        _, type_, (base, offset) = enode
        constants = self.graph.constants
        yield Lowering(ops.GEP, type_, (base, offset), (1,))
        for product in self._enodes(offset, ops.MUL) if offset not in constants else ():
            for index, factor in (product.args, product.args[::-1]):
                if (
                    factor in constants
                    and 1 < signed(constants[factor].imm[0], type_.bits) < _MAX_SCALE
                ):
                    yield Lowering(ops.GEP, type_, (base, index), constants[factor].imm[:1])


def field_of(op: Opcode, type_: Type, operand: Type) -> tuple[Opcode, Type, int] | None:
    """For an operation that LLVM has only as one result of an intrinsic: the intrinsic, its type,
    and which result."""
    if op not in _FIELDS:
        return None
    name, index = _FIELDS[op]
    other = operand.with_element(types.I32) if operand.kind is Kind.FLOAT and not index else type_
    return name, types.struct((operand, other)), index
