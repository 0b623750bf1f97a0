"""The linear normal form: sums cancel, and reuse each other, with no rule of associativity."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from eqcombine import policy
from eqcombine.egraph.canonical import Canonical
from eqcombine.frontend import ops
from eqcombine.frontend.analysis.linear import linear_terms
from eqcombine.frontend.types import Kind, Type, integer, signed

Terms = frozenset[tuple[int, int]]
"""Nodes and their coefficients, none of them zero. A pointer's sum has one pointer among them."""


class Sum(NamedTuple):
    terms: Terms
    constant: int
    operations: int = 0
    """How many operations it takes in the program."""


def equal_sums(dag: Canonical, nodes: list[int]) -> Iterator[tuple[int, int]]:
    sums = _Sums(dag, Counter(arg for node in nodes for arg in dag.nodes[node].args))
    for node in nodes:
        yield from ((node, other) for other in sums.visit(node))
    for node in nodes:
        if dag.nodes[node].op == ops.EQ:
            yield from ((node, other) for other in sums.equation(node))


class _Sums:
    def __init__(self, dag: Canonical, uses: Counter[int]) -> None:
        self.dag, self.uses = dag, uses
        self.sums: dict[int, Sum] = {}
        self.nodes: dict[Terms, list[int]] = {}
        """The nodes that have each set of terms, and so differ only by constants."""
        self.choices: dict[object, tuple[int, int]] = {}

    def of(self, node: int) -> Sum:
        if node in self.sums:
            return self.sums[node]
        if node in self.dag.values and self.dag.nodes[node].type.kind is Kind.INT:
            return Sum(frozenset(), self.dag.values[node])
        return Sum(frozenset([(node, 1)]), 0)

    def visit(self, node: int) -> Iterator[int]:
        total = self._read(node)
        if total is None or len(total.terms) > policy.SUM_TERMS:
            return
        self.sums[node] = total
        type_ = self.dag.nodes[node].type
        needed = _operations(total, type_)
        # A shared sum stays for its other users, so no one user can save all its operations.
        if self.uses[node] > 1 and total.operations > 2:
            self.sums[node] = total._replace(operations=2)
        if needed < total.operations:
            yield self._build(type_, total)
        if needed > bool(total.constant):
            yield from self._reusing(type_, total)
            self.nodes.setdefault(total.terms, []).append(node)

    def _read(self, node: int) -> Sum | None:
        """A node as a sum of its operands' terms, or None if it is a term itself."""
        dag = self.dag
        op, type_, args = dag.nodes[node][:3]
        if not args or type_.kind not in (Kind.INT, Kind.POINTER) or type_.bits == 1:
            return None
        if op == ops.OR and dag.known[args[0]].zeros | dag.known[args[1]].zeros == type_.mask:
            op = ops.ADD
        if parts := linear_terms(op, args, dag.values.get(args[-1]), type_.bits):
            *first, (last, factor) = parts
            start = self.of(first[0][0]) if first else Sum(frozenset(), 0)
            return _combined(type_, start, self.of(last), factor)
        if op == ops.NOT:
            return _combined(type_, Sum(frozenset(), -1), self.of(args[0]), -1)
        if op in (ops.MUL, ops.SHL):
            return self._product(node)
        if op == ops.XOR and args[1] in dag.values:
            return self._flipped(type_, args[0], dag.values[args[1]])
        if (
            op == ops.PTRTOINT
            and args[0] in self.sums
            and type_.bits == dag.nodes[args[0]].type.bits
        ):
            terms, constant, operations = self.sums[args[0]]
            as_numbers = [(dag.address(t) if self._is_pointer(t) else t, c) for t, c in terms]
            rest = Sum(frozenset(as_numbers), constant, operations)
            if len({term for term, _ in as_numbers}) == len(terms):
                return rest
        return self._choice(node) if op == ops.SELECT else None

    def _product(self, node: int) -> Sum | None:
        """The constant factors of its operands, and their signs, come out of a product."""
        op, type_, args = self.dag.nodes[node][:3]
        factors, scale, operations = list(args), 1, 0
        for position in range(2 if op == ops.MUL else 1):
            part = self.sums.get(args[position])
            if part and len(part.terms) == 1 and not part.constant:
                ((factors[position], coefficient),) = part.terms
                scale, operations = scale * coefficient, operations + part.operations
        if not operations:
            return self._multiplied_out(node) if op == ops.MUL else None
        plain = Sum(frozenset([(self.dag.node(op, type_, *factors), 1)]), 0, operations - 1)
        return _combined(type_, Sum(frozenset(), 0), plain, scale)

    def _multiplied_out(self, node: int) -> Sum | None:
        """Multiply out `(x + k) * y`, since `k * y` may cancel, or `x * y` may exist already."""
        _, type_, args = self.dag.nodes[node][:3]
        for shifted, other in (args, args[::-1]):
            op, _, inner = self.dag.nodes[shifted][:3]
            if op == ops.ADD and inner[1] in self.dag.values and other not in self.sums:
                plain = self.dag.node(ops.MUL, type_, inner[0], other)
                product = Sum(frozenset([(plain, 1)]), 0, int(plain < node))
                return _combined(type_, product, self.of(other), self.dag.values[inner[1]])
        return None

    def _flipped(self, type_: Type, node: int, mask: int) -> Sum | None:
        """An `xor` that flips all the unknown bits subtracts from a constant. One that flips only
        the sign bit adds it."""
        known = self.dag.known[node]
        if mask == 1 << type_.bits - 1:
            return _combined(type_, Sum(frozenset(), mask), self.of(node), 1)
        if known.zeros | known.ones | mask != type_.mask:
            return None
        return _combined(
            type_, Sum(frozenset(), mask + 2 * (known.ones & ~mask)), self.of(node), -1
        )

    def _is_pointer(self, node: int) -> bool:
        return self.dag.nodes[node].type.kind is Kind.POINTER

    def _choice(self, node: int) -> Sum | None:
        """Two selects, or phis, differ by a constant if each arm does."""
        _, type_, (condition, *arms) = self.dag.nodes[node][:3]
        a, b = map(self.of, arms)
        key = condition, type_, a.terms, b.terms, a.constant - b.constant & type_.mask
        first, offset = self.choices.setdefault(key, (node, a.constant))
        if first == node:
            return None
        return Sum(frozenset([(first, 1)]), a.constant - offset & type_.mask, 2)

    def _near(self, terms: Terms) -> list[int]:
        """The first node that has these terms, and the latest few."""
        found = self.nodes.get(terms, [])
        return found[:1] + found[1:][-policy.SUMS_REUSED :]

    def _reusing(self, type_: Type, total: Sum) -> Iterator[int]:
        """The sum as one that exists, or its negation, plus a constant or one more term."""
        terms = total.terms
        parts = [(terms, 1)]
        if len(terms) <= policy.SUM_TERMS_REUSED and type_.kind is Kind.INT:
            parts.append((_negated(terms, type_), -1))
        if 2 < len(terms) <= policy.SUM_TERMS_REUSED:
            parts += [(terms - {term}, 1) for term in sorted(terms)]
        for part, sign in parts:
            for other in self._near(part):
                if self.dag.nodes[other].type is type_:
                    rest = _combined(type_, total, self.sums[other], -sign)
                    yield self._build(
                        type_, rest._replace(terms=rest.terms | {(other, sign & type_.mask)})
                    )

    def equation(self, node: int) -> Iterator[int]:
        """Other ways to write `a == b`, from the terms that are left in `a - b`."""
        dag = self.dag
        _, truth, (a, b) = dag.nodes[node][:3]
        type_, left, right = dag.nodes[a].type, self.of(a), self.of(b)
        if not left.terms or (not right.terms and len(left.terms) != 2) or type_.bits == 1:
            return
        terms, constant, _ = _combined(type_, left, right, -1)
        if not terms:
            yield dag.const(truth, constant == 0)
            return
        for part, sign in ((terms, 1), (_negated(terms, type_), -1)):
            for other in self._near(part):
                target = dag.const(type_, self.sums[other].constant - sign * constant)
                yield dag.node(ops.EQ, truth, other, target)
        if (
            len(terms) < len(left.terms) + len(right.terms)
            or not constant
            or (left.constant and right.constant)
        ):
            minus = frozenset(term for term in terms if signed(term[1], type_.bits) < 0)
            plus = terms - minus
            sides = (
                Sum(plus, constant * bool((plus and minus) or not plus)),
                Sum(_negated(minus, type_), -constant * (not minus)),
            )
            yield dag.node(ops.EQ, truth, *(self._build(type_, side) for side in sides))

    def _build(self, type_: Type, total: Sum) -> int:
        dag = self.dag
        terms = sorted(total.terms)
        if type_.kind is Kind.POINTER:
            (base,) = [term for term, _ in terms if self._is_pointer(term)]
            offset = total._replace(terms=total.terms - {(base, 1)})
            return dag.moved(base, self._build(type_.with_element(integer(type_.bits)), offset))
        negative = [(t, -c & type_.mask) for t, c in terms if c == type_.mask]
        positive = [(t, c) for t, c in terms if c != type_.mask]

        def scaled(term: int, factor: int) -> int:
            return term if factor == 1 else dag.node(ops.MUL, type_, term, dag.const(type_, factor))

        constant = dag.const(type_, total.constant)
        result = scaled(*positive[0]) if positive else constant
        for op, group in ((ops.ADD, positive[1:]), (ops.SUB, negative)):
            for term in group:
                result = dag.node(op, type_, result, scaled(*term))
        return (
            dag.node(ops.ADD, type_, result, constant)
            if positive and dag.values[constant]
            else result
        )


def _operations(total: Sum, type_: Type) -> int:
    """How many operations `_build` takes for a sum."""
    coefficients = [coefficient for _, coefficient in total.terms]
    multiplies = sum(each not in (1, type_.mask) for each in coefficients)
    from_constant = bool(total.constant) or all(each == type_.mask for each in coefficients)
    return len(coefficients) - 1 + multiplies + from_constant


def _negated(terms: Terms, type_: Type) -> Terms:
    return frozenset((term, -coefficient & type_.mask) for term, coefficient in terms)


def _combined(type_: Type, a: Sum, b: Sum, factor: int) -> Sum:
    """`a + factor * b`."""
    mask, terms = type_.mask, a.terms
    if b.terms:
        merged = dict(terms)
        for term, coefficient in b.terms:
            merged[term] = merged.get(term, 0) + factor * coefficient & mask
        terms = frozenset([item for item in merged.items() if item[1]])
    operations = min(a.operations + b.operations + 1, 2 * policy.SUM_TERMS)
    return Sum(terms, a.constant + factor * b.constant & mask, operations)
