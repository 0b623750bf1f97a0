"""Running nodes on corner cases and random inputs."""

import operator
import random
from collections.abc import Sequence
from functools import lru_cache, reduce
from typing import NamedTuple, TypeVar, cast

import numpy as np

from eqcombine.frontend import ops
from eqcombine.frontend.semantics.algebra import MANTISSA_BITS, Word
from eqcombine.frontend.semantics.arrays import Array, Samples
from eqcombine.frontend.semantics.cells import Cell, Cells, either
from eqcombine.frontend.semantics.dag import MAYBE_POISON, Node, Query
from eqcombine.frontend.semantics.evaluate import Evaluator
from eqcombine.frontend.semantics.known import Known
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.types import Kind, Type

SAMPLES = 256
STREAMS = 61

W = TypeVar("W", bound=Word)


class Simulation:
    """The value of each node on the same samples. Choices take their total value.

    Inputs depend only on the nodes, so a verdict does too.
    """

    def __init__(
        self, nodes: Sequence[Node], big_endian: bool = False, poison: bool = True
    ) -> None:
        self.values: list[Cells] = []
        self.traps: dict[int, Word] = {}
        admitted: list[Word] = [Samples.of([1], 1)]
        evaluator = Evaluator(admitted[0], big_endian)
        constants = {c for node in nodes if node.op == ops.CONST for c in node.imm if c > 1}
        hints = tuple(sorted(constants)[:16])
        for index, node in enumerate(nodes):
            if node.op == ops.VAR:
                cells, inside = _input(node, poison, () if node.known else hints)
                self.values.append(cells)
                admitted += [inside] if inside else []
                continue
            args = [self.values[arg] for arg in node.args]
            self.values.append(evaluator.node(node, args, [nodes[arg] for arg in node.args]))
            if evaluator.trap is not None:
                self.traps[index] = evaluator.trap
        self.admitted = reduce(operator.and_, admitted)
        """The samples in which each variable is what it is known to be."""

    def meeting(self, query: Query) -> Word:
        """The samples in which everything that a query assumes holds."""
        excluded = either(
            ~self.admitted,
            *(self.traps.get(node) for node in query.ran),
            *(cell.poison for node in query.defined for cell in self.values[node]),
            *(
                ~(c.bits | c.poison if c.poison else c.bits)
                for r in query.facts
                for c in self.values[r]
            ),
        )
        assert excluded
        return ~excluded


@lru_cache(maxsize=1 << 10)
def _input(node: Node, poison: bool, hints: tuple[int, ...]) -> tuple[Cells, Word | None]:
    """A variable's samples, and which of them satisfy its `known`, or None if it has none."""
    (number,), known = node.imm, node.known
    cells, outside = [], None
    for lane, scalar in enumerate(node.type.cells):
        stream = (number + 13 * lane) % STREAMS
        bits = inputs(scalar, stream, known)
        if hints and scalar.bits > 1:
            bits = with_hints(bits, hints, stream)
        if known is not None:
            outside = either(outside, ~known.holds(bits))
        spoiled = _poison(stream) if poison and MAYBE_POISON in node.flags else None
        origin = _origin(bits, stream) if scalar.kind is Kind.POINTER else None
        cells.append(Cell(bits, spoiled, origin))
    return cells, outside and ~outside


class Latitude(NamedTuple):
    """What LLVM leaves open in the floats that some nodes compute."""

    nan_bits: bool
    zero_sign: bool

    @staticmethod
    def of(nodes: Sequence[Node]) -> "Latitude":
        computes = any(node.op in OPERATIONS and OPERATIONS[node.op].arithmetic for node in nodes)
        return Latitude(computes, any("nsz" in node.flags for node in nodes))

    def is_open(self, number: Word) -> Word:
        """The samples in which a float could as well have other bits."""
        never = number.const(0, 1)
        nan = number.is_nan() if self.nan_bits else never
        return nan | (number.fabs().is_zero() if self.zero_sign else never)

    def differs(self, scalar: Type, old: Cell, new: Cell) -> Word:
        """The samples in which `new` is poison, or is not a value that `old` could have."""
        differs = old.bits.ne(new.bits)
        if scalar.kind is Kind.FLOAT and self.nan_bits:
            differs &= ~(old.bits.is_nan() & new.bits.is_nan())
        if scalar.kind is Kind.FLOAT and self.zero_sign:
            differs &= ~(old.bits | new.bits).fabs().is_zero()
        if old.origin and new.origin and old.origin is not new.origin:
            differs |= old.origin[0].ne(new.origin[0]) | old.origin[1].ne(new.origin[1])
        return differs | new.poison if new.poison else differs


