"""Putting a new value's instructions into their blocks."""

from collections.abc import Mapping

from eqcombine.egraph.language.patterns import DEFINED
from eqcombine.egraph.value_numbering import block_of
from eqcombine.extract.site import end_of
from eqcombine.extract.terms import terms_in
from eqcombine.frontend import builder, ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.ir import Block, Instruction
from eqcombine.frontend.metadata import Metadata, only
from eqcombine.frontend.values import Term, Value, poison


def location_of(instruction: Instruction) -> Metadata:
    """Its debug location, as metadata for an instruction that replaces it."""
    return only(instruction.metadata, "dbg")


def homes(value: Value, block: Block, flow: Flow) -> dict[Value, Block]:
    """The block that each term of a value goes into, if the value is placed in this one."""
    found = {value: block}
    for term in reversed(terms_in(value)):
        is_phi = term.op == ops.PHI
        blocks = flow.sources[block_of(term)] if is_phi else [found[term]] * len(term.args)
        for arg, home in zip(term.args, blocks, strict=True):
            found.setdefault(arg, home)
    return found


def place(
    value: Value,
    anchor: Instruction,
    flow: Flow,
    location: Metadata,
    hints: Mapping[Value, Metadata],
    made: dict[Value, Instruction],
) -> Value:
    """The value with each term made an instruction, which `made` records.

    They go before `anchor`, except that a phi goes into its join and its inputs onto its edges.
    `location` is their `!dbg` attachment, if any, and `hints` has the others of each select.
    """
    if not isinstance(value, Term):
        return value
    if value in made:
        return made[value]
    incoming: list[Block] = []
    if value.op == ops.PHI:
        block = block_of(value)
        inputs = {}
        for source, arg in zip(flow.sources[block], value.args, strict=True):
            end = end_of(source)
            assert end
            inputs[source] = place(arg, end, flow, location, hints, made)
        args = [inputs.get(source) or poison(value.type) for source in block.predecessors]
        anchor, incoming = block.instructions[0], list(block.predecessors)
    else:
        args = [place(arg, anchor, flow, location, hints, made) for arg in value.args]
    like = Value(value.op, value.type, args, value.imm, value.flags - {DEFINED})
    new = made[value] = builder.insert(like, anchor, {**location, **hints.get(value, {})})
    new.incoming = incoming
    return new
