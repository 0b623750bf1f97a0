"""Decision tables: selects, logic, compares, min and max that read a value twice.

Whichever way a clamp, a three-way compare or a nest of conditions is written, it has one table of
cases. The search here finds the terms with that table and the fewest operations. Extraction prices
them later, as it does every term.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import combinations, permutations, product
from typing import NamedTuple

import numpy as np

from eqcombine import policy
from eqcombine.egraph.canonical import Canonical
from eqcombine.egraph.normalize.orders import (
    COMPARES,
    EXTREMES,
    LOGIC,
    Column,
    columns_of,
    mask_of,
    ordered_nodes,
)
from eqcombine.egraph.normalize.synthesis import Cone, Tree, operations
from eqcombine.frontend import ops
from eqcombine.frontend.semantics.dag import Node, cone
from eqcombine.frontend.types import I1, Kind

_THREE_WAY = {ops.UCMP: ops.ULT, ops.SCMP: ops.SLT}
_EXTENSIONS = {ops.ZEXT: 1, ops.SEXT: -1}
"""What each makes of `true`."""


class _Extent(NamedTuple):
    """The inputs of a decision, and its operations when it is written as a tree."""

    variables: frozenset[int]
    size: int


def equal_decisions(dag: Canonical, nodes: list[int]) -> Iterator[tuple[int, int]]:
    extents: dict[int, _Extent] = {}
    repeating, facts = set(), []
    for node in nodes:
        if not _is_decision(dag, node):
            continue
        parts = [
            extents.get(arg) or _Extent(frozenset([arg]), 0)
            for arg in _range_test(dag, node)[:1] or dag.nodes[node].args
            if arg not in dag.values
        ]
        variables = frozenset[int]().union(*(part.variables for part in parts))
        size = 1 + sum(part.size for part in parts)
        if size <= policy.DECISION_SIZE and 0 < len(variables) <= policy.DECISION_VARIABLES:
            extents[node] = _Extent(variables, size)
            if dag.nodes[node].op in COMPARES and dag.known[node].value is not None:
                facts.append(node)
            elif len(variables) < sum(len(part.variables) for part in parts):
                repeating.add(node)
            if any(dag.nodes[arg].op in _THREE_WAY for arg in dag.nodes[node].args):
                repeating.add(node)  # A three-way compare reads its operands twice.
    latest = facts[-policy.DECISION_FACTS :]
    for node, (variables, _) in extents.items():
        usable = [] if node in facts else latest
        related = [fact for fact in usable if len(extents[fact].variables & variables) > 1]
        if related or node in repeating:
            decision = _Decision(dag, node, extents)
            given = tuple((decision.add(fact), bool(dag.known[fact].value)) for fact in related)
            for tree in _smaller(tuple(decision.copy.nodes), decision.root, given):
                yield node, decision.build(tree)


def _is_decision(dag: Canonical, node: int) -> bool:
    op, type_, args, _, flags, _ = dag.nodes[node]
    if op in LOGIC or op in _EXTENSIONS:
        return dag.nodes[args[0]].type.is_bool
    if op in COMPARES or op in EXTREMES or op in _THREE_WAY:
        operand = dag.nodes[args[0]].type
        return operand.kind is Kind.INT and not operand.is_bool and type_.cells != ()
    return op == ops.SELECT and not flags


def _range_test(dag: Canonical, node: int) -> tuple[int, ...]:
    """For `x + C < D`: x, the first value that passes the test, and the first one after those."""
    op, _, args = dag.nodes[node][:3]
    tested = dag.nodes[args[0]]
    if op != ops.ULT or tested.op != ops.ADD or not dag.values.keys() >= {tested.args[1], args[1]}:
        return ()
    first = -dag.values[tested.args[1]]
    return tested.args[0], first & tested.type.mask, first + dag.values[args[1]] & tested.type.mask


class _Decision(Cone):
    """Extensions, range tests and three-way compares are copied as compares and selects."""

    def _translate(self, node: int) -> int:
        op, type_, args = self.dag.nodes[node][:3]
        new, constant = self.copy.add, self.constant
        if node not in self.inner:
            return super()._translate(node)
        if op in _EXTENSIONS:
            arms = constant(type_, _EXTENSIONS[op]), constant(type_, 0)
            return new(ops.SELECT, type_, (self.add(args[0]), *arms))
        if test := _range_test(self.dag, node):
            x, tested = self.add(test[0]), self.dag.nodes[test[0]].type
            below, within = (new(ops.ULT, type_, (x, constant(tested, end))) for end in test[1:])
            both = new(ops.NOT, type_, (below,)), within
            return new(ops.AND if test[1] <= test[2] else ops.OR, type_, both)
        if op in _THREE_WAY:
            (a, b), result = map(self.add, args), constant(type_, 0)
            for pair, value in ((a, b), -1), ((b, a), 1):
                less = new(_THREE_WAY[op], type_.with_element(I1), pair)
                result = new(ops.SELECT, type_, (less, constant(type_, value), result))
            return result
        return super()._translate(node)


class _Option(NamedTuple):
    size: int
    tree: Tree
    cases: int
    """For a condition, the cases in which it holds. For a value, those in which it is right."""


@lru_cache(maxsize=1 << 12)
def _smaller(nodes: tuple[Node, ...], root: int, facts: tuple[tuple[int, bool], ...]) -> list[Tree]:
    """The smallest trees that equal the root in each case that the facts allow."""
    columns = columns_of(nodes)
    if columns is None:
        return []
    care = (1 << len(columns[root])) - 1
    for fact, holds in facts:
        care &= mask_of(columns[fact] == holds)
    search, limit = _Search(nodes, root, columns), len(operations(nodes, root))
    found = sorted(search.options(care, limit, policy.DECISION_DEPTH), key=_size) if care else []
    return [each.tree for each in found if each.size == found[0].size][: policy.SYNTHESIZED_TERMS]


def _size(option: _Option) -> int:
    return option.size


class _Search:
    """Builds trees of selects from a stock of conditions and one of values."""

    def __init__(self, nodes: tuple[Node, ...], root: int, columns: list[Column]) -> None:
        self.nodes, self.columns, self.type = nodes, columns, nodes[root].type
        self.existing = {each: len(operations(nodes, each)) for each in cone(nodes, root)[:-1]}
        """The size of each node under the root."""
        ordered = ordered_nodes(nodes)
        types = {nodes[index].type for index in ordered}
        self.comparable = [
            index
            for index, node in enumerate(nodes)
            if (index in ordered if node.op == ops.VAR else not node.args and node.type in types)
        ]
        conditions, wanted = _distinct(self._conditions()), columns[root]
        self.conditions = conditions[: policy.DECISION_CONDITIONS]
        if self.type.is_bool:
            self.values = _distinct(self._truth_values(conditions, mask_of(wanted)))
        else:
            self.values = _distinct(
                _Option(size, tree, mask_of(column == wanted))
                for size, tree, column in self._values()
            )

    def _pairs(self) -> Iterator[tuple[int, int]]:
        """A variable, and a variable or constant that it can be compared with."""
        nodes = self.nodes
        for a, b in combinations(self.comparable, 2):
            if nodes[a].type is nodes[b].type and ops.VAR in (nodes[a].op, nodes[b].op):
                yield (a, b) if nodes[a].op == ops.VAR else (b, a)

    def _conditions(self) -> Iterator[_Option]:
        columns = self.columns
        for index, size in self.existing.items():
            if self.nodes[index].type.is_bool and self.nodes[index].op not in (ops.CONST, ops.NOT):
                yield _Option(size, index, mask_of(columns[index]))
        for pair, (op, holds) in product(self._pairs(), COMPARES.items()):
            for a, b in [pair] if op == ops.EQ else permutations(pair):
                yield _Option(1, (op, a, b), mask_of(holds(columns[a], columns[b])))

    def _truth_values(self, conditions: list[_Option], wanted: int) -> Iterator[_Option]:
        yield _Option(0, (ops.CONST, 1), wanted)
        yield _Option(0, (ops.CONST, 0), ~wanted)
        for size, tree, cases in conditions:
            is_compare = not isinstance(tree, int) or self.nodes[tree].op in COMPARES
            yield _Option(size, tree, ~(cases ^ wanted))
            yield _Option(size if is_compare else size + 1, (ops.NOT, tree), cases ^ wanted)

    def _values(self) -> Iterator[tuple[int, Tree, Column]]:
        """What exists, and each minimum, maximum, clamp and three-way compare of the leaves."""
        nodes, columns = self.nodes, self.columns
        existing = [index for index in self.existing if nodes[index].type is self.type]
        yield from ((self.existing[index], index, columns[index]) for index in existing)
        constants = {nodes[i].imm[0]: columns[i] for i in existing if nodes[i].op == ops.CONST}
        signs = [constants[each] for each in (self.type.mask, 1, 0) if each in constants]
        leaves = [index for index in self.comparable if nodes[index].type is self.type]
        bounds = leaves if len(leaves) <= policy.DECISION_CLAMP_BOUNDS else []
        for a, b in self._pairs():
            for op, extreme in EXTREMES.items() if a in leaves else ():
                column = extreme(columns[a], columns[b])
                yield 1, (op, a, b), column
                for c, (outer, again) in product(bounds, EXTREMES.items()):
                    if c not in (a, b):
                        yield 2, (outer, (op, a, b), c), again(column, columns[c])
            for op, less in _THREE_WAY.items() if len(signs) == 3 else ():
                for x, y in (a, b), (b, a):
                    below = COMPARES[less](columns[x], columns[y])
                    above = COMPARES[less](columns[y], columns[x])
                    yield 1, (op, x, y), np.where(below, signs[0], np.where(above, *signs[1:]))

    def options(self, care: int, limit: int, depth: int) -> Iterator[_Option]:
        """Trees of fewer than `limit` operations that are right in the cases of `care`."""
        for value in self.values:
            if value.size >= limit:
                break
            if not care & ~value.cases:
                limit = value.size + 1
                yield value
        for size, condition, cases in self.conditions if depth else ():
            left = limit - size - 1
            if left <= 0 or not care & cases or not care & ~cases:
                continue
            a = self._best(care & cases, left, depth - 1)
            if a and (b := self._best(care & ~cases, left - a.size, depth - 1)):
                tree = ops.SELECT, condition, a.tree, b.tree
                yield _Option(size + 1 + a.size + b.size, tree, care)
            for value in self.values if self.type.is_bool else ():
                if value.size < left and care & value.cases == care & ~cases:
                    yield _Option(size + 1 + value.size, (ops.XOR, condition, value.tree), care)

    def _best(self, care: int, limit: int, depth: int) -> _Option | None:
        return min(self.options(care, limit, depth), key=_size, default=None)


def _distinct(options: Iterable[_Option]) -> list[_Option]:
    """The first of the smallest options for each set of cases, smallest first."""
    smallest: dict[int, _Option] = {}
    for option in sorted(options, key=_size):
        smallest.setdefault(option.cases, option)
    return list(smallest.values())
