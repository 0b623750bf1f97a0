"""A peephole that superoptimizes compares, class tests, signs and selects of a float or two.

A few boundary values decide such code, so this is cheap enough for every effort. It also serves
compares of converted integers. The legality check proves what is found.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import islice

from eqcombine import policy
from eqcombine.egraph.analysis.float_classes import (
    ALL,
    EXTREMES,
    INFINITE,
    NAN,
    PREDICATES,
    ROUNDINGS,
    ZERO,
    classes,
)
from eqcombine.egraph.facts import Fact, edge_facts
from eqcombine.egraph.language.computed import float_bits
from eqcombine.egraph.slice import Interior, Slice, interior_of
from eqcombine.egraph.superopt.cegis import conjectures
from eqcombine.egraph.superopt.problem import Expr, number
from eqcombine.extract.change import Change
from eqcombine.extract.editor import Editor
from eqcombine.extract.legality.floats import WITH_ZERO
from eqcombine.extract.legality.solver import plausible
from eqcombine.extract.site import Site
from eqcombine.frontend import ops
from eqcombine.frontend.attributes import operand_promises
from eqcombine.frontend.ir import Instruction, Local
from eqcombine.frontend.semantics.dag import Node
from eqcombine.frontend.semantics.known import exactly
from eqcombine.frontend.semantics.operations import OPERATIONS, VALUE_CHANGING
from eqcombine.frontend.semantics.prove import QUICK, prove
from eqcombine.frontend.types import I1, I32, Kind, Type
from eqcombine.frontend.values import POISON, Constant, Term, Value, splat
from eqcombine.passes.superopt.problems import problem_at, value_of

_TESTS = frozenset({*PREDICATES, ops.IS_FPCLASS})
_SIGNS = frozenset({ops.FNEG, ops.FABS, ops.COPYSIGN})
_STEPWISE = frozenset({ops.FPEXT, ops.FPTOSI, ops.FPTOUI, *EXTREMES, *ROUNDINGS})
_LOGIC = frozenset({ops.AND, ops.OR, ops.XOR, ops.SELECT})
_ON_BITS = frozenset({ops.EQ, ops.NE, ops.SLT, ops.SGT, ops.ULT, ops.UGT, ops.AND})
_OPS = _TESTS | _SIGNS | _STEPWISE | WITH_ZERO | _LOGIC | _ON_BITS
_FROM_INTEGER = frozenset({ops.SITOFP, ops.UITOFP})
_ARITHMETIC = WITH_ZERO | {ops.FMA, ops.SQRT, ops.FPTRUNC, ops.FDIV, ops.FREM}
"""For a NaN of either sign, these give a NaN of either sign."""
_MAY_IGNORE_SIGN = _ARITHMETIC | _TESTS | _SIGNS | _STEPWISE


def superoptimize_float_test(editor: Editor, root: Instruction) -> Iterator[Change]:
    """Tries a shallow slice, in which computed floats are variables unless only their sign was
    changed, and then a deep one, which is slower to prove."""
    if not _is_float_test(root):
        return
    site = editor.site(root)
    shallow, deep = (_interior(root, site, is_deep) for is_deep in (False, True))
    for interior in [shallow] if deep == shallow else [shallow, deep]:
        if _is_small(root, interior):
            yield from _improvements(editor, site, interior)


def _is_float_test(value: Value, depth: int = policy.FLOAT_TEST_DEPTH) -> bool:
    if value.op in _LOGIC and value.type.is_bool:
        return depth > 0 and any(_is_float_test(arg, depth - 1) for arg in value.args[:2])
    if value.op in WITH_ZERO:
        return "nsz" not in value.flags and any(map(_is_zero, value.args))
    if value.op in _ON_BITS:
        masked = value.args[0].args[0] if value.args[0].op == ops.AND else value.args[0]
        return _is_float_bits(masked) and value.args[1].op == ops.CONST
    return value.op in _OPS and value.args[value.op == ops.SELECT].type.kind is Kind.FLOAT


def _is_float_bits(value: Value) -> bool:
    if value.op != ops.BITCAST or value.type.kind is not Kind.INT:
        return False
    return value.args[0].type.kind is Kind.FLOAT and value.args[0].type.lanes == value.type.lanes


def _is_zero(value: Value) -> bool:
    magnitude = value.type.mask >> 1
    return isinstance(value, Constant) and all(c == POISON or not c & magnitude for c in value.imm)


def _interior(root: Value, site: Site, is_deep: bool) -> Interior:
    def operands(value: Value) -> Sequence[Value]:
        if value is site.old:
            return value.args
        if value.op in _FROM_INTEGER:
            return value.args if is_deep and root.op in PREDICATES else ()
        if not isinstance(value, Instruction):
            return ()
        if not (_is_float_test(value) or _is_float_bits(value)):
            return ()
        if value.type.kind is Kind.FLOAT and value.op not in _SIGNS and not is_deep:
            return ()
        # Where LLVM may pick the result, the other users must see the same one.
        is_picked = OPERATIONS[value.op].arithmetic or value.flags & VALUE_CHANGING
        return value.args if not is_picked or value.op in _TESTS or value in site.dying else ()

    return interior_of([root], operands, policy.FLOAT_TEST_SIZE, policy.FLOAT_TEST_SIZE)


def _frontier(interior: Interior) -> list[Value]:
    """The variables and the constants."""
    operands = dict.fromkeys(arg for args in interior.values() for arg in args)
    return [value for value in operands if value not in interior]


def _is_small(root: Value, interior: Interior) -> bool:
    """Whether every combination of boundary values can be tried."""
    frontier = _frontier(interior)
    variables = [value for value in frontier if not isinstance(value, Constant)]
    numbers = [value.type for value in variables if not value.type.is_bool]
    constants = [v for v in frontier if isinstance(v, Constant) and v.type.kind is Kind.FLOAT]
    return (
        0 < len(numbers) <= policy.FLOAT_TEST_NUMBERS
        and len(variables) <= policy.FLOAT_TEST_VARIABLES
        and len(constants) <= policy.FLOAT_TEST_CONSTANTS
        and all(each.kind is numbers[0].kind and each.bits <= 64 for each in numbers)
        and all(each.lanes == root.type.lanes for each in numbers)
    )


def _improvements(editor: Editor, site: Site, interior: Interior) -> Iterator[Change]:
    """Changes for all users, and then changes that are right only for the one user."""
    root = site.user
    floats = [value for value in _frontier(interior) if value.type.kind is Kind.FLOAT]
    variables = [value for value in floats if not isinstance(value, Constant)]
    facts = [
        _in_classes(value, mask) for value in variables if (mask := _classes(editor, value)) != ALL
    ]
    # Alone, an instruction on ordinary operands has no simpler form.
    is_promising = (
        len(interior) > 1
        or len({*root.args}) < len(root.args)
        or root.flags
        or root.op in (ops.FFALSE, ops.FTRUE, ops.IS_FPCLASS)
        or any(_classes(editor, v) & (NAN | INFINITE | ZERO) for v in floats if v not in variables)
    )
    for fact in _conditions(site, variables[0]) if len(variables) == 1 else ():
        condition = _interior(fact.value, site, is_deep=False)
        joined = interior | condition
        others = (v for v in _frontier(joined) if not (v.type.is_bool or v.op == ops.CONST))
        if condition and list(others) == variables and _is_small(root, joined):
            interior = joined
            facts.append(fact)
    if is_promising or facts:
        yield from _changes(editor, site, interior, facts)
    if root.type.kind is not Kind.FLOAT or sum(islice(root.users.values(), 2)) != 1:
        return
    (user,) = root.users
    use = editor.site(user, user.args.index(root))
    if user.block not in editor.flow.rank:
        return
    if never := _ruled_out(use):
        yield from _changes(editor, use, interior, [*facts, _in_classes(root, ALL & ~never)])
    elif root.op == ops.SELECT and user.op in _MAY_IGNORE_SIGN:
        yield from _changes_of_sign(editor, use, interior, facts)


def _classes(editor: Editor, value: Value) -> int:
    return classes(value, editor.numbering, editor.legality.definedness.may_be_undef)


def _in_classes(value: Value, mask: int) -> Fact:
    test = Term(ops.IS_FPCLASS, value.type.with_element(I1), (value, splat(I32, mask)))
    return Fact(test, exactly(1, 1), defined=False)


def _conditions(site: Site, variable: Value) -> Iterator[Fact]:
    """The nearest branches that were taken, and the assumes of a test of the variable."""
    flow, block = site.flow, site.user.block
    for _ in range(policy.FLOAT_TEST_DOMINATORS):
        sources = flow.sources[block]
        if len(sources) == 1 and sources[0].terminator.op == ops.BR:
            yield from edge_facts(sources[0], block)
        if block is flow.order[0]:
            break
        block = flow.idom[block]
    near: Sequence[Value] = [variable]
    for _ in range(3):
        values = (value for value in near if isinstance(value, Local))
        users = [user for value in values for user in islice(value.users, policy.SUPEROPT_USERS)]
        near = [user for user in users if user.op in _OPS]
        for user in users:
            if user.callee == "@llvm.assume" and flow.available(user, site.user):
                yield Fact(user.args[0], exactly(1, 1))


def _ruled_out(use: Site) -> int:
    """The classes in which `nofpclass` makes an operand poison, so that it may be any value."""
    if use.user.op not in (ops.RET, ops.CALL, ops.INVOKE) or use.index is None:
        return 0
    function = use.flow.function
    return operand_promises(use.user, use.index, function.header, function.context).never


def _changes(
    editor: Editor, site: Site, interior: Interior, facts: list[Fact], assumed: Sequence[Fact] = ()
) -> Iterator[Change]:
    """Searches one lane for a single operation. Only the search may use the `assumed` facts."""
    old = site.old
    assert isinstance(old, Instruction)
    cone = interior_of([old], lambda value: interior.get(value, ()), len(interior), len(interior))
    slice_ = Slice(editor.numbering, interior, old)
    problem, members = problem_at(site, slice_, [*facts, *assumed], _members(site, cone), 1)
    query = problem.query._replace(nodes=tuple(map(_one_lane, problem.query.nodes)))
    terms = conjectures(problem._replace(query=query))
    if old.op in PREDICATES and all(value is old or value.op == ops.FABS for value in cone):
        # LLVM prefers a compare of the magnitude to a class test, so that form stays.
        terms = [term for term in terms if term.op != ops.IS_FPCLASS]
    values = [value_of(_all_lanes(term, old.type), members) for term in terms]
    for new in sorted(values, key=site.score):
        is_new_minnum = isinstance(new, Term) and new.op in (ops.MINNUM, ops.MAXNUM)
        if is_new_minnum and any(arg in cone or isinstance(arg, Term) for arg in new.args):
            continue  # Those operands would lose `nnan`, without which a minimum is slow.
        # Not every code generator orders the two zeros, so one side must say that they are alike.
        orders_zeros = is_new_minnum and all(_classes(editor, arg) & ZERO for arg in new.args)
        if orders_zeros and "nsz" not in old.flags:
            new.flags = frozenset({"nsz"})
        if new.type is old.type:
            yield Change(
                site, new, ["float-probes"], facts, interior,
                conjecture=True, is_cut=True, one_way=True,
            )  # fmt: skip


def _members(site: Site, cone: Interior) -> Iterator[Value]:
    """The values of the cone, and the magnitude of each variable. A dying test is left out where a
    test is sought, since it would hide a cheaper test of the same thing."""
    for value in cone:
        is_hidden = value.op in _TESTS and value in site.dying and site.old.type.is_bool
        if value is not site.old and not is_hidden:
            yield value
    variables = [value for value in _frontier(cone) if value.op != ops.CONST]
    yield from variables
    yield from (Term(ops.FABS, v.type, (v,)) for v in variables if v.type.kind is Kind.FLOAT)


def _one_lane(node: Node) -> Node:
    cells = (max(node.imm),) if node.op == ops.CONST else node.imm  # A defined lane, if any is.
    return node._replace(type=node.type.cells[0], imm=cells)


def _all_lanes(term: Expr, like: Type) -> Expr:
    type_ = like.with_element(term.type)
    if term.op == ops.CONST:
        return number(type_, term.imm[0])
    args = [_all_lanes(arg, like) for arg in term.args]
    if term.op == ops.IS_FPCLASS:
        args[1] = term.args[1]  # The mask is a scalar.
    return Expr(term.op, type_, tuple(args), term.imm)


def _changes_of_sign(
    editor: Editor, use: Site, interior: Interior, facts: list[Fact]
) -> Iterator[Change]:
    """Terms that differ only for NaNs and zeros, as `fabs` does from `x < 0 ? -x : x`, for a user
    that may not tell the difference."""
    is_ordinary = _in_classes(use.old, ALL & ~NAN & ~ZERO)
    for change in _changes(editor, use, interior, facts, [is_ordinary]):
        if use.user.op not in _ARITHMETIC:
            yield change
        elif _is_same_to_arithmetic(editor, change, interior):
            change.conjecture = False
            yield change


def _is_same_to_arithmetic(editor: Editor, change: Change, interior: Interior) -> bool:
    """The solver is slow to follow rounding, so a maximum with -inf stands in for the arithmetic.
    It has the same freedom with NaNs and zeros."""
    user, type_ = change.site.user, change.new.type
    least = splat(type_, float_bits(-math.inf, type_.bits))
    # The sign of a zero divisor gives the sign of an infinity, which `nsz` does not cover.
    flags = user.flags & ({"nnan"} if user.op == ops.FDIV else {"nnan", "nsz"})
    old, new = (
        Term(ops.MAXIMUM, type_, (v, least), (), flags) for v in (change.site.old, change.new)
    )
    query = Slice(editor.numbering, interior, user).refinement(old, new, change.facts)
    return plausible(query) and prove(query, QUICK).proved
