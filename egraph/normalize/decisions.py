"""The normal form of decisions: selects, logic, compares, min and max that read a value twice.

Whichever way a clamp, a three-way compare or a nest of conditions is spelled, it has one table of
cases. The cheapest expression with that table is searched for directly.
"""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import combinations, permutations
from typing import Any, NamedTuple

import numpy as np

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
from eqcombine.frontend import ops
from eqcombine.frontend.semantics.dag import Dag, Node, cone
from eqcombine.frontend.types import I1, Kind, Type

_MAX_SIZE, _MAX_VARIABLES, _MAX_CONDITIONS, _MAX_FORMS, _MAX_FACTS = 18, 5, 12, 3, 3
_NEW, _OLD = 10, 9
"""The price of an operation. One that exists may have other users."""

_THREE_WAY = {ops.UCMP: ops.ULT, ops.SCMP: ops.SLT}
_EXTENSIONS = {ops.ZEXT: 1, ops.SEXT: -1}
_OPS = {*COMPARES, *EXTREMES, *LOGIC, *_THREE_WAY, *_EXTENSIONS, ops.SELECT}

Tree = int | tuple[Any, ...]
"""A node of the shape, or an operation, its type and its operands."""


class _Reach(NamedTuple):
    variables: frozenset[int]
    size: int


def equal_decisions(dag: Canonical, nodes: list[int]) -> Iterator[tuple[int, int]]:
    reach: dict[int, _Reach] = {}
    repeating, facts = set(), []
    for node in nodes:
        op, _, args, _, flags, _ = dag.nodes[node]
        if op in _OPS and not flags and _decides(dag, node):
            parts = [
                reach.get(arg) or _Reach(frozenset([arg]), 0)
                for arg in _range_test(dag, node)[:1] or args
                if arg not in dag.values
            ]
            variables = frozenset[int]().union(*(part.variables for part in parts))
            size = 1 + sum(part.size for part in parts)
            if size <= _MAX_SIZE and 0 < len(variables) <= _MAX_VARIABLES:
                reach[node] = _Reach(variables, size)
                if op in COMPARES and dag.known[node].value is not None:
                    facts.append(node)
                elif len(variables) < sum(len(part.variables) for part in parts):
                    repeating.add(node)
    for node, (variables, _) in reach.items():
        given = [each for each in facts[-_MAX_FACTS:] if len(reach[each].variables & variables) > 1]
        if (given or node in repeating) and node not in facts:
            yield from ((node, each) for each in _forms(dag, node, given, reach))


def _decides(dag: Canonical, node: int) -> bool:
    op, type_, args = dag.nodes[node][:3]
    operand = dag.nodes[args[0]].type
    if op in LOGIC or op in _EXTENSIONS:
        return operand.is_bool
    return op == ops.SELECT or (
        operand.kind is Kind.INT and not operand.is_bool and type_.cells != ()
    )


def _range_test(dag: Canonical, node: int) -> tuple[int, ...]:
    """For `x + C < D`: x, and the first values inside and past the range that it is tested for."""
    op, _, args = dag.nodes[node][:3]
    tested = dag.nodes[args[0]]
    if op != ops.ULT or tested.op != ops.ADD or not dag.values.keys() >= {tested.args[1], args[1]}:
        return ()
    first = -dag.values[tested.args[1]]
    return tested.args[0], first & tested.type.mask, first + dag.values[args[1]] & tested.type.mask


