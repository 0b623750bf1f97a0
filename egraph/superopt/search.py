"""Enumerative search for the terms that give a target on the examples, within a price.

Terms of one operation are enumerated in full. The root operation of a larger term is solved for:
by inverting it, by working out its constant, or by splitting the examples on a condition.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice, product

import numpy as np

from eqcombine import policy
from eqcombine.egraph.analysis.float_classes import EXTREMES, PREDICATES
from eqcombine.egraph.superopt.bank import Bank, listed, merged, signatures
from eqcombine.egraph.superopt.components import INVERSES, SELECTIVE, Component, components
from eqcombine.egraph.superopt.constants import arithmetic, comparisons, rows_equal
from eqcombine.egraph.superopt.examples import Examples
from eqcombine.egraph.superopt.floats import class_tests, float_compares, thresholds
from eqcombine.egraph.superopt.problem import Expr, Problem, number
from eqcombine.frontend import ops
from eqcombine.frontend.semantics.arrays import Array, Samples
from eqcombine.frontend.types import I1, I8, I32, Kind, Type

_FREE, _SIMPLE = Component(ops.TRUNC, I8, (I32,)), Component(ops.ADD, I32, (I32, I32))

Banks = dict[Type, Bank]


class Search:
    """One problem on one choice of examples. The budget is the price of the dying instructions."""

    def __init__(self, problem: Problem, examples: Examples) -> None:
        self._problem, nodes = problem, problem.query.nodes
        self._least, self._simple = map(problem.price, (_FREE.example, _SIMPLE.example))
        self._type = nodes[problem.query.old].type
        columns = examples.for_search()
        self._target = examples.bits(problem.query.old)[columns]
        self._budget = sum(problem.dying)
        found: dict[Type, list[tuple[Expr, Array, int]]] = {}
        for node, keeps in problem.members:
            type_ = nodes[node].type
            if type_.lanes == self._type.lanes and 0 < type_.bits <= 64:
                member = Expr(ops.MEMBER, type_, (), (node,))
                found.setdefault(type_, []).append((member, examples.bits(node)[columns], keeps))
        self._members = {type_: listed(type_, terms) for type_, terms in found.items()}

    def terms(self, operations: int) -> list[Expr]:
        """The matching terms with so many new operations, cheapest first."""
        if not len(self._target):  # The old value is always poison.
            return [] if operations else [number(self._type, 0)]
        found = dict.fromkeys(self._solve(np.arange(len(self._target)), operations))
        prices = {term: self._price(term) for term in found if not _is_redundant(term)}
        affordable = (term for term in prices if prices[term] < max(self._budget, 1))
        return sorted(affordable, key=prices.__getitem__)

    def _price(self, term: Expr) -> int:
        keeps, spent, masks = 0, 0, dict(self._problem.members)
        parts = [term]
        for part in parts:
            parts += [arg for arg in part.args if arg not in parts]
            if part.op == ops.MEMBER:
                keeps |= masks[part.imm[0]]
            elif part.op != ops.CONST:
                spent += self._problem.price(part)
        return spent + sum(p for bit, p in enumerate(self._problem.dying) if keeps >> bit & 1)

    @cached_property
    def _kept(self) -> Array:
        """The price of the dying instructions in each mask."""
        table = np.zeros(1, int)
        for price in self._problem.dying:
            table = np.concatenate([table, table + price])
        return table

    def _affordable(self, bank: Bank, more: int) -> Bank:
        fits = self._kept[bank.keeps] + bank.spent + more < self._budget
        return bank if fits.all() else bank.take(fits.nonzero()[0])

    @cached_property
    def _components(self) -> list[Component]:
        types = dict.fromkeys([*self._members, self._type, self._type.with_element(I1)])
        return components(tuple(types), self._problem.query.nodes)

    def _constants(self, type_: Type, columns: int) -> Bank:
        """The constants that are enumerated as operands: the simplest, and the slice's own."""
        nodes = self._problem.query.nodes
        values = thresholds(type_, nodes) if type_.kind is Kind.FLOAT else [0]
        if type_.kind is Kind.INT:
            own = (n.imm[0] for n in nodes if n.op == ops.CONST and n.type.kind is Kind.INT)
            values = [1, -1, 0, *(value for value in own if value > 0)]
            values = [value & type_.mask for value in (*values, *(-each for each in values))]
            values = list(dict.fromkeys(values))[: policy.SUPEROPT_CONSTANTS]
        rows = np.array(values, np.uint64)[:, None].repeat(columns, 1)
        return listed(type_, [(number(type_, v), x, 0) for v, x in zip(values, rows, strict=True)])

    @cached_property
    def _singles(self) -> Banks:
        """The terms of one operation that leave enough of the budget for another."""
        room = self._least
        members = {t: self._affordable(bank, 2 * room) for t, bank in self._members.items()}
        seconds = {
            t: merged([bank, self._constants(t, len(self._target))]) for t, bank in members.items()
        }
        grown: dict[Type, list[Bank]] = {}
        pairs: dict[tuple[tuple[Type, ...], bool], list[Bank]] = {}
        for component in self._components:
            if not all(type_ in members for type_ in component.operands):
                continue
            left, commutes = members[component.operands[0]], component.commutes
            key = component.operands, commutes
            if len(component.operands) == 2 and key not in pairs:
                pairs[key] = self._pairs(left, seconds[component.operands[1]], commutes, 2 * room)
            applied = self._applied(component, pairs.get(key, [left]))
            grown.setdefault(component.type, []).append(applied)
        return self._distinct(grown, room)

    @cached_property
    def _doubles(self) -> Banks:
        """The terms that apply a unary operation to one of `_singles`."""
        grown: dict[Type, list[Bank]] = {}
        for component in self._components:
            if len(component.operands) == 1 and (bank := self._singles.get(component.operands[0])):
                grown.setdefault(component.type, []).append(self._applied(component, [bank]))
        return self._distinct(grown, self._least)

    def _pairs(self, left: Bank, right: Bank, commutes: bool, more: int) -> list[Bank]:
        """The affordable pairs of operands. If they have one type, `right` begins with `left`."""
        fits = self._kept[left.keeps[:, None] | right.keeps] + more < self._budget
        i, j = fits.nonzero()
        if left.type is right.type:
            keep = i < j if commutes else i != j
            i, j = i[keep], j[keep]
        return [left.take(i), right.take(j)]

    def _applied(self, component: Component, operands: Sequence[Bank]) -> Bank:
        first, last = operands[0], operands[-1]
        spent = first.spent + self._problem.price(component.example)
        return Bank(
            component.type,
            component.apply(*(each.bits for each in operands)),
            first.keeps | last.keeps,
            spent + last.spent if len(operands) == 2 else spent,
            lambda row: component.term(*(each.term(row) for each in operands)),
        )

    def _distinct(self, grown: dict[Type, list[Bank]], room: int) -> Banks:
        """Keep only the cheapest of the terms with the same values, and none that is constant."""
        banks = {}
        for type_, parts in grown.items():
            bank = merged(parts)
            prices = self._kept[bank.keeps] + bank.spent
            varies = (bank.bits != bank.bits[:, :1]).any(1)
            (rows,) = (varies & (prices + room < self._budget)).nonzero()
            rows = rows[prices[rows].argsort(kind="stable")]
            _, firsts = np.unique(signatures(bank.bits)[rows], return_index=True)
            if len(firsts):
                banks[type_] = bank.take(rows[np.sort(firsts)])
        return banks

    def _solve(self, columns: Array, operations: int) -> Iterator[Expr]:
        target = self._target[columns]

        def on(banks: Banks) -> Banks:
            whole = len(columns) == len(self._target)
            return banks if whole else {type_: bank.on(columns) for type_, bank in banks.items()}

        members = on(self._members)
        if operations == 0:
            yield from self._leaves(members, target)
            return
        yield from self._select_on_member(members, columns, operations)
        if operations == 1:
            yield from self._unary(members, target, twice=False)
            yield from self._binary(members, members, target)
            for bank in members.values():
                if self._type.is_bool and bank.type.kind is Kind.FLOAT:
                    yield from class_tests(bank, target)
            return
        singles = on(self._singles)
        if operations == 2:
            yield from self._unary(members, target, twice=True)
            yield from self._unary(singles, target, twice=False)
            yield from self._binary(singles, members, target)
            yield from self._select_on_new(singles, members, target)
        else:
            yield from self._unary(singles, target, twice=True)
            yield from self._unary(on(self._doubles), target, twice=False)
            yield from self._binary(singles, singles, target)

    def _leaves(self, members: Banks, target: Array) -> Iterator[Expr]:
        if (target == target[0]).all() and (self._type.kind is not Kind.POINTER or not target[0]):
            yield number(self._type, target[0])
        if bank := members.get(self._type):
            yield from map(bank.term, rows_equal(bank.bits, target))

    def _unary(self, banks: Banks, target: Array, twice: bool) -> Iterator[Expr]:
        """A root operation on one term and perhaps a constant or, with `twice`, two operations."""
        type_ = self._type
        for component in () if twice else self._components:
            is_unary = component.type is type_ and len(component.operands) == 1
            if is_unary and (operand := banks.get(component.operands[0])) is not None:
                rows = rows_equal(component.apply(operand.bits), target)[: policy.SUPEROPT_MATCHES]
                yield from (component.term(operand.term(row)) for row in rows)
        for bank in banks.values():
            is_float = bank.type.kind is Kind.FLOAT
            if type_.is_bool and not is_float and not bank.type.is_bool:
                solved = comparisons(self._affordable(bank, self._simple), target, twice)
            elif bank.type is type_ and not is_float and not twice:
                solved = arithmetic(self._affordable(bank, self._least), target)
            else:
                continue
            yield from islice(solved, 3 * policy.SUPEROPT_MATCHES)

    def _binary(self, lefts: Banks, rights: Banks, target: Array) -> Iterator[Expr]:
        """A root operation on two terms. A float's constant is enumerated, and not solved for."""
        for type_, bank in rights.items():
            if type_.kind is Kind.FLOAT:
                rights = rights | {type_: merged([self._constants(type_, len(target)), bank])}
                if self._type.is_bool and type_ in lefts:
                    solved = float_compares(lefts[type_], rights[type_], target)
                    yield from islice(solved, 3 * policy.SUPEROPT_MATCHES)
        for component in self._components:
            is_binary = len(component.operands) == 2 and component.op not in PREDICATES
            if is_binary and component.type is self._type:
                a, b = component.operands
                orders = [(lefts.get(a), rights.get(b))]
                if lefts is not rights and not component.commutes:
                    orders.append((rights.get(a), lefts.get(b)))
                for left, right in orders:
                    if left and right:
                        yield from self._matching_pairs(component, left, right, target)

    def _matching_pairs(
        self, component: Component, left: Bank, right: Bank, target: Array
    ) -> Iterator[Expr]:
        if component.op in INVERSES and len(left) * len(right) > policy.SUPEROPT_PAIRS // 16:
            i, j = _inverted(component, left, right, target)
        else:
            if component.op in SELECTIVE:
                if not (left := _absorbed(component, left, target)):
                    return
                right = _absorbed(component, right, target)
            if not 0 < len(left) * len(right) <= policy.SUPEROPT_PAIRS:
                return
            first_few = 10 if self._type.is_bool else 3
            # A few examples reject most pairs. Numpy is slow if that short axis is the last.
            a, b = (np.ascontiguousarray(each.bits.T[-first_few:]) for each in (left, right))
            values = component.apply(a[:, None, :], b[:, :, None])
            i, j = (values == target[-first_few:, None, None]).all(0).T.nonzero()
        if len(i):
            prices = self._kept[left.keeps[i] | right.keeps[j]] + left.spent[i] + right.spent[j]
            fits = prices + self._problem.price(component.example) < self._budget
            i, j, prices = i[fits], j[fits], prices[fits]
            rows = rows_equal(component.apply(left.bits[i], right.bits[j]), target)
            for row in sorted(rows, key=prices.__getitem__)[: policy.SUPEROPT_MATCHES]:
                yield component.term(left.term(i[row]), right.term(j[row]))

    def _select_on_member(self, members: Banks, columns: Array, operations: int) -> Iterator[Expr]:
        """A select on a condition that exists, with one arm that needs no operation."""
        conditions = members.get(self._type.with_element(I1))
        if conditions is None or self._budget <= self._simple * operations:
            return
        target, tried = self._target[columns], 0
        bank = members.get(self._type)
        conditions = self._affordable(conditions, self._simple * operations)
        for row in self._kept[conditions.keeps].argsort(kind="stable"):
            holds = conditions.bits[row] != 0
            if holds.all() or not holds.any():
                continue
            for side in (True, False)[: 1 + (operations > 1)]:
                own = holds == side
                plain = {self._type: bank.on(own)} if bank else {}
                arms = list(islice(self._leaves(plain, target[own]), 2))
                if arms and (operations == 1 or (tried := tried + 1) <= policy.SUPEROPT_SPLITS):
                    others = sorted(self._solve(columns[~own], operations - 1), key=self._price)
                    for pair in product(arms, others[:2]):
                        yield _select(conditions.term(row), *(pair if side else pair[::-1]))

    def _select_on_new(self, singles: Banks, members: Banks, target: Array) -> Iterator[Expr]:
        """A select on a new condition, between two terms that need no operation."""
        conditions, type_ = singles.get(self._type.with_element(I1)), self._type
        if conditions is None or type_.is_bool:
            return
        bank = members.get(type_)
        arms = [(bank.term(n), bits == target) for n, bits in enumerate(bank.bits)] if bank else []
        if type_.kind is not Kind.POINTER:
            values, counts = np.unique(target, return_counts=True)
            arms += [(number(type_, value), target == value) for value in values[counts > 3][:3]]
        if not arms:
            return
        misses, holds = ~np.array([hits for _, hits in arms]), conditions.bits != 0
        if_true, if_false = ~(holds @ misses.T), ~(~holds @ misses.T)
        for row in (if_true.any(1) & if_false.any(1)).nonzero()[0][: policy.SUPEROPT_MATCHES]:
            first, second = arms[if_true[row].argmax()][0], arms[if_false[row].argmax()][0]
            yield _select(conditions.term(row), first, second)


