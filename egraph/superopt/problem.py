"""What the superoptimizer is asked, and the terms that it answers with."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.dag import Dag, Query, cone
from eqcombine.frontend.types import Type
from eqcombine.frontend.values import Immediates


class Problem(NamedTuple):
    """Find a term that is cheaper than a value. A problem is its own cache key."""

    query: Query
    """Its `old` node is the value to replace. No variable is poison or undef."""
    members: tuple[tuple[int, int], ...]
    """The nodes that a term may read, each with a mask of the dying instructions that it keeps
    alive."""
    dying: tuple[int, ...]
    """The price of each instruction that is removed unless the term keeps it alive."""
    price: "Callable[[Expr], int]"
    """The price of a term's root operation."""
    operations: int
    """The most new instructions that a term may have."""


class Expr(NamedTuple):
    """An operation on terms, a "const" with its cells, or a "member" with its node in `imm`."""

    op: Opcode
    type: Type
    args: tuple["Expr", ...] = ()
    imm: Immediates = ()


def number(type_: Type, value: int) -> Expr:
    return Expr(ops.CONST, type_, (), (int(value) & type_.mask,) * len(type_.cells))


def query_of(query: Query, term: Expr, facts: Sequence[int]) -> Query:
    """The query whether a term refines the old node, once the nodes that it reads lose their flags.

    `facts` are positions among the query's.
    """
    dag = Dag(query.nodes)
    plain: list[int] = []
    for op, type_, args, imm, _, known in query.nodes:
        plain.append(dag.add(op, type_, tuple([plain[arg] for arg in args]), imm, known=known))

    def add(term: Expr) -> int:
        if term.op == ops.MEMBER:
            return plain[term.imm[0]]
        return dag.add(term.op, term.type, tuple(map(add, term.args)), term.imm)

    new, kept = add(term), tuple(query.facts[position] for position in facts)
    defined = tuple(node for fact in kept if (node := query.nodes[fact].args[0]) in query.defined)
    read = cone(query.nodes, query.old, *kept)
    ran = tuple(node for node in query.ran if node in read)
    return query._replace(nodes=tuple(dag.nodes), new=new, facts=kept, defined=defined, ran=ran)
