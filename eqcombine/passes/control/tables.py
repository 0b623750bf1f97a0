"""Terms that compute a table: for each value that a switch's subject may have, a result."""

from collections.abc import Iterator, Mapping

from eqcombine.extract.cost import Costs
from eqcombine.extract.terms import terms_in
from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.types import Kind, Type, integer, signed
from eqcombine.frontend.values import POISON, Constant, Term, Value, splat
from eqcombine.passes.control.membership import hull, test_for

_Numbers = Mapping[int, int]


def price_of(costs: Costs, *values: Value) -> int:
    return sum(map(costs.cost, terms_in(*values)))


def tabulate(costs: Costs, subject: Value, table: Mapping[int, Value]) -> Value | None:
    """The cheapest term that is found. Undef and poison in the table may become any number."""
    results = list(dict.fromkeys(table.values()))
    if len(results) == 1:
        return results[0]
    type_ = results[0].type
    if type_.kind is Kind.POINTER and not type_.lanes:
        return _address(costs, subject, table)
    if type_.kind is not Kind.INT or len(type_.cells) != 1:
        return None
    if not all(each is subject or isinstance(each, Constant) for each in results):
        return None
    numbers = {case: case if each is subject else each.imm[0] for case, each in table.items()}
    defined = {case: number for case, number in numbers.items() if number >= 0}
    terms = list(_terms(subject, defined or {0: 0}, type_))
    # A shift past the end of a packed table gives poison, which may not stand for undef.
    spanned = {case: max(number, 0) for case, number in numbers.items() if number != POISON}
    if len(set(defined.values())) > 1:
        terms += _packed(costs, subject, spanned, type_)
    return min(terms, key=lambda term: price_of(costs, term), default=None)


def is_offset(value: Value) -> bool:
    """Whether it is a pointer plus a constant."""
    return value.op == ops.GEP and all(isinstance(each, Constant) for each in value.args[1:])


def _address(costs: Costs, subject: Value, table: Mapping[int, Value]) -> Value | None:
    """Pointers at constant offsets from one base are that base plus a table of numbers."""
    bases = {each.args[0] if is_offset(each) else each for each in table.values()}
    base = bases.pop()
    if bases:
        return None
    offsets = {case: splat(integer(base.type.bits), _offset(each)) for case, each in table.items()}
    index, scale = tabulate(costs, subject, offsets), 1
    if isinstance(index, Term) and index.op == ops.MUL:
        index, scale = index.args[0], index.args[1].imm[0]
    fits = index is not None and scale < 1 << 31
    return Term(ops.GEP, base.type, (base, index), (scale,)) if index and fits else None


def _offset(pointer: Value) -> int:
    steps = zip(pointer.args[1:], pointer.imm, strict=True) if is_offset(pointer) else ()
    return sum(signed(index.imm[0], index.type.bits) * scale for index, scale in steps)


def _terms(subject: Value, numbers: _Numbers, type_: Type) -> Iterator[Value]:
    results, width = sorted(set(numbers.values())), subject.type.bits
    if len(results) == 1:
        yield splat(type_, results[0])
        return
    yield from _line(_cast(subject, type_, ops.ZEXT), numbers)
    with_signs = {signed(case, width): number for case, number in numbers.items()}
    yield from _line(_cast(subject, type_, ops.SEXT), with_signs)
    if all(case.bit_count() == 1 for case in numbers):
        logarithm = _cast(Term(ops.CTTZ, subject.type, (subject,)), type_, ops.ZEXT)
        yield from _line(logarithm, {case.bit_length() - 1: n for case, n in numbers.items()})
    if len(results) == 2:
        higher = [case for case, number in numbers.items() if number == results[1]]
        if test := test_for(subject, higher, hull(width, numbers)):
            yield from _line(_cast(test, type_, ops.ZEXT), dict(enumerate(results)))
            yield Term(ops.SELECT, type_, (test, *(splat(type_, n) for n in reversed(results))))


def _line(index: Value, numbers: _Numbers) -> Iterator[Value]:
    """`index * slope + start`, if the numbers lie on such a line."""
    type_ = index.type
    (first, low), (second, high) = sorted(numbers.items())[:2]
    slope = signed(high - low & type_.mask, type_.bits) // (second - first)
    start = low - first * slope
    if all(case * slope + start & type_.mask == number for case, number in numbers.items()):
        if slope == -1 and type_.bits > 1:
            yield Term(ops.SUB, type_, (splat(type_, start), index))
        else:
            yield _apply(ops.ADD, _apply(ops.MUL, index, slope), start)


def _packed(costs: Costs, subject: Value, numbers: _Numbers, type_: Type) -> Iterator[Value]:
    """The numbers side by side in one register, and a shift that brings one of them down."""
    field = 1 << (max(numbers.values()).bit_length() - 1).bit_length()
    for first in dict.fromkeys((0, min(numbers))):
        bits = (max(numbers) - first + 1) * field
        if bits <= costs.target.register_bits:
            word = integer(32 if bits <= 32 else 64)
            packed = sum(number << (case - first) * field for case, number in numbers.items())
            index = _cast(_apply(ops.ADD, subject, -first), word, ops.ZEXT)
            shifted = Term(ops.LSHR, word, (splat(word, packed), _apply(ops.MUL, index, field)))
            yield _apply(ops.AND, _cast(shifted, type_, ops.ZEXT), (1 << field) - 1)


def _cast(value: Value, type_: Type, extension: Opcode) -> Value:
    if value.type is type_:
        return value
    return Term(extension if value.type.bits < type_.bits else ops.TRUNC, type_, (value,))


def _apply(op: Opcode, value: Value, number: int) -> Value:
    """Nothing is applied if the number is the operation's identity."""
    type_ = value.type
    identity = {ops.ADD: 0, ops.MUL: 1, ops.AND: type_.mask}[op]
    is_idle = number & type_.mask == identity
    return value if is_idle else Term(op, type_, (value, splat(type_, number)))