def _absorbed(component: Component, bank: Bank, target: Array) -> Bank:
    """The terms `a` with `op(a, target) == target`, which alone can be operands of such an op."""
    return bank.take((component.apply(bank.bits, target) == target).all(1).nonzero()[0])


def _inverted(component: Component, left: Bank, right: Bank, target: Array) -> tuple[Array, Array]:
    """Meet in the middle: each left operand needs one value on the right, which is looked up."""
    wanted = Samples(target, component.type.bits)
    needed = signatures(INVERSES[component.op](wanted, left.word).array)
    offered = signatures(right.bits)
    order = offered.argsort(kind="stable")
    nearest = order[offered.searchsorted(needed, sorter=order) % len(order)]
    (rows,) = (offered[nearest] == needed).nonzero()
    return rows, nearest[rows]


def _is_redundant(term: Expr) -> bool:
    """Whether it only respells another term: an `fabs`, or a minimum with its operands swapped."""
    if term.op in EXTREMES and all(arg.op == ops.MEMBER for arg in term.args):
        return term.args[0].imm > term.args[1].imm
    return term.op == ops.COPYSIGN and term.args[1].op == ops.CONST


def _select(condition: Expr, a: Expr, b: Expr) -> Expr:
    if a.type.is_bool and b == number(b.type, 0):
        return Expr(ops.AND, a.type, (condition, a))
    if a.type.is_bool and a == number(a.type, 1):
        return Expr(ops.OR, a.type, (condition, b))
    return Expr(ops.SELECT, a.type, (condition, a, b))
