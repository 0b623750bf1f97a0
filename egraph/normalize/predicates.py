"""The normal form of truth values that depend on one integer: the set of its values that pass.

A compare with a constant is pulled back through the operations below it. Where the operands of
`and`, `or`, `xor` or a select come to test the same value, their sets combine.
"""

from collections.abc import Iterator
from itertools import islice

from eqcombine import policy
from eqcombine.egraph.canonical import COMPARES, Canonical
from eqcombine.egraph.normalize.demanded import demand
from eqcombine.egraph.normalize.preimages import INVERTIBLE, Step, preimage
from eqcombine.egraph.normalize.shortest_test import shortest_test
from eqcombine.egraph.normalize.value_sets import (
    Intervals,
    Masked,
    ValueSet,
    decided,
    intersection,
    is_subset,
    spanning,
)
from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.known import Known, anything
from eqcombine.frontend.types import Kind

_OVERFLOWS = frozenset({ops.UADDO, ops.SADDO, ops.SSUBO, ops.UMULO, ops.SMULO})
_LOGIC = frozenset({ops.AND, ops.OR, ops.XOR, ops.SELECT})
_MOVES_BITS = frozenset({ops.TRUNC, ops.LSHR, ops.ASHR, ops.SHL, ops.AND, ops.OR, ops.XOR, ops.NOT})
_EXTREMES = {ops.UMIN: ops.ULT, ops.UMAX: ops.ULT, ops.SMIN: ops.SLT, ops.SMAX: ops.SLT}
_TRUE = Intervals(1, ((1, 1),))

Condition = dict[int, ValueSet] | bool
"""One condition, written as `node in set` for each of several nodes, nearest first. A condition
that is constant is just its truth value."""


def equal_predicates(dag: Canonical, nodes: list[int]) -> Iterator[tuple[int, int]]:
    predicates = _Predicates(dag)
    for node in nodes:
        if dag.nodes[node].op in COMPARES and dag.known[node].value is not None:
            predicates.learn(node)
    for node in nodes:
        op, type_, args, _, flags, _ = dag.nodes[node]
        if flags or type_.kind is not Kind.INT:
            continue
        if op in COMPARES:
            if predicates.facts or dag.nodes[args[0]].op != ops.VAR:
                yield from predicates.tests(node, 0 if args[1] in dag.values else 2)
        elif op in _OVERFLOWS:
            yield from predicates.tests(node, 1)
        elif op in _LOGIC and (op == ops.SELECT or args[1] not in dag.values):
            if _is_truth(dag.known[node]):
                yield from predicates.tests(node, 2)
        elif op in _EXTREMES and predicates.facts and args[1] in dag.values:
            yield from predicates.extreme(node)


def passing_values(dag: Canonical, condition: int) -> dict[int, ValueSet]:
    """For each node that decides a condition alone, the values for which it holds."""
    sets = _Predicates(dag).condition(condition, _TRUE, policy.VALUE_SET_DEPTH)
    return {} if isinstance(sets, bool) else sets


def _is_truth(known: Known) -> bool:
    """Whether a value is a truth value, or the extension of one."""
    return known.umax == 1 or (known.smin == -1 and known.smax == 0)


def _negated(sets: Condition) -> Condition:
    return not sets if isinstance(sets, bool) else {node: ~each for node, each in sets.items()}


