"""The operations that are not lane-wise: they move cells, or step a pointer."""

from collections.abc import Callable

from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.cells import Cell, Cells, either, picked
from eqcombine.frontend.semantics.dag import Node
from eqcombine.frontend.types import Type


def member_cells(aggregate: Type, path: tuple[int, ...]) -> slice:
    """The cells that an extractvalue or insertvalue names."""
    start = 0
    for index in path:
        aggregate, offset = aggregate.member(index)
        start += offset
    return slice(start, start + len(aggregate.cells))


def _spoiled(cell: Cell, *conditions: object) -> Cell:
    return cell._replace(poison=either(cell.poison, *conditions))  # type: ignore[arg-type]


def _at(lanes: Cells, index: Cell) -> Cell:
    """The lane at an index, which is poison past the end."""
    bits = index.bits
    result = _spoiled(lanes[0], bits.const(1, 1))
    for position, lane in enumerate(lanes[: 1 << bits.width]):
        result = picked(bits.eq(bits.const(position)), lane, result)
    return _spoiled(result, index.poison)


def _insertelement(vector: Cells, element: Cells, index: Cells) -> Cells:
    bits, limit = index[0].bits, 1 << index[0].bits.width
    outside = ~bits.ult(bits.const(len(vector))) if len(vector) < limit else None
    lanes = [
        picked(bits.eq(bits.const(position)), element[0], lane) if position < limit else lane
        for position, lane in enumerate(vector)
    ]
    return [_spoiled(lane, outside, index[0].poison) for lane in lanes]


def shuffle(left: Cells, right: Cells, mask: tuple[int, ...]) -> Cells:
    lanes = left + right
    return [lanes[i] if i >= 0 else _spoiled(lanes[0], lanes[0].bits.const(1, 1)) for i in mask]


def reshape(cells: Cells, to: Type, big_endian: bool) -> Cells:
    """A bitcast that changes the number of lanes."""
    order = -1 if big_endian else 1
    cells, size = cells[::order], cells[0].bits.width
    like, result = cells[0].bits.const(0, to.bits), []
    for low in range(0, size * len(cells), to.bits):
        bits, poison = like, None
        for position in range(low // size, (low + to.bits - 1) // size + 1):
            part, shift = cells[position].bits, position * size - low
            part = part.lshr(part.const(max(-shift, 0))).resize(like)
            bits |= part.shl(like.const(max(shift, 0)))
            poison = either(poison, cells[position].poison)
        result.append(Cell(bits, poison))
    return result[::order]


def _gep(node: Node, pointer: Cells, *indices: Cells) -> Cells:
    address, poison, origin = pointer[0]
    assert origin
    total = address.const(0)
    for ((index, spoiled, _),), scale in zip(indices, node.imm, strict=True):
        wide, factor = index.signed_resize(address), address.const(scale)
        step, narrowed = wide * factor, index.width > address.width
        moved = address + step
        poison = either(poison, spoiled)
        if "nusw" in node.flags:
            wraps = step.is_negative().choose(address.ult(moved), moved.ult(address))
            sum_wraps = ((total + step ^ total) & (total + step ^ step)).is_negative()
            lost = wide.signed_resize(index).ne(index) if narrowed else None
            poison = either(
                poison, wide.smulo(factor) if scale > 1 else None, wraps, sum_wraps, lost
            )
        if "nuw" in node.flags:
            lost = wide.resize(index).ne(index) if narrowed else None
            poison = either(
                poison, wide.umulo(factor) if scale > 1 else None, moved.ult(address), lost
            )
        if "inbounds" in node.flags:
            first, last = origin
            outside = address.ult(first) | last.ult(address) | moved.ult(first) | last.ult(moved)
            poison = either(poison, outside & ~step.is_zero())
        address, total = moved, total + step
    return [Cell(address, poison, origin)]


def _insertvalue(node: Node, aggregate: Cells, member: Cells) -> Cells:
    cells = list(aggregate)
    cells[member_cells(node.type, node.imm)] = member
    return cells


MOVES: dict[Opcode, Callable[..., Cells]] = {
    ops.GEP: _gep,
    ops.SPLAT: lambda node, scalar: scalar * len(node.type.cells),
    ops.EXTRACTELEMENT: lambda _, vector, index: [_at(vector, index[0])],
    ops.INSERTELEMENT: lambda _, *args: _insertelement(*args),
    ops.INSERTVALUE: _insertvalue,
}
