"""A slice of the value graph, written as a query for the solver."""

from collections import Counter
from collections.abc import Sequence

from eqcombine.frontend import ops
from eqcombine.frontend.semantics.dag import MAYBE_UNDEF, Dag, Node, Query, cone, input_flags
from eqcombine.frontend.types import I1
from eqcombine.verifier.bdd import ALWAYS, Condition
from eqcombine.verifier.ranges import known_of
from eqcombine.verifier.slices import Slice


def query_of(slice_: Slice, free: Sequence[int] = ()) -> Query:
    """Writes the query, and adds what it assumes to the slice's premise.

    The solver may make the `free` choices of the source. All other choices are given.
    """
    return _Writer(slice_).query(free)


class _Writer:
    def __init__(self, slice_: Slice) -> None:
        self._slice, self._space = slice_, slice_.space
        self._graph, self._bdd = slice_.space.graph, slice_.space.bdd
        self._dag = Dag()
        self._places: dict[int, int] = {}
        """The query's node for each of the graph's."""
        self._truths: dict[Condition, int] = {}

    def query(self, free: Sequence[int]) -> Query:
        dag, bdd = self._dag, self._bdd
        old, new = self._place(self._slice.old), self._place(self._slice.new)
        true, defined = [self._place(each) for each in self._slice.invariants], []
        rest = self._slice.path
        for level in () if self._slice.for_lemma else sorted(bdd.support(rest), reverse=True):
            for value in (False, True):
                if bdd.implies(rest, literal := bdd.literal(level, value)):
                    atom = self._place(self._space.conditions.atoms[level])
                    defined.append(atom)
                    true.append(atom if value else dag.add(ops.NOT, I1, (atom,)))
                    rest = bdd.restrict(rest, literal)
                    break
        if rest != ALWAYS:
            true.append(self._truth(rest))
        self._assume_path()
        for index, gate in self._slice.facts.items():
            at, type_ = self._place(index), self._graph.type(index)
            if gate != ALWAYS:
                at = dag.add(ops.SELECT, type_, (self._truth(gate), at, dag.const(type_, 0)))
            defined.append(at)
        choices = (each for each in self._places if each in self._graph.choices)
        given = [
            self._places[each] for each in choices if self._slice.is_open[each] and each not in free
        ]
        # A query takes the choices in `ran` as given. Of a freeze, that assumes nothing else.
        ran = tuple(given)
        nodes = self._with_single_reads(new, ran)
        return Query(nodes, old, new, tuple(true), tuple(defined), ran, (), self._graph.big_endian)

    def _assume_path(self) -> None:
        """A premise must be true or false whichever values undef takes, as a guard is."""
        space, bdd, path = self._space, self._bdd, self._slice.path
        if not self._slice.for_lemma:
            for level in bdd.support(self._slice.path):
                path = bdd.both(path, space.facts.where_defined(space.conditions.atoms[level]))
            if not space.facts.covers(path, self._slice.where):
                path = self._slice.where
        self._slice.assume(path)

    def _place(self, index: int) -> int:
        index = self._slice.view(index)
        if index not in self._places:
            node, dag = self._graph.nodes[index], self._dag
            if not self._slice.is_open[index]:
                place = self._variable(index)
            elif node.op == ops.PHI:
                place = self._select_chain(index)
            else:
                args = tuple([self._place(arg) for arg in node.args])
                imm = (len(dag.nodes),) if index in self._graph.choices else node.imm
                place = dag.add(node.op, node.type, args, imm, node.flags)
            self._places[index] = place
        return self._places[index]

    def _variable(self, index: int) -> int:
        graph, flags = self._graph, self._slice.may_be(index)
        if index in graph.inputs or graph.nodes[index].op == ops.LOAD:
            flags = input_flags(graph.type(index), flags)
        known = known_of(graph, index) if self._slice.effort.rounds else None
        return self._dag.variable(graph.type(index), len(self._dag.nodes), known, flags)

    def _select_chain(self, phi: int) -> int:
        dag, type_, (*arms, (_, last)) = self._dag, self._graph.type(phi), self._slice.arms[phi]
        self._slice.assume(self._slice.where)
        if last is None:
            result = dag.variable(type_, len(dag.nodes), flags=self._graph.may_be[phi])
        else:
            result = self._place(last)
        for gate, arm in arms:
            assert arm is not None
            result = dag.add(ops.SELECT, type_, (self._truth(gate), self._place(arm), result))
        return result

    def _truth(self, condition: Condition) -> int:
        dag = self._dag
        if condition <= ALWAYS:
            return dag.const(I1, condition)
        if condition not in self._truths:
            level, low, high = self._bdd.nodes[condition]
            literal = self._bdd.literal(level, True)
            if condition != literal:
                args = self._truth(literal), self._truth(high), self._truth(low)
                self._truths[condition] = dag.add(ops.SELECT, I1, args)
            elif (atom := self._space.conditions.atoms.get(level)) is None:
                self._truths[condition] = dag.variable(I1, len(dag.nodes))
            else:
                self._truths[condition] = dag.add(ops.TOTAL, I1, (self._place(atom),))
        return self._truths[condition]

    def _with_single_reads(self, new: int, given: Sequence[int]) -> tuple[Node, ...]:
        """A variable that the target reads just once need not be undef: the source can read the
        same value every time, and every fact holds of it."""
        nodes, reads = self._dag.nodes, dict[int, Counter[int]]()
        freezes = [each for each in given if nodes[each].op == ops.FREEZE]
        for index in cone(nodes, new, *freezes):
            op, _, args, _, flags, _ = nodes[index]
            if op == ops.VAR:
                reads[index] = Counter([index] * (MAYBE_UNDEF in flags))
            elif op == ops.SELECT and nodes[args[0]].type is I1:
                reads[index] = reads[args[0]] + (reads[args[1]] | reads[args[2]])
            else:
                counted = () if op in (ops.FREEZE, ops.TOTAL) else args
                reads[index] = sum([reads[arg] for arg in counted], Counter())
        frozen = [reads[nodes[each].args[0]] for each in freezes] * (1 + self._slice.for_lemma)
        total = sum(frozen, reads[new])
        return tuple(
            node._replace(flags=node.flags & {"poison"})
            if node.op == ops.VAR and MAYBE_UNDEF in node.flags and total[index] < 2
            else node
            for index, node in enumerate(nodes)
        )
