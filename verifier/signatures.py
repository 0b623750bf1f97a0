"""The total value of a node on a few samples. It suggests what to prove, and proves nothing."""

from typing import cast

import numpy as np

from eqcombine.frontend import ops
from eqcombine.frontend.semantics.arrays import Samples
from eqcombine.frontend.semantics.cells import Cell, Cells
from eqcombine.frontend.semantics.evaluate import Evaluator
from eqcombine.frontend.semantics.simulate import inputs
from eqcombine.frontend.types import Kind
from eqcombine.frontend.values import NO_FLAGS
from eqcombine.verifier.graph import Graph

_SAMPLES = 48


class Signatures:
    def __init__(self, graph: Graph, big_endian: bool) -> None:
        self._graph = graph
        self._evaluator = Evaluator(Samples.of([0], 1), big_endian)
        self._values: dict[int, Cells] = {}
        self._keys: dict[int, tuple[int, ...]] = {}

    def of(self, index: int) -> tuple[int, ...]:
        """Equal for nodes that are equal on every input."""
        if index not in self._keys:
            arrays = (cast(Samples, cell.bits).array for cell in self._value(index))
            samples = (n for each in arrays for n in np.broadcast_to(each, _SAMPLES).tolist())
            self._keys[index] = tuple(samples) or (index,)
        return self._keys[index]

    def distance(self, a: int, b: int) -> int | None:
        """`a - b`, if that is the same in every sample."""
        mask = self._graph.nodes[a].type.mask
        differences = {x - y & mask for x, y in zip(self.of(a), self.of(b), strict=True)}
        return differences.pop() if len(differences) == 1 else None

    def _value(self, root: int) -> Cells:
        nodes, values, pending = self._graph.nodes, self._values, [root]
        while pending:
            index = pending[-1]
            node = nodes[index]
            if index in values:
                pending.pop()
            elif node.op in (ops.VAR, ops.OPAQUE) or not node.type.cells:
                values[index] = self._drawn(index)
            elif missing := [arg for arg in node.args if arg not in values]:
                pending += missing
            else:
                args, operands = [values[a] for a in node.args], [nodes[a] for a in node.args]
                values[index] = self._evaluator.node(node._replace(flags=NO_FLAGS), args, operands)
        return values[root]

    def _drawn(self, index: int) -> Cells:
        """Each node and lane gets its own stretch of one of the streams of inputs."""
        cells = []
        for lane, scalar in enumerate(self._graph.nodes[index].type.cells):
            stream, start = (index + 13 * lane) % 61, index // 61 % 26 * 8
            drawn = inputs(scalar, stream, None).array[start : start + _SAMPLES]
            bits = Samples(drawn, scalar.bits)
            cells.append(Cell(bits, None, (bits, bits) if scalar.kind is Kind.POINTER else None))
        return cells
