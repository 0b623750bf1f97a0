"""Proving that one function refines another: execute both, and revise guesses until it works."""

from contextlib import suppress

from eqcombine.frontend.ir import Function, Instruction
from eqcombine.verifier.allocas import Allocas
from eqcombine.verifier.gaps import Gap, locate
from eqcombine.verifier.guesses import Guesses
from eqcombine.verifier.headers import check_gained_attributes, check_headers, signature
from eqcombine.verifier.labels import Labels
from eqcombine.verifier.limits import Budget, OutOfWork, Unproved
from eqcombine.verifier.loops import Loop, loops_of, schedule
from eqcombine.verifier.relations import merged_counters
from eqcombine.verifier.revision import Revision
from eqcombine.verifier.similarity import have_same_name, paired_loops, ranked_pairs
from eqcombine.verifier.solving import Solver
from eqcombine.verifier.source import Source
from eqcombine.verifier.target import Target
from eqcombine.verifier.text import Texts
from eqcombine.verifier.workspace import Workspace

_MAX_ATTEMPTS = 16
_MAX_SETBACKS = 5
"""Attempts in a row that may get no further than the best one."""
_NEARBY = 200


def prove_function(
    source: Function, target: Function, texts: Texts, labels: Labels | None, share: float
) -> Gap | None:
    """None if it is proved within a share of the limit on work."""
    if signature(source) != signature(target):
        return Gap("the functions have different signatures")
    try:
        check_headers(source, target)
        return _Proof(source, target, texts, labels, share).run()
    except Unproved as failure:
        return Gap(f"could not prove {failure}")


