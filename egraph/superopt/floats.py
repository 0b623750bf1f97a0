"""Superoptimizing float tests: the inputs that matter, and solving for a predicate or a mask.

Compares, class tests, sign operations and selects change their behaviour only at the borders of
the float classes and at their own constants. A few dozen values for each variable cover those.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from eqcombine.egraph.analysis.float_classes import PREDICATES, class_of
from eqcombine.egraph.superopt.bank import Bank
from eqcombine.egraph.superopt.examples import Inputs
from eqcombine.egraph.superopt.problem import Expr, number
from eqcombine.frontend import ops
from eqcombine.frontend.semantics.arrays import Array, Samples
from eqcombine.frontend.semantics.dag import Node, Query
from eqcombine.frontend.semantics.simulate import corner_cases
from eqcombine.frontend.types import FLOATS, I1, I32, Kind, Type

_EQUAL, _GREATER, _LESS, _UNORDERED = 1, 2, 4, 8
"""The outcomes of a compare, as bits of its position in `PREDICATES`."""


def thresholds(type_: Type, nodes: Sequence[Node]) -> list[int]:
    """The floats that are worth comparing with: zero, the constants and infinity, of both signs."""
    zero = Samples.of([0], type_.bits)
    words = [zero]
    for node in nodes:
        if node.op == ops.CONST and node.type.kind is Kind.FLOAT and node.imm[0] > 0:
            words.append(Samples.of(node.imm[:1], node.type.bits).convert(ops.FPEXT, zero))
        elif node.op == ops.CONST and node.type.bits == type_.bits and node.imm[0] > 0:
            words.append(Samples.of(node.imm[:1], type_.bits))  # It may meet the bits of a float.
    infinity, sign = int(zero.infinity().array[0]), 1 << type_.bits - 1
    sizes = dict.fromkeys([*(int(word.fabs().array[0]) for word in words), infinity])
    return [size | negative for size in sizes if size <= infinity for negative in (0, sign)]


def boundary_inputs(query: Query) -> Inputs:
    """Every combination of the boundary values of the variables, in a fixed random order."""
    variables = {index: node for index, node in enumerate(query.nodes) if node.op == ops.VAR}
    axes = [np.array(_boundaries(each, query.nodes), np.uint64) for each in variables.values()]
    grid = [axis.ravel() for axis in np.meshgrid(*axes)]
    order = np.random.default_rng(0).permutation(len(grid[0]))
    return {
        index: [Samples(values[order], variable.type.bits)]
        for (index, variable), values in zip(variables.items(), grid, strict=True)
    }


def _boundaries(variable: Node, nodes: Sequence[Node]) -> list[int]:
    type_, known = variable.type, variable.known
    if type_.kind is Kind.FLOAT:
        centres = thresholds(type_, nodes)
    else:  # An integer that is converted to a float, or a condition.
        numbers = Samples.of(thresholds(FLOATS[64], nodes), 64).floats()
        centres = [int(each) for each in numbers if np.isfinite(each)]
        centres += [known.umin, known.umax, known.smin, known.smax] if known else []
    near = {centre + step & type_.mask for centre in centres for step in (-1, 0, 1)}
    return sorted(near.union(corner_cases(type_)))


def float_compares(left: Bank, right: Bank, target: Array) -> Iterator[Expr]:
    """Each `fcmp` of a left and a right term that gives the target."""
    a, b = left.word.floats()[:, None], right.word.floats()
    with np.errstate(invalid="ignore"):
        outcomes = np.select([a == b, a > b, a < b], [_EQUAL, _GREATER, _LESS], _UNORDERED)
    masks, result = _masks(outcomes, target), left.type.with_element(I1)
    for i, j in zip(*masks.nonzero(), strict=True):
        yield Expr(PREDICATES[masks[i, j]], result, (left.term(i), right.term(j)))


def class_tests(bank: Bank, target: Array) -> Iterator[Expr]:
    """Each `is.fpclass` of a term that gives the target."""
    classes = [[class_of(bits, bank.type.bits) for bits in row] for row in bank.bits.tolist()]
    masks, result = _masks(np.array(classes), target), bank.type.with_element(I1)
    for row in masks.nonzero()[0].tolist():
        yield Expr(ops.IS_FPCLASS, result, (bank.term(row), number(I32, masks[row])))


def _masks(cases: Array, target: Array) -> Array:
    """Each example falls into one case, which is a bit. This gives the mask of the cases in which
    the target is true, or 0 if the case does not decide the target."""
    true, false = (np.bitwise_or.reduce(cases[..., target == side], -1) for side in (1, 0))
    return np.where((true & false == 0) & (false != 0), true, 0)
