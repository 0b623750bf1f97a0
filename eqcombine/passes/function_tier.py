"""The function tier: all the pure values of a function in one e-graph, with no facts."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice

from eqcombine.egraph.analysis.loose import tightened
from eqcombine.egraph.normal_forms import unit_of
from eqcombine.egraph.unit import Class, Saturated, Unit
from eqcombine.egraph.windows import Window
from eqcombine.extract.change import Change
from eqcombine.extract.cost import without_form
from eqcombine.extract.lowering import Forms
from eqcombine.extract.search import Extractor, Plan, Selectors
from eqcombine.extract.site import Site
from eqcombine.extract.terms import terms_in
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Instruction, Local
from eqcombine.frontend.semantics.operations import LOOSE, OPERATIONS
from eqcombine.frontend.types import Kind
from eqcombine.frontend.values import Constant, Term, Value
from eqcombine.passes.editor import Editor
from eqcombine.passes.floats.exact import exactly_otherwise
from eqcombine.passes.floats.probing import probed
from eqcombine.passes.overflow import with_constants_joined
from eqcombine.passes.together import improve_together, is_shared

Proposer = Callable[[Editor, Instruction], Iterable[Change]]

PROPOSERS: list[Proposer] = [exactly_otherwise, probed, with_constants_joined]
"""Sources of changes that are no equalities between classes."""

_LOOSE_REACH = 4
_MAX_TRIES = 3
_MAX_MEMBERS = 12
_MAX_SIBLINGS = 4
_RESPELLED = frozenset({ops.XOR, ops.PTRTOINT, ops.MUL, ops.SHL, ops.EXTRACTVALUE})
"""Operations that can merge into their user, or be spelled another way, with no new e-node."""
_TELLING_FLAGS = frozenset(
    {ops.SHL, ops.LSHR, ops.ASHR, ops.UDIV, ops.SDIV, ops.TRUNC, ops.CTLZ, ops.CTTZ}
)
"""Operations whose flags say that no bits are lost."""


class FunctionTier:
    """One pass over one function: over all of it, or else near what has changed."""

    def __init__(self, editor: Editor) -> None:
        self.editor = editor
        near, numbering = editor.look("function"), editor.numbering
        self.light = editor.effort.light
        self.yields = near is None and editor.is_thorough
        is_idle = _is_lone if self.light else is_inert
        self.order = [each for block in editor.flow.preorder() for each in block if each.pure]
        self.roots = [
            each for each in self.order if (near is None or each in near) and not is_idle(each)
        ]
        nodes = [numbering.node(each) for each in self.roots]
        if near is not None:
            operands = dict.fromkeys(
                a for each in self.roots for a in each.args if isinstance(a, Local)
            )
            siblings = (user for each in operands for user in islice(each.users, _MAX_SIBLINGS))
            nodes += [numbering.node(s) for s in siblings if s.pure and s.block in editor.flow.rank]
        offers = [
            (numbering.node(each), tight)
            for each in self.roots
            if (tight := tightened(each, numbering)) is not None
        ]
        nodes += [tight for _, tight in offers]
        self.units: list[Unit] = (
            [unit_of(numbering.dag, nodes, light=self.light)] if self.roots else []
        )
        for unit in self.units:
            unit.offers = offers
        self._stale: set[Value] = set()
        """Instructions whose total values may no longer be those of their classes."""

    def finish(self, graphs: Sequence[Saturated]) -> None:
        for graph in graphs:
            record(self.editor, graph)
            if listener := self.editor.listener:
                listener.extracting(self.editor)
            self._improve(graph)
            if listener:
                listener.extracted(graph)

    def _improve(self, graph: Saturated) -> None:
        editor, numbering = self.editor, self.editor.numbering
        if graph.contradictory:
            raise AssertionError("the rules made two constants equal")
        classes = {
            v: graph.classes[node] for v, node in numbering.nodes.items() if node in graph.classes
        }
        members: dict[Class, list[Value]] = {}
        for value, cls in classes.items():
            in_order = isinstance(value, Instruction) and value.pure and value.op != ops.PHI
            if not in_order and is_reusable(value):
                members.setdefault(cls, []).append(value)

        def nearest(cls: Class) -> list[Value]:
            found = members.get(cls, [])
            if self._stale and not self._stale.isdisjoint(found):
                found = members[cls] = [each for each in found if each not in self._stale]
            return found if len(found) <= _MAX_MEMBERS else [found[0], *found[-_MAX_MEMBERS:]]

        extractor = Extractor(Forms(graph), nearest, self._selectors(graph, classes))
        roots = set(self.roots)
        for instruction in self.order:
            cls = classes.get(instruction)
            if cls is None or instruction.dead:
                continue
            if instruction in roots:
                if instruction not in self._stale and _has_rivals(
                    instruction, cls, graph, nearest(cls)
                ):
                    for known, new in self._extract(instruction, cls, extractor):
                        members.setdefault(known, []).append(new)
                self._propose(instruction)
            if not instruction.dead and instruction.op != ops.PHI:
                members.setdefault(cls, []).append(instruction)
        for operand in dict.fromkeys(arg for root in self.roots for arg in root.args):
            if isinstance(operand, Instruction) and is_shared(operand):
                improve_together(editor, operand, extractor, classes)

    def _extract(
        self, old: Instruction, cls: Class, extractor: Extractor
    ) -> list[tuple[Class, Value]]:
        """Replace an instruction if its class has something better. Returns what that made."""
        site = self.editor.site(old)
        graph = extractor.forms.graph
        # A NaN that becomes a constant has fixed bits, which offers to its users took to be free.
        refined = cls in graph.better or (cls in graph.constants and old.type.kind is Kind.FLOAT)
        users = list(old.users) if refined else []
        plans = extractor.candidates(site, cls)
        if self.light:
            plans = [plan for plan in plans if without_form(plan.score) < without_form(site.total)]
        if plans and self._waits_for_window(site, plans[0]):
            self.editor.revisit(old)
            return []
        made = try_plans(self.editor, site, plans, extractor, cls) or {}
        self._spoil(users if old.dead else [])
        exact = {} if refined else {old.replacement: cls}
        found = ((extractor.classes.get(term, exact.get(new)), new) for term, new in made.items())
        return [(known, new) for known, new in found if known]

    def _propose(self, old: Instruction) -> None:
        for propose in () if old.dead else PROPOSERS:
            for change in propose(self.editor, old):
                users = list(old.users)
                if self.editor.attempt(change) is not None:
                    self._spoil(users if change.conjecture or change.one_way else [])
                    return

    def _waits_for_window(self, site: Site, plan: Plan) -> bool:
        """A window may do better with a flag that this plan would drop, so it gets one turn."""
        proved = self.editor.judge.definedness.proved
        telling = _TELLING_FLAGS | {ops.ADD, ops.SUB} if site.old.type.is_bool else _TELLING_FLAGS
        return (
            self.yields
            and isinstance(plan.value, Term)
            and any(
                each.op in telling and each not in plan.bill and each.flags - proved(each)
                for each in site.dying
            )
            and site.gains(plan.value, plan.bill)
        )

    def _spoil(self, users: list[Instruction]) -> None:
        """Leave for the next round all that reads a value which was refined, and not kept equal.

        Instructions with loose flags are leaves, which rules see through only a few at a time.
        """
        pending = [(user, _LOOSE_REACH) for user in users]
        for user, reach in pending:
            if user.pure and user not in self._stale:
                self._stale.add(user)
                self.editor.revisit(user)
                reach -= bool(user.flags & LOOSE)
                pending += [(each, reach) for each in user.users if reach]

    def _selectors(self, graph: Saturated, classes: dict[Value, Class]) -> Selectors:
        numbering = self.editor.numbering
        selectors = {}
        for block in dict.fromkeys(
            v.block for v in self.order if v.op == ops.PHI and v in classes and numbering.parts(v)
        ):
            literals = [
                (*numbering.dag.literal(numbering.node(v)), when_set)
                for v, when_set in numbering.selectors(block)
            ]
            # A selector on which no input depends was not loaded, and is a class of its own.
            selectors[block] = [
                (graph.classes.get(node, (node,)), plain == when_set)
                for node, plain, when_set in literals
            ]
        return selectors


def is_inert(instruction: Instruction) -> bool:
    """Whether it only adds a constant to a pointer that is opaque. Many do, and none can gain."""
    if instruction.op != ops.GEP or any(index.op != ops.CONST for index in instruction.args[1:]):
        return False
    return instruction.args[0].op in (ops.ARGUMENT, ops.ALLOCA, ops.LOAD, ops.CALL)


def _is_lone(instruction: Instruction) -> bool:
    """Whether no operand would go with it, and none is a constant that could make it trivial."""
    if instruction.op == ops.PHI:
        return True
    return not any(
        arg.splat in (0, 1, arg.type.mask) and instruction.op not in (ops.GEP, ops.EQ, ops.NE)
        if isinstance(arg, Constant)
        else isinstance(arg, Instruction) and arg.op in OPERATIONS and len(arg.users) == 1
        for arg in instruction.args
    )


def is_reusable(value: Value) -> bool:
    """A constant with a lane of poison stands in the e-graph for one without."""
    return min(value.imm) >= 0 if isinstance(value, Constant) else not isinstance(value, Term)


def _has_rivals(
    instruction: Instruction, cls: Class, graph: Saturated, members: list[Value]
) -> bool:
    if cls in graph.constants or cls in graph.better or members not in ([], [instruction]):
        return True
    enodes = graph.enodes.get(cls, ())
    if len(enodes) == 1 and enodes[0].op in (
        ops.NOT,
        ops.PTRADD,
    ):  # One instruction, but two e-nodes.
        enodes = graph.enodes.get(enodes[0].args[-1], ())
    if instruction.op == ops.SUB and instruction.args[1].op == ops.CONST:  # Loaded as an `add`.
        return True
    return len(enodes) > 1 or any(
        each.op in _RESPELLED for each in (instruction, *instruction.args)
    )


def try_plans(
    editor: Editor,
    site: Site,
    plans: list[Plan],
    extractor: Extractor,
    cls: Class,
    window: Window | None = None,
) -> dict[Value, Instruction] | None:
    """Commit the best plan that is safe. Returns the instruction made for each of its terms."""
    graph = extractor.forms.graph
    gaining = (plan for plan in plans if site.gains(plan.value, plan.bill))
    for plan in islice(gaining, _MAX_TRIES):
        touched = [
            *graph.refinements(cls),
            *(extractor.classes.get(term) for term in terms_in(plan.value)),
        ]
        reasons = sorted(
            {n for c in touched for n in (*graph.fired.get(c, ()), *graph.hinted.get(c, ()))}
        )
        rivals = [(other.value, other.score) for other in plans if other is not plan]
        change = Change(site, plan.value, reasons or ["analysis"], rivals=rivals)
        if window:
            change.facts, change.inner, change.leaves = window.facts, window.inner, window.leaves
            change.conjecture = window.hopeful
        made = editor.attempt(change)
        if made is not None:
            return made
    return None


def record(editor: Editor, graph: Saturated) -> None:
    """Put an e-graph's firings, and the budget that stopped it, into the report."""
    report = editor.report
    for names in (*graph.fired.values(), *graph.hinted.values()):
        for name in names:
            report.rules[name] = report.rules.get(name, 0) + 1
    if graph.stopped_by:
        report.status, report.reason = "budget", graph.stopped_by
