"""Sharing and copying small blocks. Every path runs the same instructions as before."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from eqcombine.extract.measure.moves.move import Move, can_rewire, is_literal
from eqcombine.frontend import builder, cfg, ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.cloning import can_clone, clone_block
from eqcombine.frontend.ir import Block, Function
from eqcombine.frontend.metadata import only
from eqcombine.frontend.values import Value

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
    """Lead the edges that give a join's phis the same values through one block, which sets those
    that are constants. They are frozen there, or the code generator would remove the block."""
    return _sharing(flow, same_variables=True)


def share_constants(flow: Flow) -> Iterator[Move]:
    """The same for edges that agree only in their constants. The rest meet in new phis."""
    return _sharing(flow, same_variables=False)


def _sharing(flow: Flow, same_variables: bool) -> Iterator[Move]:
    for join in flow.order:
        phis = list(join.phis())
        if not phis or join in flow.headers or not all(map(can_rewire, phis)):
            continue
        columns = [dict(zip(phi.incoming, phi.args, strict=True)) for phi in phis]
        rows = {source: [column[source] for column in columns] for source in columns[0]}
        alike: dict[tuple[Value | None, ...], list[Block]] = defaultdict(list)
        for source, row in rows.items():
            plain = source.terminator.op in _PLAIN_BRANCHES and cfg.can_split_edge(source, join)
            if plain and any(map(is_literal, row)):
                key = (each if same_variables or is_literal(each) else None for each in row)
                alike[tuple(key)].append(source)
        for sources in alike.values():
            agree = all(rows[source] == rows[sources[0]] for source in sources)
            if len(sources) > 1 and agree == same_variables:
                place = f"{sources[0].name} {join.name}"
                share = partial(_share, flow.function, join, sources)
                yield Move(place, sources[0], share, len(sources))


def _share(function: Function, join: Block, sources: Sequence[Block]) -> None:
    inputs = {phi: {source: phi.input_from(source) for source in sources} for phi in join.phis()}
    shared, merged = cfg.new_block(function, sources[-1]), {}
    for source in sources:
        source.link([shared if to is join else to for to in source.successors])
        source.terminator.edited = True
    for phi, values in inputs.items():
        merged[phi] = value = values[sources[0]]
        if len(set(values.values())) > 1:
            merged[phi] = builder.phi(shared, phi.type, values)
        elif is_literal(value):
            merged[phi] = builder.insert(Value(ops.FREEZE, value.type, [value]), shared.terminator)
        pairs = zip(phi.args, phi.incoming, strict=True)
        phi.set_inputs([(arg, source) for arg, source in pairs if source not in values])
    cfg.set_jump(shared, join, merged).metadata = only(sources[-1].terminator.metadata, "dbg")
