"""The lane tier: expressions on vectors whose constants differ from lane to lane.

Rules match only splats. So each distinct lane is saturated as a window of its own, with that
lane's constants in every lane, and a form that all the lanes have is zipped back into one.
"""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import islice

from eqcombine.egraph.facts import Facts
from eqcombine.egraph.unit import Class, Saturated, Unit
from eqcombine.egraph.windows import Shape, Window, open_window, window_unit
from eqcombine.extract.candidates import is_reusable
from eqcombine.extract.change import Change
from eqcombine.extract.editor import Changed, Editor
from eqcombine.extract.lowering import Lowerings
from eqcombine.extract.search import Extractor, Plan
from eqcombine.extract.selection import attempt
from eqcombine.extract.site import Site
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.values import POISON, UNDEF, Constant, Term, Value, constant, splat

_DEPTH, _MAX_LANES, _MAX_TRIES = 4, 16, 4
_NEUTRAL = {
    **dict.fromkeys([ops.ADD, ops.OR, ops.XOR, ops.SHL, ops.LSHR, ops.ASHR, ops.UMAX], 0),
    **dict.fromkeys([ops.MUL, ops.UDIV, ops.SDIV], 1),
    **dict.fromkeys([ops.AND, ops.UMIN], -1),
}
"""A lane that needs no such operation can still have it, with this constant."""


@dataclass(slots=True, eq=False)
class _Lane:
    copies: dict[Value, Value]
    """What stands in this lane for each value that has an uneven constant in it."""
    window: Window
    has_poison: bool
    """Whether some constant is poison here, and so was given the value of another lane."""
    forms: Lowerings | None = None


@dataclass(slots=True)
class _Question:
    root: Instruction
    operands: dict[Value, list[Value]]
    """Of each instruction that was copied, as they then were."""
    lanes: list[_Lane]


def saturate_lanes(
    editor: Editor, changed: Changed
) -> Generator[list[Unit], list[Saturated], None]:
    tier = LaneTier(editor, changed)
    tier.finish((yield tier.units) if tier.units else [])


class LaneTier:
    def __init__(self, editor: Editor, near: Changed) -> None:
        self.editor = editor
        vectors = (each for block in editor.flow.order for each in block if each.type.lanes)
        self.questions = [
            question
            for root in vectors
            if (near is None or root in near) and (question := self._ask(root))
        ]
        shapes = (lane.window.shape for q in self.questions for lane in q.lanes)
        units = {shape: window_unit(shape) for shape in dict.fromkeys(shapes)}
        self._units: dict[Shape, Unit] = {shape: unit for shape, unit in units.items() if unit}
        self.units = list(self._units.values())

    def _ask(self, root: Instruction) -> _Question | None:
        uneven: dict[Value, None] = {}
        if not _find_uneven(root, _DEPTH, uneven):
            return None
        constants = [each for each in uneven if isinstance(each, Constant)]
        columns = list(zip(*(each.imm for each in constants), strict=True))
        distinct = list(dict.fromkeys(columns))
        if all(each.splat is not None for each in constants) or len(distinct) > _MAX_LANES:
            return None
        lanes, facts = {}, Facts(self.editor.numbering)
        for cells in distinct:
            copies: dict[Value, Value] = {
                each: splat(each.type, max(each.imm) if cell == POISON else cell)
                for each, cell in zip(constants, cells, strict=True)
            }
            for each in uneven:
                if each not in copies:
                    args = [copies.get(arg, arg) for arg in each.args]
                    copies[each] = Term(each.op, each.type, args, each.imm, each.flags)
            window = open_window([copies[root]], facts, None)
            assert window
            lanes[cells] = _Lane(copies, window, POISON in cells)
        operands = {each: list(each.args) for each in uneven if each.args}
        return _Question(root, operands, [lanes[cells] for cells in columns])

    def finish(self, graphs: Sequence[Saturated]) -> None:
        forms = {
            shape: Lowerings(graph)
            for shape, graph in zip(self._units, graphs, strict=True)
            if not graph.contradictory
        }
        for graph in graphs:
            self.editor.record(graph)
        changes = self.editor.report.changes
        for question in self.questions:
            for lane in question.lanes:
                lane.forms = forms.get(lane.window.shape)
            if question.root.dead:
                continue
            if changes == self.editor.report.changes or self._is_fresh(question):
                self._improve(question)
            else:
                self.editor.revisit(question.root)

    def _is_fresh(self, question: _Question) -> bool:
        """Whether earlier commits have left its instructions, and their flags, as they were."""
        lane = question.lanes[0]
        return all(
            list(each.args) == args and each.flags == lane.copies[each].flags
            for each, args in question.operands.items()
        ) and all(
            not (isinstance(each, Instruction) and each.dead) and flags - {"defined"} <= each.flags
            for each, flags in lane.window.inner.items()
        )

    def _improve(self, question: _Question) -> None:
        """A lane with poison in it is first treated like any other, and then left to the solver."""
        editor, site = self.editor, self.editor.site(question.root)
        if not all(lane.forms for lane in question.lanes):
            return
        views = {lane: _View(editor, lane) for lane in dict.fromkeys(question.lanes)}
        plans = [plan for view in views.values() for plan in view.plans(site)]
        templates = [plan.value for plan in sorted(plans, key=lambda plan: plan.score)]
        choices = [[views[lane] for lane in question.lanes]]
        whole = [lane for lane in views if not lane.has_poison]
        if 0 < len(whole) < len(views):
            choices.append(
                [views[whole[0] if lane.has_poison else lane] for lane in question.lanes]
            )
        for lanes in choices:
            for new in islice(_zipped(templates, lanes), _MAX_TRIES):
                change = Change(site, new, ["lane-by-lane"], conjecture=lanes is not choices[0])
                if attempt(editor, change) is not None:
                    return


