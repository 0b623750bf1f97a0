"""Reducing a query about vectors to a query about one lane."""

from eqcombine.frontend import ops
from eqcombine.frontend.semantics.dag import INDEPENDENT_LANES, MAYBE_UNDEF, Node, Query
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.types import Kind
from eqcombine.frontend.values import UNDEF


def one_lane(query: Query) -> Query | None:
    """The query on scalars, node for node, if it has vectors and all their lanes do the same."""
    nodes = query.nodes
    lengths = {node.type.lanes for node in nodes} - {0}
    if len(lengths) != 1 or any(node.type.fields for node in nodes):
        return None
    if not all(_lane_wise(node, nodes) for node in nodes):
        return None
    scalars = [
        Node(
            ops.BITCAST if node.op == ops.SPLAT else node.op,
            node.type.element,
            node.args,
            node.imm[:1] if node.op == ops.CONST else node.imm,
            node.flags,
            node.known,
        )
        for node in nodes
    ]
    return query._replace(nodes=tuple(scalars))


def _lane_wise(node: Node, nodes: tuple[Node, ...]) -> bool:
    if node.op == ops.CONST:
        return len(set(node.imm)) == 1
    if node.op == ops.BITCAST:
        return node.type.lanes == nodes[node.args[0]].type.lanes
    plain = (ops.VAR, ops.WITHIN, ops.OBJECT, ops.TOTAL, ops.FREEZE, ops.SPLAT)
    return node.op in plain or bool(OPERATIONS[node.op].signature)


def lanes_choose_alone(query: Query) -> bool:
    """Whether each lane may make its own choices, as it may not if one choice feeds them all."""
    return not any(_chooses_for_all_lanes(node, query.nodes) for node in query.nodes)


def _chooses_for_all_lanes(node: Node, nodes: tuple[Node, ...]) -> bool:
    if node.op == ops.VAR:
        return MAYBE_UNDEF in node.flags and INDEPENDENT_LANES not in node.flags
    if node.type.lanes:
        return False
    if node.op == ops.CONST:
        return UNDEF in node.imm
    types = [node.type, *(nodes[arg].type for arg in node.args)]
    return node.op == ops.FREEZE or any(each.kind is Kind.FLOAT for each in types)
