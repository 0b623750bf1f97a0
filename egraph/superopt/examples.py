"""The examples on which terms are tested: inputs, and the value of each node of a query on them."""

import random
from collections.abc import Mapping, Sequence
from functools import lru_cache, reduce
from typing import cast

import numpy as np

from eqcombine import policy
from eqcombine.egraph.superopt.problem import Expr
from eqcombine.frontend import ops
from eqcombine.frontend.semantics.algebra import Word
from eqcombine.frontend.semantics.arrays import Array, Samples
from eqcombine.frontend.semantics.cells import Cell, Cells, either
from eqcombine.frontend.semantics.dag import Node, Query
from eqcombine.frontend.semantics.evaluate import Evaluator
from eqcombine.frontend.semantics.simulate import STREAMS, Latitude, fitted, inputs, with_hints
from eqcombine.frontend.semantics.verdict import Numbers
from eqcombine.frontend.types import Kind

Inputs = dict[int, list[Word]]
"""For the node of each variable, the samples of each of its lanes."""

_TRUE = Samples.of([1], 1)


def random_inputs(query: Query) -> Inputs:
    """Corner cases, random values, and values at or beside the query's constants."""
    nodes = query.nodes
    constants = {cell for node in nodes if node.op == ops.CONST for cell in node.imm if cell > 1}
    hints = tuple(sorted(constants)[:8])
    variables = {index: node for index, node in enumerate(nodes) if node.op == ops.VAR}
    return {index: list(_random_lanes(node, hints)) for index, node in variables.items()}


@lru_cache(maxsize=1 << 12)
def _random_lanes(variable: Node, hints: tuple[int, ...]) -> tuple[Word, ...]:
    lanes = []
    for lane, scalar in enumerate(variable.type.cells):
        stream = (variable.imm[0] + 13 * lane) % STREAMS
        bits = inputs(scalar, stream, None)
        if hints and scalar.bits > 1 and scalar.kind is not Kind.POINTER:
            bits = with_hints(bits, hints, stream)
        lanes.append(fitted(bits, variable.known) if variable.known else bits)
    return tuple(lanes)


