"""A query cut down to the nodes that it reads, so that equal queries are equal tuples."""

from collections.abc import Mapping

from eqcombine.frontend import ops
from eqcombine.frontend.semantics.dag import Dag, Node, Query


def pruned(query: Query, edits: Mapping[int, Node] | None = None) -> tuple[Query, dict[int, int]]:
    """The query with the nodes of `edits` replaced, and the new index of each node that stays."""
    dag, places = Dag(), dict[int, int]()

    def place(index: int) -> int:
        if index not in places:
            op, type_, args, imm, flags, known = (edits or {}).get(index) or query.nodes[index]
            args = tuple(map(place, args))
            imm = (len(dag.nodes),) if op == ops.VAR else imm
            places[index] = dag.add(op, type_, args, imm, flags, known)
        return places[index]

    old, new = place(query.old), place(query.new)
    facts, ran, runs = (
        tuple(dict.fromkeys(map(place, group))) for group in (query.facts, query.ran, query.runs)
    )
    defined = tuple(sorted({places[index] for index in query.defined if index in places}))
    return Query(tuple(dag.nodes), old, new, facts, defined, ran, runs, query.big_endian), places
