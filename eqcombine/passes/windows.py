"""Windows: each use at which some fact matters, saturated with that fact asserted."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, field, replace

from eqcombine import policy
from eqcombine.egraph.facts import Fact, Facts, conjunction
from eqcombine.egraph.language.patterns import DEFINED
from eqcombine.egraph.saturation.program import Program
from eqcombine.egraph.unit import Class, Saturated, Unit
from eqcombine.egraph.window_filter import Scope
from eqcombine.egraph.windows import Shape, Window, open_window, window_unit
from eqcombine.extract.candidates import candidates, is_inert, is_reusable
from eqcombine.extract.change import Change
from eqcombine.extract.editor import Changed, Editor
from eqcombine.extract.lowering import Lowerings
from eqcombine.extract.search import Extractor
from eqcombine.extract.selection import attempt, select
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Instruction, Local, ProposedPhi
from eqcombine.frontend.semantics.known import exactly
from eqcombine.frontend.semantics.operations import OPERATIONS, SHIFTS
from eqcombine.frontend.types import I1, Kind
from eqcombine.frontend.values import Constant, Term, Value

_CHOICES = frozenset({ops.SELECT, ops.UMIN, ops.UMAX, ops.SMIN, ops.SMAX, ops.ABS})


@dataclass(slots=True)
class Question:
    """Is there something better for an instruction or, with `index`, for one operand of it?

    The window's further roots are the user's other choices, which may turn out equal.
    """

    user: Instruction
    index: int | None
    window: Window


@dataclass(slots=True)
class WindowCache:
    """The windows that any function has opened, by shape. None where the facts contradict."""

    waiting: dict[Shape, Unit | None] = field(default_factory=dict)
    saturated: dict[Shape, Lowerings | None] = field(default_factory=dict)


def saturate_windows(
    editor: Editor, changed: Changed, rules: Program, cache: WindowCache
) -> Generator[list[Unit], list[Saturated], None]:
    questions = _Survey(editor, changed, rules).questions
    shapes = dict.fromkeys(each.window.shape for group in questions.values() for each in group)
    for shape in shapes:
        if shape not in cache.saturated and shape not in cache.waiting:
            cache.waiting[shape] = window_unit(shape)
    units = {shape: unit for shape in shapes if (unit := cache.waiting.get(shape))}
    graphs = (yield list(units.values())) if units else []
    for shape, graph in zip(units, graphs, strict=True):
        if cache.waiting.pop(shape, None):
            cache.saturated[shape] = None if graph.contradictory else Lowerings(graph)
    # These go first, since a change within an arm may drop the flag that makes it poison.
    for question in (each for asked in questions.values() for each in asked):
        if not cache.saturated.get(question.window.shape):
            _drop_impossible_arm(editor, question)
    for user, asked in questions.items():
        answers = [(q, found) for q in asked if (found := cache.saturated.get(q.window.shape))]
        for _, lowerings in answers:
            editor.record(lowerings.graph)
        if not user.dead and not _drop_choice(editor, user, answers):
            for question, lowerings in answers:
                if not user.dead and _is_current(editor, question):
                    _improve(editor, question, lowerings)


class _Survey:
    """One walk down the dominator tree, which opens a window wherever a fact may matter."""

    def __init__(self, editor: Editor, changed: Changed, rules: Program) -> None:
        self.editor, self.changed = editor, changed
        self.scope = Scope(rules.index, editor.schedule.speculative)
        self.facts = Facts(editor.numbering)
        self.questions: dict[Instruction, list[Question]] = {}
        for instruction in self.facts.walk():
            if changed is None or instruction in changed:
                self._visit(instruction)
            if instruction is instruction.block.terminator and self.scope.speculative:
                for phi, index in self.facts.inputs(instruction.block, self._has_due_inputs):
                    self._visit_input(phi, index)

    def _ask(
        self,
        user: Instruction,
        index: int | None,
        roots: Sequence[Value],
        since: int,
        conjectural: bool = False,
    ) -> None:
        if window := open_window(roots, self.facts, self.scope, since, conjectural):
            self.questions.setdefault(user, []).append(Question(user, index, window))

    def _visit(self, user: Instruction) -> None:
        if is_inert(user) or not (self.scope.speculative or _often_gains(user, self.facts)):
            return
        if user.op in OPERATIONS:
            self._ask(user, None, [user], -1)
            if _tests_flagged_arm(user):
                self._ask(user, None, [user], -1, conjectural=True)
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
        is_due = self.changed is None or phi in self.changed
        return is_due and len(phi.block.predecessors) <= policy.PHI_EDGES

    def _visit_input(self, phi: Instruction, index: int) -> None:
        value, facts = phi.args[index], self.facts
        others = [] if phi.block in self.editor.flow.headers else _siblings(phi, value)
        roots = [value, *others]
        since = min((facts.birth(r) for r in roots if isinstance(r, Local)), default=facts.time)
        if since < facts.time and phi.type.kind is not Kind.OTHER:
            self._ask(phi, index, roots, since)


def _often_gains(user: Instruction, facts: Facts) -> bool:
    """Whether it tests, chooses or divides, or reads a value that is in an equation or that
    depends on a sign or a shift's amount. In real code, facts seldom improve anything else."""
    if user.op not in OPERATIONS:
        return user.callee == "@llvm.assume"
    if user.type.is_bool or user.op in _CHOICES or OPERATIONS[user.op].trap:
        return True
    return any(
        arg.op == ops.SEXT
        or (arg.op in SHIFTS and arg.args[1].op != ops.CONST)
        or facts.has_equation(facts.numbering.nodes.get(arg, -1))
        for arg in user.args
    )