class Examples:
    """An array here has one entry for each example of the first lane, then of the next lane."""

    def __init__(self, query: Query, inputs: Inputs) -> None:
        self.query, self._inputs = query, inputs
        self._evaluator = Evaluator(_TRUE, query.big_endian)
        self._latitude = Latitude.of(query.nodes)
        sizes = (len(cast(Samples, lanes[0]).array) for lanes in inputs.values())
        self.size = max(sizes, default=1)
        self._refuting: list[int] = []
        """The examples that have refuted some term."""
        self._run()

    def bits(self, node: int) -> Array:
        """The total values of a node."""
        return self._joined([cell.bits for cell in self.values[node]])

    def _joined(self, lanes: Sequence[Word]) -> Array:
        arrays = [cast(Samples, lane).array for lane in lanes]
        arrays = [each if len(each) > 1 else each.repeat(self.size) for each in arrays]
        return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)

    def _run(self) -> None:
        query = self.query
        self.values: list[Cells] = []
        impossible: list[Word | None] = [~_TRUE]
        for index, node in enumerate(query.nodes):
            cells = self._evaluate(index, node)
            self.values.append(cells)
            if node.op == ops.VAR and node.known:
                impossible += [~node.known.holds(cell.bits) for cell in cells]
            elif index in query.ran:
                impossible.append(self._evaluator.trap)
        never = cast(Word, either(*impossible))
        free = [never | cell.poison if cell.poison else never for cell in self.values[query.old]]
        self._defined: Array = self._joined(free) == 0
        """The examples that can occur, and in which the old value is not poison."""
        self._facts = [self._holds(fact, len(free)) for fact in query.facts]
        self.valid: Array = reduce(np.logical_and, self._facts, self._defined)
        """Those of them in which the facts hold too. A term must be right in these."""

    def _evaluate(self, index: int, node: Node) -> Cells:
        if node.op == ops.VAR:
            tag = _TRUE.const(index, node.type.bits or 1)  # Each pointer has an object of its own.
            origin = (tag, tag) if node.type.kind is Kind.POINTER else None
            return [Cell(bits, None, origin) for bits in self._inputs[index]]
        if "inbounds" in node.flags:  # These objects have no size to stay within.
            node = node._replace(flags=node.flags - {"inbounds"})
        operands = [self.query.nodes[arg] for arg in node.args]
        return self._evaluator.node(node, [self.values[arg] for arg in node.args], operands)

    def _holds(self, fact: int, lanes: int) -> Array:
        (cell,) = self.values[fact]
        is_defined = self.query.nodes[fact].args[0] in self.query.defined
        holds = cell.bits & ~cell.poison if cell.poison and is_defined else cell.bits
        return self._joined([holds] * lanes).astype(bool)

    def for_search(self) -> Array:
        """The positions of a few valid examples in which the old value has just one bit pattern.

        Those that have refuted a term come first. The rest are spread evenly over the combinations
        of truth values that the query's conditions take.
        """
        query, usable = self.query, self.valid
        type_ = query.nodes[query.old].type
        if type_.kind is Kind.FLOAT:
            old = Samples(self.bits(query.old), type_.bits)
            usable = usable & (cast(Samples, self._latitude.is_open(old)).array == 0)
        chosen: Array = (usable if usable.any() else self.valid).nonzero()[0]
        if len(chosen) <= policy.SUPEROPT_EXAMPLES:
            return chosen
        combination = np.zeros(len(usable), np.uint64)
        for index, node in enumerate(query.nodes):
            if node.type.is_bool and node.type.lanes == type_.lanes:
                combination = 2 * combination + self.bits(index)
        order = combination[chosen].argsort(kind="stable")
        ordered = combination[chosen[order]]
        rank = np.zeros(len(usable), np.int64)  # Among the examples of the same combination.
        rank[chosen[order]] = np.arange(len(order)) - ordered.searchsorted(ordered)
        rank.reshape(-1, self.size)[:, self._refuting] = -1
        return chosen[rank[chosen].argsort(kind="stable")[: policy.SUPEROPT_EXAMPLES]]

    def facts_needed(self, term: Expr) -> list[int] | None:
        """The positions of a few facts under which a term is right in every example. None if it is
        wrong even under all the facts."""
        lanes = zip(self.values[self.query.old], self._cells(term), strict=True)
        differs = [self._latitude.differs(term.type, old, new) for old, new in lanes]
        wrong = self._defined & (self._joined(differs) != 0)
        (refuting,) = (self.valid & wrong).nonzero()
        if len(refuting):
            self._refuting += (refuting[:2] % self.size).tolist()
            return None
        needed = []
        while wrong.any():
            needed.append(int(np.argmin([np.count_nonzero(wrong & each) for each in self._facts])))
            wrong &= self._facts[needed[-1]]
        return sorted(needed)

    def _cells(self, term: Expr) -> Cells:
        if term.op == ops.MEMBER:
            return [cell._replace(poison=None) for cell in self.values[term.imm[0]]]
        operands = [Node(arg.op, arg.type, (), arg.imm) for arg in term.args]
        args = [self._cells(arg) for arg in term.args]
        return self._evaluator.node(Node(term.op, term.type, (), term.imm), args, operands)

    def add(self, counterexample: Mapping[int, Numbers]) -> None:
        """Add a counterexample of the solver's, and neighbours that differ from it a little."""
        count = policy.SUPEROPT_NEIGHBOURS
        for position, (index, lanes) in enumerate(self._inputs.items()):
            for lane, word in enumerate(lanes):
                old = cast(Samples, word)
                more = Samples(old.array[self.size % 97 :][:count], old.width)
                if index in counterexample:
                    is_redrawn, steps = _perturbations(position + lane, old.width)
                    more = is_redrawn.choose(more, old.const(counterexample[index][lane]) + steps)
                lanes[lane] = Samples(np.concatenate([old.array, more.array]), old.width)
        self._refuting.append(self.size)
        self.size += count
        self._run()


@lru_cache(maxsize=1 << 8)
def _perturbations(seed: int, width: int) -> tuple[Samples, Samples]:
    """For each neighbour of a counterexample: whether an input is drawn anew, and what is added to
    it otherwise. The first neighbour is the counterexample itself."""
    source, others = random.Random(seed), range(policy.SUPEROPT_NEIGHBOURS - 1)
    is_redrawn = [False, *(source.random() < 0.25 for _ in others)]
    steps = [0, *(source.choice((0, 0, 0, 0, 1, -1, 1 << source.randrange(width))) for _ in others)]
    return Samples.of(is_redrawn, 1), Samples.of([step % (1 << width) for step in steps], width)
