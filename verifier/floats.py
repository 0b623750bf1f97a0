"""Float operations that a target may leave out, since they can pass on their operand unchanged.

The solver is poor at these, because it has to guess the payload of each NaN.
"""

from collections.abc import Iterator

from eqcombine.frontend import ops
from eqcombine.frontend.semantics.algebra import MANTISSA_BITS
from eqcombine.frontend.semantics.fold import fold
from eqcombine.frontend.values import NO_FLAGS, constant
from eqcombine.verifier.graph import Graph

_EXACT = (ops.FABS, ops.FNEG, ops.FLOOR, ops.CEIL, ops.FTRUNC, ops.ROUND, ops.RINT)
_ROUNDED = (ops.FADD, ops.FMUL, ops.FDIV, ops.SQRT)
"""To round one of these twice is to round it once, if the wide type has more than twice the
precision (Figueroa, 1995)."""

Shortcut = tuple[list[tuple[int, int]], list[int]]
"""The pairs of operands that must refine each other, and the source's operations above them."""


def shortcuts(graph: Graph, old: int, new: int) -> Iterator[Shortcut]:
    """The ways in which `new` is `old` without a neutral operation, or without widening."""
    root = graph.nodes[old]
    if root.op in (ops.FADD, ops.FMUL):
        sign, mantissa = 1 << root.type.bits - 1, 1 << MANTISSA_BITS[root.type.bits]
        neutral = sign if root.op == ops.FADD else (sign >> 1) - mantissa
        if root.args[1] == graph.const(root.type, neutral):
            yield [(root.args[0], new)], [old]
    if root.op != ops.FPTRUNC or root.type.lanes:
        return
    wide, narrow = (MANTISSA_BITS[graph.type(each).bits] + 1 for each in (root.args[0], old))
    # A narrow result may be infinite where the wide one is not.
    may_overflow = "ninf" in root.flags or "ninf" not in graph.nodes[new].flags
    for pairs, above in _match(graph, root.args[0], new, may_overflow and wide >= 2 * narrow + 2):
        yield pairs, [old, *above]


def _match(graph: Graph, old: int, new: int, may_round: bool) -> Iterator[Shortcut]:
    """The ways in which the narrow `new` computes what the wide `old` does."""
    before, after = graph.nodes[old], graph.nodes[new]
    if before.op == ops.FPEXT:
        yield [(before.args[0], new)], [old]
    elif graph.integer(old) is not None and graph.integer(new) is not None:
        widened = fold(ops.FPEXT, before.type, [constant(after.type, after.imm)], (), NO_FLAGS)
        if widened and widened.imm == before.imm:
            yield [], []
    elif before.op == after.op and after.flags <= before.flags:
        if before.op not in _EXACT and not (may_round and before.op in _ROUNDED):
            return
        for args in (after.args, after.args[::-1])[: 1 + graph.commutes(after)]:
            parts = zip(before.args, args, strict=True)
            found = [each for pair in parts for each in [*_match(graph, *pair, False)][:1]]
            if len(found) == len(args):
                pairs = [pair for each, _ in found for pair in each]
                yield pairs, [old, *(node for _, each in found for node in each)]
