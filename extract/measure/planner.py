"""Which moves to try next, given what moves of their kinds gain and what the trials so far showed.

A compile says only what a whole set of moves gains. So sets are tried first, and then split. Gains
are taken to add up, and each to be normally distributed. Both are only roughly true, which can
waste a trial but no more: nothing is kept that was not measured.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Generic, NamedTuple, TypeVar

M = TypeVar("M")

_NORMAL = NormalDist()


class Guess(NamedTuple, Generic[M]):
    move: M
    mean: float
    variance: float


@dataclass(slots=True, eq=False)
class _Group(Generic[M]):
    guesses: Sequence[Guess[M]]
    gain: float | None
    """Of toggling them all: making those that are not made, or undoing those that are."""
    barred: bool = False
    """Whether toggling them all made the function too slow."""


@dataclass(frozen=True, slots=True)
class Trial(Generic[M]):
    """Toggling the first moves of a group."""

    group: _Group[M]
    count: int
    mean: float
    variance: float

    @property
    def moves(self) -> list[M]:
        return [each.move for each in self.group.guesses[: self.count]]

    @property
    def promise(self) -> float:
        """The expected gain, given that a loss is not kept."""
        if self.variance <= 0:
            return max(self.mean, 0)
        spread: float = self.variance**0.5
        score = self.mean / spread
        return self.mean * _NORMAL.cdf(score) + spread * _NORMAL.pdf(score)


class Planner(Generic[M]):
    def __init__(self, kinds: Sequence[Sequence[Guess[M]]]) -> None:
        """Moves of one kind are tried together."""
        self._trials: list[tuple[float, Trial[M]]] = []
        for guesses in kinds:
            self._add(_Group(guesses, None))

    def next(self) -> Trial[M] | None:
        """The most promising trial, which is not offered again."""
        if not self._trials:
            return None
        best = max(range(len(self._trials)), key=lambda place: self._trials[place][0])
        return self._trials.pop(best)[1]

    def learn(self, trial: Trial[M], gain: float | None, kept: bool) -> None:
        """`gain` is None if the trial changed nothing in the machine code."""
        group = trial.group
        tried, rest = group.guesses[: trial.count], group.guesses[trial.count :]
        too_slow = not kept and (gain or 0) > 0
        if gain is not None:
            self._add(_Group(tried, -gain if kept else gain, too_slow))
        left = None if group.gain is None else group.gain - (gain or 0)
        self._add(_Group(rest, left, group.barred and not too_slow))

    def _add(self, group: _Group[M]) -> None:
        options = [(trial.promise, trial) for trial in _trials_of(group)]
        if options:
            self._trials.append(max(options, key=lambda option: option[0]))


def _trials_of(group: _Group[M]) -> list[Trial[M]]:
    count = len(group.guesses)
    if group.gain is None:
        sizes = {count >> shift for shift in range(count.bit_length())}
        return [Trial(group, size, *_sums(group.guesses[:size])) for size in sorted(sizes)]
    trials = [Trial(group, count, group.gain, 0)] * (group.gain > 0 < count and not group.barred)
    if count > 1:
        part, whole = _sums(group.guesses[: count // 2])[1], _sums(group.guesses)[1]
        share = part / whole
        trials.append(Trial(group, count // 2, group.gain * share, part * (1 - share)))
    return trials


def _sums(guesses: Sequence[Guess[M]]) -> tuple[float, float]:
    return sum(each.mean for each in guesses), sum(each.variance for each in guesses)
