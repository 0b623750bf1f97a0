"""Relations between the values at the heads of loops: which are likely, and what they compute."""

from collections.abc import Iterator, Mapping

from eqcombine.frontend import ops
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.types import Kind, Type, signed
from eqcombine.frontend.values import Constant, Value
from eqcombine.verifier.graph import Graph
from eqcombine.verifier.guesses import Relation
from eqcombine.verifier.loops import Loop
from eqcombine.verifier.state import Carried


def related(
    graph: Graph, relation: Relation, other: int, first_of_other: int, own_first: int
) -> int:
    """The value that a relation gives, if its other value is `other`."""
    type_ = graph.type(own_first)
    if not relation.factor:
        return graph.apply(relation.cast, type_, other) if relation.cast else other
    word = graph.word if type_.kind is Kind.POINTER else type_
    if graph.type(other).kind is Kind.POINTER:
        pointers = other, first_of_other
        other, first_of_other = (graph.apply(ops.PTRTOINT, graph.word, each) for each in pointers)
    moved = other
    if graph.integer(first_of_other) != 0:
        moved = graph.apply(ops.SUB, graph.type(other), other, first_of_other)
    if graph.type(moved) is not word:
        moved = graph.apply(relation.cast, word, moved)
    if type_.kind is Kind.POINTER and relation.factor > 0:
        return graph.apply(ops.GEP, type_, own_first, moved, imm=(relation.factor,))
    if relation.factor != 1:
        moved = graph.apply(ops.MUL, word, moved, graph.const(word, relation.factor))
    if type_.kind is Kind.POINTER:
        return graph.apply(ops.GEP, type_, own_first, moved, imm=(1,))
    return moved if graph.integer(own_first) == 0 else graph.apply(ops.ADD, word, moved, own_first)


def casts(source: Type, target: Type) -> tuple[ops.Opcode, ...]:
    """The casts from one integer type to another."""
    are_integers = source.kind is target.kind is Kind.INT and source.lanes == target.lanes
    if not are_integers or source.bits == target.bits:
        return ()
    return (ops.TRUNC,) if target.bits < source.bits else (ops.ZEXT, ops.SEXT)


def linear(
    own: Carried, loop: Loop, others: Mapping[Carried, int], their_loop: Loop, graph: Graph
) -> Iterator[Relation]:
    """The relations of a counter to those other counters whose steps divide its own."""
    if not isinstance(own, Instruction) or not (step := step_of(own, loop)):
        return
    for other, node in others.items():
        theirs = step_of(other, their_loop) if isinstance(other, Instruction) else None
        if theirs and not step % theirs and other is not own:
            types = [
                each if each.kind is Kind.INT else graph.word
                for each in (graph.type(node), own.type)
            ]
            for cast in casts(*types) or [ops.NONE]:
                yield Relation(other, cast, step // theirs)


def merged_counters(old: Loop, new: Loop) -> Iterator[tuple[Carried, Relation]]:
    """Relates the counters of a loop that are always equal, if the target keeps only one.

    They all follow the one whose increment has the flags most like the target's.
    """
    groups: dict[object, list[Instruction]] = {}
    for phi in old.header.phis():
        firsts = frozenset(each for each in phi.args if not old.defines(each))
        groups.setdefault((phi.type, step_of(phi, old), firsts), []).append(phi)
    for first, *others in groups.values():
        step = others and step_of(first, old)
        kept = [e for e in new.header.phis() if e.type is first.type and step_of(e, new) == step]
        if step and len(kept) == 1:
            flags = _step_flags(kept[0], new)
            leader = min([first, *others], key=lambda each: len(_step_flags(each, old) ^ flags))
            yield from ((each, Relation(leader)) for each in (first, *others) if each is not leader)


def _step_flags(phi: Instruction, loop: Loop) -> set[str]:
    return {flag for each in phi.args if loop.defines(each) for flag in each.flags}


def step_of(phi: Instruction, loop: Loop) -> int | None:
    """The constant that every iteration adds to a phi, if there is one."""
    if phi.op != ops.PHI or phi.type.lanes or phi.type.kind not in (Kind.INT, Kind.POINTER):
        return None
    inputs = (
        arg for arg, block in zip(phi.args, phi.incoming, strict=True) if block in loop.blocks
    )
    steps = {_distance(each, phi) for each in inputs}
    return steps.pop() if len(steps) == 1 else None


def _distance(value: Value, phi: Instruction) -> int | None:
    total = 0
    while value is not phi:
        if value.op not in (ops.ADD, ops.SUB, ops.GEP, ops.FREEZE):
            return None
        scales = value.imm if value.op == ops.GEP else (-1 if value.op == ops.SUB else 1,)
        for amount, scale in zip(value.args[1:], scales, strict=False):
            if not isinstance(amount, Constant) or amount.splat is None:
                return None
            total += signed(amount.splat, amount.type.bits) * scale
        value = value.args[0]
    return total
