"""The refinement query of a change, on as small a slice as its truth allows."""

from collections.abc import Collection, Iterator, Sequence

from eqcombine import policy
from eqcombine.egraph.language.patterns import DEFINED
from eqcombine.egraph.slice import Slice, interior_of
from eqcombine.egraph.value_numbering import ValueNumbering
from eqcombine.extract.change import Change
from eqcombine.extract.legality.definedness import INPUTS, Definedness
from eqcombine.extract.terms import kept_by, terms_in
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Instruction, current
from eqcombine.frontend.semantics.dag import Dag, Query, cone, input_flags
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.values import NO_FLAGS, Constant, Flags, Term, Value

Source = tuple[int, str]
"""Where poison can start: a node's flag or, with no flag, the node itself."""


def cuts(change: Change, old: Value, new: Value, numbering: ValueNumbering) -> Iterator[set[Value]]:
    """The interiors of ever larger slices. The query of a small one is quick, and often cached."""
    if change.is_cut:
        yield {old, *(change.inner or ())}
        return

    def above_phis(value: Value) -> Sequence[Value]:
        if value.op == ops.PHI and not isinstance(value, Term):
            return ()
        return value.args if value.op == ops.WITHIN else numbering.parts(value)

    kept, size, depths = list(kept_by(new)), policy.QUERY_SIZE, policy.QUERY_DEPTHS
    if change.inner is None:
        first = _between(old, kept, change.site.dying, numbering)
    else:
        facts = (current(fact.value) for fact in change.facts)
        first = {old, *change.inner, *interior_of(facts, above_phis, policy.QUERY_FACT_DEPTH, size)}
        depths = depths[2:]  # The proposer has already looked deeper than the first two.
    if first:
        yield first
    last = first
    for depth in depths:
        wider = first.union(interior_of([old, *kept], numbering.parts, depth, size))
        if last and sum(len(value.type.cells) for value in wider) > policy.QUERY_CELLS:
            return
        if wider != last:
            yield wider
        last = wider


def _between(
    old: Value, kept: Collection[Value], dying: Collection[Value], numbering: ValueNumbering
) -> set[Value]:
    """The dying instructions, and those on a path from `old` to a value that the new code keeps.
    Empty if some kept value is not close below `old`."""
    wanted = {value for value in kept if not isinstance(value, Constant)}
    found: set[Value] = set()
    is_on_path: dict[Value, bool] = {}

    def visit(value: Value, depth: int) -> bool:
        if value in wanted:
            found.add(value)
            return True
        if value not in is_on_path and depth:
            below = [visit(part, depth - (value not in dying)) for part in numbering.parts(value)]
            is_on_path[value] = any(below) or value in dying
        return is_on_path.get(value, False)

    visit(old, policy.QUERY_PATH_DEPTH if wanted else 1)
    return {old, *filter(is_on_path.get, is_on_path)} if found == wanted else set()


class ChangeSlice(Slice):
    """The slice of one change, with what the check needs to know about poison and undef."""

    def __init__(
        self,
        change: Change,
        old: Value,
        new: Value,
        interior: Collection[Value],
        definedness: Definedness,
        numbering: ValueNumbering,
    ) -> None:
        super().__init__(numbering, interior, change.site.anchor or change.site.user)
        self._change, self._definedness = change, definedness
        self.harmless: set[Source] = set()
        """Flags and shifts that are proved not to give poison where it matters."""
        query = self.refinement(old, new, (fact for fact in change.facts if not fact.local))
        divisions = (t for t in terms_in(new) if t.op in OPERATIONS and OPERATIONS[t.op].trap)
        self.query = query._replace(runs=tuple(map(self.node, divisions)))

    @property
    def whole(self) -> bool:
        """Whether the frontier cuts off nothing that is modelled."""
        frontier = (value for value, i in self.nodes.items() if self.dag.nodes[i].op == ops.VAR)
        return not any(map(self.numbering.parts, frontier))

    def _variable_flags(self, value: Value) -> Flags:
        flags = self._definedness.may_be(value)
        return input_flags(value.type, flags) if value.op in INPUTS else flags

    def _operation(self, value: Value) -> int:
        node = super()._operation(value)
        if value.flags or OPERATIONS[value.op].poison:
            granted = value.flags if isinstance(value, Term) else NO_FLAGS
            proved = self._definedness.proved(value) | granted
            self.harmless.update((node, "" if flag == DEFINED else flag) for flag in proved)
        is_old = isinstance(value, Instruction)
        if is_old and _is_nondeterministic(value) and self._is_seen_elsewhere(value):
            self.ran.append(node)  # Its other users have fixed its result for both sides.
        return node

    def _is_seen_elsewhere(self, instruction: Value) -> bool:
        site = self._change.site
        if instruction is site.user:
            return False
        return instruction not in site.dying or instruction in site.needed(self._change.new)


def _is_nondeterministic(instruction: Value) -> bool:
    """Whether LLVM may pick its result: a NaN's bits, a frozen value, or the sign of a zero."""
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
