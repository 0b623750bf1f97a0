"""A window rewritten once from its leaves up, where the e-graph would saturate it."""

from eqcombine.egraph.analysis.transfer import meet
from eqcombine.egraph.unit import Saturated, Unit
from eqcombine.frontend import ops
from eqcombine.frontend.semantics.dag import cone
from eqcombine.frontend.semantics.operations import INVERSE_COMPARES
from eqcombine.frontend.values import NO_FLAGS
from eqcombine.worklist.rewriter import ANALYSIS, Rewriter, Step
from eqcombine.worklist.rulebook import Rulebook


def rewritten(unit: Unit, book: Rulebook) -> Saturated:
    """A graph in which each node's class is the one term that the node ended as."""
    rewriter, nodes, graph = Rewriter(book, unit.dag), unit.dag.nodes, Saturated()
    rewriter.learn(unit)
    equal = {
        max(nodes[node].args): min(nodes[node].args)
        for node in unit.loaded
        if nodes[node].op == ops.EQ and rewriter.value(node)
    }
    ends: dict[int, int] = {}
    offers = []
    for node in unit.loaded:
        end = ends[equal[node]] if equal.get(node) in ends else _rebuilt(rewriter, node, ends)
        names = []
        while (step := _smaller(rewriter, end) or _smaller(rewriter, node, end)) is not None:
            names.append(step.name)
            # The result is not equal, so the node's users must not be rebuilt on it.
            if nodes[end].flags or step.is_one_way:
                graph.better[end] = [step.result]
                offers.append(step.result)
                break
            end = step.result
        ends[node] = graph.classes[node] = end
        graph.fired.setdefault(end, []).extend(name for name in names if name != ANALYSIS)
    pending = [*ends.values(), *offers]
    for node in pending:
        if node not in graph.enodes:
            pending += rewriter.describe(node, graph)
    return graph


def _rebuilt(rewriter: Rewriter, node: int, ends: dict[int, int]) -> int:
    """The node on its rewritten operands. What was known of it still holds."""
    dag = rewriter.dag
    op, type_, args, _, fast_math, _ = dag.nodes[node]
    new_args = tuple([ends[arg] for arg in args])
    if fast_math or new_args == args or not dag.is_operation(node):
        return node
    new = rewriter.node(op, type_, new_args, rewriter.held.get(node, NO_FLAGS))
    if not (known := meet(dag.known[new], dag.known[node])).empty:
        dag.known[new] = known
    return new


def _smaller(rewriter: Rewriter, node: int, than: int | None = None) -> Step | None:
    """The first step from a node that gives a term smaller than it, or else than `than`."""
    if node == than:
        return None
    limit = _size(rewriter, node if than is None else than)
    return next((s for s in rewriter.steps(node) if _size(rewriter, s.result) < limit), None)


def _size(rewriter: Rewriter, node: int) -> tuple[int, int]:
    """The operations of a term, and then its nodes. Negating a compare is free."""
    nodes = rewriter.dag.nodes
    parts = [nodes[each] for each in cone(nodes, node) if nodes[each].op != ops.CONST]
    free = sum(part.op == ops.NOT and nodes[part.args[0]].op in INVERSE_COMPARES for part in parts)
    return sum(bool(part.args) for part in parts) - free, len(parts)
