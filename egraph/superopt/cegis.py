"""Counterexample-guided synthesis: guess a term from examples, and learn from each refutation."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from eqcombine import policy
from eqcombine.egraph.superopt.examples import Examples, random_inputs
from eqcombine.egraph.superopt.floats import boundary_inputs
from eqcombine.egraph.superopt.problem import Expr, Problem, query_of
from eqcombine.egraph.superopt.search import Search
from eqcombine.frontend.semantics.prove import effort_for, prove
from eqcombine.frontend.semantics.pruning import pruned


class Answer(NamedTuple):
    work: int
    """What the answer took to find. A caller counts it even if the answer was cached."""
    term: Expr | None = None
    """It is proved to give the old value, for inputs that are neither poison nor undef."""
    facts: tuple[int, ...] = ()
    """The positions of the facts that the proof needed."""


@lru_cache(maxsize=1 << 15)
def synthesize(problem: Problem) -> Answer:
    """The cheapest of the shortest terms that the solver proves."""
    examples = Examples(problem.query, random_inputs(problem.query))
    guesses, proofs = _Guesses(problem, examples), 0

    def work() -> int:
        return guesses.work + proofs * policy.SUPEROPT_PROOF_WORK

    for term in chain.from_iterable(guesses):
        while (facts := examples.facts_needed(term)) is not None:
            query, places = pruned(query_of(problem.query, term, facts))
            verdict = prove(query, effort_for(query))
            proofs += 1
            if verdict.proved:
                return Answer(work(), term, tuple(facts))
            if not verdict.counterexample or proofs == policy.SUPEROPT_PROOFS:
                return Answer(work() + (0 if verdict.refuted else policy.SUPEROPT_UNDECIDED_WORK))
            inputs = verdict.counterexample.inputs
            examples.add({node: inputs[new] for node, new in places.items() if new in inputs})
            if len(facts) == len(problem.query.facts):
                break
    return Answer(work())


@lru_cache(maxsize=1 << 12)
def conjectures(problem: Problem) -> list[Expr]:
    """The shortest terms that pass at every boundary value of a scalar float or two, cheapest
    first. They are not proved."""
    examples = Examples(problem.query, boundary_inputs(problem.query))
    for terms in _Guesses(problem, examples):
        if passing := [term for term in terms if examples.facts_needed(term) is not None]:
            return passing
    return []


class _Guesses:
    """Batches of terms, shorter terms first. After each batch the search runs again, on examples
    that now include those which refuted the batch."""

    def __init__(self, problem: Problem, examples: Examples) -> None:
        self._problem, self._examples = problem, examples
        self.work = 0

    def __iter__(self) -> Iterator[list[Expr]]:
        search: Search | None = None
        tried: set[Expr] = set()
        for operations in range(self._problem.operations + 1):
            for _ in range(policy.SUPEROPT_SEARCHES):
                search = search or Search(self._problem, self._examples)
                self.work += policy.SUPEROPT_SEARCH_WORK[operations]
                untried = [term for term in search.terms(operations) if term not in tried]
                if not (batch := untried[: policy.SUPEROPT_GUESSES]):
                    break
                tried.update(batch)
                yield batch
                search = None
