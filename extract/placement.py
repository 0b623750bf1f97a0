"""Placement: choosing a position for each new instruction, and putting it there."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from eqcombine import policy
from eqcombine.egraph.language.patterns import DEFINED
from eqcombine.extract.terms import may_trap, terms_in
from eqcombine.frontend import builder, ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.ir import Block, Instruction, ProposedPhi
from eqcombine.frontend.metadata import Metadata, only
from eqcombine.frontend.values import Term, Value, poison


@dataclass(slots=True)
class Placement:
    """A position is given as the instruction that follows it."""

    positions: dict[Term, Instruction]
    """Of each term, operands first."""
    reads: dict[Value, list[Instruction]]
    """The positions at which each term, and each value that exists, is read."""


def placement_of(wanted: Iterable[tuple[Value, Instruction]], flow: Flow) -> Placement | None:
    """Place the terms of values that are each wanted at some position, as late as possible.

    A term that is read in several blocks is hoisted to their common dominator. A phi goes into
    its own block, and reads its inputs on the edges. None if that leaves an operand unavailable.
    """
    reads: dict[Value, list[Instruction]] = {}
    for value, position in wanted:
        if not flow.available(value, position):
            return None
        reads.setdefault(value, []).append(position)
    positions: dict[Term, Instruction] = {}
    for term in reversed(terms_in(*reads)):
        if isinstance(term, ProposedPhi):
            if not all(flow.dominates(term.block, each.block) for each in reads[term]):
                return None
            home: Instruction | None = term.block.instructions[0]
            inputs = [end_of(source) for source in flow.sources[term.block]]
        else:
            home = _above_all(reads[term], flow)
            inputs = [home] * len(term.args)
        if home is None or (may_trap(term) and len(set(reads[term])) > 1):
            return None
        positions[term] = home
        for arg, where in zip(term.args, inputs, strict=True):
            # The result of an invoke exists on its edge, though not before the invoke.
            is_on_edge = arg is where and term.op == ops.PHI
            if where is None or not (is_on_edge or flow.available(arg, where)):
                return None
            reads.setdefault(arg, []).append(where)
    return Placement(dict(reversed(positions.items())), reads)


def end_of(block: Block) -> Instruction | None:
    """The last position of a block, if it can hold an ordinary instruction."""
    return None if block.terminator.op == ops.CATCHSWITCH else block.terminator


def _above_all(positions: list[Instruction], flow: Flow) -> Instruction | None:
    """The latest position that dominates them all."""
    block = positions[0].block
    for _ in range(policy.HOIST_CLIMB):
        if all(flow.dominates(block, each.block) for each in positions):
            inside = (each for each in positions if each.block is block)
            return min(inside, key=lambda each: each.position, default=end_of(block))
        block = flow.idom[block]
    return None


def location_of(instruction: Instruction) -> Metadata:
    """Its debug location, as metadata for an instruction that replaces it."""
    return only(instruction.metadata, "dbg")


def place(
    placement: Placement, flow: Flow, metadata: Mapping[Value, Metadata]
) -> dict[Value, Instruction]:
    """Make an instruction of each term, with the metadata that is given for it."""
    made: dict[Value, Instruction] = {}
    for term, position in placement.positions.items():
        args, incoming = [made.get(arg, arg) for arg in term.args], []
        if term.op == ops.PHI:
            block = position.block
            inputs = dict(zip(flow.sources[block], args, strict=True))
            position, incoming = block.instructions[0], list(block.predecessors)
            args = [inputs.get(source) or poison(term.type) for source in incoming]
        like = Value(term.op, term.type, args, term.imm, term.flags - {DEFINED})
        made[term] = builder.insert(like, position, metadata[term])
        made[term].incoming = incoming
    return made