class _Proof:
    def __init__(
        self, source: Function, target: Function, texts: Texts, labels: Labels | None, share: float
    ) -> None:
        self._functions, self._texts, self._labels = (source, target), texts, labels
        self._budget = Budget(len(source.instructions()) + len(target.instructions()), share)
        self._solver = Solver(self._budget)
        self._orders = schedule(source), schedule(target)
        self._allocas = Allocas(source), Allocas(target)
        olds, news = (list(loops_of(order)) for order in self._orders)
        self._lost_loops = len(olds) - len(news)
        self._rotations = _rotations(olds, news)
        self._counters = dict(
            each for pair in paired_loops(olds, news) for each in merged_counters(*pair)
        )
        self._restart(self._paired_allocas())
        self._swapped: set[tuple[Instruction, Instruction]] = set()

    def _restart(self, allocas: dict[Instruction, Instruction]) -> None:
        """Forgets all guesses but the pairs of allocas, and rotates the next set of loops."""
        rotated = self._rotations.pop(0)
        redundant = {} if rotated else dict(self._counters)
        self._guesses = Guesses(allocas=allocas, rotated=rotated, redundant=redundant)

    def _fits(self, old: Instruction, new: Instruction) -> bool:
        """Whether `new` may replace `old`, which might have been given so large a slot anyway."""
        return self._allocas[0].sizes[old] <= self._allocas[1].sizes[new] and old.align <= new.align

    def _paired_allocas(self) -> dict[Instruction, Instruction]:
        olds, news = self._allocas
        pairs: dict[Instruction, Instruction] = {}
        ranked = ranked_pairs(list(olds.sizes), list(news.sizes), self._fits)
        ranked.sort(key=lambda pair: olds.sizes[pair[0]] != news.sizes[pair[1]])
        taken = set[Instruction]()
        for old, new in ranked:
            if new not in pairs and old not in taken:
                pairs[new] = old
                taken.add(old)
        return pairs

    def _regions(self) -> tuple[dict[Instruction, Instruction], dict[Instruction, Instruction]]:
        """An alloca has a region of its own if it is private in each function that has it."""
        (olds, news), pairs = self._allocas, self._guesses.allocas
        shared = {old for new, old in pairs.items() if new not in news.private}
        source = {each: each for each in olds.private if each not in shared}
        named = {each: pairs.get(each, each) for each in news.private}
        return source, {new: old for new, old in named.items() if old in source or old is new}

    def run(self) -> Gap | None:
        """None if an attempt succeeds, and else the gap of the one that got furthest."""
        best, progress, setbacks = None, -1, 0
        for _ in range(_MAX_ATTEMPTS):
            target = None
            try:
                source = self._source()
                target = self._target(source)
                target.run(self._orders[1])
            except (OutOfWork, RecursionError):
                stop = target.current if target else None
                return best or Gap("the proof reached its limit on work", stop)
            except Unproved as failure:
                assert target
                setbacks += 1
                if target.blocks_proved > progress:
                    best = locate(f"could not prove {failure}", failure.nodes, source, target)
                    progress, setbacks = target.blocks_proved, 0
                with suppress(OutOfWork):
                    if setbacks <= _MAX_SETBACKS and self._revise(source, target, failure):
                        continue
                break
            else:
                check_gained_attributes(source, target)
                return None
        assert best
        return best

    def _target(self, source: Source) -> Target:
        function, allocas, regions = self._functions[1], self._allocas[1], self._regions()[1]
        return Target(function, source, allocas, regions, self._guesses, self._texts, self._labels)

    def _source(self) -> Source:
        """Executes the source again and again, until the guesses about its loops hold."""
        function, guesses = self._functions[0], self._guesses
        while True:
            space = Workspace(function, self._budget, self._solver, guesses.clobbered)
            source = Source(function, space, self._allocas[0], self._regions()[0], guesses)
            source.run(self._orders[0])
            if source.is_confirmed:
                return source

    def _revise(self, source: Source, target: Target, failure: Unproved) -> bool:
        if self._swap_allocas(source, failure):
            return True
        involved = set(source.space.graph.nearby(failure.nodes, _NEARBY))
        revision = Revision(source, target.induction, self._guesses)
        if self._skip_loop(source, target, failure) or revision.revise(involved):
            return True
        if not self._rotations:
            return False
        self._restart(self._guesses.allocas)
        return True

    def _skip_loop(self, source: Source, target: Target, failure: Unproved) -> bool:
        """A loop in the way of the target's next event may be one that never repeats."""
        bdd, once = source.space.bdd, self._guesses.runs_once
        if len(once) >= self._lost_loops:
            return False
        for each in source.iterations:
            reached = bdd.both(failure.where, each.entry.guard)
            if bdd.without(reached, target.induction.entered(each)):
                once.add(each.loop.header)
                return True
        return False

    def _swap_allocas(self, source: Source, failure: Unproved) -> bool:
        """Pairs two allocas that the functions use in the same place."""
        pairs = self._guesses.allocas
        used = source.space.aliasing.stack_slots(failure.nodes)
        if len(used) != 2 or used[0] is used[1]:
            return False
        old, mistaken = used
        if not (isinstance(old, Instruction) and isinstance(mistaken, Instruction)):
            return False
        owners = {old: new for new, old in pairs.items()}
        new = owners.get(mistaken, mistaken)
        if old not in self._allocas[0].sizes or new not in self._allocas[1].sizes:
            return False
        if not self._fits(old, new) or (old, new) in self._swapped:
            return False
        self._swapped.add((old, new))
        if other := owners.get(old):
            del pairs[other]
            if new in pairs and self._fits(pairs[new], other):
                pairs[other] = pairs[new]
        pairs[new] = old
        return True


def _rotations(olds: list[Loop], news: list[Loop]) -> list[frozenset[Loop]]:
    """The sets of loops that are worth rotating, the likeliest first. A pass that rotates a loop
    gives it new phis."""
    every, renamed, excess = set[Loop](), set[Loop](), 0
    for sign, loops, others in (1, olds, news), (-1, news, olds):
        theirs = [phi for each in others for phi in each.header.phis()]
        for each in (each for each in loops if each.tests_first):
            every.add(each)
            if not any(have_same_name(a, b) for a in each.header.phis() for b in theirs):
                renamed.add(each)
                excess += sign
    differ = 2 * len(every.intersection(olds)) != len(every)
    options = [set[Loop]()]
    if excess and len(olds) == len(news):
        options.insert(0, renamed)
    if differ:
        options.append(every)
    return list(dict.fromkeys(map(frozenset, options)))
