"""What a rule asserts, once its types are chosen."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from itertools import product

from eqcombine.egraph.language.computed import float_bits
from eqcombine.egraph.language.firing import is_partial
from eqcombine.egraph.language.patterns import DEFINED, Pattern, Sort
from eqcombine.egraph.language.rule import Rule
from eqcombine.frontend import ops
from eqcombine.frontend.semantics.dag import Dag, Query
from eqcombine.frontend.semantics.operations import FAST_MATH
from eqcombine.frontend.types import I1, Type
from eqcombine.frontend.values import NO_FLAGS

_BOUNDS = {"umin": ops.ULE, "umax": ops.UGE, "smin": ops.SLE, "smax": ops.SGE}
"""How each bound compares with the value."""


@dataclass(frozen=True, slots=True)
class Obligation:
    query: Query
    names: dict[int, str]
    """The name of each variable node."""
    case: dict[str, bool]
    """The conditions that it takes as given."""


def obligations(
    rule: Rule, typing: Mapping[Sort, Type], hide_poison: bool = False
) -> Iterator[Obligation]:
    """One query for each way that the rule's selects can go, which is easier for the solver.

    With `hide_poison`, an operation gives some unknown number where it would be poison.
    """
    conditions = [part.args[0] for part in rule.parts() if part.op == ops.SELECT]
    names = list(dict.fromkeys(str(each.imm) for each in conditions if each.op == ops.VAR))[:2]
    for truths in product((False, True), repeat=len(names)):
        case = dict(zip(names, truths, strict=True))
        yield _Builder(rule, typing, case, hide_poison).obligation()


class _Builder:
    def __init__(
        self, rule: Rule, typing: Mapping[Sort, Type], case: dict[str, bool], hide_poison: bool
    ) -> None:
        self.rule, self.typing, self.case = rule, typing, case
        self.hide_poison = hide_poison
        self.dag = Dag()
        self.names: dict[int, str] = {}
        self.variables: dict[str, int] = {}
        self.facts: list[int] = []

    def obligation(self) -> Obligation:
        rule, dag = self.rule, self.dag
        old, new = self._node(rule.left), self._node(rule.right)
        self.facts += [self._node(guard) for guard in rule.guards]
        for part, flags in rule.required.items():
            checked = flags - (FAST_MATH - {"nnan", "ninf"})
            self.facts += [self._holds(part, flag) for flag in sorted(checked)]
        granted = [
            self._holds(part, flag)
            for part, flags in rule.granted.items()
            for flag in sorted(flags - FAST_MATH)
        ]
        if granted:  # Where a flag that it grants fails, make the two sides differ.
            type_ = dag.nodes[old].type
            holds = reduce(lambda a, b: dag.add(ops.AND, I1, (a, b)), granted)
            new = dag.add(ops.SELECT, type_, (holds, new, self._variable("anything", type_)))
        query = Query(tuple(dag.nodes), old, new, tuple(dict.fromkeys(self.facts)))
        return Obligation(query, self.names, self.case)

    def _variable(self, name: str, type_: Type) -> int:
        if name not in self.variables:
            self.variables[name] = self.dag.variable(type_, len(self.variables))
            self.names[self.variables[name]] = name
        return self.variables[name]

    def _holds(self, part: Pattern, flag: str) -> int:
        args = tuple(map(self._node, part.args))
        plain = self.dag.add(part.op, self.typing[part.sort], args)
        return self.dag.add(ops.HOLDS, I1, (plain, *args), flags=frozenset([flag]) - {DEFINED})

    def _node(self, pattern: Pattern) -> int:
        dag, op, type_ = self.dag, pattern.op, self.typing[pattern.sort]
        if op == ops.VAR and pattern.imm in self.case:
            return dag.const(type_, self.case[str(pattern.imm)])
        if op == ops.SELECT and pattern not in self.rule.required:
            condition, if_true, if_false = pattern.args
            if condition.imm in self.case:
                return self._node(if_true if self.case[str(condition.imm)] else if_false)
        if op in (ops.VAR, ops.CONSTANT):
            return self._variable(str(pattern.imm), type_)
        if op == ops.WIDTH:
            return dag.const(type_, self.typing[pattern.args[0].sort].bits)
        if op == ops.QUERY:
            return self._answer(self._node(pattern.args[0]), str(pattern.imm), type_)
        if isinstance(pattern.imm, float):
            return dag.const(type_, float_bits(pattern.imm, type_.bits))
        if isinstance(pattern.imm, int):
            return dag.const(type_, pattern.imm)
        if pattern.imm == "SMIN":
            return dag.const(type_, 1 << type_.bits - 1)
        stated = self.rule.required.get(pattern, NO_FLAGS) if self.rule.one_way else NO_FLAGS
        node = dag.add(op, type_, tuple(map(self._node, pattern.args)), (), stated & FAST_MATH)
        if self.hide_poison and is_partial(pattern):
            unknown = self._variable(f"undefined {node}", type_)
            return dag.add(ops.SELECT, type_, (self._holds(pattern, DEFINED), node, unknown))
        return node

    def _answer(self, subject: int, field: str, type_: Type) -> int:
        """A variable for an analysis's answer, which may be anything that is true of the value."""
        dag, number = self.dag, self.dag.nodes[subject].type
        answer = self._variable(f"{field}({self.names.get(subject, subject)})", type_)

        def none_in_common(a: int, b: int) -> int:
            return dag.add(ops.EQ, I1, (dag.add(ops.AND, number, (a, b)), dag.const(number, 0)))

        if field == "zeros":
            fact = none_in_common(subject, answer)
        elif field == "ones":
            fact = none_in_common(dag.add(ops.NOT, number, (subject,)), answer)
        elif field == "single":
            less_one = dag.add(ops.ADD, number, (subject, dag.const(number, -1)))
            fact = dag.add(ops.ULE, I1, (answer, none_in_common(subject, less_one)))
        else:
            fact = dag.add(_BOUNDS[field], I1, (answer, subject))
        self.facts.append(fact)
        return answer
