"""Deciding queries: for every choice of the new code, the old code has a choice that matches.

This is counterexample-guided: the old code's choices are guessed, and the solver looks for an input
on which every guess so far fails. If no choice at all matches on that input, it is a
counterexample. Otherwise the choice that matches is one more guess.
"""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import lru_cache

from eqcombine.frontend import ops
from eqcombine.frontend.semantics.algebra import Word
from eqcombine.frontend.semantics.cells import Cell, Cells, picked
from eqcombine.frontend.semantics.dag import INDEPENDENT_LANES, MAYBE_UNDEF, Node, Query, cone
from eqcombine.frontend.semantics.encoding import Encoding, TooManyReads
from eqcombine.frontend.semantics.lanes import lanes_choose_alone, one_lane
from eqcombine.frontend.semantics.operations import OPERATIONS, REWRITES
from eqcombine.frontend.semantics.smt import Solver, Symbolic, symbolic
from eqcombine.frontend.semantics.verdict import Counterexample, Numbers, Verdict
from eqcombine.frontend.values import POISON, UNDEF

QUICK = 10_000
"""A budget of solver steps that takes about 20 ms."""
STEADY = 60_000
"""A budget that takes a few tenths of a second."""
THOROUGH = 300_000
"""A budget that takes a few seconds."""

_GUESSES = 16
_FEW_NODES = 14
_PROVED = Verdict(proved=True)
_OUT_OF_WORK = Verdict(reason="the solver reached its limit")


@lru_cache(maxsize=1 << 14)
def prove(query: Query, work: int = THOROUGH, *, total: bool = False) -> Verdict:
    """Whether `new` refines `old`; or with `total`, whether their total values are equal wherever
    the total values of the facts are true.

    A freeze or a computed NaN that only `old` reads is taken to have no other user.
    """
    scalar = one_lane(query)
    if scalar:
        alone = total or lanes_choose_alone(query)
        verdict = _decide(scalar, work, total, _GUESSES if alone else 0)
        if verdict.counterexample:
            return replace(verdict, counterexample=_in_all_lanes(query, verdict.counterexample))
        if verdict.proved or alone:
            return verdict
    return _decide(query, work, total, _GUESSES)


def effort_for(query: Query) -> int:
    """The solver's budget for a query that is probably true.

    Small queries on narrow values get the most, since more work often decides them. Those that
    read undef get less, as each step is slower. Wide products are proved equal at once or never.
    """
    nodes = query.nodes
    own = set(cone(nodes, query.old)) ^ set(cone(nodes, query.new))
    products = (nodes[index] for index in own if nodes[index].op == ops.MUL)
    if any(node.type.bits > 16 and nodes[node.args[1]].op != ops.CONST for node in products):
        return QUICK // 8
    if any(MAYBE_UNDEF in node.flags for node in nodes):
        divides = any(OPERATIONS[node.op].trap for node in nodes if node.op in OPERATIONS)
        return QUICK if len(nodes) <= _FEW_NODES and not divides else QUICK // 8
    is_small = len(nodes) <= _FEW_NODES and all(node.type.bits <= 16 for node in nodes)
    return STEADY if is_small else QUICK


def satisfiable(nodes: Sequence[Node], facts: Sequence[int], work: int = THOROUGH) -> bool | None:
    """Whether some input makes the total values of all the facts true. None if undecided."""
    solver = Solver(work)
    if not facts:
        return True
    encoding = Encoding(Query(tuple(nodes), facts[0], facts[0], tuple(facts)), solver, total=True)
    found = solver.check(*encoding.assumed)
    return None if found and not solver.exact else found


def without_undef(query: Query) -> Query:
    """The query for fewer inputs, so that its counterexamples are the whole query's too."""
    dropped = {MAYBE_UNDEF, INDEPENDENT_LANES}
    nodes = tuple(node._replace(flags=node.flags - dropped) for node in query.nodes)
    return query._replace(nodes=nodes)


def _decide(query: Query, work: int, total: bool, guesses: int) -> Verdict:
    try:
        with closing(Encoding(query, Solver(work), total)) as encoding:
            verdict = _search(encoding, guesses)
    except TooManyReads:
        return Verdict(reason="too many reads of values that may be undef")
    if total:
        return verdict
    old, new = set(cone(query.nodes, query.old)), set(cone(query.nodes, query.new))
    allowed = _rewrites(query, old)
    if verdict.proved and not _rewrites(query, new) <= allowed:
        return Verdict(reason="the new code has fast-math flags that the old code lacks")
    example = verdict.counterexample
    if example and allowed and not example.traps:
        return Verdict(reason="the results differ, which the fast-math flags may allow")
    if example and any(UNDEF in cells for cells in example.inputs.values()):
        plainer = _decide(without_undef(query), work, total, guesses)
        return plainer if plainer.refuted else verdict
    return verdict


def _rewrites(query: Query, indices: set[int]) -> set[str]:
    return {flag for index in indices for flag in query.nodes[index].flags & REWRITES}


