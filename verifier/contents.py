"""The bytes of values: cutting a piece out of what was stored, and joining pieces for a load.

What `memcpy` and `memset` move is raw: it has a size, but no type, and keeps each byte as it is.
"""

from collections.abc import Sequence
from functools import cache

from eqcombine.frontend import ops
from eqcombine.frontend.analysis.memory.effects import stored_size
from eqcombine.frontend.analysis.memory.initializers import is_dense
from eqcombine.frontend.context import Context
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.types import I8, I32, MAX_CELLS, Kind, Type, scalar, vector
from eqcombine.frontend.values import POISON, UNDEF
from eqcombine.verifier.graph import Graph

FILL = Opcode("fill")
"""Raw bytes that all equal the operand."""
BYTES = Opcode("bytes")
"""Raw bytes of the operand, from the offset in `imm` on."""
JOIN = Opcode("join")
"""Its raw operands, one after the other."""


@cache
def raw(size: int | None) -> Type:
    """The type of so many raw bytes, or of a number that is not constant."""
    return scalar(f"raw {'' if size is None else size}", Kind.OTHER, 0)


def is_raw(type_: Type) -> bool:
    return type_.text.startswith("raw ")


def is_bytewise(type_: Type) -> bool:
    """Whether a value of this type is no more than a vector of bytes."""
    return is_dense(type_) and 0 < type_.bits * len(type_.cells) <= 8 * MAX_CELLS


class Contents:
    def __init__(self, graph: Graph, context: Context) -> None:
        self._graph, self._context = graph, context

    def size(self, type_: Type) -> int | None:
        if is_raw(type_):
            return int(type_.text[4:]) if type_.text[4:] else None
        return stored_size(type_, self._context)

    def blank(self, cell: int, type_: Type) -> int:
        """What memory holds if it is all `POISON` or all `UNDEF`."""
        graph = self._graph
        if is_raw(type_):
            return graph.add(FILL, type_, (graph.filled(I8, cell),))
        return graph.filled(type_, cell)

    def filled(self, byte: int, type_: Type) -> int | None:
        """What memory holds if every byte of it is this one."""
        graph = self._graph
        node, size = graph.nodes[byte], self.size(type_)
        if is_raw(type_):
            return graph.add(FILL, type_, (byte,))
        if node.op == ops.CONST and node.imm[0] in (POISON, UNDEF):
            return graph.filled(type_, node.imm[0])
        if is_bytewise(type_) and size:
            return graph.apply(ops.BITCAST, type_, self._shuffle(self._bytes(byte), [0] * size))
        is_null = type_.kind is Kind.POINTER and graph.integer(byte) == 0
        return graph.const(type_, 0) if is_null else None

    def piece(self, value: int, offset: int, type_: Type) -> int | None:
        """The `type_` at an offset in memory that holds a value which is not raw."""
        graph, whole, size = self._graph, self._graph.type(value), self.size(type_) or 0
        if whole is type_ and not offset:
            return value
        if is_raw(type_):
            return graph.add(BYTES, type_, (value,), (offset,))
        if whole.fields:
            return self._of_member(value, offset, type_)
        if not (is_bytewise(whole) and is_bytewise(type_)):
            is_zero = graph.integer(value) == 0 and not whole.bits % 8
            return self.filled(graph.const(I8, 0), type_) if is_zero else None
        if size != self.size(whole):
            value = self._shuffle(self._bytes(value), range(offset, offset + size))
        return graph.apply(ops.BITCAST, type_, value)

    def members(self, aggregate: Type) -> list[tuple[int, Type]]:
        """The offset and type of each member."""
        layout = self._context.layout
        if aggregate.text[0] == "[":
            element = aggregate.fields[0]
            return [(i * layout.size(element), element) for i in range(aggregate.length)]
        return [(layout.offset(aggregate, i), each) for i, each in enumerate(aggregate.fields)]

    def _of_member(self, value: int, offset: int, type_: Type) -> int | None:
        graph, end = self._graph, offset + (self.size(type_) or 0)
        members = self.members(graph.type(value)) if graph.type(value).cells else ()
        for place, (start, member) in enumerate(members):
            if start <= offset and end <= start + (self.size(member) or 0):
                inner = graph.apply(ops.EXTRACTVALUE, member, value, imm=(place,))
                return self.piece(inner, offset - start, type_)
        return None

    def piece_type(self, whole: Type, size: int) -> Type:
        """The type in which to read part of a value that is raw or bytewise."""
        return raw(size) if is_raw(whole) else vector(I8, size)

    def joined(self, pieces: Sequence[int], type_: Type) -> int:
        graph = self._graph
        if is_raw(type_):
            return graph.add(JOIN, type_, tuple(pieces))
        if len(set(pieces)) == 1 and pieces[0] == graph.filled(I8, UNDEF):
            return graph.filled(type_, UNDEF)
        size, done = self.size(type_) or 0, 0
        result = graph.filled(vector(I8, size), POISON)
        for piece in map(self._bytes, pieces):
            count = graph.type(piece).lanes
            wide = self._shuffle(piece, [*range(count), *[POISON] * (size - count)])
            lanes = [*range(done), *range(size, 2 * size - done)]
            result, done = self._shuffle(result, lanes, wide), done + count
        return graph.apply(ops.BITCAST, type_, result)

    def _bytes(self, value: int) -> int:
        type_ = vector(I8, self.size(self._graph.type(value)) or 0)
        return self._graph.apply(ops.BITCAST, type_, value)

    def _shuffle(self, first: int, lanes: Sequence[int], second: int | None = None) -> int:
        graph = self._graph
        other = graph.filled(graph.type(first), POISON) if second is None else second
        mask = graph.add(ops.CONST, vector(I32, len(lanes)), (), tuple(lanes))
        return graph.apply(ops.SHUFFLEVECTOR, vector(I8, len(lanes)), first, other, mask)
