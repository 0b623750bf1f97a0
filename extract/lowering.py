"""The ways in which LLVM can spell the nodes of a class."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from eqcombine.egraph.unit import Class, Node, Saturated
from eqcombine.frontend import types
from eqcombine.frontend.semantics.operations import FAST_MATH, OPERATIONS
from eqcombine.frontend.types import Kind, Type, signed
from eqcombine.frontend.values import NO_FLAGS, Constant, Flags, splat

_COMPARES = {
    each.alias or (name, False, False): name
    for name, each in OPERATIONS.items()
    if each.form == "compare"
}
_FIELDS = {
    field: (name, index)
    for name, each in OPERATIONS.items()
    for index, field in enumerate(each.fields)
    if OPERATIONS[field].form == "none"
}
_MAX_SCALE = 1 << 31


class Form(NamedTuple):
    """One instruction, or one result of an intrinsic: see `field_of`."""

    op: str
    type: Type
    args: tuple[Class | Constant, ...]
    imm: Any = None
    flags: Flags = NO_FLAGS
    """Those that the e-graph knows to hold."""


class Forms:
    def __init__(self, graph: Saturated) -> None:
        self.graph = graph
        self._forms: dict[Class, list[Form]] = {}
        self._negations = {
            node.args[0]: (cls, node.type)  # By congruence there is only one.
            for cls, nodes in graph.nodes.items()
            for node in nodes
            if node.op == "not"
        }

    def of(self, cls: Class) -> list[Form]:
        forms = self._forms.get(cls)
        if forms is None:
            forms = [form for node in self._nodes(cls) for form in self._spell(cls, node)]
            if cls in self._negations:
                negation, type_ = self._negations[cls]
                forms += self._spell(cls, Node("not", type_, (negation,)))
            forms = self._forms[cls] = list(dict.fromkeys(forms))
        return forms

    def _nodes(self, cls: Class, op: str = "") -> list[Node]:
        nodes = self.graph.nodes.get(cls, [])
        return [node for node in nodes if node.op == op] if op else nodes

    def _spell(self, cls: Class, node: Node) -> Iterator[Form]:
        op, type_, args = node
        operation = OPERATIONS[op]
        if operation.form == "compare":
            yield from self._compares(node, False)
        elif op == "not":
            yield Form("xor", type_, (args[0], splat(type_, -1)))
            for inner in self._nodes(args[0]) if type_.is_bool else ():
                if OPERATIONS[inner.op].form == "compare":
                    yield from self._compares(inner, True)
        elif op == "ptradd":
            yield from self._geps(node)
        elif op == "select":
            scalars = [each.args[0] for each in self._nodes(args[0], "splat")]
            yield from (
                Form(op, type_, (condition, *args[1:])) for condition in scalars or args[:1]
            )
        elif op == "is_fpclass":
            if args[1] in self.graph.constants:
                mask = splat(types.I32, self.graph.constants[args[1]].imm[0] & 1023)
                yield Form(op, type_, (args[0], mask))
        elif op in _FIELDS:
            yield Form(op, type_, args)
        elif op != "splat":
            flags = self.graph.flags.get((cls, op, args), NO_FLAGS)
            yield Form(op, type_, args, None, flags - FAST_MATH)

    def _compares(self, node: Node, negated: bool) -> Iterator[Form]:
        """With a constant on the right, strictly where that is possible, and also on pointers."""
        op, type_, (a, b) = node
        constants = self.graph.constants
        swapped = a in constants and not OPERATIONS[op].commutes
        if a in constants:
            a, b = b, a
        name = _COMPARES[op, swapped, negated]
        bound = constants.get(b)
        if bound and name in ("uge", "ule", "sge", "sle"):
            step, number = -1 if name[1] == "g" else 1, bound.imm[0]
            flip = 1 << bound.type.bits - 1 if name[0] == "s" else 0
            if 0 <= (number ^ flip) + step <= bound.type.mask:
                name, bound = name[:2] + "t", splat(bound.type, number + step)
        yield Form(name, type_, (a, bound or b))
        for left in self._pointers(a):
            if bound:
                pointer = bound.type.with_element(types.pointer(bound.type.bits))
                yield Form(name, type_, (left, splat(pointer, bound.imm[0])))
            for right in self._pointers(b) if not bound else ():
                yield Form(name, type_, (left, right))

    def _pointers(self, cls: Class) -> list[Class]:
        """The pointers whose whole address this class is."""
        return [
            n.args[0]
            for n in self._nodes(cls, "ptrtoint")
            if n.type.bits == self.graph.pointer_bits
        ]

    def _geps(self, node: Node) -> Iterator[Form]:
        _, type_, (base, offset) = node
        constants = self.graph.constants
        yield Form("gep", type_, (base, offset), (1,))
        for product in self._nodes(offset, "mul") if offset not in constants else ():
            for index, factor in (product.args, product.args[::-1]):
                if (
                    factor in constants
                    and 1 < signed(constants[factor].imm[0], type_.bits) < _MAX_SCALE
                ):
                    yield Form("gep", type_, (base, index), constants[factor].imm[:1])


def field_of(op: str, type_: Type, operand: Type) -> tuple[str, Type, int] | None:
    """For an operation that LLVM has only as one result of an intrinsic: the intrinsic, its type,
    and which result."""
    if op not in _FIELDS:
        return None
    name, index = _FIELDS[op]
    other = operand.with_element(types.I32) if operand.kind is Kind.FLOAT and not index else type_
    return name, types.struct((operand, other)), index
