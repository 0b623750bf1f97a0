"""Where a proof stopped, for those who would change the target so that it can be proved."""

from typing import NamedTuple

from eqcombine.frontend.ir import Instruction
from eqcombine.verifier.graph import STATE
from eqcombine.verifier.source import Source
from eqcombine.verifier.target import Target

_MAX_NODES = 40


class Gap(NamedTuple):
    reason: str
    stop: Instruction | None = None
    """How far the target was proved. None if no other body would have got further."""
    olds: tuple[Instruction, ...] = ()
    """The source's instructions that the failure is about, and that the target does differently."""
    news: tuple[Instruction, ...] = ()
    """The target's instructions that the failure is about, and that the source lacks."""


def locate(reason: str, nodes: tuple[int, ...], source: Source, target: Target) -> Gap:
    """Follows the nodes of a failed obligation as far as the two functions differ."""
    graph = source.space.graph
    olds, news = (
        {node: each for each, node in side.nodes.items() if isinstance(each, Instruction)}
        for side in (source, target)
    )
    found = list(dict.fromkeys(nodes))
    for each in found:
        if len(found) < _MAX_NODES and not (each in olds and each in news):
            args = dict.fromkeys(graph.nodes[each].args)
            found += [arg for arg in args if arg not in found and graph.type(arg) is not STATE]
    slots = source.space.aliasing.stack_slots(nodes)
    users = [user for each in slots if isinstance(each, Instruction) for user in each.users]
    return Gap(
        reason,
        target.current,
        (*(olds[each] for each in found if each in olds and each not in news), *users),
        tuple(news[each] for each in found if each in news and each not in olds),
    )
