"""Bit provenance: a value whose bits are only moved, masked and flipped is rebuilt directly."""

from collections.abc import Iterator
from functools import reduce

from eqcombine import policy
from eqcombine.egraph.canonical import Canonical
from eqcombine.egraph.normalize.bit_moves import (
    Bits,
    Step,
    combined,
    constant_bits,
    moved,
    own_bits,
    routed,
    source_of,
)
from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.operations import SHIFTS
from eqcombine.frontend.types import Type, integer

_MOVES = frozenset({ops.ZEXT, ops.SEXT, ops.TRUNC, ops.NOT, ops.BSWAP, ops.BITREVERSE})
_MIXES = frozenset({ops.AND, ops.OR, ops.XOR, ops.ADD})
_TRACED = _MOVES | SHIFTS | _MIXES | {ops.FSHL, ops.FSHR, ops.MUL}


def equal_provenance(dag: Canonical, nodes: list[int]) -> Iterator[tuple[int, int]]:
    tracer = _Tracer(dag)
    for node in nodes:
        op, type_, args = dag.nodes[node][:3]
        if op in _TRACED and type_.bits > 1:
            yield from ((node, other) for other in tracer.visit(node, op, args))


class _Tracer:
    def __init__(self, dag: Canonical) -> None:
        self.dag = dag
        self.operations: dict[int, int] = {}
        """For each node that is traced, how many operations it takes in the program."""
        self.bits: dict[int, Bits] = {}
        self.first: dict[tuple[Type, Bits], int] = {}

    def visit(self, node: int, op: Opcode, args: tuple[int, ...]) -> Iterator[int]:
        if not self._is_traceable(op, args):
            return
        written = min(
            1 + sum(self.operations.get(arg, 0) for arg in args), policy.PROVENANCE_OPERATIONS
        )
        if written == 1:
            self.operations[node] = 1
        elif bits := self._read(node):
            self.operations[node], self.bits[node] = written, bits
            yield self.first.setdefault((self.dag.nodes[node].type, bits), node)
            yield from self._rebuilt(node, bits, written)

    def _is_traceable(self, op: Opcode, args: tuple[int, ...]) -> bool:
        dag = self.dag
        constant = dag.values.get(args[-1])
        if op == ops.ADD and constant != 1 << dag.nodes[args[0]].type.bits - 1:
            return (
                dag.known[args[0]].zeros | dag.known[args[1]].zeros == dag.nodes[args[0]].type.mask
            )
        if op in _MIXES:
            return constant is not None or any(arg in self.operations for arg in args)
        if op in _MOVES:
            return True
        return constant is not None and (op != ops.MUL or constant.bit_count() == 1)

    def _of(self, node: int) -> Bits:
        if node not in self.bits:
            known = self.dag.known[node]
            self.bits[node] = (node in self.operations and self._read(node)) or own_bits(
                node, known
            )
        return self.bits[node]

    def _read(self, node: int) -> Bits | None:
        op, type_, args = self.dag.nodes[node][:3]
        bits, width = self._of(args[0]), type_.bits
        if op in _MIXES:
            return combined(ops.XOR if op == ops.ADD else op, bits, self._of(args[1]))
        if op == ops.NOT:
            return combined(ops.XOR, bits, constant_bits(width, -1))
        if op in _MOVES:
            return moved(bits, op, width)
        count = self.dag.values[args[-1]]
        if op in SHIFTS:
            return moved(bits, op, min(count, width))
        if op == ops.MUL:
            return moved(bits, ops.SHL, count.bit_length() - 1)
        start = width - count % width if op == ops.FSHL else count % width
        return (self._of(args[1]) + bits)[start : start + width]

    def _rebuilt(self, node: int, bits: Bits, written: int) -> Iterator[int]:
        """A node with these bits in fewer than `written` operations: an `or` of moved sources."""
        dag, type_ = self.dag, self.dag.nodes[node].type
        sources = sorted({source_of(bit) for bit in set(bits) if bit > 1})
        if not sources:
            yield dag.const(type_, sum(bit << place for place, bit in enumerate(bits)))
        elif len(sources) <= policy.PROVENANCE_SOURCES:
            parts = routed(bits, {source: dag.known[source] for source in sources})
            if parts and sum(len(steps) + 1 for _, steps in parts) <= written:
                built = [reduce(self._step, steps, source) for source, steps in parts]
                yield reduce(lambda a, b: dag.node(ops.OR, type_, a, b), built)

    def _step(self, node: int, step: Step) -> int:
        dag, (op, number) = self.dag, step
        type_ = dag.nodes[node].type
        if op in _MOVES:
            return dag.node(op, type_.with_element(integer(number)), node)
        return dag.node(op, type_, *[node] * (1 + (op == ops.FSHL)), dag.const(type_, number))
