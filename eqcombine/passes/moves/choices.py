"""Phis and selects seen alike, as a choice among inputs, so that cells can be followed through."""

from collections.abc import Hashable, Iterator, Sequence

from eqcombine.extract.site import Site
from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.ir import Instruction, ProposedPhi
from eqcombine.frontend.values import Term, Value

_MOVES = (
    ops.EXTRACTVALUE, ops.INSERTVALUE, ops.EXTRACTELEMENT, ops.INSERTELEMENT, ops.SHUFFLEVECTOR,
)  # fmt: skip


def chooser(value: Value, flow: Flow) -> Hashable | None:
    """What decides among its inputs: the join, or a scalar condition. None if it is no choice."""
    if not isinstance(value, Instruction) or value.flags:
        return None
    if value.op == ops.SELECT:
        return None if value.args[0].type.lanes else value.args[0]
    is_join = value.block in flow.rank and value.block not in flow.headers
    return value.block if value.op == ops.PHI and is_join else None


def inputs(choice: Value, flow: Flow) -> Sequence[Value]:
    if choice.op == ops.SELECT:
        return choice.args[1:]
    assert isinstance(choice, Instruction)
    by_block = dict(zip(choice.incoming, choice.args, strict=True))
    return [by_block[source] for source in flow.sources[choice.block]]


def chosen(choice: Value, values: Sequence[Value]) -> Value:
    """The same choice among other values."""
    if len(set(values)) == 1 and not isinstance(values[0], Term):
        return values[0]
    if choice.op == ops.SELECT:
        return Term(ops.SELECT, values[0].type, (choice.args[0], *values))
    assert isinstance(choice, Instruction)
    return ProposedPhi(values[0].type, values, choice.block)


def pulled_out(site: Site) -> Iterator[Value]:
    """A choice among like moves is one move of choices."""
    choice = site.user
    if chooser(choice, site.flow) is None:
        return
    moves = inputs(choice, site.flow)
    if not all(each.op in _MOVES and each in site.dying for each in moves):
        return
    if len({(each.op, each.imm, *(arg.type for arg in each.args)) for each in moves}) == 1:
        first = moves[0]
        columns = zip(*(each.args for each in moves), strict=True)
        args = [chosen(choice, column) for column in columns]
        if first.op != ops.SHUFFLEVECTOR or args[2] is first.args[2]:
            yield Term(first.op, first.type, args, first.imm)