class _Predicates:
    def __init__(self, dag: Canonical) -> None:
        self.dag = dag
        self.facts: dict[int, list[ValueSet]] = {}
        """Sets that nodes are known to be in. They can say more than ranges and known bits."""
        self._conditions: dict[tuple[int, ValueSet], Condition] = {}

    def learn(self, node: int) -> None:
        """Record what a compare with a known outcome says of the values under it."""
        values: ValueSet | None = _TRUE if self.dag.known[node].value else ~_TRUE
        for _ in range(policy.VALUE_SET_DEPTH):
            if values is None or not (found := self._step(node)):
                return
            node, step = found
            blind = step._replace(
                operand=anything(step.operand.width), result=anything(step.result.width)
            )
            if decided(values, blind.result) is None and (values := preimage(blind, values)):
                self.facts.setdefault(node, []).append(values)
            else:
                return

    def tests(self, node: int, spare: int) -> Iterator[tuple[int, int]]:
        """Shorter tests that equal a node. Each must take fewer operations than `spare` plus the
        number that lie between the node and the value tested."""
        dag = self.dag
        type_, known = dag.nodes[node].type, dag.known[node]
        if known.value is not None:
            return
        sets = self._nonzero(node, policy.VALUE_SET_DEPTH)
        if isinstance(sets, bool):
            yield node, dag.const(type_, known.umax * sets)
            return
        for distance, (subject, values) in enumerate(sets.items()):
            test = distance and distance + spare > 1 and shortest_test(values, dag.known[subject])
            if test and test.operations < distance + spare:
                truth = test.of(dag, subject)
                if type_.bits > 1:
                    truth = dag.node(ops.ZEXT if known.umax == 1 else ops.SEXT, type_, truth)
                yield node, truth

    def extreme(self, node: int) -> Iterator[tuple[int, int]]:
        """A minimum or maximum that the facts decide."""
        op, type_, (value, bound) = self.dag.nodes[node][:3]
        least = -1 << type_.bits - 1 if op[0] == "s" else 0
        limit = self.dag.known[bound].smin if least else self.dag.values[bound]
        for end in (limit - 1, limit):
            below = self.condition(
                value, spanning(type_.bits, [(least, end)]), policy.VALUE_SET_DEPTH
            )
            if isinstance(below, bool):
                yield node, value if below == op.endswith("min") else bound

    def condition(self, node: int, values: ValueSet, depth: int) -> Condition:
        """The condition `node in values`, as a test of the node and of those under it."""
        found = self._conditions.get((node, values))
        if found is None:
            found = self._decided(node, values)
            if found is None:
                found = self._below(node, values, depth - 1) if depth else {}
            if not isinstance(found, bool):
                found = {node: values, **dict(islice(found.items(), policy.VALUE_SET_SUBJECTS))}
            self._conditions[node, values] = found
        return found

    def _nonzero(self, node: int, depth: int) -> Condition:
        known = self.dag.known[node]
        return self.condition(node, Intervals(known.width, ((1, (1 << known.width) - 1),)), depth)

    def _decided(self, node: int, values: ValueSet) -> bool | None:
        known = self.dag.known[node]
        for fact in self.facts.get(node, ()):
            for verdict, side in ((True, values), (False, ~values)):
                if is_subset(fact, side, known):
                    return verdict
        return decided(values, known)

    def _step(self, node: int) -> tuple[int, Step] | None:
        """A node's only variable operand, and the step from that to the node."""
        op, _, args = self.dag.nodes[node][:3]
        if op not in INVERTIBLE:
            return None
        known = self.dag.known
        if len(args) == 1:
            return args[0], Step(op, 0, 0, known[args[0]], known[node])
        for position in (0, 1):
            if (constant := known[args[1 - position]].value) is not None:
                operand = args[position]
                return operand, Step(op, position, constant, known[operand], known[node])
        return None

    def _below(self, node: int, values: ValueSet, depth: int) -> Condition:
        op, _, args, _, flags, _ = self.dag.nodes[node]
        known = self.dag.known
        if flags or not args:
            return {}
        if op == ops.SELECT:
            return self._chosen(args, values, depth)
        if found := self._step(node):
            pulled = preimage(found[1], values)
            return self.condition(found[0], pulled, depth) if pulled else {}
        if op not in _LOGIC and op != ops.EQ:
            return {}
        a, b = args
        if _is_truth(known[a]) and _is_truth(known[b]) and known[a].umax == known[b].umax:
            first, second = self._nonzero(a, depth), self._nonzero(b, depth)
            sets = self._logic(op, first, second)
            if sets == {} and known[node].width > 1:
                sets = self._narrow_logic(op, first, second)
        else:
            sets = self._same_bits(a, b, depth) if op == ops.EQ else {}
        return _negated(sets) if values.has(0) else sets

    def _logic(self, op: Opcode, a: Condition, b: Condition) -> Condition:
        if op == ops.AND:
            return self._both(a, b)
        if op == ops.OR:
            return self._either(a, b)
        same = self._either(self._both(a, b), self._both(_negated(a), _negated(b)))
        return same if op == ops.EQ else _negated(same)

    def _narrow_logic(self, op: Opcode, *operands: Condition) -> Condition:
        """Logic on extended truth values, as a test of the same logic on the truth values."""
        dag, truths = self.dag, []
        for each in operands:
            tests = {} if isinstance(each, bool) else each
            node = next((node for node in tests if dag.nodes[node].type.is_bool), None)
            if node is None:
                return {}
            type_ = dag.nodes[node].type
            truths.append(node if tests[node].has(1) else dag.node(ops.NOT, type_, node))
        return {dag.node(op, type_, *truths): _TRUE}

    def _chosen(self, args: tuple[int, ...], values: ValueSet, depth: int) -> Condition:
        condition = self.condition(args[0], _TRUE, depth)
        a, b = (self.condition(arm, values, depth) for arm in args[1:])
        if isinstance(b, bool):
            return b if a is b else self._constant_if(_negated(condition), b, a)
        if isinstance(a, bool):
            return self._constant_if(condition, a, b)
        return self._either(self._both(condition, a), self._both(_negated(condition), b))

    def _constant_if(self, condition: Condition, truth: bool, other: Condition) -> Condition:
        if truth:
            return self._either(condition, other)
        return self._both(_negated(condition), other)

    def _same_bits(self, a: int, b: int, depth: int) -> Condition:
        """`a == b`, where both take the same bits from two values, as a test of those values'
        `xor`."""
        dag = self.dag
        start, mask = a, dag.nodes[a].type.mask
        for _ in range(depth):
            left, right = dag.nodes[a], dag.nodes[b]
            if left.op != right.op or left.op not in _MOVES_BITS or left.args[1:] != right.args[1:]:
                break
            source = dag.nodes[left.args[0]].type
            if (
                not dag.values.keys() >= set(left.args[1:])
                or source is not dag.nodes[right.args[0]].type
            ):
                break
            mask = demand(left.op, mask, [dag.known[arg] for arg in left.args], 0)
            a, b = left.args[0], right.args[0]
        if a == start:
            return {}
        type_ = dag.nodes[a].type
        return self.condition(dag.node(ops.XOR, type_, a, b), Masked(type_.bits, mask, 0), 0)

    def _both(self, a: Condition, b: Condition) -> Condition:
        if isinstance(a, bool):
            return a and b
        if isinstance(b, bool):
            return b and a
        sets = {}
        for node in a:
            if node in b and (common := intersection(a[node], b[node], self.dag.known[node])):
                if (verdict := self._decided(node, common)) is not None:
                    return verdict
                sets[node] = common
        return sets

    def _either(self, a: Condition, b: Condition) -> Condition:
        return _negated(self._both(_negated(a), _negated(b)))