def _forms(dag: Canonical, root: int, facts: list[int], reach: Mapping[int, _Reach]) -> list[int]:
    """The search runs on a copy apart from the function, so that equal shapes share it."""
    shape = Dag()
    places: dict[int, int] = {}

    def constant(type_: Type, value: int) -> int:
        return shape.add(ops.CONST, type_, (), (value & type_.mask,))

    def copy(node: int) -> int:
        if node not in places:
            op, type_, args = dag.nodes[node][:3]
            if node in dag.values:
                places[node] = constant(type_, dag.values[node])
            elif node not in reach:
                places[node] = shape.variable(type_, len(places))
            elif op in _EXTENSIONS:
                arms = constant(type_, _EXTENSIONS[op]), constant(type_, 0)
                places[node] = shape.add(ops.SELECT, type_, (copy(args[0]), *arms))
            elif test := _range_test(dag, node):
                x, bounds = copy(test[0]), (constant(dag.nodes[test[0]].type, c) for c in test[1:])
                below, within = (shape.add(ops.ULT, type_, (x, bound)) for bound in bounds)
                both = shape.add(ops.NOT, type_, (below,)), within
                places[node] = shape.add(ops.AND if test[1] <= test[2] else ops.OR, type_, both)
            elif op in _THREE_WAY:
                (a, b), result = map(copy, args), constant(type_, 0)
                for pair, value in ((a, b), -1), ((b, a), 1):
                    less = shape.add(_THREE_WAY[op], type_.with_element(I1), pair)
                    result = shape.add(ops.SELECT, type_, (less, constant(type_, value), result))
                places[node] = result
            else:
                places[node] = shape.add(op, type_, tuple(map(copy, args)))
        return places[node]

    def build(tree: Tree) -> int:
        if isinstance(tree, int):
            op, type_, args, imm = shape.nodes[tree][:4]
            if tree in origins:
                return origins[tree]
            return dag.const(type_, imm[0]) if op == ops.CONST else build((op, type_, *args))
        op, type_, *operands = tree
        if op == ops.CONST:
            return dag.const(type_, operands[0])
        return dag.lower(op, type_, tuple(map(build, operands)))

    top = copy(root)
    given = tuple((copy(fact), bool(dag.known[fact].value)) for fact in facts)
    origins = {place: node for node, place in places.items()}
    return [node for node in map(build, _cheaper(tuple(shape.nodes), top, given)) if node != root]


class _Option(NamedTuple):
    price: int
    tree: Tree
    cases: int
    """Where a condition holds, or where a value is the one that is wanted."""


@lru_cache(maxsize=1 << 12)
def _cheaper(nodes: tuple[Node, ...], root: int, facts: tuple[tuple[int, bool], ...]) -> list[Tree]:
    columns = columns_of(nodes)
    if columns is None:
        return []
    care = (1 << len(columns[root])) - 1
    for fact, holds in facts:
        care &= mask_of(columns[fact] == holds)
    search = _Search(nodes, root, columns)
    found = sorted(search.options(care, search.price(root) + _NEW - _OLD, 2), key=_price)
    return [each.tree for each in found if each.price == found[0].price and care][:_MAX_FORMS]


def _price(option: _Option) -> int:
    return option.price


