"""Bit provenance: a value whose bits are only moved, masked and flipped is rebuilt directly."""

from collections.abc import Iterator
from functools import reduce

from eqcombine.egraph.canonical import Canonical
from eqcombine.egraph.normalize.routes import (
    Bits,
    Step,
    combined,
    constant_bits,
    moved,
    own_bits,
    routed,
    source_of,
)
from eqcombine.frontend.semantics.operations import SHIFTS
from eqcombine.frontend.types import Type, integer

_MOVES = frozenset({"zext", "sext", "trunc", "not", "bswap", "bitreverse"})
_MIXES = frozenset({"and", "or", "xor", "add"})
_TRACED = _MOVES | SHIFTS | _MIXES | {"fshl", "fshr", "mul"}
_MAX_SOURCES, _MAX_OPERATIONS = 4, 64


def equal_provenance(dag: Canonical, rows: list[int]) -> Iterator[tuple[int, int]]:
    """Pairs of equal rows, of which the second may be new."""
    tracer = _Tracer(dag)
    for row in rows:
        op, type_, args, _, _ = dag.rows[row]
        if op in _TRACED and type_.bits > 1:
            yield from ((row, other) for other in tracer.visit(row, op, args) if other != row)


class _Tracer:
    def __init__(self, dag: Canonical) -> None:
        self.dag = dag
        self.operations: dict[int, int] = {}
        """For each row that is traced, how many it takes as it is written."""
        self.bits: dict[int, Bits] = {}
        self.first: dict[tuple[Type, Bits], int] = {}

    def visit(self, row: int, op: str, args: tuple[int, ...]) -> Iterator[int]:
        if not self._is_traceable(op, args):
            return
        written = min(1 + sum(self.operations.get(arg, 0) for arg in args), _MAX_OPERATIONS)
        if written == 1:
            self.operations[row] = 1
        elif bits := self._read(row):
            self.operations[row], self.bits[row] = written, bits
            yield self.first.setdefault((self.dag.rows[row].type, bits), row)
            yield from self._rebuilt(row, bits, written)

    def _is_traceable(self, op: str, args: tuple[int, ...]) -> bool:
        dag = self.dag
        constant = dag.values.get(args[-1])
        if op == "add" and constant != 1 << dag.rows[args[0]].type.bits - 1:
            return (
                dag.known[args[0]].zeros | dag.known[args[1]].zeros == dag.rows[args[0]].type.mask
            )
        if op in _MIXES:
            return constant is not None or any(arg in self.operations for arg in args)
        if op in _MOVES:
            return True
        return constant is not None and (op != "mul" or constant.bit_count() == 1)

    def _of(self, row: int) -> Bits:
        if row not in self.bits:
            known = self.dag.known[row]
            self.bits[row] = (row in self.operations and self._read(row)) or own_bits(row, known)
        return self.bits[row]

    def _read(self, row: int) -> Bits | None:
        op, type_, args, _, _ = self.dag.rows[row]
        bits, width = self._of(args[0]), type_.bits
        if op in _MIXES:
            return combined("xor" if op == "add" else op, bits, self._of(args[1]))
        if op == "not":
            return combined("xor", bits, constant_bits(width, -1))
        if op in _MOVES:
            return moved(bits, op, width)
        count = self.dag.values[args[-1]]
        if op in SHIFTS:
            return moved(bits, op, min(count, width))
        if op == "mul":
            return moved(bits, "shl", count.bit_length() - 1)
        start = width - count % width if op == "fshl" else count % width
        return (self._of(args[1]) + bits)[start : start + width]

    def _rebuilt(self, row: int, bits: Bits, written: int) -> Iterator[int]:
        """From one source, or as the `or` of what each of a few gives."""
        dag, type_ = self.dag, self.dag.rows[row].type
        sources = sorted({source_of(bit) for bit in set(bits) if bit > 1})
        if not sources:
            yield dag.const(type_, sum(bit << place for place, bit in enumerate(bits)))
        elif len(sources) <= _MAX_SOURCES:
            parts = routed(bits, {source: dag.known[source] for source in sources})
            if parts and sum(len(steps) + 1 for _, steps in parts) <= written:
                built = (reduce(self._step, steps, source) for source, steps in parts)
                yield reduce(lambda a, b: dag.node("or", type_, a, b), built)

    def _step(self, row: int, step: Step) -> int:
        dag, (op, number) = self.dag, step
        type_ = dag.rows[row].type
        if op in _MOVES:
            return dag.node(op, type_.with_element(integer(number)), row)
        return dag.node(op, type_, *[row] * (1 + (op == "fshl")), dag.const(type_, number))
