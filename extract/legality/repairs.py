"""Variants of a candidate that let less poison and undef through."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, product

from eqcombine import policy
from eqcombine.extract.change import Change
from eqcombine.extract.terms import kept_by, terms_in, with_args
from eqcombine.frontend import ops
from eqcombine.frontend.types import Kind
from eqcombine.frontend.values import Constant, Term, Value, splat


def repairs(change: Change) -> Iterator[Change]:
    """The change itself; then with `and` and `or` as selects; then with one operand frozen."""
    for new in _variants(change.new):
        # A `freeze` has no total value, so no rule can vouch for one.
        conjecture = change.conjecture or any(term.op == ops.FREEZE for term in terms_in(new))
        is_same = new is change.new and conjecture == change.conjecture
        yield change if is_same else replace(change, new=new, conjecture=conjecture)


def _variants(new: Value) -> Iterator[Value]:
    yield new
    terms = terms_in(new)
    if logic := [term for term in terms if term.op in (ops.AND, ops.OR) and term.type.is_bool]:
        for order in islice(product((0, 1), repeat=len(logic)), policy.REPAIRS):
            yield _rebuilt(new, dict(zip(logic, order, strict=True)), {})
    kept = [
        each
        for each in kept_by(new)
        if not isinstance(each, Constant) and each.type.kind is not Kind.POINTER
    ]
    if len(kept) <= policy.FROZEN_OPERANDS and all(term.op != ops.PHI for term in terms):
        for value in kept:
            yield _rebuilt(new, {}, {value: Term(ops.FREEZE, value.type, (value,))})


def _rebuilt(value: Value, conditions: dict[Term, int], done: dict[Value, Value]) -> Value:
    """`conditions` says which operand of an `and` or `or` becomes the condition of a select. Flags
    do not carry over, since the terms may now read other values."""
    if value not in done and isinstance(value, Term):
        args = [_rebuilt(arg, conditions, done) for arg in value.args]
        if value in conditions:
            condition, other = args[:: -1 if conditions[value] else 1]
            decided = splat(value.type, value.op == ops.OR)
            arms = (other, decided) if value.op == ops.AND else (decided, other)
            done[value] = Term(ops.SELECT, value.type, (condition, *arms))
        else:
            done[value] = with_args(value, args)
    return done.get(value, value)
