"""All the pure values of a function in one e-graph, with no facts."""

from collections.abc import Generator, Sequence
from itertools import islice

from eqcombine import policy
from eqcombine.egraph.analysis.fast_math import without_fast_math
from eqcombine.egraph.normal_forms import unit_of
from eqcombine.egraph.unit import Class, Saturated, Unit
from eqcombine.extract import joint, runners_up
from eqcombine.extract.candidates import Classes, candidates, is_reusable, selectors
from eqcombine.extract.change import Change
from eqcombine.extract.editor import Changed, Editor
from eqcombine.extract.lowering import Lowerings
from eqcombine.extract.search import Extractor, Plan
from eqcombine.extract.selection import attempt, select
from eqcombine.extract.site import Site
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Instruction, Local
from eqcombine.frontend.types import Kind
from eqcombine.frontend.values import Term
from eqcombine.passes.roots import roots_among

_RESPELLED = frozenset({ops.XOR, ops.PTRTOINT, ops.MUL, ops.SHL, ops.EXTRACTVALUE})
"""Operations that can merge into their user, or be lowered another way, with no new e-node."""
_LOSSLESS = frozenset(
    {ops.SHL, ops.LSHR, ops.ASHR, ops.UDIV, ops.SDIV, ops.TRUNC, ops.CTLZ, ops.CTTZ}
)
"""Operations whose flags say that no bits are lost."""


def saturate_function(
    editor: Editor, changed: Changed
) -> Generator[list[Unit], list[Saturated], None]:
    pure = [each for block in editor.flow.preorder() for each in block if each.pure]
    roots = roots_among(editor, [each for each in pure if changed is None or each in changed])
    if not roots:
        return
    [graph] = yield [_loaded(editor, roots, with_siblings=changed is not None)]
    if graph.contradictory:
        raise AssertionError("the rules made two constants equal")
    editor.record(graph)
    if editor.listener:
        editor.listener.extracting(editor.legality)
    # With another round to come, the windows get one turn before flags are dropped.
    spares_flags = changed is None and len(editor.schedule.rounds) > 1
    _Extraction(editor, graph, pure, spares_flags).improve(roots)
    if editor.listener:
        editor.listener.extracted(graph)


def _loaded(editor: Editor, roots: Sequence[Instruction], with_siblings: bool) -> Unit:
    """Siblings are the other users of the roots' operands, which a root may turn out to equal."""
    numbering = editor.numbering
    nodes = [numbering.node(each) for each in roots]
    if with_siblings:
        operands = dict.fromkeys(a for each in roots for a in each.args if isinstance(a, Local))
        users = (user for each in operands for user in islice(each.users, policy.SIBLINGS_LOADED))
        nodes += [numbering.node(u) for u in users if u.pure and u.block in editor.flow.rank]
    offers = [
        (numbering.node(each), strict)
        for each in roots
        if (strict := without_fast_math(each, numbering)) is not None
    ]
    nodes += [strict for _, strict in offers]
    unit = unit_of(numbering.dag, nodes, light=editor.effort.light)
    unit.offers = offers
    return unit


class _Extraction:
    """One walk down the dominator tree, in which each root may become a better member of its
    class, built from the values above it."""

    def __init__(
        self, editor: Editor, graph: Saturated, pure: list[Instruction], spares_flags: bool
    ) -> None:
        self._editor, self._graph, self._pure = editor, graph, pure
        self._spares_flags = spares_flags
        numbering = editor.numbering
        self._classes = classes = Classes(numbering, graph)
        for value, cls in classes.of.items():
            is_walked = isinstance(value, Instruction) and value.pure and value.op != ops.PHI
            if not is_walked and is_reusable(value):
                classes.offer(value, cls)
        phis = (each for each in pure if each.op == ops.PHI and each in classes.of)
        joins = selectors(numbering, (p.block for p in phis if numbering.parts(p)), graph.classes)
        self._extractor = Extractor(Lowerings(graph), classes.members, joins)

    def improve(self, roots: Sequence[Instruction]) -> None:
        editor, classes, wanted = self._editor, self._classes, set(roots)
        for instruction in self._pure:
            cls = classes.of.get(instruction)
            if cls is None or instruction.dead:
                continue
            if instruction in wanted and self._has_alternatives(instruction, cls):
                self._replace(instruction, cls)
            if not instruction.dead and instruction.op != ops.PHI:
                classes.offer(instruction, cls)
        for operand in dict.fromkeys(arg for root in roots for arg in root.args):
            if changes := joint.without(operand, editor, self._extractor, classes.of):
                attempt(editor, *changes)

    def _has_alternatives(self, instruction: Instruction, cls: Class) -> bool:
        """A quick test that spares most instructions a search."""
        graph = self._graph
        if cls in graph.constants or cls in graph.better:
            return True
        if any(each is not instruction for each in self._classes.members(cls)):
            return True
        if instruction.op == ops.SUB and instruction.args[1].op == ops.CONST:
            return True  # It was loaded as an `add`.
        enodes = graph.enodes.get(cls, ())
        if len(enodes) == 1 and enodes[0].op in (ops.NOT, ops.PTRADD):
            enodes = graph.enodes.get(enodes[0].args[-1], ())  # One instruction became two e-nodes.
        parts = (instruction, *instruction.args)
        return len(enodes) > 1 or any(each.op in _RESPELLED for each in parts)

    def _replace(self, old: Instruction, cls: Class) -> None:
        editor, graph = self._editor, self._graph
        site = editor.site(old)
        plans = self._extractor.plans(site, cls)
        if plans and self._spares_flags and self._drops_useful_flag(site, plans[0]):
            editor.revisit(old)
            return
        # A one-way rule changes the total value, and so does fixing the bits of a NaN.
        is_equal = not (
            cls in graph.better or (cls in graph.constants and old.type.kind is Kind.FLOAT)
        )
        users = [] if is_equal else list(old.users)
        chosen = select(editor, candidates(self._extractor, site, cls, plans))
        if chosen is not None:
            for user in self._classes.evict(users):
                editor.revisit(user)
            for term, new in chosen.items():
                # A repaired term is in no class, but a repaired root still equals the old value.
                is_root = is_equal and new is old.replacement
                if found := self._extractor.classes.get(term, cls if is_root else None):
                    self._classes.offer(new, found)
        elif is_equal and editor.options.runners_up:
            for plan in plans[: policy.CANDIDATES_CHECKED]:
                if isinstance(plan.value, Term) and old not in plan.needed:
                    runners_up.keep(editor, Change(site, plan.value))

    def _drops_useful_flag(self, site: Site, plan: Plan) -> bool:
        """Whether the plan would be taken, and loses a flag that a window might do more with."""
        if not isinstance(plan.value, Term) or not site.gains(plan.value):
            return False
        useful = _LOSSLESS | {ops.ADD, ops.SUB} if site.old.type.is_bool else _LOSSLESS
        lost = (each for each in site.dying if each.op in useful and each not in plan.needed)
        return any(each.flags - self._editor.legality.definedness.proved(each) for each in lost)
