"""Proving that one node refines another at a place, with the least query that will do."""

from collections import Counter

from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.ir import Block
from eqcombine.frontend.semantics.dag import Node
from eqcombine.frontend.semantics.prove import prove
from eqcombine.frontend.types import I1
from eqcombine.frontend.values import POISON
from eqcombine.verifier.facts import FactKind, Facts, Place
from eqcombine.verifier.graph import Graph
from eqcombine.verifier.signatures import Signatures
from eqcombine.verifier.slices import LEVELS, Slice

_MAX_DESCENT = 40


class Prover:
    """The old function makes each choice (a freeze, a NaN) once. The first proof that reads an
    undecided node may pick its value, and every other proof must hold whatever that is."""

    def __init__(self, graph: Graph, flow: Flow, wasted: Counter[int]) -> None:
        self._wasted = wasted
        """For each level, how many queries were left undecided, over all walks."""
        self.graph, self._flow = graph, flow
        self._big_endian = flow.function.context.layout.big_endian
        self.facts = Facts(graph, flow)
        self.signatures = Signatures(graph, self._big_endian)
        self.undecided: dict[Block, set[int]] = {block: set() for block in flow.order}
        self._proved: dict[tuple[int, int], list[Place]] = {}
        self._failed: set[tuple[int, int, int, Place]] = set()

    def learned(self) -> None:
        """There are new facts, with which what failed may succeed."""
        self._failed.clear()

    def refines(self, old: int, new: int, here: Place, level: int, descent: int = 0) -> bool:
        if old == new or any(self._covers(each, here) for each in self._proved.get((old, new), ())):
            return True
        before, after = self.graph.nodes[old], self.graph.nodes[new]
        if before.type is not after.type or (old, new, level, here) in self._failed:
            return False
        if _is_poison(before, self.graph):
            return True
        if self._alike(old, new, here, level, descent) or self._solve(old, new, (), here, level):
            self._proved.setdefault((old, new), []).append(here)
            return True
        self._failed.add((old, new, level, here))
        return False

    def is_defined(self, here: Place, node: int, level: int) -> bool:
        """Whether it is neither poison nor undef, which is when it is sure to equal itself."""
        type_, graph = self.graph.nodes[node].type, self.graph
        if not graph.defects[node] or self.is_fact("defined", node, here):
            return True
        if type_.fields or not type_.cells:
            return False
        truth = type_.with_element(I1)
        return self.refines(
            graph.const(truth, 1), graph.joint(ops.EQ, truth, node, node), here, level
        )

    def may_run(self, node: int, here: Place, level: int) -> bool:
        """Whether a division cannot trap."""
        true = self.graph.true
        if self.is_fact("ran", node, here):
            return True
        return self.graph.nodes[node].op != ops.OPAQUE and self._solve(
            true, true, (node,), here, level
        )

    def is_fact(self, kind: FactKind, node: int, here: Place) -> bool:
        return any(
            (fact.kind, fact.node) == (kind, node) and self.facts.surely_holds(fact, here)
            for fact in self.facts.about.get(node, ())
        )

    def _covers(self, earlier: Place, here: Place) -> bool:
        return earlier == here or (
            earlier.target is None and self._flow.dominates(earlier.block, here.block)
        )

    def _alike(self, old: int, new: int, here: Place, level: int, descent: int) -> bool:
        """The same operation, with no more flags, on operands that refine."""
        nodes, undecided = self.graph.nodes, self.undecided[here.block]
        before, after = nodes[old], nodes[new]
        same = before.op == after.op and len(before.args) == len(after.args) > 0
        if not same or not after.flags <= before.flags or descent > _MAX_DESCENT:
            return False
        is_choice = self.graph.is_choice(old)
        can_agree = old in undecided if is_choice else before.imm == after.imm
        if not can_agree:
            return False
        args = after.args
        if self.graph.commutes(new) and (args[0] == before.args[1] or args[1] == before.args[0]):
            args = args[::-1]
        pairs = [pair for pair in zip(before.args, args, strict=True) if pair[0] != pair[1]]
        signature = self.signatures.of
        if before.op != ops.OPAQUE and sum(signature(a) != signature(b) for a, b in pairs) > 1:
            return False
        if not all(self.refines(a, b, here, level, descent + 1) for a, b in pairs):
            return False
        if is_choice and old not in undecided:  # The proof of an operand has used the choice up.
            return False
        undecided.discard(old)
        return True

    def _solve(self, old: int, new: int, runs: tuple[int, ...], here: Place, level: int) -> bool:
        if not self.graph.nodes[old].type.cells or self._wasted[level] >= LEVELS[level].patience:
            return False
        undecided = self.undecided[here.block]
        piece = Slice(self.graph, self.facts, here, LEVELS[level], undecided)
        query = piece.query(old, new, runs, self._big_endian)
        verdict = prove(query, LEVELS[level].work)
        self._wasted[level] += not (verdict.proved or verdict.refuted)
        if verdict.proved:
            undecided.difference_update(piece.decides)
        return verdict.proved


def _is_poison(node: Node, graph: Graph) -> bool:
    """As cells, or as text if its type is not modelled."""
    if node.op == ops.CONST:
        return set(node.imm) == {POISON}
    return node.op == ops.VAR and node.imm[0] == graph.number("poison")
