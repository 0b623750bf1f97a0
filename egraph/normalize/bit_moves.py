"""The fewest shifts, casts, swaps and masks that bring the bits of some values to given places."""

from collections.abc import Iterator
from functools import lru_cache

from eqcombine import policy
from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.known import Known
from eqcombine.frontend.types import MAX_WIDTH

Bits = tuple[int, ...]
"""Where each bit of a value comes from, lowest first. An entry is 0, 1, or a number that names one
bit of one source node. An odd name is the complement of the even one below it."""
Step = tuple[Opcode, int]
"""An operation, and its constant operand or else the width of its result."""
Route = tuple[Step, ...]

_SOURCE_SHIFT = (2 * MAX_WIDTH - 1).bit_length() + 1
_NAMED = 1 << _SOURCE_SHIFT - 1


def source_of(bit: int) -> int:
    return bit >> _SOURCE_SHIFT


def _place_of(bit: int) -> int:
    return bit % _NAMED >> 1


@lru_cache(maxsize=1 << 10)
def constant_bits(width: int, value: int) -> Bits:
    return tuple([value >> place & 1 for place in range(width)])


def own_bits(source: int, known: Known) -> Bits:
    start = source << _SOURCE_SHIFT | _NAMED
    names = range(start, start + 2 * known.width, 2)
    if known.value is not None:
        return constant_bits(known.width, known.value)
    if not (fixed := known.zeros | known.ones):
        return tuple(names)
    return tuple([known.ones >> at & 1 if fixed >> at & 1 else n for at, n in enumerate(names)])


def moved(bits: Bits, op: Opcode, number: int) -> Bits:
    """The bits after a shift or a rotate by `number`, a cast to that width, or a reversal."""
    width = len(bits)
    fill = bits[-1:] if op in (ops.ASHR, ops.SEXT) else (0,)
    if op in (ops.ZEXT, ops.SEXT, ops.TRUNC):
        return bits[:number] + fill * (number - width)
    if op in (ops.LSHR, ops.ASHR):
        return bits[number:] + fill * number
    if op in (ops.SHL, ops.FSHL):
        return (fill * number if op == ops.SHL else bits[-number:]) + bits[: width - number]
    if op == ops.BITREVERSE:
        return bits[::-1]
    return tuple(bit for low in range(width - 8, -1, -8) for bit in bits[low : low + 8])


def combined(op: Opcode, left: Bits, right: Bits) -> Bits | None:
    """The bits of an `and`, `or` or `xor`, or None if one of them depends on two source bits."""
    result = []
    neutral, is_xor = op == ops.AND, op == ops.XOR
    for a, b in zip(left, right, strict=True):
        if a < 2 or b < 2 or a ^ b < 2:
            if is_xor:
                result.append(a ^ b)
            else:
                result.append(b if a in (neutral, b) else a if b == neutral else 1 - neutral)
        else:
            return None
    return tuple(result)


def routed(wanted: Bits, sources: dict[int, Known]) -> list[tuple[int, Route]]:
    """For each source, the steps whose results, joined by `or`, have the wanted bits. The list is
    empty if none were found."""
    parts: list[tuple[int, Route]] = []
    for source, known in sources.items():
        base, ones = source << _SOURCE_SHIFT, not parts
        share = [b - base if b > 1 and source_of(b) == source else b == ones == 1 for b in wanted]
        routes = _routes(tuple(share), known)
        if not routes:
            return []
        parts += [(source, route) for route in routes]
    return parts


@lru_cache(maxsize=1 << 12)
def _routes(wanted: Bits, known: Known) -> list[Route]:
    """One route, or else one for each of the few distances that bits move by."""
    source = own_bits(0, known)
    if (route := _route(wanted, source)) is not None:
        return [route]
    offsets = sorted({at - _place_of(bit) for at, bit in enumerate(wanted) if bit > 1})
    if len(offsets) > policy.PROVENANCE_SHIFTS:
        return []
    shares = [
        tuple(
            bit * (at - _place_of(bit) == offset if bit > 1 else offset == offsets[0])
            for at, bit in enumerate(wanted)
        )
        for offset in offsets
    ]
    routes = [route for share in shares if (route := _route(share, source)) is not None]
    return routes if len(routes) == len(shares) else []