def survives(query: Query, total: bool = False) -> bool:
    """Whether no sample refutes the query. This can catch a mistake, but proves nothing.

    Undef is not sampled. NaNs are alike if any is computed, and so are zeros under `nsz`.
    With `total` there is no poison, as in the e-graph.
    """
    run = Simulation(query.nodes, query.big_endian)
    if total:
        run.values = [[cell._replace(poison=None) for cell in cells] for cells in run.values]
    latitude, type_ = Latitude.of(query.nodes), query.nodes[query.old].type
    wrong = either(*(run.traps.get(node) for node in query.runs))
    for scalar, old, new in zip(
        type_.cells, run.values[query.old], run.values[query.new], strict=True
    ):
        differs = latitude.differs(scalar, old, new)
        wrong = either(wrong, differs & ~old.poison if old.poison else differs)
    assert wrong
    return not np.count_nonzero(cast(Samples, wrong & run.meeting(query)).array)


def corner_cases(scalar: Type) -> list[int]:
    width, top = scalar.bits, 1 << scalar.bits - 1
    if scalar.kind is not Kind.FLOAT:
        near = [0, 0, 1, 2, 3, -1, -1, -2, top, top - 1, top + 1, top >> 1, width, width - 1]
        return [value & scalar.mask for value in near]
    least = 1 << MANTISSA_BITS[width]
    one, infinity = (top >> 1) - least, top - least
    sizes = [0, 0, 1, least - 1, least, one - least, one, one + 1, one + least, one + least // 2]
    sizes += [infinity - 1, infinity, infinity + 1, infinity + least // 2]
    return sizes + [top | size for size in sizes]


@lru_cache(maxsize=1 << 11)
def inputs(scalar: Type, stream: int, known: Known | None) -> Samples:
    if known is not None:
        return fitted(inputs(scalar, stream, None), known)
    values = _draws(scalar, stream)
    for sample in range(7, SAMPLES, 8):  # Makes variables equal, or nearly, now and then.
        nudge = (0, 0, 0, 1, -1)[values[sample] % 5]
        values[sample] = _common(scalar)[sample] + nudge & scalar.mask
    return Samples.of(values, scalar.bits)


@lru_cache(maxsize=64)
def _common(scalar: Type) -> list[int]:
    return _draws(scalar, STREAMS)


def _draws(scalar: Type, stream: int) -> list[int]:
    """Corner cases, small numbers of either sign, numbers of any length, and any bits at all."""
    source, corners, width = random.Random(stream), corner_cases(scalar), scalar.bits
    values = []
    for _ in range(SAMPLES):
        pick, style = divmod(source.getrandbits(32), 32)
        bits = source.getrandbits(width)
        if style < 12 and width > 1:
            bits = corners[pick % len(corners)]
        elif style < 24:
            bits &= (2 << pick % (width if style >= 16 else min(width, 6))) - 1
            bits = bits if style % 4 else -bits & scalar.mask
        values.append(bits)
    return values


def fitted(bits: W, known: Known) -> W:
    """The samples, most of them adjusted to satisfy `known`."""
    const = bits.const
    by_sign = known.smax - known.smin < known.umax - known.umin
    low, high = (known.smin, known.smax) if by_sign else (known.umin, known.umax)
    moved = bits.urem(const(high - low + 1)) + const(low)
    if known.single:
        moved = const(1).shl(bits.urem(const(known.umax.bit_length() + 1)))
    inside = cast(W, known.holds(bits))
    return inside.choose(bits, moved & const(~known.zeros) | const(known.ones))


@lru_cache(maxsize=64)
def _pattern(stream: int) -> Array:
    source = random.Random(1000 + stream)
    return np.array([source.getrandbits(16) for _ in range(SAMPLES)])


def with_hints(bits: Samples, hints: Sequence[int], stream: int) -> Samples:
    """With a quarter of the samples at or beside the constants of the expression."""
    mask = (1 << bits.width) - 1
    near = Samples.of([n & mask for c in hints for n in (c, c - 1, c + 1, -c, c)], bits.width).array
    array = bits.array.copy()
    array[1::4] = near[_pattern(stream)[1::4] % len(near)]
    return Samples(array, bits.width)


@lru_cache(maxsize=64)
def _poison(stream: int) -> Samples:
    return Samples((_pattern(stream) >> 8 < 12).astype(np.uint64), 1)


def _origin(address: Samples, stream: int) -> tuple[Word, Word]:
    """An object around each address: it does not wrap, and only null's holds address 0."""
    const = address.const
    reach = const(1).shl(const(address.width // 3 + stream % 5))
    first = reach.ult(address).choose(address - reach, const(1))
    last = address.ult(~reach).choose(address + reach, const(-2))
    null = address.is_zero()
    return null.choose(address, first), null.choose(address, last)