def _find_uneven(value: Value, depth: int, found: dict[Value, None]) -> bool:
    """Collect the uneven constants below a value and the way to them, operands first."""
    if isinstance(value, Constant):
        holds = len(set(value.imm)) > 1 and UNDEF not in value.imm
    else:
        operation = OPERATIONS.get(value.op)
        lanes = value.type.lanes
        is_lane_wise = operation and operation.signature and value.args[-1].type.lanes in (lanes, 0)
        vectors = [arg for arg in value.args if arg.type.lanes] if depth and is_lane_wise else []
        holds = sum(_find_uneven(arg, depth - 1, found) for arg in vectors) > 0
    if holds:
        found[value] = None
    return holds


class _View:
    """One lane's e-graph, with the function's values in the classes that they have there."""

    def __init__(self, editor: Editor, lane: _Lane) -> None:
        assert lane.forms
        self.forms, numbering, places = lane.forms, editor.numbering, lane.window.places
        classes = lane.forms.graph.classes
        self.root = classes[places[lane.window.roots[0][1]]]
        self.classes: dict[Value, Class] = {}
        for node, place in places.items():
            for value in numbering.members.get(node, ()):
                if (
                    is_reusable(value)
                    and value.op != ops.CONST
                    and numbering.nodes.get(value) == node
                ):
                    self.classes[value] = classes[place]
        for value, copy in lane.copies.items():
            if value.op != ops.CONST and (node := numbering.node(copy)) in places:
                self.classes[value] = classes[places[node]]

    def plans(self, site: Site) -> list[Plan]:
        return Extractor(self.forms, self.members, reopens=True).plans(site, self.root)

    def members(self, cls: Class) -> list[Value]:
        return [value for value, own in self.classes.items() if own == cls]

    def match(self, template: Value, cls: Class | Constant) -> Value | None:
        """The class in the template's shape, with this lane's constants and flags."""
        if isinstance(template, Constant):
            found = cls if isinstance(cls, Constant) else self.forms.graph.constants.get(cls)
            return found if found and found.type is template.type else None
        if not isinstance(template, Term):
            return template if self.classes.get(template) == cls else None
        op, type_ = template.op, template.type
        matches = []
        for form in self.forms.of(cls):
            if (form.op, form.type, form.imm) == (op, type_, template.imm):
                for operands in [form.args, form.args[::-1]][: 1 + OPERATIONS[op].commutes]:
                    pairs = zip(template.args, operands, strict=True)
                    args = [arg for pair in pairs if (arg := self.match(*pair))]
                    if len(args) == len(operands):
                        matches.append(Term(op, type_, args, form.imm, form.flags))
        if matches:
            return min(matches, key=_constants)
        if op in _NEUTRAL and template.args[1].op == ops.CONST:
            kept = self.match(template.args[0], cls)
            return kept and Term(op, type_, (kept, splat(type_, _NEUTRAL[op])), (), template.flags)
        return None


def _constants(value: Value) -> list[int]:
    """They break ties, since egglog lists nodes in no fixed order."""
    if isinstance(value, Term):
        return [cell for arg in value.args for cell in _constants(arg)]
    return [value.imm[0]] if isinstance(value, Constant) else []


def _zipped(templates: list[Value], lanes: list[_View]) -> Iterator[Value]:
    for template in templates:
        matches = {view: view.match(template, view.root) for view in dict.fromkeys(lanes)}
        found = [each for view in lanes if (each := matches[view])]
        if len(found) == len(lanes) and (zipped := _zip(found)):
            yield zipped


def _zip(values: Sequence[Value]) -> Value | None:
    """One value from those of each lane, which have one shape."""
    first = values[0]
    if isinstance(first, Constant) and first.type.lanes:
        return constant(first.type, tuple(each.imm[0] for each in values))
    if not isinstance(first, Term):
        return first if len(set(values)) == 1 else None
    columns = zip(*(each.args for each in values), strict=True)
    args = [zipped for column in columns if (zipped := _zip(column))]
    flags = reduce(frozenset.intersection, (each.flags for each in values))
    return (
        Term(first.op, first.type, args, first.imm, flags) if len(args) == len(first.args) else None
    )
