"""The value of each node on a few samples. It suggests what to prove, and proves nothing."""

import operator
from typing import cast

import numpy as np

from eqcombine.frontend import ops
from eqcombine.frontend.semantics import arrays
from eqcombine.frontend.semantics.algebra import Word
from eqcombine.frontend.semantics.cells import Cell, Cells, picked
from eqcombine.frontend.semantics.evaluate import Evaluator
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.semantics.simulate import inputs
from eqcombine.frontend.types import Kind, Type
from eqcombine.frontend.values import NO_FLAGS
from eqcombine.verifier.bdd import ALWAYS, NEVER, Bdd, Condition
from eqcombine.verifier.conditions import Conditions
from eqcombine.verifier.graph import STATE, Graph
from eqcombine.verifier.limits import Budget

_SAMPLES = 48
_MAX_GATE = 64
_WORK_PER_CELL = 30


class Samples:
    def __init__(self, graph: Graph, bdd: Bdd, conditions: Conditions, budget: Budget) -> None:
        self._graph, self._bdd, self._conditions, self._budget = graph, bdd, conditions, budget
        self._evaluator = Evaluator(arrays.Samples.of([0], 1), graph.big_endian)
        self._values: dict[int, Cells] = {}
        self._numbers: dict[int, tuple[int, ...]] = {}
        self._truths: dict[Condition, Word] = {
            each: arrays.Samples.of([each], 1) for each in (NEVER, ALWAYS)
        }

    def of(self, index: int) -> tuple[int, ...]:
        """The signature of a node, which is the same for nodes that are equal on every input."""
        if index not in self._numbers:
            cells = zip(self._graph.type(index).cells, self._value(index), strict=True)
            columns = [cast(arrays.Samples, _alike_nans(t, cell.bits)).array for t, cell in cells]
            numbers = [n for each in columns for n in np.broadcast_to(each, _SAMPLES).tolist()]
            self._numbers[index] = tuple(numbers) or (self._seed(index),)
        return self._numbers[index]

    def equate(self, variable: int, index: int) -> None:
        self._values[variable] = self._value(index)
        self._numbers.pop(variable, None)

    def agree(self, a: int, b: int) -> bool:
        return self.of(a) == self.of(b)

    def look_alike(self, a: int, b: int) -> bool:
        is_same_operation = self._graph.nodes[a].op == self._graph.nodes[b].op != ops.CONST
        return self.agree(a, b) or (is_same_operation and self.likeness(a, b) >= 1 / 2)

    def resemble(self, a: int, b: int) -> bool:
        """Whether they agree often, as they may if they are equal only where some fact holds."""
        return self.likeness(a, b) >= 1 / 4

    def likeness(self, a: int, b: int) -> float:
        """The share of the samples on which they agree."""
        return sum(map(operator.eq, self.of(a), self.of(b))) / len(self.of(a))

    def vary(self, index: int) -> bool:
        """Whether agreement with this node would mean anything."""
        return len(set(self.of(index))) > 1

    def _value(self, index: int) -> Cells:
        if index not in self._values:
            nodes = self._graph.nodes
            node = nodes[index]
            self._budget.spend(_WORK_PER_CELL * len(node.type.cells))
            if index in self._graph.unchanged:
                value = self._value(self._graph.unchanged[index])
            elif node.op == ops.PHI and node.type.cells:
                value = self._of_phi(index)
            elif node.op == ops.INTTOPTR:
                bits = self._value(node.args[0])[0].bits
                value = [Cell(bits, None, (bits, bits))]
            elif node.op == ops.CONST or (node.op in OPERATIONS and node.type.cells):
                args = [self._value(arg) for arg in node.args]
                operands = [nodes[arg] for arg in node.args]
                value = self._evaluator.node(node._replace(flags=NO_FLAGS), args, operands)
            else:
                value = _drawn(node.type, self._seed(index))
            self._values[index] = value
        return self._values[index]

    def _seed(self, index: int) -> int:
        """Loads from one address look alike, whatever the states of memory."""
        graph, node = self._graph, self._graph.nodes[index]
        if node.op not in (ops.LOAD, ops.OPAQUE, ops.CALL):
            return index
        operands = [self.of(arg) for arg in node.args if graph.type(arg) is not STATE]
        return hash((node.imm, *operands))

    def _of_phi(self, phi: int) -> Cells:
        bdd, arms = self._bdd, list(self._conditions.arms(phi))
        reached = bdd.union([gate for gate, _ in arms])
        value = self._value(arms[-1][1])
        for gate, arm in arms[:-1]:
            relative = bdd.restrict(gate, reached)
            if len(bdd.parts(relative, _MAX_GATE)) > _MAX_GATE:
                return _drawn(self._graph.type(phi), hash(self.of(arms[0][1])) + len(arms))
            truth = self._truth(relative)
            value = [picked(truth, a, b) for a, b in zip(self._value(arm), value, strict=True)]
        return value

    def _truth(self, condition: Condition) -> Word:
        """A condition on each sample, assuming that every call returns."""
        if condition not in self._truths:
            level, low, high = self._bdd.nodes[condition]
            truth = self._truth(high)
            if (atom := self._conditions.atoms.get(level)) is not None:
                truth = self._value(atom)[0].bits.choose(truth, self._truth(low))
            self._truths[condition] = truth
        return self._truths[condition]


def _alike_nans(scalar: Type, bits: Word) -> Word:
    return bits.is_nan().choose(bits.nan(), bits) if scalar.kind is Kind.FLOAT else bits


def _drawn(type_: Type, seed: int) -> Cells:
    """Each seed and lane gets its own stretch of one of the streams of inputs."""
    cells = []
    for lane, scalar in enumerate(type_.cells):
        stream, start = (seed + 13 * lane) % 61, seed // 61 % 26 * 8
        drawn = inputs(scalar, stream, None).array[start : start + _SAMPLES]
        bits = arrays.Samples(drawn, scalar.bits)
        cells.append(Cell(bits, None, (bits, bits) if scalar.kind is Kind.POINTER else None))
    return cells
