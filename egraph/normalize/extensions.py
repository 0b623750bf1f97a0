"""Shifting up and back down extends a low part, which may exist already.

A rule cannot say this, since only the shift's amount gives the part's type.
"""

from collections.abc import Iterator

from eqcombine.egraph.canonical import Canonical
from eqcombine.frontend import ops
from eqcombine.frontend.semantics.dag import Node
from eqcombine.frontend.types import integer


def equal_extensions(dag: Canonical, nodes: list[int]) -> Iterator[tuple[int, int]]:
    for node in nodes:
        op, type_, args = dag.nodes[node][:3]
        if op == ops.ASHR and 0 < (amount := dag.values.get(args[1], 0)) < type_.bits:
            inner = dag.nodes[args[0]]
            if inner.op == ops.SHL and inner.args[1] == args[1]:
                narrow = type_.with_element(integer(type_.bits - amount))
                part = dag.index.get(Node(ops.TRUNC, narrow, inner.args[:1]))
                if part is not None:
                    yield node, dag.node(ops.SEXT, type_, part)
