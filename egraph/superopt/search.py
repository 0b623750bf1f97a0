"""The terms that give a target on the samples, and cost less than what would die.

Terms of one operation are listed in full. The last operation of a larger term is not listed but
solved for: by inverting it, by its constant, or by splitting the samples on a condition.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice

import numpy as np

from eqcombine.egraph.superopt.bank import Bank, listed, merged, signatures
from eqcombine.egraph.superopt.constants import arithmetic, comparisons, lines_equal
from eqcombine.egraph.superopt.problem import Expr, Problem, number
from eqcombine.egraph.superopt.steps import INVERSES, SELECTIVE, Step, steps
from eqcombine.egraph.superopt.trials import Trials
from eqcombine.frontend import ops
from eqcombine.frontend.semantics.arrays import Array, Samples
from eqcombine.frontend.types import I1, I8, I32, Kind, Type

_COLUMNS = 48
_MAX_CONSTANTS = 7
_MAX_MATCHES = 6
"""How many terms one last operation may offer."""
_MAX_PAIRS = 1 << 13
_MAX_SPLITS = 3

_FREE, _SIMPLE = Step(ops.TRUNC, I8, (I32,)), Step(ops.ADD, I32, (I32, I32))

Banks = dict[Type, Bank]


class Search:
    """One window on one choice of samples."""

    def __init__(self, problem: Problem, trials: Trials) -> None:
        self._problem, nodes = problem, problem.query.nodes
        self._least, self._simple = map(problem.price, (_FREE.example, _SIMPLE.example))
        self._type = nodes[problem.query.old].type
        columns = trials.columns(_COLUMNS)
        self._target = trials.bits(problem.query.old)[columns]
        self._budget = sum(problem.dying)
        found: dict[Type, list[tuple[Expr, Array, int]]] = {}
        for node, keeps in problem.members:
            type_ = nodes[node].type
            if type_.lanes == self._type.lanes and 0 < type_.bits <= 64:
                member = Expr(ops.MEMBER, type_, (), (node,))
                found.setdefault(type_, []).append((member, trials.bits(node)[columns], keeps))
        self._members = {type_: listed(type_, terms) for type_, terms in found.items()}

    def terms(self, operations: int, others: Iterable[Expr] = ()) -> list[Expr]:
        """Those with that many operations, and `others`, the cheapest first."""
        if not len(self._target):
            return [] if operations else [number(self._type, 0)]
        everywhere = np.arange(len(self._target))
        found = dict.fromkeys([*others, *self._solve(everywhere, operations)])
        priced = [(self._price(term), order, term) for order, term in enumerate(found)]
        return [term for price, _, term in sorted(priced) if price < max(self._budget, 1)]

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
        """The price of each mask."""
        table = np.zeros(1, int)
        for price in self._problem.dying:
            table = np.concatenate([table, table + price])
        return table

    def _affordable(self, bank: Bank, more: int) -> Bank:
        fits = self._kept[bank.keeps] + bank.spent + more < self._budget
        return bank if fits.all() else bank.take(fits.nonzero()[0])

    @cached_property
    def _steps(self) -> list[Step]:
        types = dict.fromkeys([*self._members, self._type, self._type.with_element(I1)])
        return steps(tuple(types), self._problem.query.nodes)

    def _constants(self, type_: Type) -> Bank:
        """Those that an inner operation may read: the window's own, and the plainest."""
        values = [0] if type_.kind is not Kind.INT else [1, -1, 0]
        for node in self._problem.query.nodes:
            alike = node.type is type_ or node.type.kind is type_.kind is Kind.INT
            if node.op == ops.CONST and alike and node.imm[0] > 0:
                values.append(node.imm[0])
        values += [-value for value in values if type_.kind is Kind.INT]
        chosen = list(dict.fromkeys(value & type_.mask for value in values))[:_MAX_CONSTANTS]
        lines = np.array(chosen, np.uint64)[:, None].repeat(len(self._target), 1)
        return listed(type_, [(number(type_, v), x, 0) for v, x in zip(chosen, lines, strict=True)])

    @cached_property
    def _singles(self) -> Banks:
        """The terms of one operation that leave room for another."""
        room = self._least
        members = {t: self._affordable(bank, 2 * room) for t, bank in self._members.items()}
        seconds = {t: merged([bank, self._constants(t)]) for t, bank in members.items()}
        grown: dict[Type, list[Bank]] = {}
        pairs: dict[tuple[tuple[Type, ...], bool], list[Bank]] = {}
        for step in self._steps:
            if all(type_ in members for type_ in step.operands):
                key = step.operands, step.commutes
                if key not in pairs:
                    first, *others = step.operands
                    pairs[key] = (
                        self._pairs(members[first], seconds[others[0]], step.commutes, 2 * room)
                        if others
                        else [members[first]]
                    )
                grown.setdefault(step.type, []).append(self._applied(step, pairs[key]))
        return self._distinct(grown, room)

    @cached_property
    def _doubles(self) -> Banks:
        """An operation with one operand on each of those."""
        grown: dict[Type, list[Bank]] = {}
        for step in self._steps:
            if len(step.operands) == 1 and (bank := self._singles.get(step.operands[0])):
                grown.setdefault(step.type, []).append(self._applied(step, [bank]))
        return self._distinct(grown, self._least)

    def _pairs(self, left: Bank, right: Bank, commutes: bool, more: int) -> list[Bank]:
        """`right` may be `left` followed by constants."""
        fits = self._kept[left.keeps[:, None] | right.keeps] + more < self._budget
        i, j = fits.nonzero()
        if left.type is right.type:
            keep = i < j if commutes else i != j
            i, j = i[keep], j[keep]
        return [left.take(i), right.take(j)]

    def _applied(self, step: Step, operands: Sequence[Bank]) -> Bank:
        first, last = operands[0], operands[-1]
        return Bank(
            step.type,
            step.apply(*(each.bits for each in operands)),
            first.keeps | last.keeps,
            sum(
                (each.spent for each in operands[1:]),
                first.spent + self._problem.price(step.example),
            ),
            lambda line: step.term(*(each.term(line) for each in operands)),
        )

    def _distinct(self, grown: dict[Type, list[Bank]], room: int) -> Banks:
        """Of terms with the same values, the cheapest; and none that is a constant."""
        banks = {}
        for type_, parts in grown.items():
            bank = merged(parts)
            prices = self._kept[bank.keeps] + bank.spent
            varies = (bank.bits != bank.bits[:, :1]).any(1)
            (lines,) = (varies & (prices + room < self._budget)).nonzero()
            lines = lines[prices[lines].argsort(kind="stable")]
            _, firsts = np.unique(signatures(bank.bits)[lines], return_index=True)
            if len(firsts):
                banks[type_] = bank.take(lines[np.sort(firsts)])
        return banks

    def _solve(self, columns: Array, operations: int) -> Iterator[Expr]:
        target = self._target[columns]

        def on(banks: Banks) -> Banks:
            whole = len(columns) == len(self._target)
            return banks if whole else {type_: bank.on(columns) for type_, bank in banks.items()}

        members = on(self._members)
        if operations == 0:
            yield from self._plain(members, target)
            return
        yield from self._splits(members, columns, operations)
        if operations == 1:
            yield from self._last(members, target, twice=False)
            yield from self._joined(members, members, target)
            return
        singles = on(self._singles)
        if operations == 2:
            yield from self._last(members, target, twice=True)
            yield from self._last(singles, target, twice=False)
            yield from self._joined(singles, members, target)
            yield from self._chosen(singles, members, target)
        else:
            yield from self._last(singles, target, twice=True)
            yield from self._last(on(self._doubles), target, twice=False)
            yield from self._joined(singles, singles, target)

    def _plain(self, members: Banks, target: Array) -> Iterator[Expr]:
        if (target == target[0]).all() and (self._type.kind is not Kind.POINTER or not target[0]):
            yield number(self._type, target[0])
        if bank := members.get(self._type):
            yield from map(bank.term, lines_equal(bank.bits, target))

    def _last(self, banks: Banks, target: Array, twice: bool) -> Iterator[Expr]:
        """An operation on one term, and perhaps constants."""
        type_ = self._type
        for step in () if twice else self._steps:
            if step.type is type_ and len(step.operands) == 1 and step.operands[0] in banks:
                bank = banks[step.operands[0]]
                lines = lines_equal(step.apply(bank.bits), target)
                yield from (step.term(bank.term(line)) for line in lines[:_MAX_MATCHES])
        for bank in banks.values():
            if type_.is_bool and bank.type.kind is not Kind.FLOAT and not bank.type.is_bool:
                solved = comparisons(self._affordable(bank, self._simple), target, twice)
            elif bank.type is type_ and type_.kind is not Kind.FLOAT and not twice:
                solved = arithmetic(self._affordable(bank, self._least), target)
            else:
                continue
            yield from (term for _, term in islice(solved, 3 * _MAX_MATCHES))

    def _joined(self, lefts: Banks, rights: Banks, target: Array) -> Iterator[Expr]:
        """An operation on two terms."""
        for type_, bank in rights.items():
            if type_.kind is Kind.FLOAT and len(target) == len(self._target):
                rights = rights | {type_: merged([bank, self._constants(type_)])}
        for step in self._steps:
            if step.type is self._type and len(step.operands) == 2:
                a, b = step.operands
                orders = [(lefts.get(a), rights.get(b))]
                if lefts is not rights and not step.commutes:
                    orders.append((rights.get(a), lefts.get(b)))
                for left, right in orders:
                    if left and right:
                        yield from self._meet(step, left, right, target)

    def _meet(self, step: Step, left: Bank, right: Bank, target: Array) -> Iterator[Expr]:
        if step.op in INVERSES and len(left) * len(right) > _MAX_PAIRS // 16:
            i, j = _inverted(step, left, right, target)
        else:
            if step.op in SELECTIVE:
                left = left.take((step.apply(left.bits, target) == target).all(1).nonzero()[0])
                if not left:
                    return
                right = right.take((step.apply(right.bits, target) == target).all(1).nonzero()[0])
            if not 0 < len(left) * len(right) <= _MAX_PAIRS:
                return
            probes = 10 if self._type.is_bool else 3
            # With the samples first, since numpy is slow along a short last axis.
            a, b = (np.ascontiguousarray(each.bits.T[-probes:]) for each in (left, right))
            values = step.apply(a[:, None, :], b[:, :, None])
            i, j = (values == target[-probes:, None, None]).all(0).T.nonzero()
        if len(i):
            prices = self._kept[left.keeps[i] | right.keeps[j]] + left.spent[i] + right.spent[j]
            fits = prices + self._problem.price(step.example) < self._budget
            i, j, prices = i[fits], j[fits], prices[fits]
            lines = lines_equal(step.apply(left.bits[i], right.bits[j]), target)
            for line in sorted(lines, key=prices.__getitem__)[:_MAX_MATCHES]:
                yield step.term(left.term(i[line]), right.term(j[line]))

    def _splits(self, members: Banks, columns: Array, operations: int) -> Iterator[Expr]:
        """A select on a condition that exists, with one arm that needs no operation."""
        flags = members.get(self._type.with_element(I1))
        if flags is None or self._budget <= self._simple * operations:
            return
        target, tried = self._target[columns], 0
        bank = members.get(self._type)
        flags = self._affordable(flags, self._simple * operations)
        for line in self._kept[flags.keeps].argsort(kind="stable"):
            holds = flags.bits[line] != 0
            if holds.all() or not holds.any():
                continue
            for side in (True, False)[: 1 + (operations > 1)]:
                own = holds == side
                plain = {self._type: bank.on(own)} if bank else {}
                arms = list(islice(self._plain(plain, target[own]), 2))
                if arms and (operations == 1 or (tried := tried + 1) <= _MAX_SPLITS):
                    others = sorted(self._solve(columns[~own], operations - 1), key=self._price)
                    for arm, other in ((a, b) for a in arms for b in others[:2]):
                        yield _select(flags.term(line), *((arm, other) if side else (other, arm)))

    def _chosen(self, singles: Banks, members: Banks, target: Array) -> Iterator[Expr]:
        """A select on a new condition, between two terms that need no operation."""
        flags, type_ = singles.get(self._type.with_element(I1)), self._type
        if flags is None or type_.is_bool:
            return
        bank = members.get(type_)
        arms = [(bank.term(n), bits == target) for n, bits in enumerate(bank.bits)] if bank else []
        if type_.kind is not Kind.POINTER:
            values, counts = np.unique(target, return_counts=True)
            arms += [(number(type_, value), target == value) for value in values[counts > 3][:3]]
        if not arms:
            return
        misses, holds = ~np.array([hits for _, hits in arms]), flags.bits != 0
        if_true, if_false = ~(holds @ misses.T), ~(~holds @ misses.T)
        for line in (if_true.any(1) & if_false.any(1)).nonzero()[0][:_MAX_MATCHES]:
            first, second = arms[if_true[line].argmax()][0], arms[if_false[line].argmax()][0]
            yield _select(flags.term(line), first, second)


def _inverted(step: Step, left: Bank, right: Bank, target: Array) -> tuple[Array, Array]:
    """Meet in the middle: each left operand leaves one value for the right, which is looked up."""
    needed = signatures(INVERSES[step.op](Samples(target, step.type.bits), left.word).array)
    offered = signatures(right.bits)
    order = offered.argsort(kind="stable")
    nearest = order[offered.searchsorted(needed, sorter=order) % len(order)]
    (lines,) = (offered[nearest] == needed).nonzero()
    return lines, nearest[lines]


def _select(condition: Expr, a: Expr, b: Expr) -> Expr:
    if a.type.is_bool and b == number(b.type, 0):
        return Expr(ops.AND, a.type, (condition, a))
    if a.type.is_bool and a == number(a.type, 1):
        return Expr(ops.OR, a.type, (condition, b))
    return Expr(ops.SELECT, a.type, (condition, a, b))
