"""Saturates vector expressions that have non-splat constants, one lane at a time.

Rules match only splats. So each distinct lane gets a window of its own, with that lane's constants
in every lane. If all the lanes then have a term of one shape, those are zipped into one term.
"""

from collections.abc import Generator, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

from eqcombine import policy
from eqcombine.egraph.facts import Facts
from eqcombine.egraph.unit import Class, Saturated, Unit
from eqcombine.egraph.windows import Window, open_window, window_unit
from eqcombine.extract.candidates import candidates, is_reusable
from eqcombine.extract.change import Change
from eqcombine.extract.editor import Changed, Editor
from eqcombine.extract.lowering import Lowerings
from eqcombine.extract.search import Extractor
from eqcombine.extract.selection import select
from eqcombine.extract.site import Site
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.values import POISON, UNDEF, Constant, Term, Value, constant, splat
from eqcombine.passes.shuffles import is_lane_wise

_IDENTITIES = {
    **dict.fromkeys([ops.ADD, ops.OR, ops.XOR, ops.SHL, ops.LSHR, ops.ASHR, ops.UMAX], 0),
    **dict.fromkeys([ops.MUL, ops.UDIV, ops.SDIV], 1),
    **dict.fromkeys([ops.AND, ops.UMIN], -1),
}
"""A lane that needs no such operation can still have it, with this constant."""


@dataclass(slots=True, eq=False)
class _Lane:
    copies: dict[Value, Value]
    """This lane's version of each non-splat constant, and of each instruction above one."""
    window: Window
    has_poison: bool
    """Whether some constant is poison here, and so was given the value of another lane."""


def saturate_lanes(
    editor: Editor, changed: Changed
) -> Generator[list[Unit], list[Saturated], None]:
    vectors = (each for block in editor.flow.order for each in block if each.type.lanes)
    due = (root for root in vectors if changed is None or root in changed)
    roots = {root: lanes for root in due if (lanes := _split(editor, root))}
    shapes = dict.fromkeys(lane.window.shape for lanes in roots.values() for lane in lanes)
    units = {shape: unit for shape in shapes if (unit := window_unit(shape))}
    if not units:
        return
    graphs = dict(zip(units, (yield list(units.values())), strict=True))
    for graph in graphs.values():
        editor.record(graph)
    lowerings = {shape: Lowerings(each) for shape, each in graphs.items() if not each.contradictory}
    for root, lanes in roots.items():
        if root.dead or any(lane.window.shape not in lowerings for lane in lanes):
            continue
        if _is_stale(lanes[0]):
            editor.revisit(root)
            continue
        site = editor.site(root)
        options = {
            lane: _lane_candidates(editor, site, lane, lowerings[lane.window.shape])
            for lane in dict.fromkeys(lanes)
        }
        select(editor, _zipped_candidates(site, lanes, options))


def _split(editor: Editor, root: Instruction) -> list[_Lane]:
    """The lanes of an expression, if they differ. Lanes with the same constants are one object."""
    varying: dict[Value, None] = {}
    _collect_non_splats(root, policy.LANE_DEPTH, varying)
    constants = [each for each in varying if isinstance(each, Constant)]
    columns = list(zip(*(each.imm for each in constants), strict=True))
    if all(each.splat is not None for each in constants) or len({*columns}) > policy.DISTINCT_LANES:
        return []
    lanes, facts = {}, Facts(editor.numbering)
    for cells in dict.fromkeys(columns):
        copies: dict[Value, Value] = {
            each: splat(each.type, max(each.imm) if cell == POISON else cell)
            for each, cell in zip(constants, cells, strict=True)
        }
        for each in varying:
            if each not in copies:
                args = [copies.get(arg, arg) for arg in each.args]
                copies[each] = Term(each.op, each.type, args, each.imm, each.flags)
        window = open_window([copies[root]], facts, None)
        assert window
        lanes[cells] = _Lane(copies, window, POISON in cells)
    return [lanes[cells] for cells in columns]


def _collect_non_splats(value: Value, depth: int, found: dict[Value, None]) -> None:
    """Add the non-splat constants below a value and the instructions above them, operands first."""
    if isinstance(value, Constant):
        if len(set(value.imm)) > 1 and UNDEF not in value.imm:
            found[value] = None
    elif depth and value.type.lanes and is_lane_wise(value):
        for arg in value.args:
            _collect_non_splats(arg, depth - 1, found)
        if any(arg in found for arg in value.args):
            found[value] = None


