"""Sets of the values of one integer: unions of intervals, and patterns of bits.

A set is only ever asked about a value of which something is `Known`, and may say anything of the
numbers that this value cannot be.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from eqcombine import policy
from eqcombine.frontend.semantics.known import Known

Span = tuple[int, int]
"""A range of numbers, with both its ends."""


class Intervals(NamedTuple):
    """The spans are in unsigned order, and do not touch."""

    width: int
    spans: tuple[Span, ...] = ()

    def __invert__(self) -> Intervals:
        starts = [0, *(high + 1 for _, high in self.spans)]
        ends = [*(low - 1 for low, _ in self.spans), (1 << self.width) - 1]
        gaps = zip(starts, ends, strict=True)
        return Intervals(self.width, tuple([(low, high) for low, high in gaps if low <= high]))

    def __and__(self, other: Intervals) -> Intervals:
        common = [(max(a, c), min(b, d)) for a, b in self.spans for c, d in other.spans]
        return Intervals(self.width, tuple([(low, high) for low, high in common if low <= high]))

    def has(self, value: int) -> bool:
        return any(low <= value <= high for low, high in self.spans)

    def moved(self, by: int) -> Intervals:
        return spanning(self.width, [(low + by, high + by) for low, high in self.spans])


class Masked(NamedTuple):
    """The numbers with `x & mask == bits` or, if not `equal`, all the others."""

    width: int
    mask: int
    bits: int
    equal: bool = True

    def __invert__(self) -> Masked:
        return Masked(self.width, self.mask, self.bits, not self.equal)

    def has(self, value: int) -> bool:
        return (value & self.mask == self.bits) == self.equal


ValueSet = Intervals | Masked


def spanning(width: int, spans: Iterable[Span]) -> Intervals:
    """The whole numbers of these spans, modulo 2 to the width."""
    top, parts = (1 << width) - 1, list[Span]()
    for low, high in spans:
        start = low & top
        end = start + min(high - low, top)
        if low <= high:
            parts += [(start, end)] if end <= top else [(start, top), (0, end & top)]
    merged: list[Span] = []
    for low, high in sorted(parts):
        if merged and low <= merged[-1][1] + 1:
            merged[-1] = merged[-1][0], max(high, merged[-1][1])
        else:
            merged.append((low, high))
    return Intervals(width, tuple(merged))


def _next_match(start: int, mask: int, bits: int) -> int:
    """The least number from `start` on that has these bits."""
    wrong = (start ^ bits) & mask
    low = (1 << wrong.bit_length()) - 1
    if not wrong or bits & wrong > start & wrong:
        return start & ~low | bits & low
    return (start | mask | low) + 1 & ~mask | bits


def _matching(values: Intervals, mask: int, bits: int) -> Intervals:
    """Each span, shrunk until both of its ends have these bits."""
    top = (1 << values.width) - 1
    ends = [
        (_next_match(low, mask, bits), top - _next_match(top - high, mask, mask & ~bits))
        for low, high in values.spans
    ]
    return Intervals(values.width, tuple([(low, high) for low, high in ends if low <= high]))


@lru_cache(maxsize=1 << 14)
def possible(values: Intervals, known: Known) -> Intervals:
    """The set, with each span trimmed to ends that the value can have."""
    signs = spanning(known.width, [(known.smin, known.smax)])
    within = values & signs & Intervals(known.width, ((known.umin, known.umax),))
    return _matching(within, known.zeros | known.ones, known.ones)


@lru_cache(maxsize=1 << 14)
def decided(values: ValueSet, known: Known) -> bool | None:
    """Whether the value is in the set, if that is certain."""
    if isinstance(values, Intervals):
        if not possible(values, known).spans:
            return False
        return None if possible(~values, known).spans else True
    _, mask, bits, equal = values
    if bits & ~mask or bits & known.zeros or mask & ~bits & known.ones:
        return not equal
    return None if mask & ~(known.zeros | known.ones) else equal


@lru_cache(maxsize=1 << 14)
def as_intervals(values: ValueSet, known: Known) -> Intervals | None:
    if isinstance(values, Intervals):
        return values
    width, mask, bits, equal = values
    if (verdict := decided(values, known)) is not None:
        return ~Intervals(width) if verdict else Intervals(width)
    mask &= ~(known.zeros | known.ones)
    low = (mask & -mask) - 1
    free = (1 << width) - 1 & ~(mask | low | known.zeros | known.ones)
    if free.bit_count() > policy.VALUE_SET_FREE_BITS:
        return None
    starts = [(bits | known.ones) & ~low]
    while free:
        starts += [start | free & -free for start in starts]
        free &= free - 1
    matches = spanning(width, [(start, start | low) for start in starts])
    return matches if equal else ~matches


@lru_cache(maxsize=1 << 14)
def as_masked(values: ValueSet, known: Known) -> Masked | None:
    """The set as a test of bits, if the set or its complement is all that has some bits."""
    if isinstance(values, Masked):
        return values
    width, fixed = values.width, known.zeros | known.ones
    sides = possible(values, known), possible(~values, known)
    for equal, (inside, outside) in ((True, sides), (False, sides[::-1])):
        if inside.spans:
            first, mask = inside.spans[0][0], (1 << width) - 1
            for low, high in inside.spans:
                mask &= ~(low ^ first) & -1 << (low ^ high).bit_length()
            mask |= fixed
            if not _matching(outside, mask, first & mask).spans:
                return Masked(width, mask & ~fixed, first & mask & ~fixed, equal)
    return None


@lru_cache(maxsize=1 << 12)
def intersection(a: ValueSet, b: ValueSet, known: Known) -> ValueSet | None:
    """The numbers in both sets, or None if that is neither intervals nor a test of bits."""
    for one, other in ((a, b), (b, a)):
        if (verdict := decided(one, known)) is not None:
            return other if verdict else one
    first, second = as_intervals(a, known), as_intervals(b, known)
    if first and second:
        return first & second
    one_pattern, other_pattern = as_masked(a, known), as_masked(b, known)
    if one_pattern and other_pattern:
        return _both_patterns(one_pattern, other_pattern)
    return _pattern_within(one_pattern, second, known) or _pattern_within(
        other_pattern, first, known
    )


def is_subset(a: ValueSet, b: ValueSet, known: Known) -> bool:
    """Whether a value that is in the first is certainly in the second."""
    outside = intersection(a, ~b, known)
    return outside is not None and decided(outside, known) is False


def _pattern_within(
    pattern: Masked | None, span: Intervals | None, known: Known
) -> ValueSet | None:
    """The intersection, if all the numbers with the pattern's bits are on one side of `span`."""
    if not pattern or not span:
        return None
    if not _matching(possible(span, known), pattern.mask, pattern.bits).spans:
        return Intervals(span.width) if pattern.equal else span
    outside = _matching(possible(~span, known), pattern.mask, pattern.bits)
    return pattern if pattern.equal and not outside.spans else None


def _both_patterns(a: Masked, b: Masked) -> ValueSet | None:
    a, b = sorted(map(_positive, (a, b)), key=lambda each: (not each.equal, each.mask))
    width, clash, extra = a.width, (a.bits ^ b.bits) & a.mask & b.mask, b.mask & ~a.mask
    if b.equal:
        return Intervals(width) if clash else Masked(width, a.mask | b.mask, a.bits | b.bits)
    if a.equal:
        if clash or not extra:
            return a if clash else Intervals(width)
        one_more = Masked(width, a.mask | extra, a.bits | extra & ~b.bits)
        return one_more if extra.bit_count() == 1 else None
    if a.mask == b.mask and clash.bit_count() == 1:
        return Masked(width, a.mask & ~clash, a.bits & ~clash, False)
    return a if not clash and not a.mask & ~b.mask else None


def _positive(pattern: Masked) -> Masked:
    """Write `bit != 0` as `bit == 1`, and the reverse, where the mask has one bit."""
    width, mask, bits, equal = pattern
    return pattern if equal or mask.bit_count() != 1 else Masked(width, mask, mask ^ bits)
