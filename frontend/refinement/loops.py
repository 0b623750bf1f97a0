"""Loop phis. Those of the new function are unknowns, and each old one is guessed to be a function
of them. The guess is assumed at the header and proved on every edge into it, which is induction.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from frontend.attributes import promises
from frontend.ir import Function, Instruction, Local
from frontend.refinement.graph import ILL_DEFINED, Graph, own_defects
from frontend.refinement.signatures import Signatures
from frontend.types import Kind, Type, integer
from frontend.values import NO_FLAGS, Constant, Flags, Value


class Relation(NamedTuple):
    """`op` of a new phi and maybe a constant; without a phi, just the row `operand`."""

    phi: Instruction | None
    op: str = ""
    operand: int | None = None

    def row(self, graph: Graph, type_: Type, values: Mapping[Instruction, int]) -> int:
        args = [values[self.phi]] if self.phi else []
        args += [] if self.operand is None else [self.operand]
        if not self.op:
            return args[0]
        return graph.add(self.op, type_, tuple(sorted(args) if self.op == "add" else args),
                         (1,) if self.op == "gep" else None)  # fmt: skip


def relations(
    graph: Graph,
    signatures: Signatures,
    first: int,
    partner: Instruction | None,
    firsts: Mapping[Instruction, int],
) -> Iterator[Relation]:
    """The guesses for an old phi that starts as `first`, given how each new one starts."""
    type_ = graph.rows[first].type
    others = [phi for phi in firsts if phi is not partner]
    if partner:
        yield Relation(partner)
    scalar = type_.kind in (Kind.INT, Kind.POINTER) and not type_.lanes
    for phi in [partner, *others] if partner else others:
        if phi.type is not type_:
            continue
        if signatures.of(first) == signatures.of(firsts[phi]):
            yield from [Relation(phi)] * (phi is not partner)
        elif scalar and (distance := signatures.distance(first, firsts[phi])):
            op = "add" if type_.kind is Kind.INT else "gep"
            yield Relation(phi, op, graph.const(integer(type_.bits), distance))
    yield Relation(None, "", first)
    for phi in others:
        if type_.kind is phi.type.kind is Kind.INT and type_.lanes == phi.type.lanes:
            wider = ["zext", "sext"] if type_.bits > phi.type.bits else []
            for op in ["trunc"] if type_.bits < phi.type.bits else wider:
                cast = Relation(phi, op)
                if signatures.of(cast.row(graph, type_, firsts)) == signatures.of(first):
                    yield cast


def defects(function: Function) -> dict[Value, Flags]:
    """Whether each local may be undef and whether poison, as the least solution over the loops."""
    found: dict[Value, Flags] = {}

    def given(value: Value) -> Flags:
        if isinstance(value, Constant):
            return own_defects("const", value.imm, NO_FLAGS)
        if value.op == "gep" and not isinstance(value, Local):
            return own_defects("gep", None, value.flags).union(*map(given, value.args))
        return NO_FLAGS if promises(value, function.context).noundef else ILL_DEFINED

    pending: list[Local] = [*function.arguments, *function.instructions()]
    for each in pending:
        found[each] = NO_FLAGS if isinstance(each, Instruction) and each.pure else given(each)
    for each in pending:
        if isinstance(each, Instruction) and each.pure and each.op != "freeze":
            inherited = (found[arg] if arg in found else given(arg) for arg in each.args)
            now = own_defects(each.op, each.imm, each.flags).union(*inherited)
            if now != found[each]:
                found[each] = now
                pending += each.users
    return found