def _route(wanted: Bits, source: Bits) -> Route | None:
    found = []
    for start in _starts(wanted, source):
        turned = _followed(source, start)
        for steps in _alignments(wanted, turned):
            if start and _rotates(steps):
                continue
            if (masks := _masks(wanted, _followed(turned, steps))) is not None:
                found.append(start + steps + masks)
        if not start and not all(map(_rotates, found)):
            break
    return min(found, key=lambda route: (len(route), _rotates(route)), default=None)


def _rotates(route: Route) -> bool:
    """A rotate reads its operand twice, which takes a `freeze` if that may be undef."""
    return any(op == ops.FSHL for op, _ in route)


def _followed(bits: Bits, route: Route) -> Bits:
    for step in route:
        bits = moved(bits, *step)
    return bits


def _resize(have: int, width: int, extension: Opcode = ops.ZEXT) -> Route:
    return () if have == width else ((extension if have < width else ops.TRUNC, width),)


def _shift(distance: int, right: Opcode) -> Route:
    return () if not distance else ((ops.SHL, distance) if distance > 0 else (right, -distance),)


def _starts(wanted: Bits, source: Bits) -> Iterator[Route]:
    """The steps that may come before the bits are aligned: none, a byte swap or a bit reversal, or
    moving the highest wanted bit into the sign."""
    yield ()
    have, width = len(source), len(wanted)
    top = max(_place_of(bit) for bit in wanted if bit > 1) + 1
    for op, unit in ((ops.BSWAP, 16), (ops.BITREVERSE, 1)):
        sizes = [size for size in (have, width, top) if size >= top and not size % unit]
        for size in dict.fromkeys(sizes):
            yield (*_resize(have, size), (op, size))
    if top < have:
        yield _shift(have - top, ops.NONE) if top > width or have == width else _resize(have, top)


def _alignments(wanted: Bits, bits: Bits) -> Iterator[Route]:
    """The shifts and casts that put the lowest wanted bit in its place."""
    have, width = len(bits), len(wanted)
    at, lowest = next((at, bit & ~1) for at, bit in enumerate(wanted) if bit > 1)
    if lowest not in bits:
        return
    distance = at - bits.index(lowest)
    distances = [distance, 0, 1 - have] if lowest == bits[-1] else [distance]
    for each in dict.fromkeys(distances):
        for right, extension in (
            (ops.LSHR, ops.ZEXT),
            (ops.ASHR, ops.SEXT),
            (ops.LSHR, ops.SEXT),
            (ops.ASHR, ops.ZEXT),
        ):
            shift, resize = _shift(each, right), _resize(have, width, extension)
            if abs(each) < have:
                yield shift + resize
            if abs(each) < width and resize:
                yield resize + shift
    if distance % have:
        yield ((ops.FSHL, distance % have), *_resize(have, width))


def _masks(wanted: Bits, bits: Bits) -> Route | None:
    """The masks that clear, set and flip bits which are already in their places."""
    cleared = raised = flipped = wrong_constants = 0
    for at, (want, have) in enumerate(zip(wanted, bits, strict=True)):
        if want == have:
            continue
        if want ^ have == 1:
            flipped |= (want > 1) << at
            wrong_constants |= (want < 2) << at
        elif want > 1:
            return None
        if want < 2:
            cleared |= (not want) << at
            raised |= want << at
    if flipped and cleared | raised == wrong_constants:
        return ((ops.XOR, flipped | wrong_constants),)
    if not flipped and cleared and raised and cleared | raised == wrong_constants:
        return ((ops.XOR, wrong_constants),)
    if cleared:
        clear = ops.AND, sum(bool(want) << at for at, want in enumerate(wanted)) & ~raised
        rest = flipped | raised
        return (clear, (ops.XOR if flipped else ops.OR, rest)) if rest else (clear,)
    return tuple(step for step in ((ops.OR, raised), (ops.XOR, flipped)) if step[1])
