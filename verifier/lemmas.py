"""Proving that no run takes some paths: one path at a time, with a lemma that rules it out."""

from collections.abc import Callable, Iterable
from functools import partial

from eqcombine.verifier.bdd import ALWAYS, Condition, Level
from eqcombine.verifier.efforts import EFFORTS, MAX_EFFORT, WITH_FACTS
from eqcombine.verifier.queries import query_of
from eqcombine.verifier.slices import Slice
from eqcombine.verifier.workspace import Workspace

_SEEDS = (0, 0, 3, 8, 16)
"""For each effort, how many atoms of a path are tried as what makes it infeasible."""
_SHARED_SEEDS = (0, 0, 1, 2, 4)
"""How many of those may be atoms that both functions test."""
_MAX_LEMMAS = 80
_MAX_SHRINKS = 8


class Lemmas:
    def __init__(
        self,
        space: Workspace,
        defined: Callable[[Condition, int], Condition | None],
        find_invariants: Callable[[Iterable[int]], bool],
    ) -> None:
        self._space, self._bdd, self._facts = space, space.bdd, space.facts
        self._defined, self._find_invariants = defined, find_invariants
        self._failed: dict[Condition, int] = {}

    def is_infeasible(self, where: Condition, effort: int = MAX_EFFORT) -> bool:
        if not self._facts.feasible(where):
            return True
        for each in range(max(self._failed.get(where, 0) + 1, WITH_FACTS), effort + 1):
            useful: list[Level] = []
            for _ in range(_MAX_LEMMAS):
                if not self._rule_out_path(where, useful, each):
                    break
                if not self._facts.feasible(where):
                    return True
            self._failed[where] = each
        return False

    def _rule_out_path(self, where: Condition, useful: list[Level], effort: int) -> bool:
        """Learns a lemma against one feasible path. Earlier ones were about the `useful` atoms."""
        bdd, conditions, own = self._bdd, self._space.conditions, self._bdd.support(where)
        values, path = self._facts.feasible_path(where), ALWAYS
        levels = [each for each in values if each in own]
        for level in reversed(levels):
            path = bdd.both(path, bdd.literal(level, values[level]))
        levels = [each for each in levels if each in conditions.atoms]
        # Where both functions make the same test, neither has relied on its outcome.
        shared = [each for each in levels if conditions.is_shared(each, path)]
        likely = [each for each in levels if each not in shared] + shared[: _SHARED_SEEDS[effort]]
        if effort > WITH_FACTS:
            self._find_invariants([conditions.atoms[e] for e in likely[: _SEEDS[WITH_FACTS]]])
        seeds = list(dict.fromkeys([*useful[-1:], *likely[: _SEEDS[effort]]]))
        for seed, only in [*((e, {e}) for e in seeds), *((e, None) for e in seeds)]:
            if slice_ := self._contradiction(path, seed, effort, only):
                self._learn(slice_, path, seed, effort)
                useful.append(seed)
                return True
        return False

    def _learn(self, slice_: Slice, path: Condition, seed: Level, effort: int) -> None:
        """Shrinks a lemma and records it. The fewer atoms it has, the more paths it rules out."""
        needed = self._bdd.support(slice_.path)
        if needed - {seed} and (smaller := self._contradiction(path, seed, effort, needed)):
            slice_ = smaller
            for level in sorted(needed - {seed})[:_MAX_SHRINKS]:
                if smaller := self._contradiction(path, seed, effort, needed - {level}):
                    slice_, needed = smaller, needed - {level}
        self._facts.learn(slice_.premise)

    def _contradiction(
        self, path: Condition, seed: Level, effort: int, only: set[Level] | None = None
    ) -> Slice | None:
        space, graph = self._space, self._space.graph
        slice_ = Slice(space, path, EFFORTS[effort], partial(self._defined, path), True, only)
        slice_.grow(graph.true, graph.false, [space.conditions.atoms[seed]])
        return slice_ if space.solver.is_valid(query_of(slice_), EFFORTS[effort]) else None
