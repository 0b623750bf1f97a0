"""An operation on a whole tree of selects at once, which is what a phi of many edges is.

The select rules would get there too, but only one level in each iteration.
"""

from collections.abc import Iterator
from functools import cache

from eqcombine.egraph.canonical import Canonical
from eqcombine.egraph.saturation.schema import SIGNATURES


def distributed(dag: Canonical, rows: list[int]) -> Iterator[tuple[int, int]]:
    """Where all but at most one leaf of a tree are constants, and so are the other operands."""
    variable_leaves: dict[int, frozenset[int]] = {}

    def leaves(row: int) -> frozenset[int]:
        return variable_leaves.get(row, frozenset([row] * (dag.rows[row].op != "const")))

    def is_uneven(row: int) -> bool:
        """Whether it is a constant whose lanes differ, which rules take for a variable."""
        return dag.rows[row].op == "const" and row not in dag.values

    for row in rows:
        op, _, args, _, flags = dag.rows[row]
        if flags or op not in SIGNATURES:
            continue
        if op == "select" and len(below := leaves(args[1]) | leaves(args[2])) < 2:
            variable_leaves[row] = below
        for position, tree in enumerate(args[:1] if op == "select" else args):
            if tree in variable_leaves and (
                any(a in variable_leaves for a in dag.rows[tree].args[1:])
                or (op in ("zext", "sext") and dag.rows[tree].type.is_bool)  # Rules see `and`.
                or any(map(is_uneven, (*args, *dag.rows[tree].args)))
            ):
                others = (arg for index, arg in enumerate(args) if index != position)
                if op == "select" or all(dag.rows[arg].op == "const" for arg in others):
                    yield row, _pushed(dag, row, position, variable_leaves)


def _pushed(dag: Canonical, row: int, position: int, trees: dict[int, frozenset[int]]) -> int:
    op, type_, args, _, _ = dag.rows[row]

    @cache
    def push(tree: int, depth: int) -> int:
        if tree not in trees or not depth:
            return dag.node(op, type_, *args[:position], tree, *args[position + 1 :])
        condition, a, b = dag.rows[tree].args
        return dag.add("select", type_, (condition, push(a, depth - 1), push(b, depth - 1)))

    return push(args[position], 12)
