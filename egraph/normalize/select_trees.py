"""Distributing an operation over a whole tree of selects, such as a phi of many edges.

The select rules would get there too, but only one level in each iteration.
"""

from collections.abc import Iterator
from functools import cache

from eqcombine import policy
from eqcombine.egraph.canonical import SIGNATURES, Canonical
from eqcombine.frontend import ops


def distributed(dag: Canonical, nodes: list[int]) -> Iterator[tuple[int, int]]:
    """It applies where the other operands are constants, as are all but one leaf of the tree."""
    variable_leaves: dict[int, frozenset[int]] = {}

    def leaves(node: int) -> frozenset[int]:
        return variable_leaves.get(node, frozenset([node] * (dag.nodes[node].op != ops.CONST)))

    def is_non_splat(node: int) -> bool:
        """Whether it is a constant whose lanes differ, which rules take for a variable."""
        return dag.nodes[node].op == ops.CONST and node not in dag.values

    for node in nodes:
        op, _, args, _, flags, _ = dag.nodes[node]
        if flags or op not in SIGNATURES:
            continue
        if op == ops.SELECT and len(below := leaves(args[1]) | leaves(args[2])) < 2:
            variable_leaves[node] = below
        for position, tree in enumerate(args[:1] if op == ops.SELECT else args):
            if tree in variable_leaves and (
                any(a in variable_leaves for a in dag.nodes[tree].args[1:])
                # A select of truth values becomes `and` or `or` before a rule can see it.
                or (op in (ops.ZEXT, ops.SEXT) and dag.nodes[tree].type.is_bool)
                or any(map(is_non_splat, (*args, *dag.nodes[tree].args)))
            ):
                others = (arg for index, arg in enumerate(args) if index != position)
                if op == ops.SELECT or all(dag.nodes[arg].op == ops.CONST for arg in others):
                    yield node, _pushed(dag, node, position, variable_leaves)


def _pushed(dag: Canonical, node: int, position: int, trees: dict[int, frozenset[int]]) -> int:
    op, type_, args = dag.nodes[node][:3]

    @cache
    def push(tree: int, depth: int) -> int:
        if tree not in trees or not depth:
            return dag.node(op, type_, *args[:position], tree, *args[position + 1 :])
        condition, a, b = dag.nodes[tree].args
        return dag.add(ops.SELECT, type_, (condition, push(a, depth - 1), push(b, depth - 1)))

    return push(args[position], policy.SELECT_TREE_DEPTH)
