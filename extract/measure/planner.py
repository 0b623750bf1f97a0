"""Which moves to try next, given what moves of their kinds gain and what the trials so far showed.

A compile says only what a whole set of moves gains. So sets are tried first, and then split. Gains
are taken to add up, and each to be normally distributed. Both are only roughly true, which can
waste a trial but no more: nothing is kept that was not measured.
"""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from statistics import NormalDist
from typing import NamedTuple

from eqcombine.extract.measure.variants import Site

_NORMAL = NormalDist()
_COLD_PART = 0.3


class Guess(NamedTuple):
    """At what a move gains."""

    site: Site
    mean: float
    variance: float


@dataclass(frozen=True, slots=True)
class _Group:
    guesses: Sequence[Guess]
    gain: float | None = None
    """Of toggling them all, if that is known."""
    made: bool = False
    """Whether they are made, so that toggling undoes them."""
    barred: bool = False
    """Whether toggling them all would make the function too slow."""


@dataclass(frozen=True, slots=True)
class Trial:
    """Toggling the first moves of a group."""

    group: _Group
    count: int
    mean: float
    variance: float

    @property
    def sites(self) -> set[Site]:
        return {each.site for each in self.group.guesses[: self.count]}

    @property
    def promise(self) -> float:
        return promise(self.mean, self.variance)


def promise(mean: float, variance: float) -> float:
    """The expected gain of a trial, given that a loss is not kept."""
    if variance <= 0:
        return max(mean, 0)
    spread: float = variance**0.5
    return mean * _NORMAL.cdf(mean / spread) + spread * _NORMAL.pdf(mean / spread)


def whole(guesses: Sequence[Guess]) -> Trial:
    """The trial of all these moves at once."""
    return Trial(_Group(guesses), len(guesses), *_sums(guesses))


class Planner:
    def __init__(self, groups: Sequence[Sequence[Guess]]) -> None:
        """The moves of a group may be tried together."""
        self._trials: list[tuple[float, Trial]] = []
        for guesses in groups:
            self._add(_Group(guesses))

    def next(self, least_promise: float) -> Trial | None:
        """The most promising trial, which is not offered again."""
        promises = [each for each, _ in self._trials]
        if max(promises, default=0) <= least_promise:
            return None
        return self._trials.pop(promises.index(max(promises)))[1]

    def learn(self, trial: Trial, gain: float | None, kept: bool) -> None:
        """`gain` is None if the trial changed nothing in the machine code."""
        group = trial.group
        tried, rest = group.guesses[: trial.count], group.guesses[trial.count :]
        too_slow = not kept and (gain or 0) > 0
        if too_slow and not group.made:
            tried = sorted(tried, key=lambda each: each.site.heat)
        if gain is not None:
            self._add(_Group(tried, -gain if kept else gain, group.made != kept, too_slow))
        left = None if group.gain is None else group.gain - (gain or 0)
        self._add(_Group(rest, left, group.made, group.barred and not too_slow))

    def _add(self, group: _Group) -> None:
        if options := [(trial.promise, trial) for trial in _trials_of(group)]:
            self._trials.append(max(options, key=lambda option: option[0]))


def _trials_of(group: _Group) -> list[Trial]:
    guesses, count = group.guesses, len(group.guesses)
    if group.gain is None:
        sizes = sorted({count >> shift for shift in range(count.bit_length())})
        return [Trial(group, size, *_sums(guesses[:size])) for size in sizes]
    trials = []
    if count and group.gain > 0 and not group.barred:
        trials.append(Trial(group, count, group.gain, 0))
    if count > 1:
        size = _coldest(guesses) if group.barred and not group.made else _middle(guesses)
        sign = -1 if group.made else 1
        (mean, variance), (whole_mean, whole_variance) = _sums(guesses[:size]), _sums(guesses)
        share = variance / whole_variance
        expected = sign * mean + share * (group.gain - sign * whole_mean)
        trials.append(Trial(group, size, expected, variance * (1 - share)))
    return trials


def _middle(guesses: Sequence[Guess]) -> int:
    """Where a split tells the most: between two kinds if there are several, and half way."""
    totals, places = list(accumulate(each.variance for each in guesses)), range(1, len(guesses))
    borders = [at for at in places if guesses[at - 1].site.kind != guesses[at].site.kind]
    return min(borders or places, key=lambda at: abs(2 * totals[at - 1] - totals[-1]))


def _coldest(guesses: Sequence[Guess]) -> int:
    """How many moves, in order of heat, hold only a small part of it."""
    totals = list(accumulate(each.site.heat for each in guesses))
    return max(1, min(bisect(totals, totals[-1] * _COLD_PART), len(guesses) - 1))


def _sums(guesses: Sequence[Guess]) -> tuple[float, float]:
    return sum(each.mean for each in guesses), sum(each.variance for each in guesses)
