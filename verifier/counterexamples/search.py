"""Searching the shortest paths of two functions for a run in which they differ."""

from collections import deque
from contextlib import suppress

from eqcombine.frontend import ops
from eqcombine.frontend.ir import Function
from eqcombine.frontend.semantics.dag import Query, cone
from eqcombine.frontend.semantics.prove import QUICK, STEADY, prove, without_undef
from eqcombine.frontend.semantics.verdict import given, spell
from eqcombine.frontend.types import I1, Type, struct
from eqcombine.frontend.values import POISON
from eqcombine.verifier.counterexamples.inputs import Inputs, NotModelled, bases
from eqcombine.verifier.counterexamples.paths import Event, Run
from eqcombine.verifier.graph import Graph
from eqcombine.verifier.identities import simplified
from eqcombine.verifier.solving import weight
from eqcombine.verifier.text import interface, spelled_out

_MAX_PATHS = 48
_MAX_WORK = 3000
"""In nodes, over all queries. One with choices, or that is left undecided, counts for more."""
_MAX_WEIGHT = 40_000
_MAX_NODES_WITH_UNDEF = 50
_MAX_QUERIES_WITH_UNDEF = 4


def refute_function(src: Function, tgt: Function) -> str:
    """A counterexample in words, or nothing if none was found."""
    if not _have_same_header(src, tgt) or _allocas(src) != _allocas(tgt):
        return ""
    scripts: deque[list[int]] = deque([[]])
    asked: dict[Query, int] = {}  # the work that each took
    for _ in range(_MAX_PATHS):
        if not scripts or sum(asked.values()) > _MAX_WORK:
            break
        script, limit = scripts.popleft(), sum(asked.values()) + _MAX_WORK // 4
        inputs = Inputs(Graph(src.context.layout, simplified), src.context, list(script))
        with suppress(NotModelled):
            old, new = Run(src, inputs, old=True), Run(tgt, inputs, old=False)
            for before, after in zip(old.events(), new.events(), strict=False):
                if not before.action or sum(asked.values()) > limit:
                    break
                if found := _compare(inputs, old, new, before, after, asked):
                    return found
                if before.action != after.action:
                    break
        for turn in range(len(script), len(inputs.options)):
            scripts += ([*inputs.script[:turn], way] for way in range(1, inputs.options[turn]))
    return ""


def _have_same_header(src: Function, tgt: Function) -> bool:
    olds, news = (spelled_out(interface(each.header), each.context) for each in (src, tgt))
    return olds == news


def _allocas(function: Function) -> int:
    return sum(each.op == ops.ALLOCA for each in function.instructions())


def _compare(
    inputs: Inputs, old: Run, new: Run, before: Event, after: Event, asked: dict[Query, int]
) -> str:
    graph = inputs.graph
    olds, news = list(before.values), list(after.values)
    types = [[graph.type(each) for each in side] for side in (olds, news)]
    alike = before.action == after.action and types[0] == types[1]
    if not alike:
        olds, news = [], []
    elif before.action == "returns":
        for access in dict.fromkeys(access for run in (old, new) for access, _ in run.stores):
            is_gone = (old.freed | new.freed).intersection(bases(graph, access.pointer))
            if not (is_gone or inputs.allocas_of(access.pointer)):
                olds += access.pointer, old.content(access)
                news += access.pointer, new.content(access)
    if any(inputs.allocas_of(a) != inputs.allocas_of(b) for a, b in zip(olds, news, strict=True)):
        raise NotModelled  # Another pairing of the two functions' allocas might make them equal.
    parts = (I1, *(graph.type(each) for each in olds))
    type_ = struct(parts)
    if not type_.cells:
        raise NotModelled
    roots = (
        _outcome(graph, type_, old.sound, [graph.true, *olds]),
        _outcome(graph, type_, new.sound, [graph.true if alike else graph.false, *news]),
    )
    if roots[0] == roots[1]:
        return ""
    nodes = [graph.nodes[index] for index in cone(graph.nodes, *roots, *inputs.assumed)]
    if any(node.op == ops.OPAQUE for node in nodes) or weight(nodes) > _MAX_WEIGHT:
        raise NotModelled
    big_endian = inputs.context.layout.big_endian
    query = Query(tuple(graph.nodes), *roots, tuple(inputs.assumed), big_endian=big_endian)
    verdict = prove(without_undef(query), STEADY)
    is_decided = verdict.proved or verdict.refuted
    asked[query] = len(nodes) * (1 + len(graph.choices)) + (0 if is_decided else _MAX_WORK // 3)
    is_small = len(graph.nodes) <= _MAX_NODES_WITH_UNDEF and len(asked) <= _MAX_QUERIES_WITH_UNDEF
    if verdict.proved and is_small:
        verdict = prove(query, QUICK)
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
    return f"{given(query, example, inputs.names)}the source {first} but the target {second}"


def _outcome(graph: Graph, type_: Type, sound: int, values: list[int]) -> int:
    """All the values as one node, which is poison after undefined behaviour."""
    packed = poison = graph.filled(type_, POISON)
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
