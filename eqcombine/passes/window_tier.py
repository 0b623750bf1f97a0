"""The window tier: each use at which some fact matters, saturated with that fact asserted."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from eqcombine.egraph.facts import Fact, Facts, conjunction
from eqcombine.egraph.relevance import Scope
from eqcombine.egraph.saturation.program import Program
from eqcombine.egraph.unit import Class, Saturated, Unit
from eqcombine.egraph.windows import Shape, Window, open_window, window_unit
from eqcombine.extract.change import Change
from eqcombine.extract.lowering import Forms
from eqcombine.extract.search import Extractor
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Instruction, Local, ProposedPhi
from eqcombine.frontend.semantics.known import exactly
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.types import I1, Kind
from eqcombine.frontend.values import Constant, Term, Value
from eqcombine.passes.editor import Editor
from eqcombine.passes.function_tier import is_inert, is_reusable, record, try_plans

_MAX_SIBLINGS = 2
_MAX_EDGES = 32


@dataclass(slots=True)
class Question:
    """Is there something better for an instruction or, with `index`, for one operand of it?

    The window's further roots are the user's other choices, which may turn out equal.
    """

    user: Instruction
    index: int | None
    window: Window


@dataclass(slots=True)
class Shapes:
    """The windows seen so far, which are shared by all functions. None if facts contradict."""

    units: dict[Shape, Unit | None] = field(default_factory=dict)
    """Those that are yet to be saturated."""
    forms: dict[Shape, Forms | None] = field(default_factory=dict)


class WindowTier:
    """One pass over one function: over all of it, or else near what has changed."""

    def __init__(self, editor: Editor, program: Program, shapes: Shapes) -> None:
        self.editor, self.shapes = editor, shapes
        self.scope = Scope(program.outlines, thorough=editor.is_thorough)
        self.facts = Facts(editor.numbering)
        self.questions: dict[Instruction, list[Question]] = {}
        self.near = editor.look("windows")
        for instruction in self.facts.walk():
            if self.near is None or instruction in self.near:
                self._visit(instruction)
            if instruction is instruction.block.terminator:
                for phi, index in self.facts.inputs(instruction.block, self._has_due_inputs):
                    self._visit_input(phi, index)
        asked = (each.window.shape for group in self.questions.values() for each in group)
        self._new: dict[Shape, Unit] = {}
        for shape in asked:
            if shape not in shapes.forms:
                if shape not in shapes.units:
                    shapes.units[shape] = window_unit(shape)
                if unit := shapes.units[shape]:
                    self._new[shape] = unit
        self.units = list(self._new.values())

    def _ask(
        self,
        user: Instruction,
        index: int | None,
        roots: Sequence[Value],
        since: int,
        hopeful: bool = False,
    ) -> None:
        if window := open_window(roots, self.facts, self.scope, since, hopeful):
            self.questions.setdefault(user, []).append(Question(user, index, window))

    def _visit(self, user: Instruction) -> None:
        if is_inert(user):
            return
        if user.op in OPERATIONS:
            self._ask(user, None, [user], -1)
            if _tests_flagged_arm(user):
                self._ask(user, None, [user], -1, hopeful=True)
            for index, condition, holds, others in _guarded_operands(user):
                since = self.facts.time
                with self.facts.given(
                    [Fact(condition, exactly(1, holds), defined=False, local=True)]
                ):
                    self._ask(user, index, [user.args[index], *others], since)
        elif user.op != ops.PHI and self.facts.time:
            for index, arg in enumerate(user.args):
                since = self.facts.birth(arg)
                if since < self.facts.time and may_change(user, index):
                    self._ask(user, index, [arg], since)

    def _has_due_inputs(self, phi: Instruction) -> bool:
        is_near = self.near is None or phi in self.near
        return is_near and len(phi.block.predecessors) <= _MAX_EDGES

    def _visit_input(self, phi: Instruction, index: int) -> None:
        value, facts = phi.args[index], self.facts
        others = [] if phi.block in self.editor.flow.headers else _siblings(phi, value)
        roots = [value, *others]
        since = min((facts.birth(r) for r in roots if isinstance(r, Local)), default=facts.time)
        if since < facts.time and phi.type.kind is not Kind.OTHER:
            self._ask(phi, index, roots, since)

    def finish(self, graphs: Sequence[Saturated]) -> None:
        for shape, graph in zip(self._new, graphs, strict=True):
            if self.shapes.units.pop(shape, None):
                self.shapes.forms[shape] = None if graph.contradictory else Forms(graph)
        for user, questions in self.questions.items():
            answered = [
                (q, forms) for q in questions if (forms := self.shapes.forms.get(q.window.shape))
            ]
            for _, forms in answered:
                record(self.editor, forms.graph)
            if not user.dead and not self._agree(user, answered):
                for question, forms in answered:
                    if not user.dead and self._is_fresh(question):
                        self._improve(question, forms)

    def _is_fresh(self, question: Question) -> bool:
        """Whether the window is as it was. If it is not, the next round sees it."""
        window, user, numbering = question.window, question.user, self.editor.numbering
        first = user if question.index is None else user.args[question.index]
        guards: dict[int | None, Value] = {each[0]: each[1] for each in _guarded_operands(user)}
        fresh = (
            first is window.roots[0][0]
            and all(
                not (isinstance(v, Instruction) and v.dead) and numbering.node(v) == node
                for v, node in window.roots
            )
            and all(flags - {"defined"} <= value.flags for value, flags in window.inner.items())
            and all(fact.value is guards[question.index] for fact in window.facts if fact.local)
        )
        if not fresh:
            self.editor.revisit(user)
        return fresh

    def _improve(self, question: Question, forms: Forms) -> None:
        window, numbering, graph = question.window, self.editor.numbering, forms.graph
        members: dict[Class, list[Value]] = {}
        for node, place in window.places.items():
            values = (
                v
                for v in numbering.members.get(node, ())[-8:]
                if numbering.nodes.get(v, node) == node
            )
            members.setdefault(graph.classes[place], []).extend(
                v
                for v in values
                if is_reusable(v)
                and (not isinstance(v, Instruction) or (not v.dead and numbering.node(v) == node))
            )
        extractor = Extractor(forms, lambda cls: members.get(cls, ()), reopens=True)
        site = self.editor.site(question.user, question.index)
        cls = graph.classes[window.places[window.roots[0][1]]]
        plans = extractor.candidates(site, cls)
        try_plans(self.editor, site, plans, extractor, cls, window)

    def _agree(self, user: Instruction, answered: list[tuple[Question, Forms]]) -> bool:
        """Replace a select or a phi by an input that equals whichever one is chosen."""
        if user.op not in (ops.SELECT, ops.PHI):
            return False
        inputs = user.args[user.op == ops.SELECT :]
        for sibling in _siblings(user, None):
            equal = {
                question.index: question.window
                for question, forms in answered
                if question.index is not None
                and _are_equal(question.window, sibling, forms.graph)
                and self._is_fresh(question)
            }
            firsts = (
                [user.incoming.index(source) for source in user.incoming]
                if user.op == ops.PHI
                else [1, 2]
            )
            agreed = all(
                value is sibling or index in equal
                for index, value in zip(firsts, inputs, strict=True)
            )
            if equal and agreed and self._choose(user, sibling, equal):
                return True
        return False

    def _choose(self, user: Instruction, value: Value, windows: dict[int, Window]) -> bool:
        editor = self.editor
        site, flow = editor.site(user), editor.flow
        facts = [fact for window in windows.values() for fact in window.facts]
        inner = {each for window in windows.values() for each in window.inner}
        if user.op == ops.PHI:
            edges = [
                windows.get(user.incoming.index(source)) for source in flow.sources[user.block]
            ]
            told = [window.facts if window else [] for window in edges]
            holds = [conjunction(fact for fact in each if fact.defined) for each in told]
            facts = [Fact(ProposedPhi(I1, holds, user.block), exactly(1, 1))]
        if site.anchor and not flow.available(value, site.anchor):
            if value.op not in OPERATIONS or not all(
                flow.available(arg, site.anchor) for arg in value.args
            ):
                return False
            value = Term(value.op, value.type, value.args, value.imm)
        change = Change(
            site, value, ["equal-where-chosen"], facts, inner, conjecture=user.op == ops.PHI
        )
        return editor.attempt(change) is not None


def _are_equal(window: Window, sibling: Value, graph: Saturated) -> bool:
    first, *others = (graph.classes[window.places[node]] for _, node in window.roots)
    return any(
        cls == first and value is sibling
        for cls, (value, _) in zip(others, window.roots[1:], strict=True)
    )


def _siblings(user: Instruction, chosen: Value | None) -> list[Value]:
    """The inputs that could stand for all the others."""
    inputs = dict.fromkeys(user.args[user.op == ops.SELECT :])
    variables = [each for each in inputs if not isinstance(each, Constant)]
    few = inputs if len(inputs) <= _MAX_SIBLINGS else variables
    return [each for each in few if each is not chosen] if len(few) <= _MAX_SIBLINGS else []


def _tests_flagged_arm(user: Instruction) -> bool:
    """Whether a select has an arm with flags that reads what its condition or other arm does."""
    return user.op == ops.SELECT and any(
        arg.op != ops.CONST
        and (arg in user.args[0].args or (arm.type.is_bool and arg in other.args))
        for arm, other in (user.args[1:], user.args[:0:-1])
        if arm.flags and arm.type.kind is Kind.INT
        for arg in arm.args
    )


def _guarded_operands(user: Instruction) -> list[tuple[int, Value, bool, list[Value]]]:
    """Each operand that matters only if a condition has some value, with the other choices."""
    args = user.args
    if user.op == ops.SELECT:
        return [(1, args[0], True, [args[2]]), (2, args[0], False, [args[1]])]
    if user.op in (ops.AND, ops.OR) and user.type.is_bool:
        return [(index, args[1 - index], user.op == ops.AND, []) for index in (1, 0)]
    return []


def may_change(user: Instruction, index: int) -> bool:
    """A call just before a `ret` may be one whose result must be returned as it is."""
    value = user.args[index]
    if not isinstance(value, Local) or user.spans[index] is None:
        return False
    if (
        user.op == ops.RET
        and isinstance(value, Instruction)
        and value.block is user.block
        and not value.pure
    ):
        return False
    return value.type.kind is Kind.INT or (
        value.op in OPERATIONS and value.type.kind is not Kind.OTHER
    )
