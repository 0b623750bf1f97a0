"""Sharing and copying small blocks. Every path runs the same instructions as before."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from eqcombine.extract.measure.moves.move import Move, is_word
from eqcombine.frontend import builder, cfg, ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.cloning import can_clone, clone_block
from eqcombine.frontend.ir import Block, Function
from eqcombine.frontend.values import Constant, Value

_MAX_COPIED = 6
"""Instructions of a block, besides its phis."""
_PLAIN_BRANCHES = (ops.BR, ops.SWITCH)


def rotate_loop(flow: Flow) -> Iterator[Move]:
    """Copy a header that tests for the exit to the loop's one entry, so that the test comes last.

    The header's one successor in the loop becomes the new header, so the loop stays reducible.
    """

    def rotate(header: Block, entry: Block) -> None:
        clone_block(flow.function, header, entry)
        flow.rebuild()

    for header in list(flow.loops.members):
        if header not in flow.loops.members or len(header.edges) != 2:
            continue
        inside = partial(flow.loops.contains, header)
        entries = [each for each in header.predecessors if not inside(each)]
        latches = [each for each in header.predecessors if inside(each)]
        bodies = [each for each in header.edges if inside(each)]
        if len(entries) == len(bodies) == 1 and len(bodies[0].predecessors) == 1:
            jumps_back = all(len(each.successors) == 1 for each in latches)
            if jumps_back and _may_copy(flow.function, header, entries[0]):
                yield Move(header.name, header, partial(rotate, header, entries[0]))


def copy_join(flow: Flow) -> Iterator[Move]:
    """Give a block that jumps to a small join its own copy of it. No loop gains an entry."""
    for block in flow.order:
        if block in flow.headers or flow.headers.intersection(block.edges):
            continue
        for source in flow.sources[block]:
            shared = len(block.predecessors) > 1 and source.successors == [block]
            if shared and _may_copy(flow.function, block, source):
                place = f"{source.name} {block.name}"
                yield Move(place, source, partial(clone_block, flow.function, block, source))


def _may_copy(function: Function, block: Block, source: Block) -> bool:
    """A profile does not say how the weights of a branch would divide between two copies."""
    body = [each for each in block if each.op != ops.PHI]
    return (
        len(body) <= _MAX_COPIED
        and source.terminator.op in _PLAIN_BRANCHES
        and block.terminator.op in (ops.BR, ops.RET)
        and not function.is_address_taken(block)
        and all(can_clone(function, each) and "prof" not in each.metadata for each in block)
        and all(each.pure or each.op in (ops.LOAD, ops.BR, ops.RET) for each in body)
    )


def share_edges(flow: Flow) -> Iterator[Move]:
    """Lead the edges that give a join's phis the same constants through one block that sets them.

    The constants are frozen there, or the code generator would take the block away again.
    """
    for join in flow.order:
        phis = list(join.phis())
        if not phis or join in flow.headers or any(phi.pinned for phi in phis):
            continue
        columns = [dict(zip(phi.incoming, phi.args, strict=True)) for phi in phis]
        alike: dict[tuple[Value, ...], list[Block]] = defaultdict(list)
        for source in columns[0]:
            if source.terminator.op in _PLAIN_BRANCHES and cfg.can_split_edge(source, join):
                alike[tuple(column[source] for column in columns)].append(source)
        for inputs, sources in alike.items():
            if len(sources) > 1 and any(map(_is_literal, inputs)):
                place = f"{sources[0].name} {join.name}"
                yield Move(place, sources[0], partial(_share, flow.function, join, sources))


def _is_literal(value: Value) -> bool:
    return isinstance(value, Constant) and value.splat is not None and is_word(value)


def _share(function: Function, join: Block, sources: Sequence[Block]) -> None:
    shared = cfg.split_edge(function, sources[-1], join)
    for source in sources[:-1]:
        cfg.redirect(source, join, shared)
    for phi in join.phis():
        if _is_literal(value := phi.input_from(shared)):
            frozen = builder.insert(Value(ops.FREEZE, value.type, [value]), shared.terminator)
            phi.set_operand(phi.incoming.index(shared), frozen)
