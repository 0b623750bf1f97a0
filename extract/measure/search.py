"""The search for the best of a function's equal programs."""

from collections import Counter
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

from eqcombine.extract.measure.codegen import UncompilableError
from eqcombine.extract.measure.judge import Judge, Version
from eqcombine.extract.measure.payoffs import Payoff
from eqcombine.extract.measure.planner import Guess, Planner
from eqcombine.extract.measure.variants import Site, Variants
from eqcombine.frontend.context import Context
from eqcombine.frontend.module import count_instructions

_COMPILE_OVERHEAD = 25
"""What any compile costs, in instructions compiled."""
_LIKELY = 0.3
"""A trial is timed at once if its mean gain is this many standard deviations above nothing."""


class Budget(NamedTuple):
    trials: int
    least_bytes: float = 0
    """The bytes that a trial must promise to save, for each instruction that it compiles."""
    least_share: float = 0
    """The share of the executed instructions that a trial must promise to save."""


@dataclass(slots=True)
class Search:
    judge: Judge
    context: Context
    payoffs: dict[str, Payoff]
    """The kinds of move that may be made."""
    budget: Budget
    best: Version = field(init=False)
    moves: Counter[str] = field(default_factory=Counter)
    """Those in `best`, by kind."""
    trials: int = 0

    def __post_init__(self) -> None:
        self.best = self.judge.original

    def offer(self, text: str) -> bool:
        """Keep what the cost model prefers, if the machine agrees or makes the same code of it."""
        version = self._try(text, likely=True)
        if version and version.checksum == self.best.checksum:
            self.best = version
            return True
        return bool(version and self._keep(version))

    def improve(self, plain: str) -> None:
        """Search around the best version, which is `plain` but for its use-list order."""
        round_ = 0
        while self.trials < self.budget.trials:
            start, before = self.trials, self.best
            self._round(Variants(plain, self.context, list(self.payoffs)), Random(round_))
            if self.best is not before:
                plain = self.best.text
            elif self.trials == start or round_:
                return
            round_ += 1

    def _round(self, variants: Variants, random: Random) -> None:
        """Each move is either made or not, and a trial toggles some of them."""
        planner = Planner([self._guesses(sites) for sites in variants.sites.values()])
        made: set[Site] = set()
        while self.trials < self.budget.trials and (trial := planner.next()):
            if trial.promise <= self._least_promise():
                break
            toggled, old = made ^ set(trial.moves), self.best
            if not toggled:  # That is where the round began.
                continue
            version = self._try(variants.text(toggled), trial.mean > _LIKELY * trial.variance**0.5)
            if version is None or version.checksum == old.checksum:
                planner.learn(trial, None, kept=False)
                continue
            if kept := self._keep(version):
                made = toggled
            planner.learn(trial, self.judge.gain(old, version), kept)
        self.moves.update(site.kind for site in made)

    def _guesses(self, sites: list[Site]) -> list[Guess[Site]]:
        """Under `size` the coldest come first, since they are the least likely to cost speed."""
        for_size, guesses = self.judge.for_size, []
        for site in sorted(sites, key=lambda site: site.heat * (1 if for_size else -1)):
            mean, spread = self.payoffs[site.kind]
            weight = 1 if for_size else site.heat
            guesses.append(Guess(site, mean * weight, (spread * weight) ** 2))
        return guesses

    def _least_promise(self) -> float:
        if self.judge.for_size:
            work = count_instructions(self.judge.original.text) + _COMPILE_OVERHEAD
            return self.budget.least_bytes * work
        return self.budget.least_share

    def _try(self, text: str, likely: bool) -> Version | None:
        self.trials += 1
        try:
            return self.judge.measure(text, timed=likely)
        except UncompilableError:
            return None

    def _keep(self, version: Version) -> bool:
        gain = self.judge.gain(self.best, version)
        if gain < 0 or (gain == 0 and version.size >= self.best.size):
            return False
        version = self.judge.timed(version)
        if not self.judge.is_fast_enough(version):
            return False
        self.best = version
        return True
