"""Conditions as sets of the values of one integer, and the code that tests for such a set."""

from collections.abc import Collection, Sequence
from functools import reduce

from eqcombine.egraph.analysis.transfer import join
from eqcombine.egraph.normalize.predicates import passing_values
from eqcombine.egraph.normalize.shortest_test import shortest_test
from eqcombine.egraph.normalize.value_sets import Intervals, spanning
from eqcombine.egraph.value_numbering import ValueNumbering
from eqcombine.extract.editor import Editor
from eqcombine.extract.terms import terms_in
from eqcombine.frontend import builder, ops
from eqcombine.frontend.ir import Block, Instruction
from eqcombine.frontend.semantics.known import Known, exactly
from eqcombine.frontend.semantics.operations import INVERSE_COMPARES, OPERATIONS
from eqcombine.frontend.types import I1
from eqcombine.frontend.values import Term, Value, splat
from eqcombine.passes.control.decisions import Case, Decision


class Nearby(ValueNumbering):
    """Nodes for some instructions alone. All else is a leaf, so the blocks may have changed."""

    def __init__(self, editor: Editor, opened: Collection[Value]) -> None:
        super().__init__(editor.flow)
        self._opened = opened

    def parts(self, value: Value) -> Sequence[Value]:
        return value.args if value.op in OPERATIONS and value in self._opened else ()


def are_one_test(
    editor: Editor, conditions: list[tuple[Value, bool]], body: list[Instruction]
) -> bool:
    """Whether "some condition has the value beside it" takes no more to test than one of them and
    the instructions of `body`, which compute the other."""
    (first, _), (second, _) = conditions
    if first.op in INVERSE_COMPARES and body == [second] and set(first.args) == set(second.args):
        return first.op[0] == second.op[0] or bool({first.op, second.op} & {ops.EQ, ops.NE})
    if any(not each.users.keys() <= {*body, each.block.terminator} for each in body):
        return False
    numbering = Nearby(editor, {first, *first.args, *body})
    dag = numbering.dag
    literals = [
        numbering.node(condition) if holds else dag.node(ops.NOT, I1, numbering.node(condition))
        for condition, holds in conditions
    ]
    views = passing_values(dag, dag.node(ops.OR, I1, *literals))
    tests = (shortest_test(v, dag.known[n]) for n, v in views.items() if dag.known[n].width > 1)
    return any(test and test.operations <= len(body) + 1 for test in tests)


def points(width: int, numbers: Collection[int]) -> Intervals:
    return spanning(width, [(number, number) for number in numbers])


def hull(width: int, numbers: Collection[int]) -> Known:
    return reduce(join, (exactly(width, number) for number in numbers))


def test_for(subject: Value, numbers: Collection[int], known: Known) -> Value | None:
    """A term that is true where the subject, of which this much is known, is one of the numbers."""
    type_ = subject.type
    test = shortest_test(points(type_.bits, numbers), known)
    if test is None:
        powers = {1 << bit for bit in range(type_.bits) if 1 << bit in known}
        ones = Term(ops.CTPOP, type_, (subject,))
        return Term(ops.EQ, I1, (ones, splat(type_, 1))) if set(numbers) == powers else None
    if test.dropped:
        subject = Term(ops.AND, type_, (subject, splat(type_, ~test.dropped)))
    if test.offset:
        subject = Term(ops.ADD, type_, (subject, splat(type_, test.offset)))
    compare = test.compare if test.holds else INVERSE_COMPARES[test.compare]
    return Term(compare, I1, (subject, splat(type_, test.bound)))


def test_between(switch: Decision, known: Known) -> tuple[Value, Block] | None:
    """For a switch with two targets: a term that is true just for the cases of one of them."""
    for target in dict.fromkeys(switch.targets.values()):
        cases = switch.cases_to(target)
        if None not in cases and (test := test_for(switch.subject, numbers_of(cases), known)):
            return test, target
    return None


def numbers_of(cases: list[Case]) -> list[int]:
    return [case.imm[0] for case in cases if case]


def emit(value: Value, anchor: Instruction) -> Value:
    """Make the instructions of a term."""
    made: dict[Value, Value] = {}
    for term in terms_in(value):
        args = [made.get(arg, arg) for arg in term.args]
        made[term] = builder.insert(Value(term.op, term.type, args, term.imm), anchor)
    return made.get(value, value)
