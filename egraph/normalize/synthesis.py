"""What the normal forms that tabulate an expression and then search for a smaller one share.

Each copies a cone of nodes, evaluates the copy in every case, and looks for terms with the same
table. Equal cones have equal copies, so the search is cached.
"""

from collections.abc import Container, Sequence
from typing import Any

from eqcombine.egraph.canonical import COMPARES, Canonical
from eqcombine.frontend import ops
from eqcombine.frontend.semantics.dag import Dag, Node, cone
from eqcombine.frontend.types import I1, Type

Tree = int | tuple[Any, ...]
"""A node of the copy, or a tuple of an opcode and the trees that are its operands."""


class Cone:
    """A copy of a root and the `inner` nodes under it. Other operands become variables."""

    def __init__(self, dag: Canonical, root: int, inner: Container[int]) -> None:
        self.dag, self.inner, self.type = dag, inner, dag.nodes[root].type
        self.copy = Dag()
        self._copies: dict[int, int] = {}
        self._originals: dict[int, int] = {}
        self.root = self.add(root)

    def add(self, node: int) -> int:
        """The copy of a node."""
        if node not in self._copies:
            self._copies[node] = self._translate(node)
            self._originals[self._copies[node]] = node
        return self._copies[node]

    def _translate(self, node: int) -> int:
        op, type_, args = self.dag.nodes[node][:3]
        if node in self.dag.values:
            return self.constant(type_, self.dag.values[node])
        if node in self.inner:
            return self.copy.add(op, type_, tuple(map(self.add, args)))
        return self.variable(type_)

    def constant(self, type_: Type, value: int) -> int:
        return self.copy.add(ops.CONST, type_, (), (value & type_.mask,))

    def variable(self, type_: Type) -> int:
        return self.copy.variable(type_, len(self._copies))

    def build(self, tree: Tree) -> int:
        """Add a tree to the original DAG. Its new operations, but for compares, have the root's
        type. A new constant is written as its opcode and its value."""
        if isinstance(tree, int):
            if tree in self._originals:
                return self._originals[tree]
            op, type_, args, imm = self.copy.nodes[tree][:4]
            operands: Sequence[Any] = args or imm
        else:
            op, *operands = tree
            type_ = self.type.with_element(I1) if op in COMPARES else self.type
        if op == ops.CONST:
            return self.dag.const(type_, operands[0])
        return self.dag.lower(op, type_, tuple(map(self.build, operands)))


def operations(nodes: Sequence[Node], tree: Tree) -> set[Tree]:
    """The distinct operations that a tree needs. The negation of a compare is not one."""
    if not isinstance(tree, int):
        return {tree}.union(*(operations(nodes, operand) for operand in tree[1:]))
    return {
        each
        for each in cone(nodes, tree)
        if (args := nodes[each].args)
        and (nodes[each].op != ops.NOT or nodes[args[0]].op not in COMPARES)
    }
