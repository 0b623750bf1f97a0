"""A peephole for shuffles, inserts and extracts, which follows each lane to where it came from."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from eqcombine import policy
from eqcombine.extract.change import Change
from eqcombine.extract.editor import Editor
from eqcombine.extract.site import Site
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.types import I32, I64, MAX_CELLS, Type, vector
from eqcombine.frontend.values import POISON, Constant, Term, Value, constant, poison, splat


def combine_shuffles(editor: Editor, root: Instruction) -> Iterator[Change]:
    if root.op == ops.EXTRACTELEMENT:
        propose = _extracted
    elif root.op in (ops.SHUFFLEVECTOR, ops.INSERTELEMENT):
        propose = _rebuilt
    elif root.op == ops.TRUNC and not root.type.lanes:
        propose = _lane_of_integer
    elif root.type.lanes and any(arg.op == ops.SHUFFLEVECTOR for arg in root.args):
        propose = _before_shuffle
    else:
        return
    site = editor.site(root)
    for new in sorted(propose(site), key=site.score):
        yield Change(site, new, ["shuffled-lanes"], conjecture=True)


class _Lane(NamedTuple):
    """One lane of a vector or, with no `number`, a scalar."""

    source: Value
    number: int | None = None

    @property
    def cell(self) -> int | None:
        """Its bits, if it is a constant."""
        return self.source.imm[0] if isinstance(self.source, Constant) else None


def _lane_number(move: Value) -> int | None:
    """The index of an insert or an extract, if it is constant and within the vector."""
    index = move.args[-1]
    is_within = isinstance(index, Constant) and 0 <= index.imm[0] < move.args[0].type.lanes
    return index.imm[0] if is_within else None


def _origin(value: Value, number: int, depth: int = policy.SHUFFLE_DEPTHS[0]) -> _Lane:
    for _ in range(depth):
        args = value.args
        if value.op == ops.SHUFFLEVECTOR:
            picked = args[2].imm[number]
            if picked < 0:
                return _Lane(poison(value.type.element))
            side, number = divmod(picked, args[0].type.lanes)
            value = args[side]
        elif value.op != ops.INSERTELEMENT or (written := _lane_number(value)) is None:
            break
        elif written != number:
            value = args[0]
        elif args[1].op == ops.EXTRACTELEMENT and (read := _lane_number(args[1])) is not None:
            value, number = args[1].args[0], read
        else:
            return _Lane(args[1])
    if isinstance(value, Constant):
        return _Lane(constant(value.type.element, (value.imm[number],)))
    return _Lane(value, number)


def is_lane_wise(value: Value) -> bool:
    """Whether each lane is computed from the same lane of its vector operands."""
    if value.op not in OPERATIONS or not OPERATIONS[value.op].signature:
        return False
    return value.op != ops.BITCAST or value.args[0].type.lanes == value.type.lanes


def _extract(whole: Value, number: int) -> Value:
    return Term(ops.EXTRACTELEMENT, whole.type.element, (whole, splat(I64, number)))


def _insert(whole: Value, scalar: Value, number: int) -> Value:
    return Term(ops.INSERTELEMENT, whole.type, (whole, scalar, splat(I64, number)))


def _extracted(site: Site) -> Iterator[Value]:
    """The lane from its origin, computed as a scalar as far as that is cheaper."""

    def scalar(value: Value, number: int, depth: int) -> Value:
        value, lane = _origin(value, number) if value.type.lanes else _Lane(value)
        if lane is None:
            return value
        if not (depth and is_lane_wise(value)):
            return _extract(value, lane)
        args = [scalar(arg, lane, depth - 1) for arg in value.args]
        computed = Term(value.op, value.type.element, args, value.imm, value.flags)
        return min(computed, _extract(value, lane), key=site.score)

    if (number := _lane_number(site.old)) is not None:
        yield scalar(site.old.args[0], number, policy.SCALARIZED_DEPTH)


def _rebuilt(site: Site) -> Iterator[Value]:
    """The same lanes as one shuffle followed by inserts, or as a broadcast of the only scalar."""
    old, type_ = site.old, site.old.type
    unused = _Lane(poison(type_.element))
    origins = (
        tuple(_origin(old, number, depth) for number in range(type_.lanes))
        for depth in policy.SHUFFLE_DEPTHS
    )
    for lanes in dict.fromkeys(origins):
        scalars = {n: each for n, each in enumerate(lanes) if each.number is each.cell is None}
        if result := _shuffled(
            type_, [unused if each in scalars.values() else each for each in lanes]
        ):
            for number, lane in scalars.items():
                result = _insert(result, lane.source, number)
            yield result
        if len(scalars) > 1 and len(distinct := set(scalars.values())) == 1:
            first = _Lane(_insert(poison(type_), distinct.pop().source, 0), 0)
            if result := _shuffled(
                type_, [first if n in scalars else v for n, v in enumerate(lanes)]
            ):
                yield result


def _shuffled(type_: Type, lanes: Sequence[_Lane]) -> Value | None:
    """A constant, a source or one shuffle that has these lanes. None of them is a scalar."""
    sources = list(dict.fromkeys(lane.source for lane in lanes if lane.cell is None))
    cells = tuple(POISON if lane.cell is None else lane.cell for lane in lanes)
    if not sources:
        return constant(type_, cells)
    if any(cell != POISON for cell in cells):
        sources.append(constant(type_, cells))
    given = sources[0].type
    if len(sources) > 2 or any(each.type is not given for each in sources):
        return None
    mask = []
    for place, lane in enumerate(lanes):
        if lane.number is not None:
            mask.append(sources.index(lane.source) * given.lanes + lane.number)
        else:
            mask.append(POISON if lane.cell == POISON else given.lanes + place)
    if given is type_ and all(picked in (place, POISON) for place, picked in enumerate(mask)):
        return sources[0]
    operands = [*sources, poison(given)][:2]
    return Term(ops.SHUFFLEVECTOR, type_, (*operands, constant(vector(I32, len(mask)), (*mask,))))


def _before_shuffle(site: Site) -> Iterator[Value]:
    """An operation on operands that are shuffled alike is done before the shuffle."""
    old = site.old
    source, _, mask = next(arg for arg in old.args if arg.op == ops.SHUFFLEVECTOR).args
    lanes = source.type.lanes
    if not is_lane_wise(old) or max(mask.imm) >= lanes:
        return
    args: list[Value] = []
    for arg in old.args:
        if isinstance(arg, Constant) and arg.splat is not None and arg.type.lanes:
            args.append(splat(vector(arg.type.element, lanes), arg.splat))
        elif (
            arg.op == ops.SHUFFLEVECTOR and arg.args[2] is mask and arg.args[0].type.lanes == lanes
        ):
            args.append(arg.args[0])
        else:
            return
    inner = Term(old.op, vector(old.type.element, lanes), args, old.imm, old.flags)
    yield Term(ops.SHUFFLEVECTOR, old.type, (inner, poison(inner.type), mask))


def _lane_of_integer(site: Site) -> Iterator[Value]:
    """`trunc(lshr(bitcast v, k))` is one lane of the vector `v`."""
    type_, (source,), shift = site.old.type, site.old.args, 0
    if source.op == ops.LSHR and isinstance(source.args[1], Constant):
        source, shift = source.args[0], source.args[1].imm[0]
    if source.op != ops.BITCAST or not source.args[0].type.lanes:
        return
    (whole,), (number, offset) = source.args, divmod(shift, type_.bits)
    lanes, spare = divmod(source.type.bits, type_.bits)
    if not (offset or spare) and 0 <= number < lanes <= MAX_CELLS:
        if whole.type.element is not type_:
            whole = Term(ops.BITCAST, vector(type_, lanes), (whole,))
        is_big_endian = site.flow.function.context.layout.big_endian
        yield _extract(whole, lanes - 1 - number if is_big_endian else number)
