"""A change as a query: nodes apart from the function, cut off where its truth allows."""

from collections.abc import Collection, Iterator

from eqcombine.egraph.canonical import analysed
from eqcombine.egraph.facts import Within
from eqcombine.egraph.language.patterns import DEFINED
from eqcombine.egraph.value_numbering import ValueNumbering, block_of
from eqcombine.extract.change import Change
from eqcombine.extract.legality.definedness import INPUTS, Definedness
from eqcombine.extract.terms import kept_by, terms_in
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Instruction, current
from eqcombine.frontend.semantics.dag import Dag, Query, cone, input_flags
from eqcombine.frontend.semantics.known import anything
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.types import I1
from eqcombine.frontend.values import NO_FLAGS, Constant, Term, Value

_REACHES = (2, 5, 12, 120)
"""How deep each further try looks into both sides."""
_MAX_OPEN = 260
_NEAR, _FACT_DEPTH = 6, 6

Source = tuple[int, str]
"""Where poison can start: a node's flag or, with no flag, the node itself."""


def cuts(change: Change, old: Value, new: Value, numbering: ValueNumbering) -> Iterator[set[Value]]:
    """Ever larger sets of instructions to look into. A small one gives a query that recurs."""
    if change.is_cut:
        yield {old, *(change.inner or ())}
        return
    kept = set(kept_by(new))
    about = _opened([current(fact.value) for fact in change.facts], _FACT_DEPTH, numbering, False)
    if change.inner is not None:
        first = {old, *change.inner, *about}
    else:
        first = _between(old, kept, change.site.dying, numbering)
    if first:
        yield first
    last = first
    for reach in _REACHES[2 * (change.inner is not None) :]:
        wider = first | _opened([old, *kept], reach, numbering, True)
        if wider != last:
            yield wider
        last = wider


def _between(
    old: Value, kept: set[Value], dying: Collection[Value], numbering: ValueNumbering
) -> set[Value]:
    """What lies between the old value and what the new one keeps of it, if it keeps no more."""
    wanted = {value for value in kept if not isinstance(value, Constant)}
    found: set[Value] = set()
    leads: dict[Value, bool] = {}

    def visit(value: Value, depth: int) -> bool:
        if value in wanted:
            found.add(value)
            return True
        if value not in leads and depth:
            below = [visit(part, depth - (value not in dying)) for part in numbering.parts(value)]
            leads[value] = any(below) or value in dying
        return leads.get(value, False)

    visit(old, _NEAR if len(wanted) else 1)
    return {old, *(value for value, true in leads.items() if true)} if found == wanted else set()


def _opened(roots: list[Value], reach: int, numbering: ValueNumbering, phis: bool) -> set[Value]:
    opened: set[Value] = set()
    level = roots
    for _ in range(reach):
        level = [
            v
            for v in dict.fromkeys(level)
            if v not in opened and (phis or v.op != ops.PHI or isinstance(v, Term))
        ]
        if len(opened) + len(level) > _MAX_OPEN or not level:
            break
        opened.update(value for value in level if value.args)
        level = [
            part
            for value in level
            for part in (value.args if value.op == ops.WITHIN else numbering.parts(value))
        ]
    return opened


