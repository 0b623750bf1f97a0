"""Guess a term from samples, prove it, and learn from each counterexample."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from eqcombine.egraph.superopt.lanes import lane_moves
from eqcombine.egraph.superopt.problem import Expr, Problem, query_of
from eqcombine.egraph.superopt.search import Search
from eqcombine.egraph.superopt.trials import Trials
from eqcombine.frontend.semantics.prove import effort_for, prove
from eqcombine.frontend.semantics.pruning import pruned

_MAX_PROOFS = 6
_MAX_SEARCHES = 4
"""For each size of term."""
_MAX_GUESSES = 10
"""From each search."""

_SEARCH_WORK = (1, 2, 6, 10)
_PROOF_WORK, _UNDECIDED_WORK = 10, 200


class Answer(NamedTuple):
    work: int
    """What it took, which a caller counts whether or not the answer was cached."""
    term: Expr | None = None
    """Proved to give the old value, for inputs that are neither poison nor undef."""
    facts: tuple[int, ...] = ()
    """The positions of the facts that the proof needed."""


@lru_cache(maxsize=1 << 15)
def discover(problem: Problem) -> Answer:
    trials, spent, proofs = Trials(problem.query), [0], 0
    for term in _guesses(problem, trials, spent):
        while (facts := trials.support(term)) is not None:
            query, places = pruned(query_of(problem.query, term, facts))
            verdict = prove(query, effort_for(query))
            proofs += 1
            work = sum(spent) + proofs * _PROOF_WORK
            if verdict.proved:
                return Answer(work, term, tuple(facts))
            if not verdict.counterexample or proofs == _MAX_PROOFS:
                return Answer(work + _UNDECIDED_WORK * (not verdict.refuted))
            inputs = verdict.counterexample.inputs
            trials.learn({node: inputs[new] for node, new in places.items() if new in inputs})
            if len(facts) == len(problem.query.facts):
                break
    return Answer(sum(spent) + proofs * _PROOF_WORK)


def _guesses(problem: Problem, trials: Trials, spent: list[int]) -> Iterator[Expr]:
    """Shorter terms first. Once some have failed, the search runs again on what refuted them."""
    search: Search | None = None
    tried: set[Expr] = set()
    for operations in range(problem.operations + 1):
        for _ in range(_MAX_SEARCHES):
            search = search or Search(problem, trials)
            spent.append(_SEARCH_WORK[operations])
            moves = lane_moves(problem, trials) if operations == 1 else ()
            terms = [t for t in search.terms(operations, moves) if t not in tried][:_MAX_GUESSES]
            if not terms:
                break
            tried.update(terms)
            yield from terms
            search = None