class _Guess:
    """A strategy that makes each choice by a fixed rule: an option's position, or a constant."""

    def __init__(self, picks: Sequence[int | Word] = ()) -> None:
        self._picks = iter(picks)
        self.choices = 0

    def member(self, members: Sequence[Cells], likely: int) -> Cells:
        if len(members) == 1:
            return members[0]
        self.choices += 1
        pick = next(self._picks, likely)
        assert isinstance(pick, int)
        return members[pick]

    def word(self, options: Sequence[Word]) -> Word:
        self.choices += 1
        pick = next(self._picks, 0)
        return options[pick] if isinstance(pick, int) else pick


class _Open:
    """A strategy that leaves each choice to the solver."""

    def __init__(self, solver: Solver) -> None:
        self._solver = solver
        self._choices: list[tuple[list[Symbolic], Word | None]] = []
        self.guessed: list[Word] = []
        """For each word, whether it is one of its options."""

    def member(self, members: Sequence[Cells], likely: int) -> Cells:
        if len(members) == 1:
            return members[0]
        return self._one_of(members[:-1], members[-1], None)

    def word(self, options: Sequence[Word]) -> Word:
        free = self._solver.unknown(options[0].width)
        (cell,) = self._one_of([[Cell(option)] for option in options], [Cell(free)], free)
        switches = self._choices[-1][0]
        some = switches[0]
        for switch in switches[1:]:
            some |= switch
        self.guessed.append(some)
        return cell.bits

    def _one_of(self, options: Sequence[Cells], otherwise: Cells, free: Word | None) -> Cells:
        switches = [self._solver.unknown(1) for _ in options]
        self._choices.append((switches, free))
        for switch, cells in zip(reversed(switches), reversed(options), strict=True):
            otherwise = [picked(switch, *pair) for pair in zip(cells, otherwise, strict=True)]
        return otherwise

    def guess(self) -> _Guess:
        """The choices of the last model."""
        value = self._solver.value
        return _Guess(
            [
                next(
                    (position for position, switch in enumerate(switches) if value(switch)),
                    len(switches) if free is None else free.const(value(free)),
                )
                for switches, free in self._choices
            ]
        )


def _search(encoding: Encoding, guesses: int) -> Verdict:
    solver, guess, anyhow = encoding.solver, _Guess(), _Open(encoding.solver)
    given = list(solver.unknowns)
    defeats: list[Word] = []
    if encoding.shares_reads and any(len(each) > 1 for each in encoding.members.values()):
        defeats.append(~encoding.refined_by_new(encoding.old(_Guess(), imitate=True)))
    for attempt in range(guesses + 1):
        old = encoding.old(guess)
        defeats.append(~encoding.refined_by_new(old))
        found = solver.check(*encoding.assumed, *defeats)
        if not found:
            return _OUT_OF_WORK if found is None else _PROVED
        example = _example(encoding, old)
        if guess.choices and not example.traps:
            pinned = [each.eq(each.const(solver.value(each))) for each in given]
            if not attempt:
                answered = encoding.refined_by_new(encoding.old(anyhow))
            found = solver.check(*pinned, answered, *anyhow.guessed)
            if found is False and anyhow.guessed:
                found = solver.check(*pinned, answered)
            if found is None:
                return _OUT_OF_WORK
            if found:
                guess = anyhow.guess()
                continue
        if not solver.exact:
            return Verdict(reason="the solver's model of frem or of undef in a fact is too coarse")
        return Verdict(reason="the results differ", counterexample=example)
    if guesses and not solver.definitions:
        never = solver.for_all(solver.unknowns[len(given) :], symbolic(~answered))
        if solver.check(*encoding.assumed, never) is False:
            return _PROVED
    return Verdict(reason="no choice of undef, freeze or NaN was found that suits every input")


def _example(encoding: Encoding, old: Cells) -> Counterexample:
    value = encoding.solver.value

    def numbers(*reads: Cells) -> Numbers:
        lanes = (
            {POISON if value(cell.poison) else value(cell.bits) for cell in lane}
            for lane in zip(*reads, strict=True)
        )
        return tuple(lane.pop() if len(lane) == 1 else UNDEF for lane in lanes)

    inputs = {index: numbers(*reads) for index, reads in sorted(encoding.members.items())}
    reads = {
        index: tuple(dict.fromkeys(map(numbers, encoding.members[index])))
        for index, cells in inputs.items()
        if UNDEF in cells
    }
    traps = bool(value(encoding.traps))
    return Counterexample(inputs, numbers(old), numbers(encoding.new), traps, reads)


def _in_all_lanes(query: Query, example: Counterexample) -> Counterexample:
    def spread(index: int, cells: Numbers) -> Numbers:
        return cells * len(query.nodes[index].type.cells)

    inputs = {index: spread(index, cells) for index, cells in example.inputs.items()}
    old, new = spread(query.old, example.old), spread(query.new, example.new)
    reads = {i: tuple(spread(i, cells) for cells in each) for i, each in example.reads.items()}
    return Counterexample(inputs, old, new, example.traps, reads)