def _is_current(editor: Editor, question: Question) -> bool:
    """Whether the code is as it was when the window was opened. If not, the next round sees it."""
    window, user = question.window, question.user
    first = user if question.index is None else user.args[question.index]
    guards: dict[int | None, Value] = {each[0]: each[1] for each in _guarded_operands(user)}
    is_current = (
        first is window.roots[0][0]
        and all(_has_number(editor, value, node) for value, node in window.roots)
        and all(flags - {DEFINED} <= value.flags for value, flags in window.inner.items())
        and all(fact.value is guards[question.index] for fact in window.facts if fact.local)
    )
    if not is_current:
        editor.revisit(user)
    return is_current


def _has_number(editor: Editor, value: Value, node: int) -> bool:
    is_dead = isinstance(value, Instruction) and value.dead
    return not is_dead and editor.numbering.node(value) == node


def _improve(editor: Editor, question: Question, lowerings: Lowerings) -> None:
    window, graph = question.window, lowerings.graph
    members: dict[Class, list[Value]] = {}
    for node, place in window.places.items():
        values = editor.numbering.members.get(node, ())[-policy.MEMBERS_IN_WINDOW :]
        members.setdefault(graph.classes[place], []).extend(
            each for each in values if is_reusable(each) and _has_number(editor, each, node)
        )
    extractor = Extractor(lowerings, lambda cls: members.get(cls, ()), reopens=True)
    site = editor.site(question.user, question.index)
    cls = graph.classes[window.places[window.roots[0][1]]]

    def under_facts(change: Change) -> Change:
        change.facts, change.inner, change.leaves = window.facts, window.inner, window.leaves
        change.conjecture = window.conjectural
        return change

    select(editor, map(under_facts, candidates(extractor, site, cls, extractor.plans(site, cls))))


def _drop_impossible_arm(editor: Editor, question: Question) -> None:
    """The facts contradict in an arm that is never chosen, or that is poison whenever it is."""
    user, index = question.user, question.index
    if user.op == ops.SELECT and index and not user.dead and _is_current(editor, question):
        other_arm = user.args[1 if index == 2 else 2]
        change = _choosing(editor, user, other_arm, {index: question.window})
        attempt(editor, replace(change, conjecture=True))


def _drop_choice(
    editor: Editor, choice: Instruction, answers: list[tuple[Question, Lowerings]]
) -> bool:
    """Replace a select or a phi by one input, if each other equals it wherever that is chosen."""
    if choice.op not in (ops.SELECT, ops.PHI):
        return False
    is_phi = choice.op == ops.PHI
    indices = dict.fromkeys(map(choice.incoming.index, choice.incoming)) if is_phi else (1, 2)
    for sibling in _siblings(choice, None):
        equal = {
            question.index: question.window
            for question, lowerings in answers
            if question.index is not None
            and _are_equal(question.window, sibling, lowerings.graph)
            and _is_current(editor, question)
        }
        agree = equal and all(choice.args[i] is sibling or i in equal for i in indices)
        if agree and attempt(editor, _choosing(editor, choice, sibling, equal)) is not None:
            return True
    return False


def _choosing(
    editor: Editor, choice: Instruction, value: Value, windows: dict[int, Window]
) -> Change:
    site = editor.site(choice)
    facts = [fact for window in windows.values() for fact in window.facts]
    if choice.op == ops.PHI:  # Each edge's facts hold only if it is the one that was taken.
        edges = (windows.get(choice.incoming.index(s)) for s in editor.flow.sources[choice.block])
        holds = [conjunction(f for f in (w.facts if w else ()) if f.defined) for w in edges]
        facts = [Fact(ProposedPhi(I1, holds, choice.block), exactly(1, 1))]
    if value.op in OPERATIONS and not editor.flow.available(value, site.anchor or choice):
        value = Term(value.op, value.type, value.args, value.imm)
    inner = {each for window in windows.values() for each in window.inner}
    return Change(
        site, value, ["equal-where-chosen"], facts, inner, conjecture=choice.op == ops.PHI
    )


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
    few = inputs if len(inputs) <= policy.CHOICES_COMPARED else variables
    return (
        [each for each in few if each is not chosen] if len(few) <= policy.CHOICES_COMPARED else []
    )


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
    if not isinstance(value, Local) or (not user.is_new and user.spans[index] is None):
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
