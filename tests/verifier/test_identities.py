"""The canonical form of a term must be equivalent to the term, poison and undef included."""

import itertools

import pytest

from eqcombine.frontend import ops
from eqcombine.frontend.semantics.dag import ILL_DEFINED, Query
from eqcombine.frontend.semantics.prove import prove
from eqcombine.frontend.types import I1, integer
from eqcombine.verifier.graph import Graph
from eqcombine.verifier.identities import simplified
from eqcombine.verifier.ranges import settled_by_bounds
from tests.ir import module_of

I2, I3, I4 = map(integer, (2, 3, 4))
NUMBERS = range(16)
EXTENSIONS = ops.ZEXT, ops.SEXT
COMPARES = ops.EQ, ops.ULT, ops.SLT


def flag_sets(*flags):
    return [frozenset(each) for n in range(3) for each in itertools.combinations(flags, n)]


def additions(graph, x, _):
    for flags, a, b in itertools.product(flag_sets("nsw", "nuw"), (1, 4, 7, 8, 12), NUMBERS):
        inner = graph.add(ops.ADD, I4, (x(I4), graph.const(I4, a)), flags=flags)
        yield ops.ADD, I4, (inner, graph.const(I4, b)), flags


def casts(graph, x, _):
    for inner, narrow in itertools.product(EXTENSIONS, (I1, I2, I3)):
        wide = graph.add(inner, I4, (x(narrow),))
        yield from ((ops.TRUNC, I2, (wide,), flags) for flags in flag_sets("nsw", "nuw"))
        yield from ((op, integer(5), (wide,), frozenset()) for op in EXTENSIONS)


def compares(graph, x, y):
    for op, inner, narrow in itertools.product(COMPARES, EXTENSIONS, (I1, I2)):
        wide, other = (graph.add(inner, I4, (each(narrow),)) for each in (x, y))
        pairs = [(wide, other), *((wide, graph.const(I4, n)) for n in NUMBERS)]
        yield from ((op, I1, pair[::way], frozenset()) for pair in pairs for way in (1, -1))


def selects(graph, x, _):
    zero, one = graph.const(I4, 0), graph.const(I4, 1)
    test = graph.add(ops.EQ, I1, (x(I4), one))
    for arms in itertools.permutations((zero, one, x(I4)), 2):
        yield ops.SELECT, I4, (test, *arms), frozenset()


def terms(family):
    """Each as it is written, and in its canonical form."""
    module = module_of("define void @f() {\n  ret void\n}")
    graph = Graph(module.context_of(module.functions[0]).layout, simplified)
    x, y = (lambda t, n=n: graph.variable(t, n + t.bits, flags=ILL_DEFINED) for n in (100, 200))
    for op, type_, args, flags in family(graph, x, y):
        plain = graph.add(op, type_, args, flags=flags)
        yield graph, plain, graph.apply(op, type_, *args, flags=flags)


@pytest.mark.parametrize("family", [additions, casts, compares, selects])
def test_a_canonical_form_is_equivalent(family):
    changed = [each for each in terms(family) if each[1] != each[2]]
    assert changed
    for graph, *pair in changed:
        for old, new in pair, pair[::-1]:
            assert prove(Query(tuple(graph.nodes), old, new)).proved, graph.nodes[pair[0]]


def test_a_comparison_that_bounds_settle_has_that_value():
    settled = [(g, test, settled_by_bounds(g, test)) for g, test, _ in terms(compares)]
    assert {value for *_, value in settled} == {None, False, True}
    for graph, test, value in settled:
        if value is not None:
            assert prove(Query(tuple(graph.nodes), test, graph.const(I1, value))).proved
