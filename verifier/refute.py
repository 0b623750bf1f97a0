"""Searching the shortest paths of two functions for a run in which they differ."""

from collections import deque
from contextlib import suppress

from eqcombine.frontend import ops
from eqcombine.frontend.ir import Function
from eqcombine.frontend.semantics.dag import Node, Query, cone
from eqcombine.frontend.semantics.prove import STEADY, prove, without_undef
from eqcombine.frontend.semantics.verdict import given, spell
from eqcombine.frontend.types import I1, Type, struct
from eqcombine.frontend.values import POISON
from eqcombine.verifier.graph import Graph
from eqcombine.verifier.runs import Event, Run
from eqcombine.verifier.world import Unsure, World

_MAX_PATHS = 48
_MAX_QUERIES = 96
_MAX_UNDECIDED = 3
_MAX_WEIGHT = 40_000
"""Roughly, in adders of one bit. The solver builds its circuit before it counts any work."""
_PRODUCTS = (ops.MUL, ops.UDIV, ops.SDIV, ops.UREM, ops.SREM, ops.FMUL, ops.FDIV, ops.FMA, ops.SQRT)
_MAX_NODES_WITH_UNDEF = 50


def refute_function(src: Function, tgt: Function) -> str:
    """A counterexample in words, or nothing if none was found. The headers are the same."""
    if _allocas(src) != _allocas(tgt):
        return ""
    scripts: deque[list[int]] = deque([[]])
    asked: dict[Query, bool] = {}  # whether each was left undecided
    for _ in range(_MAX_PATHS):
        if not scripts or len(asked) > _MAX_QUERIES or sum(asked.values()) > _MAX_UNDECIDED:
            break
        script = scripts.popleft()
        world = World(Graph(src.context.layout.pointer_bits[0]), src.context, list(script))
        with suppress(Unsure):
            old, new = Run(src, world, old=True), Run(tgt, world, old=False)
            for before, after in zip(old.events(), new.events(), strict=False):
                if not before.action:
                    break
                if found := _compare(world, old, new, before, after, asked):
                    return found
                if before.action != after.action:
                    break
        for turn in range(len(script), len(world.options)):
            scripts += ([*world.script[:turn], way] for way in range(1, world.options[turn]))
    return ""


def _allocas(function: Function) -> int:
    return sum(each.op == ops.ALLOCA for each in function.instructions())


def _compare(
    world: World, old: Run, new: Run, before: Event, after: Event, asked: dict[Query, bool]
) -> str:
    graph = world.graph
    olds, news = list(before.values), list(after.values)
    types = [[graph.nodes[each].type for each in side] for side in (olds, news)]
    alike = before.action == after.action and types[0] == types[1]
    if not alike:
        olds, news = [], []
    elif before.action == "returns":
        for access in dict.fromkeys(access for run in (old, new) for access, _ in run.stores):
            if not world.allocas_of(access.pointer):
                olds += access.pointer, old.content(access)
                news += access.pointer, new.content(access)
    if any(world.allocas_of(a) != world.allocas_of(b) for a, b in zip(olds, news, strict=True)):
        raise Unsure  # Another pairing of the two functions' allocas might make them equal.
    parts = (I1, *(graph.nodes[each].type for each in olds))
    type_ = struct(parts)
    if not type_.cells:
        raise Unsure
    roots = (
        _outcome(graph, type_, old.sound, [graph.true, *olds]),
        _outcome(graph, type_, new.sound, [graph.true if alike else graph.false, *news]),
    )
    if roots[0] == roots[1]:
        return ""
    nodes = [graph.nodes[index] for index in cone(graph.nodes, *roots, *world.assumed)]
    if any(node.op == ops.OPAQUE for node in nodes) or _weight(nodes) > _MAX_WEIGHT:
        raise Unsure
    big_endian = world.context.layout.big_endian
    query = Query(tuple(graph.nodes), *roots, tuple(world.assumed), big_endian=big_endian)
    verdict = prove(without_undef(query), STEADY)
    if verdict.proved and len(graph.nodes) <= _MAX_NODES_WITH_UNDEF:
        verdict = prove(query, STEADY)
    asked[query] = not (verdict.proved or verdict.refuted)
    example = verdict.counterexample
    if not example:
        return ""
    first = _words(before, parts, example.old)
    if example.new[0] == POISON or not after.action:
        second = "has undefined behaviour"
    else:
        second = _words(after, parts, example.new)
        if first == second:
            second += ", with a pointer into another object"
    return f"{given(query, example, world.names)}the source {first} but the target {second}"


def _weight(nodes: list[Node]) -> int:
    return sum(
        len(node.type.cells) * node.type.bits * (node.type.bits if node.op in _PRODUCTS else 1)
        for node in nodes
    )


def _outcome(graph: Graph, type_: Type, sound: int, values: list[int]) -> int:
    """All the values as one node, which is poison after undefined behaviour."""
    packed = poison = graph.add(ops.CONST, type_, (), (POISON,) * len(type_.cells))
    for position, value in enumerate(values):
        packed = graph.add(ops.INSERTVALUE, type_, (packed, value), (position,))
    return graph.add(ops.SELECT, type_, (sound, packed, poison))


def _words(event: Event, parts: tuple[Type, ...], cells: tuple[int, ...]) -> str:
    values, start = [], 1
    for part in parts[1:]:
        values.append(spell(part, cells[start : start + len(part.cells)]))
        start += len(part.cells)
    own, memory = values[: len(event.values)], values[len(event.values) :]
    if event.action != "returns":
        return f"{event.action}({', '.join(own)})" if own else event.action
    left = [f"{value} at {place}" for place, value in zip(memory[::2], memory[1::2], strict=True)]
    returns = " ".join(["returns", *own])
    return f"{returns} leaving {' and '.join(dict.fromkeys(left))}" if left else returns
