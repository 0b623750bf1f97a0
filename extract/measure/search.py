"""The search for the best of a function's equal programs."""

from collections import Counter
from dataclasses import dataclass
from math import sqrt

from eqcombine.extract.measure.codegen import UncompilableError
from eqcombine.extract.measure.judge import Judge, Version
from eqcombine.extract.measure.payoffs import Payoff
from eqcombine.extract.measure.planner import Guess, Planner, Trial, promise, whole
from eqcombine.extract.measure.variants import RULES, Origin, Site, Variants
from eqcombine.frontend.context import Context
from eqcombine.frontend.module import count_instructions
from eqcombine.policy import COMPILE_OVERHEAD, FEW_TRIALS, SearchBudget

_LIKELY = 0.2
"""A move is in the first trial if its mean gain is above this many standard deviations."""
_TAKE_A_REGISTER = ("keep-alloca", "keep-global")
"""Where registers are scarce, these would lose all that the rest of a first trial gains."""
_USUAL_INSTRUCTIONS, _NOISE_POWER = 100, 0.25
"""In a larger function a move disturbs more of the register allocation, so its gain varies more."""


@dataclass(frozen=True, slots=True)
class Found:
    version: Version
    vetoed: frozenset[str]
    """The places at which the optimizer's changes are left out."""
    moves: Counter[str]
    """How many of each kind it has."""


class Search:
    """It goes in rounds. In each, a move is either made or not, and a trial toggles some moves.
    The next round finds new moves in the best function of the last."""

    def __init__(
        self, judge: Judge, context: Context, payoffs: dict[str, Payoff], budget: SearchBudget
    ) -> None:
        """`payoffs` has the kinds of move that may be made."""
        self._judge = judge
        self._context = context
        self._budget = budget
        self._instructions = count_instructions(judge.text)
        work = self._instructions + COMPILE_OVERHEAD
        self._least = budget.least_bytes * work if judge.for_size else budget.least_share
        self._noise: float = max(1, self._instructions / _USUAL_INSTRUCTIONS) ** _NOISE_POWER
        self._payoffs = {
            kind: each for kind, each in payoffs.items() if kind == RULES or self._may_pay(each)
        }
        self.trials = 0
        self._spent = 0
        """In trials, with what it cost to optimize the function again."""

    def run(self, origin: Origin) -> Found | None:
        """None if there was nothing to try."""
        if not origin.places and self._payoffs.keys() <= {RULES}:
            return None
        found = None
        while True:
            variants = Variants(origin, self._context, self._payoffs)
            better = self._round(variants, found, frozenset(origin.places))
            if better is None or better is found:
                return found
            found = better
            if self._budget.trials - self._spent < FEW_TRIALS or not found.moves:
                return found
            origin = Origin(found.version.text)

    def _round(
        self, variants: Variants, start: Found | None, places: frozenset[str]
    ) -> Found | None:
        judge = self._judge
        planner, trial = self._plan(variants)
        if not (trial := trial or self._next(planner, variants, set())):
            return start
        start = best = start or Found(judge.original, places, Counter())
        made: set[Site] = set()
        while trial:
            toggled, old = made ^ trial.sites, best.version
            text, kinds = variants.make(toggled)
            new = self._try(text) if text != judge.text else None
            if new is None or judge.is_same_code(old, new):
                # The same code: the cost model breaks a tie between the optimizer and the input.
                gain, winner = None, new if places and not made and not kinds else None
            else:
                gain, winner = judge.gain(old, new), self._winner(new, old)
            if winner:
                vetoed = variants.vetoed(toggled) if places else start.vetoed
                best, made = Found(winner, vetoed, start.moves + Counter(kinds)), toggled
            planner.learn(trial, gain, kept=winner is not None)
            trial = self._next(planner, variants, made)
        return best

    def _plan(self, variants: Variants) -> tuple[Planner, Trial | None]:
        """The optimizer's changes are always tried, and with them the moves that are likely to
        gain. Every other kind has a trial of its own."""
        groups = {kind: self._guesses(sites) for kind, sites in variants.sites.items()}
        rules, likely = groups.pop(RULES), list[Guess]()
        for kind, guesses in groups.items():
            likely += filter(self._is_likely, guesses)
            groups[kind] = [each for each in guesses if not self._is_likely(each)]
        if rules:
            return Planner([*groups.values()]), whole(rules + likely)
        return Planner([likely, *groups.values()]), None

    def _is_likely(self, guess: Guess) -> bool:
        promising = guess.mean * self._noise > _LIKELY * sqrt(guess.variance)
        return promising and guess.site.kind not in _TAKE_A_REGISTER

    def _next(self, planner: Planner, variants: Variants, made: set[Site]) -> Trial | None:
        """The most promising trial that is worth its cost."""
        budget = self._budget
        least = self._least * (1 if self.trials else budget.first_cost)
        while self._spent < budget.trials and (trial := planner.next(least)):
            extra = budget.veto_cost * variants.must_optimize(made ^ trial.sites)
            if trial.promise > least * (1 + extra):
                self._spent += extra
                return trial
        return None

    def _may_pay(self, payoff: Payoff) -> bool:
        """Whether any number of such moves could promise enough. Finding them takes time too."""
        weight = 1 if self._judge.for_size else 1 / self._instructions**0.5
        counts = (1 << shift for shift in range((self._instructions // 4 + 1).bit_length()))
        mean, variance = payoff.moments(self._instructions // 4 if payoff.slope > 0 else 0)
        best = max(promise(n * mean, n * variance * self._noise**2) for n in counts)
        return best * weight > self._least

    def _guesses(self, sites: list[Site]) -> list[Guess]:
        """The best come first. Under `size` ties go to the coldest, which cost the least speed."""
        for_size, guesses = self._judge.for_size, []
        for site in sorted(sites, key=lambda site: site.heat if for_size else -site.heat):
            mean, variance = self._payoffs[site.kind].moments(site.extent)
            weight = 1 if for_size else site.heat
            guesses.append(Guess(site, mean * weight, variance * (weight * self._noise) ** 2))
        return sorted(guesses, key=lambda each: -each.mean) if for_size else guesses

    def _try(self, text: str) -> Version | None:
        self.trials, self._spent = self.trials + 1, self._spent + 1
        try:
            return self._judge.measure(text)
        except UncompilableError:
            return None

    def _winner(self, new: Version, old: Version) -> Version | None:
        """The new version, if it is better and fast enough."""
        judge, gain = self._judge, self._judge.gain(old, new)
        if gain < 0 or (gain == 0 and new.code.size >= old.code.size):
            return None
        return new if judge.is_fast_enough(new) else None