class Shaped:
    """The query of one change under one cut, and which values its nodes stand for."""

    def __init__(
        self,
        change: Change,
        old: Value,
        new: Value,
        opened: Collection[Value],
        definedness: Definedness,
        numbering: ValueNumbering,
    ) -> None:
        self._opened, self._definedness, self._numbering = opened, definedness, numbering
        self._anchor = change.site.anchor or change.site.user
        self._dag = Dag()
        self._nodes: dict[Value, int] = {}
        self._ran: list[int] = []
        self._change = change
        self.values: dict[int, list[Value]] = {}
        self.defined: list[Value] = []
        """Values that are neither undef nor poison at the site."""
        self.harmless: set[Source] = set()
        """Flags and shifts that are proved not to give poison where it matters."""
        self.whole = True
        """Whether nothing was cut off."""
        before, after = self._node(old), self._node(new)
        runs = [
            self._nodes[t] for t in terms_in(new) if t.op in OPERATIONS and OPERATIONS[t.op].trap
        ]
        facts = []
        for value, known, defined, local in change.facts:
            if not local:
                node = self._node(current(value))
                facts.append(self._dag.within(node, known))
                self.defined += [current(value)] * defined
        defined_nodes = sorted({self._node(value) for value in self.defined})
        layout = numbering.flow.function.context.layout
        self.query = Query(
            tuple(self._dag.nodes),
            before,
            after,
            tuple(facts),
            tuple(defined_nodes),
            tuple(self._ran),
            tuple(runs),
            layout.big_endian,
        )

    def _node(self, value: Value) -> int:
        node = self._nodes.get(value)
        if node is None:
            node = self._nodes[value] = self._shape(value)
            self.values.setdefault(node, []).append(value)
        return node

    def _shape(self, value: Value) -> int:
        dag, numbering, op = self._dag, self._numbering, value.op
        if isinstance(value, Constant):
            return dag.add(ops.CONST, value.type, (), value.imm)
        is_new = isinstance(value, Term)
        if not is_new and (value not in self._opened or not numbering.parts(value)):
            self.whole = self.whole and not numbering.parts(value)
            known = numbering.known(value) if analysed(value.type) else None
            said = None if known == anything(value.type.bits or 1) else known
            doubts = self._definedness.may_be(value)
            flags = input_flags(value.type, doubts) if op in INPUTS else doubts
            return dag.variable(value.type, len(self._nodes), said, flags)
        if op == ops.PHI:
            return self._phi(value)
        args = tuple([self._node(arg) for arg in value.args])
        if isinstance(value, Within):
            return dag.add(op, value.type, args, known=value.known)
        imm = (len(self._nodes),) if op == ops.FREEZE else value.imm
        flags = value.flags - {DEFINED} if is_new else value.flags
        node = dag.add(op, value.type, args, imm, flags)
        if flags or (op in OPERATIONS and OPERATIONS[op].poison):
            proved = self._definedness.proved(value) | (value.flags if is_new else NO_FLAGS)
            self.harmless.update((node, "" if flag == DEFINED else flag) for flag in proved)
        if isinstance(value, Instruction) and OPERATIONS[op].trap and self._has_run(value):
            self._ran.append(node)
        elif isinstance(value, Instruction) and _chooses(value) and self._is_seen_elsewhere(value):
            self._ran.append(node)  # Its choice is made, and the old code may not make another.
        return node

    def _is_seen_elsewhere(self, instruction: Instruction) -> bool:
        site = self._change.site
        if instruction is site.user:
            return False
        return instruction not in site.dying or instruction in site.needed(self._change.new)

    def _has_run(self, division: Instruction) -> bool:
        anchor = self._anchor
        return division is anchor or self._numbering.flow.available(division, anchor)

    def _phi(self, phi: Value) -> int:
        numbering, block = self._numbering, block_of(phi)
        if numbering.flow.dominates(block, self._anchor.block):
            self.defined += [
                value for value, _ in numbering.selectors(block) if value.op != ops.EDGE
            ]
        node = numbering.choice(
            phi, self._node, lambda *args: self._dag.add(ops.SELECT, phi.type, args)
        )
        if phi.flags:
            return self._dag.add(
                ops.SELECT, phi.type, (self._dag.const(I1, 1), node, node), (), phi.flags
            )
        return node


def _chooses(instruction: Instruction) -> bool:
    """Whether LLVM leaves its result open in some case."""
    arithmetic = OPERATIONS[instruction.op].arithmetic
    return arithmetic or instruction.op == ops.FREEZE or "nsz" in instruction.flags


def without_flags(query: Query, sources: Collection[Source]) -> Query:
    """The query once the new code has lost these flags. The old code had them."""
    dag = Dag(query.nodes)
    moved: dict[int, int] = {}
    for index in cone(query.nodes, query.new):
        op, type_, args, imm, flags, known = query.nodes[index]
        kept = frozenset(flag for flag in flags if (index, flag) not in sources)
        moved[index] = dag.add(op, type_, tuple(moved[arg] for arg in args), imm, kept, known)
    return query._replace(
        nodes=tuple(dag.nodes), new=moved[query.new], runs=tuple(moved[node] for node in query.runs)
    )