def _is_stale(lane: _Lane) -> bool:
    """Whether an earlier commit has changed the instructions that the lane was copied from."""
    for value, copy in lane.copies.items():
        args = [lane.copies.get(arg, arg) for arg in value.args]
        if args != list(copy.args) or value.flags != copy.flags:
            return True
    return any(
        (isinstance(value, Instruction) and value.dead) or not flags - {"defined"} <= value.flags
        for value, flags in lane.window.inner.items()
    )


def _lane_candidates(editor: Editor, site: Site, lane: _Lane, lowerings: Lowerings) -> list[Change]:
    """What could stand for the root in one lane, best first."""
    numbering, places, graph = editor.numbering, lane.window.places, lowerings.graph
    nodes = {
        value: node
        for node in places
        for value in numbering.members.get(node, ())
        if is_reusable(value) and numbering.nodes.get(value) == node
    }
    nodes |= {value: numbering.node(copy) for value, copy in lane.copies.items()}
    members: dict[Class, list[Value]] = {}
    for value, node in nodes.items():
        if value.op != ops.CONST and node in places:
            members.setdefault(graph.classes[places[node]], []).append(value)
    extractor = Extractor(lowerings, lambda cls: members.get(cls, []), reopens=True)
    root = graph.classes[places[lane.window.roots[0][1]]]
    return list(candidates(extractor, site, root, extractor.plans(site, root)))


def _zipped_candidates(
    site: Site, lanes: list[_Lane], options: dict[_Lane, list[Change]]
) -> Iterator[Change]:
    """A lane with poison is first treated like any other. Then it borrows the term of a lane
    without, which the solver must prove right."""
    donor = next((lane for lane in lanes if not lane.has_poison), lanes[0])
    borrowing = [donor if lane.has_poison else lane for lane in lanes]
    every = [change for changes in options.values() for change in changes]
    reasons = ["lane-by-lane", *sorted({name for change in every for name in change.reasons})]
    templates = {_shape(change.new): change.new for change in every}.values()
    for chosen in [lanes] if borrowing == lanes else [lanes, borrowing]:
        for template in sorted(templates, key=site.score):
            fitted = ((_fitted(each.new, template) for each in options[lane]) for lane in chosen)
            terms = [term for lane in fitted if (term := next(filter(None, lane), None))]
            if len(terms) == len(lanes) and (new := _zip(terms)):
                yield Change(site, new, reasons, conjecture=chosen is borrowing)


def _shape(term: Value) -> Hashable:
    if isinstance(term, Term):
        return term.op, term.type, term.imm, *map(_shape, term.args)
    return term.type if isinstance(term, Constant) else term


def _fitted(term: Value, template: Value) -> Value | None:
    """A term in the template's shape, if need be with more operations that do nothing."""
    if not isinstance(template, Term):
        return term if _shape(term) == _shape(template) else None
    op, type_ = template.op, template.type
    if isinstance(term, Term) and (term.op, term.type, term.imm) == (op, type_, template.imm):
        args = list(filter(None, map(_fitted, term.args, template.args)))
        if len(args) == len(term.args):
            return Term(op, type_, args, term.imm, term.flags)
    if op in _IDENTITIES and template.args[1].op == ops.CONST:
        inner = _fitted(term, template.args[0])
        return inner and Term(op, type_, (inner, splat(type_, _IDENTITIES[op])), (), template.flags)
    return None


def _zip(terms: Sequence[Value]) -> Value | None:
    """One term from those of each lane, which have the same shape."""
    first = terms[0]
    if isinstance(first, Constant) and first.type.lanes:
        return constant(first.type, tuple(each.imm[0] for each in terms))
    if not isinstance(first, Term):
        return first if len(set(terms)) == 1 else None
    columns = zip(*(each.args for each in terms), strict=True)
    args = list(filter(None, map(_zip, columns)))
    if len(args) < len(first.args):
        return None
    flags = reduce(frozenset.intersection, (each.flags for each in terms))
    return Term(first.op, first.type, args, first.imm, flags)
