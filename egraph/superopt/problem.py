"""What discovery is asked, and the terms that it answers with."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from eqcombine.frontend.semantics.dag import Claim, Dag, cone
from eqcombine.frontend.types import Type

MAX_DYING = 12
"""How many of the instructions that would die have a bit in a mask."""


class Problem(NamedTuple):
    """All that an answer depends on, and so its own cache key."""

    claim: Claim
    """Its `old` row is the value to replace. No variable is poison or undef."""
    members: tuple[tuple[int, int], ...]
    """The rows that a term may read, each with the mask of the dying instructions that it keeps."""
    dying: tuple[int, ...]
    """The price of each instruction that goes unless the term keeps it."""
    price: "Callable[[Expr], int]"
    """Of a term's last operation."""
    operations: int
    """The most new instructions that a term may have."""


class Expr(NamedTuple):
    """An operation on terms, a "const" with its cells, or a "member" with its row as `imm`."""

    op: str
    type: Type
    args: tuple["Expr", ...] = ()
    imm: Any = None


def number(type_: Type, value: int) -> Expr:
    return Expr("const", type_, (), (int(value) & type_.mask,) * len(type_.cells))


def claim_of(claim: Claim, term: Expr, facts: Sequence[int]) -> Claim:
    """That the term refines the old row, once the rows that it reads have lost their flags.

    `facts` are positions among the claim's.
    """
    dag = Dag(claim.rows)
    plain: list[int] = []
    for op, type_, args, imm, _ in claim.rows:
        plain.append(dag.add(op, type_, tuple([plain[arg] for arg in args]), imm))

    def add(term: Expr) -> int:
        if term.op == "member":
            return plain[term.imm]  # type: ignore[no-any-return]
        return dag.add(term.op, term.type, tuple(map(add, term.args)), term.imm)

    new, kept = add(term), tuple(claim.facts[position] for position in facts)
    defined = tuple(row for fact in kept if (row := claim.rows[fact].args[0]) in claim.defined)
    read = cone(claim.rows, claim.old, *kept)
    ran = tuple(row for row in claim.ran if row in read)
    return claim._replace(rows=tuple(dag.rows), new=new, facts=kept, defined=defined, ran=ran)