class _Search:
    def __init__(self, nodes: tuple[Node, ...], root: int, columns: list[Column]) -> None:
        self.nodes, self.columns, self.type = nodes, columns, nodes[root].type
        self.truth = self.type.with_element(I1)
        self.inner = cone(nodes, root)[:-1]
        ordered = ordered_nodes(nodes)
        types = {nodes[index].type for index in ordered}
        self.comparable = [
            index
            for index, (op, type_, _, _, _, _) in enumerate(nodes)
            if (op == ops.VAR and index in ordered) or (op == ops.CONST and type_ in types)
        ]
        conditions = _distinct(self._conditions())
        self.conditions = conditions[:_MAX_CONDITIONS]
        wanted = columns[root]
        if self.type.is_bool:
            self.values = _distinct(self._truth_values(conditions, mask_of(wanted)))
        else:
            self.values = _distinct(
                _Option(price, tree, mask_of(column == wanted))
                for price, tree, column in self._values()
            )

    def price(self, index: int) -> int:
        nodes = self.nodes
        opcodes = (nodes[each] for each in cone(nodes, index))
        return _OLD * sum(
            bool(args) and (op != ops.NOT or nodes[args[0]].op not in COMPARES)
            for op, _, args, _, _, _ in opcodes
        )

    def _pairs(self) -> Iterator[tuple[int, int]]:
        nodes = self.nodes
        for a, b in combinations(self.comparable, 2):
            if nodes[a].type is nodes[b].type and ops.VAR in (nodes[a].op, nodes[b].op):
                yield (a, b) if nodes[a].op == ops.VAR else (b, a)

    def _conditions(self) -> Iterator[_Option]:
        columns = self.columns
        for index in self.inner:
            if self.nodes[index].type.is_bool and self.nodes[index].op not in (ops.CONST, ops.NOT):
                yield _Option(self.price(index), index, mask_of(columns[index]))
        for pair in self._pairs():
            for op, holds in COMPARES.items():
                for a, b in [pair] if op == ops.EQ else permutations(pair):
                    yield _Option(
                        _NEW, (op, self.truth, a, b), mask_of(holds(columns[a], columns[b]))
                    )

    def _truth_values(self, conditions: list[_Option], wanted: int) -> Iterator[_Option]:
        yield _Option(0, (ops.CONST, self.type, 1), wanted)
        yield _Option(0, (ops.CONST, self.type, 0), ~wanted)
        for price, tree, cases in conditions:
            is_compare = not isinstance(tree, int) or self.nodes[tree].op in COMPARES
            yield _Option(price, tree, ~(cases ^ wanted))
            yield _Option(
                price + _NEW * (not is_compare), (ops.NOT, self.type, tree), cases ^ wanted
            )

    def _values(self) -> Iterator[tuple[int, Tree, Column]]:
        nodes, columns, type_ = self.nodes, self.columns, self.type
        yield from ((self.price(i), i, columns[i]) for i in self.inner if nodes[i].type is type_)
        constants = {
            nodes[i].imm[0]: columns[i] for i in self.inner if nodes[i][:2] == (ops.CONST, type_)
        }
        bounds = [index for index in self.comparable if nodes[index].type is type_]
        for a, b in self._pairs():
            for op, extreme in EXTREMES.items() if a in bounds else ():
                column = extreme(columns[a], columns[b])
                yield _NEW, (op, type_, a, b), column
                for c in bounds if len(bounds) <= 5 else ():
                    for outer, again in EXTREMES.items() if c not in (a, b) else ():
                        tree = outer, type_, (op, type_, a, b), c
                        yield 2 * _NEW, tree, again(column, columns[c])
            for op, less in _THREE_WAY.items() if {0, 1, type_.mask} <= constants.keys() else ():
                for x, y in (a, b), (b, a):
                    column = np.where(
                        COMPARES[less](columns[y], columns[x]), constants[1], constants[0]
                    )
                    column = np.where(
                        COMPARES[less](columns[x], columns[y]), constants[type_.mask], column
                    )
                    yield _NEW, (op, type_, x, y), column

    def options(self, care: int, limit: int, depth: int) -> Iterator[_Option]:
        """Expressions below a price that are right in these cases."""
        for value in self.values:
            if value.price >= limit:
                break
            if not care & ~value.cases:
                limit = value.price + 1
                yield value
        for price, condition, cases in self.conditions if depth else ():
            left = limit - price - _NEW
            if left <= 0 or not care & cases or not care & ~cases:
                continue
            a = min(self.options(care & cases, left, depth - 1), key=_price, default=None)
            b = a and min(
                self.options(care & ~cases, left - a.price, depth - 1), key=_price, default=None
            )
            if a and b:
                tree: Tree = ops.SELECT, self.type, condition, a.tree, b.tree
                yield _Option(price + _NEW + a.price + b.price, tree, care)
            for value in self.values if self.type.is_bool else ():
                if value.price < left and care & value.cases == care & ~cases:
                    tree = ops.XOR, self.type, condition, value.tree
                    yield _Option(price + _NEW + value.price, tree, care)


def _distinct(options: Iterator[_Option]) -> list[_Option]:
    """The cheapest for each set of cases, cheapest first."""
    cheapest: dict[int, _Option] = {}
    for option in sorted(options, key=_price):
        cheapest.setdefault(option.cases, option)
    return list(cheapest.values())
