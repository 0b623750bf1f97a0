"""Bounds on the source's loop counters. All likely ones are assumed, and any that cannot then be
proved by induction is dropped, until the rest stand (Flanagan and Leino's Houdini)."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from eqcombine.frontend import ops
from eqcombine.frontend.types import I1, Kind
from eqcombine.verifier.bdd import Condition
from eqcombine.verifier.choices import Choices
from eqcombine.verifier.efforts import WITH_FACTS
from eqcombine.verifier.prover import Prover
from eqcombine.verifier.source import Source
from eqcombine.verifier.state import Carried, Iteration

_NEARBY = 40
_MAX_COUNTERS = 12
_MAX_BOUNDS = 2
_ORDERS = {ops.ULT: (ops.ULT, ops.ULE), ops.SLT: (ops.SLT, ops.SLE)}
_REVERSED = {ops.ULT: ops.UGT, ops.ULE: ops.UGE, ops.SLT: ops.SGT, ops.SLE: ops.SGE}


class _Bound(NamedTuple):
    """The bits of `mask` in a phi compare like this with a value that the loop does not change."""

    iteration: Iteration
    phi: Carried
    op: ops.Opcode
    limit: int
    mask: int = 0


class Invariants:
    def __init__(self, source: Source) -> None:
        self._source, self._space, self._graph = source, source.space, source.space.graph
        self._waiting = {
            each.start.values[phi]: (each, phi)
            for each in source.iterations
            for phi in each.carried
            if each.end and each.start.values[phi] >= each.first_node
        }
        """The variables that have yet to be looked at."""

    def find(self, about: Iterable[int]) -> bool:
        """Adds facts about the counters that these nodes read. True if any of them is new."""
        roots, bounds = list(about), list[_Bound]()
        for _ in range(_MAX_COUNTERS if self._waiting else 0):
            nearby = self._graph.nearby(roots, _NEARBY * len(roots))
            if (variable := next((e for e in nearby if e in self._waiting), None)) is None:
                break
            iteration, phi = self._waiting.pop(variable)
            assert iteration.end
            if likely := list(dict.fromkeys(self._likely(iteration, phi))):
                roots += iteration.entry.values[phi], iteration.end.values[phi]
                bounds += likely
        while bounds and len(kept := self._inductive(bounds)) < len(bounds):
            bounds = kept
        self._assume(bounds)
        return bool(bounds)

    def _likely(self, iteration: Iteration, phi: Carried) -> Iterator[_Bound]:
        graph, first = self._graph, iteration.entry.values[phi]
        type_, number = graph.type(first), graph.integer(first)
        zero = graph.const(type_, 0)
        if type_.kind is Kind.POINTER and not type_.lanes:
            yield _Bound(iteration, phi, ops.NE, zero)
        if type_.kind is not Kind.INT or type_.lanes or type_ is I1:
            return
        assert iteration.end
        yield _Bound(iteration, phi, ops.SGE, zero)
        yield _Bound(iteration, phi, ops.NE, zero)
        if graph.birth[first] < iteration.first_node:
            yield from (_Bound(iteration, phi, op, first) for op in (ops.SLE, ops.ULE))
            if number != 0:
                yield _Bound(iteration, phi, ops.SGE, first)
        values = self._space.samples.of(iteration.end.values[phi])
        own = self._space.samples.of(iteration.start.values[phi])
        # The bits that the phi ever has set, and those that its steps have, on the samples.
        used, moves = number or 0, 0
        for value, before in zip(values, own, strict=True):
            used |= value if value != before else 0
            moves |= value - before & type_.mask
        if type_.mask & ~used:
            yield _Bound(iteration, phi, ops.EQ, zero, type_.mask & ~used)
        if number is not None and (low := (moves & -moves) - 1) > 0:
            yield _Bound(iteration, phi, ops.EQ, graph.const(type_, number & low), low)
        for op, limit in list(dict.fromkeys(self._limits(iteration, phi)))[: 4 * _MAX_BOUNDS]:
            if limit != zero or op not in (ops.ULT, ops.UGE):
                yield _Bound(iteration, phi, op, limit)

    def _limits(self, iteration: Iteration, phi: Carried) -> Iterator[tuple[ops.Opcode, int]]:
        """Bounds that the source's comparisons of a counter, or of its next value, suggest."""
        assert iteration.end
        graph, facts = self._graph, self._space.facts
        values = iteration.start.values[phi], iteration.end.values[phi]
        for test in (each for value in values for each in facts.about(value)):
            op, _, args, *_ = graph.nodes[test]
            if op not in (*_ORDERS, ops.EQ) or test >= self._source.first_of_target:
                continue
            for own, limit in (args, args[::-1]):
                if own in values and graph.birth[limit] < iteration.first_node:
                    for order in _ORDERS.get(op, (ops.ULT, ops.ULE)):
                        yield from ((order, limit), (_REVERSED[order], limit))

    def _holds(self, bound: _Bound, value: int) -> int:
        graph = self._graph
        if bound.mask:
            type_ = graph.type(value)
            value = graph.apply(ops.AND, type_, value, graph.const(type_, bound.mask))
        return graph.compare(bound.op, value, bound.limit)

    def _assume(self, bounds: list[_Bound]) -> None:
        for each in bounds:
            start = each.iteration.start
            self._space.facts.add_invariant(self._holds(each, start.values[each.phi]), start.guard)

    def _inductive(self, bounds: list[_Bound]) -> list[_Bound]:
        """The bounds that hold on every edge to their header, if all hold at the headers."""
        with self._space.facts.hypothetically():
            self._assume(bounds)
            prover = Prover(self._space, Choices(self._space, none_free=True))
            return [
                each
                for each in bounds
                if all(
                    self._proves(prover, each, state.guard, state.values[each.phi])
                    for state in (each.iteration.entry, each.iteration.end)
                    if state
                )
            ]

    def _proves(self, prover: Prover, bound: _Bound, where: Condition, value: int) -> bool:
        graph, space = self._graph, self._space
        if value == bound.iteration.start.values[bound.phi] or not space.facts.feasible(where):
            return True
        if graph.is_phi(value):
            arms = space.conditions.arms(value)
            return all(self._proves(prover, bound, space.bdd.both(where, g), a) for g, a in arms)
        if bound.op == ops.SGE and graph.integer(bound.limit) == 0:
            return prover.arithmetic.not_negative(where, value, WITH_FACTS) is not None
        return prover.unless_poison(where, self._holds(bound, value), WITH_FACTS) is not None
