"""Where the lanes of a vector come from."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from eqcombine.extract.site import Site
from eqcombine.frontend import ops
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.types import I32, I64, MAX_CELLS, Kind, Type, vector
from eqcombine.frontend.values import POISON, UNDEF, Constant, Term, Value, constant, poison, splat
from eqcombine.passes.moves.choices import chooser, chosen, inputs

_REACHES = (64, 2, 1)
"""How many moves to look through. A shuffle has only two sources, so fewer can be better."""
_MAX_DEPTH = 4


class Lane(NamedTuple):
    """One lane of a vector or, with no `number`, a scalar."""

    source: Value
    number: int | None = None

    @property
    def cell(self) -> int | None:
        """Its bits, if it is a constant."""
        return self.source.imm[0] if isinstance(self.source, Constant) else None


def _number(index: Value, of: Value) -> int | None:
    """An index that is constant and within the vector."""
    within = isinstance(index, Constant) and 0 <= index.imm[0] < of.type.lanes
    return index.imm[0] if within else None


def _unmasked(blend: Value, number: int) -> Value | None:
    """For `a & M | b & N`: the one of a and b that the masks let through whole in this lane."""
    if any(each.op != ops.AND or each.args[1].op != ops.CONST for each in blend.args):
        return None
    masks = [each.args[1].imm[number] for each in blend.args]
    whole = blend.type.mask
    return blend.args[masks.index(whole)].args[0] if sorted(masks) == [0, whole] else None


def origin(value: Value, number: int, reach: int) -> Lane:
    for _ in range(reach):
        op, args = value.op, value.args
        if op == ops.SHUFFLEVECTOR:
            picked = args[2].imm[number]
            if picked < 0:
                return Lane(poison(value.type.element))
            side, number = divmod(picked, args[0].type.lanes)
            value = args[side]
        elif op == ops.SELECT and isinstance(args[0], Constant) and args[0].type.lanes:
            value = args[1 if args[0].imm[number] == 1 else 2]
        elif op in (ops.OR, ops.XOR) and (kept := _unmasked(value, number)):
            value = kept
        elif op != ops.INSERTELEMENT or (place := _number(args[2], value)) is None:
            break
        elif place != number:
            value = args[0]
        elif args[1].op == ops.EXTRACTELEMENT and (at := _number(*args[1].args[::-1])) is not None:
            value, number = args[1].args[0], at
        else:
            return Lane(args[1])
    if isinstance(value, Constant):
        return Lane(constant(value.type.element, (value.imm[number],)))
    return Lane(value, number)


def _is_lane_wise(value: Value) -> bool:
    operation = OPERATIONS.get(value.op)
    return (
        operation is not None
        and bool(operation.signature)
        and all(arg.type.lanes == value.type.lanes for arg in value.args[value.op == ops.SELECT :])
    )


def extracted(site: Site) -> Iterator[Value]:
    """The lane from its origin, computed as a scalar as far as that is cheaper."""
    whole, index = site.old.args

    @cache
    def scalar(value: Value, number: int, depth: int) -> Value:
        value, place = origin(value, number, _REACHES[0]) if value.type.lanes else Lane(value)
        if place is None:
            return value
        options: list[Value] = []
        if depth and _is_lane_wise(value):
            args = [scalar(arg, place, depth - 1) for arg in value.args]
            options.append(Term(value.op, value.type.element, args, value.imm, value.flags))
        elif depth and chooser(value, site.flow):
            parts = [scalar(each, place, depth - 1) for each in inputs(value, site.flow)]
            options.append(chosen(value, parts))
        options.append(Term(ops.EXTRACTELEMENT, value.type.element, (value, splat(I64, place))))
        return min(options, key=lambda each: sum(site.needed(each).values()))

    if (number := _number(index, whole)) is not None:
        yield scalar(whole, number, _MAX_DEPTH)
    elif isinstance(index, Constant):
        yield poison(site.old.type)
    elif whole.op == ops.INSERTELEMENT and whole.args[2] is index:
        yield whole.args[1]
    elif len(lanes := {each for each in _lanes(whole, _REACHES[0]) if each.cell != POISON}) == 1:
        yield _scalar(lanes.pop())


def _lanes(value: Value, reach: int) -> list[Lane]:
    return [origin(value, number, reach) for number in range(value.type.lanes)]


def _scalar(lane: Lane) -> Value:
    if lane.number is None:
        return lane.source
    return Term(
        ops.EXTRACTELEMENT, lane.source.type.element, (lane.source, splat(I64, lane.number))
    )


def rebuilt(site: Site) -> Iterator[Value]:
    """The same lanes by fewer moves."""
    old = site.old
    if old.op == ops.INSERTELEMENT and isinstance(old.args[2], Constant):
        if _number(old.args[2], old) is None:
            yield poison(old.type)
    elif old.op == ops.INSERTELEMENT and old.args[1].op == ops.EXTRACTELEMENT:
        yield from old.args[:1] if old.args[1].args == old.args[::2] else ()
    for lanes in dict.fromkeys(tuple(_lanes(old, reach)) for reach in _REACHES):
        yield from _assembled(old.type, _trimmed(lanes, site))
        if any(lane.cell == UNDEF for lane in lanes):
            free = Lane(poison(old.type.element))
            yield from _shuffled(old.type, [free if each.cell == UNDEF else each for each in lanes])


def _trimmed(lanes: Sequence[Lane], site: Site) -> list[Lane]:
    """With each source computed only as far as these lanes of it need."""

    def trim(value: Value, wanted: set[int], depth: int) -> Value:
        lanes = {number: origin(value, number, _REACHES[0]) for number in sorted(wanted)}
        first = next(iter(lanes.values())).source
        if first.type is value.type and all(lane == (first, n) for n, lane in lanes.items()):
            value = first
        if not (depth and value in site.dying and _is_lane_wise(value)):
            return value
        args = [trim(arg, wanted, depth - 1) if arg.type.lanes else arg for arg in value.args]
        same = args == list(value.args)
        return value if same else Term(value.op, value.type, args, value.imm, value.flags)

    wanted: dict[Value, set[int]] = {}
    for source, number in lanes:
        if number is not None:
            wanted.setdefault(source, set()).add(number)
    sources = {source: trim(source, numbers, _MAX_DEPTH) for source, numbers in wanted.items()}
    return [Lane(sources.get(source, source), number) for source, number in lanes]


def _assembled(type_: Type, lanes: Sequence[Lane]) -> Iterator[Value]:
    """A shuffle with scalars inserted after it, or a broadcast of the only scalar."""
    free = Lane(poison(type_.element))
    loose = {n: lane for n, lane in enumerate(lanes) if lane.number is None and lane.cell is None}
    fixed = {n: lane for n, lane in enumerate(lanes) if lane.cell not in (None, POISON)}
    for inserted in [loose, loose | fixed] if fixed else [loose]:
        rest = [free if number in inserted else lane for number, lane in enumerate(lanes)]
        for result in _shuffled(type_, rest):
            for number, lane in sorted(inserted.items()):
                result = Term(ops.INSERTELEMENT, type_, (result, lane.source, splat(I64, number)))
            yield result
    if len(loose) > 1 and len(scalars := set(loose.values())) == 1:
        one = Term(ops.INSERTELEMENT, type_, (poison(type_), scalars.pop().source, splat(I64, 0)))
        yield from _shuffled(
            type_, [Lane(one, 0) if n in loose else each for n, each in enumerate(lanes)]
        )


def _shuffled(type_: Type, lanes: Sequence[Lane]) -> Iterator[Value]:
    """A constant, one of the sources, or one shuffle, if any of these has the lanes."""
    sources = list(dict.fromkeys(lane.source for lane in lanes if lane.cell is None))
    cells = [POISON if lane.cell is None else lane.cell for lane in lanes]
    if not sources:
        yield constant(type_, tuple(cells))
        return
    given = sources[0].type
    constants = list(dict.fromkeys(cell for cell in cells if cell != POISON))
    if (
        any(each.type is not given for each in sources)
        or len(constants) > given.lanes
        or not given.lanes
    ):
        return
    if constants:
        padded = cells if given is type_ else constants + [POISON] * (given.lanes - len(constants))
        sources.append(constant(given, tuple(padded)))
    mask = []
    for place, lane in enumerate(lanes):
        if lane.number is not None:
            mask.append(sources.index(lane.source) * given.lanes + lane.number)
        elif lane.cell == POISON:
            mask.append(POISON)
        else:
            mask.append(given.lanes + (place if given is type_ else constants.index(cells[place])))
    if given is type_ and all(picked in (place, POISON) for place, picked in enumerate(mask)):
        yield sources[0]
    elif len(sources) <= 2:
        operands = [*sources, poison(given)][:2]
        yield Term(
            ops.SHUFFLEVECTOR, type_, (*operands, constant(vector(I32, len(mask)), tuple(mask)))
        )


def lane_wise(site: Site) -> Iterator[Value]:
    """An operation on operands that are shuffled alike runs before the shuffle."""
    old = site.old
    picks = old.op == ops.SELECT and isinstance(old.args[0], Constant)
    if (picks or (old.op in (ops.OR, ops.XOR) and _unmasked(old, 0))) and not old.type.scalable:
        yield from rebuilt(site)
    shuffles = [arg for arg in old.args if arg.op == ops.SHUFFLEVECTOR]
    if not shuffles or not _is_lane_wise(old):
        return
    source, _, mask = shuffles[0].args
    lanes = source.type.lanes
    args: list[Value] = []
    for arg in old.args:
        if isinstance(arg, Constant) and arg.splat is not None and arg.type.lanes:
            args.append(splat(vector(arg.type.element, lanes), arg.splat))
        elif arg in shuffles and arg.args[2] is mask and arg.args[0].type.lanes == lanes:
            args.append(arg.args[0])
        else:
            return
    if max(mask.imm) < lanes:
        inner = Term(old.op, vector(old.type.element, lanes), args, old.imm, old.flags)
        yield Term(ops.SHUFFLEVECTOR, old.type, (inner, poison(inner.type), mask))


def as_integer(site: Site) -> Iterator[Value]:
    """A vector that is read as one integer: a lane of it, or its lanes in reverse."""
    old, (source,) = site.old, site.old.args
    if (
        old.op == ops.BITCAST
        and source.op == ops.SHUFFLEVECTOR
        and source.type is source.args[0].type
    ):
        reverse = {1: ops.BITREVERSE, 8: ops.BSWAP}.get(source.type.bits)
        whole, last = source.args[0], source.type.lanes - 1
        is_reversed = all(n < 0 or n == last - at for at, n in enumerate(source.args[2].imm))
        if reverse and is_reversed and old.type.kind is Kind.INT and last % 2:
            was_integer = whole.op == ops.BITCAST and whole.args[0].type is old.type
            bits = whole.args[0] if was_integer else Term(ops.BITCAST, old.type, (whole,))
            yield Term(reverse, old.type, (bits,))
    shift = 0
    if source.op == ops.LSHR and isinstance(source.args[1], Constant):
        source, shift = source.args[0], source.args[1].imm[0]
    if old.op == ops.TRUNC and source.op == ops.BITCAST and source.args[0].type.lanes:
        (whole,), (number, offset) = source.args, divmod(shift, old.type.bits)
        lanes, spare = divmod(source.type.bits, old.type.bits)
        if not (offset or spare) and 0 <= number < lanes <= MAX_CELLS:
            if whole.type.element is not old.type:
                whole = Term(ops.BITCAST, vector(old.type, lanes), (whole,))
            big_endian = site.flow.function.context.layout.big_endian
            yield _scalar(Lane(whole, lanes - 1 - number if big_endian else number))
