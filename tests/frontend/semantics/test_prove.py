"""Queries that are true, queries that are false, and what the prover says when it cannot tell."""

import ast

import pytest

from eqcombine.frontend.semantics.dag import MAYBE_POISON, MAYBE_UNDEF, Dag, Query
from eqcombine.frontend.semantics.known import anything
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.semantics.prove import QUICK, prove, satisfiable
from eqcombine.frontend.semantics.simulate import survives
from eqcombine.frontend.semantics.verdict import explain
from eqcombine.frontend.types import FLOATS, I1, I8, I64, integer, pointer, vector
from eqcombine.frontend.values import POISON, UNDEF

HALF, PTR = FLOATS[16], pointer(64)
DOUBTS = {"u": {MAYBE_UNDEF, MAYBE_POISON}, "v": {MAYBE_UNDEF, MAYBE_POISON}, "p": {MAYBE_POISON}}


def query(old, new, type_=I8, facts=(), defined=(), ran=(), runs=()):
    """`add_nsw(x, 1)` is an operation with a flag. `u` and `v` may be undef or poison, `p` poison,
    `c` is one bit, `a` and `b` are pointers, and `freeze(u, 2)` is the second freeze of `u`."""
    dag = Dag()

    def node(syntax):
        if isinstance(syntax, ast.Name) and syntax.id in ("undef", "poison"):
            return dag.add(
                "const", type_, (), (UNDEF if syntax.id == "undef" else POISON,) * len(type_.cells)
            )
        if isinstance(syntax, ast.Name):
            own = {"c": type_.with_element(I1), "a": PTR, "b": PTR}.get(syntax.id, type_)
            return dag.variable(own, ord(syntax.id), flags=frozenset(DOUBTS.get(syntax.id, ())))
        if not isinstance(syntax, ast.Call):
            return dag.const(type_, ast.literal_eval(syntax))
        op, *flags = syntax.func.id.split("_")
        op = {"both": "and", "either": "or"}.get(op, op)
        if op == "freeze":
            return dag.add(
                op, type_, (node(syntax.args[0]),), (getattr(syntax.args[-1], "value", 0),)
            )
        args = tuple(map(node, syntax.args))
        result = dag.nodes[args[op == "select"]].type
        if OPERATIONS[op].syntax == "compare":
            result = result.with_element(I1)
        flags += ["nusw"] * ("inbounds" in flags)
        return dag.add(op, result, args, (1,) if op == "gep" else (), frozenset(flags))

    groups = [
        tuple(node(ast.parse(text, mode="eval").body) for text in group)
        for group in ((old, new), facts, defined, ran, runs)
    ]
    return Query(tuple(dag.nodes), *groups[0], *groups[1:])


TRUE = [
    query("sub(add(u, v), v)", "u"),
    query("add_nsw(u, v)", "add(v, u)"),
    query("add(u, u)", "mul(u, 2)"),
    query("mul(p, 2)", "add(p, p)"),
    query("mul(u, 2)", "add(u, u)", defined=["u"]),
    query("poison", "undef"),
    query("undef", "x"),
    query("add(x, undef)", "7"),
    query("select(c, x, undef)", "x"),
    query("freeze(poison, 1)", "x"),
    query("freeze(u, 1)", "freeze(u, 2)"),
    query("sub(freeze(u, 1), freeze(u, 1))", "0"),
    query("select(c, add(u, 1), add(u, 2))", "add(u, select(c, 1, 2))"),
    query("add(u, select(c, 1, 2))", "select(c, add(u, 1), add(u, 2))"),
    query("both(u, 7)", "u", facts=["ult(u, 8)"]),
    query("ne(x, 0)", "eq(x, x)", ran=["udiv(y, x)"]),
    query("x", "x", runs=["udiv(u, either(y, 1))"]),
    query("sub(either(u, v), both(u, v))", "xor(u, v)", vector(I8, 4)),
    query("fadd(fmul(x, y), z)", "fadd(z, fmul(y, x))", HALF),
    query("fneg(fmul(x, y))", "fmul(fneg(x), y)", HALF),
    query("fmul(x, 0x3C00)", "x", HALF),
    query("fadd_nsz(x, 0)", "x", HALF),
    query("minnum(x, y)", "minnum(y, x)", HALF),
    query("minnum(x, x)", "x", HALF),
    query("minnum(0x7C01, 0x3C00)", "0x3C00", HALF),
    query("minnum(0x7C01, 0x3C00)", "0x7E01", HALF),
    query("maxnum_nsz(0x8000, 0)", "0x8000", HALF),
    query("minimum_nnan(x, y)", "minnum_nnan(x, y)", HALF),
    query("frem(x, fneg(y))", "frem(x, y)", FLOATS[32]),
    query("gep_inbounds(gep_inbounds(a, 4), 8)", "gep_inbounds(a, 12)", I64),
]
FALSE = [
    query("add(x, y)", "add_nsw(x, y)"),
    query("mul(u, 2)", "add(u, u)"),
    query("sub(shl(u, 2), shl(u, 1))", "add(u, u)"),
    query("undef", "poison"),
    query("x", "undef"),
    query("select(c, p, undef)", "p"),
    query("either(undef, 1)", "2"),
    query("freeze(p, 1)", "p"),
    query("sub(freeze(p, 1), freeze(p, 1))", "sub(freeze(p, 1), freeze(p, 2))"),
    query("add(freeze(p, 1), 0)", "sub(add(freeze(p, 1), 1), freeze(poison, 2))"),
    query("select(ult(u, 8), both(u, 7), 0)", "select(ult(u, 8), u, 0)"),
    query("select(ult(p, 8), x, 0)", "x", facts=["ult(x, 8)"]),
    query("x", "x", runs=["udiv(x, either(p, 1))"]),
    query("poison", "x", runs=["sdiv(p, -1)"], facts=["ne(p, -128)"]),
    query("add(x, y)", "either(x, y)", vector(I8, 4)),
    query("fadd(x, 0)", "x", HALF),
    query("x", "fmul(x, 0x3C00)", HALF),
    query("fadd(x, y)", "fadd_nsz(x, y)", HALF),
    query("fadd(x, 0x7E00)", "0x7C01", HALF),
    query("maxnum(0x8000, 0)", "0x8000", HALF),
    query("minnum(x, y)", "minnum_nsz(x, y)", HALF),
    query("select(funo(x, x), 0x3C00, minnum(x, 0x3C00))", "minnum(x, 0x3C00)", HALF),
    query("minnum(minnum(x, y), x)", "minnum(x, y)", HALF),
    query("minnum(0x7C01, 0x3C00)", "0x7C01", HALF),
    query("minnum(0x7E01, 0x3C00)", "0x7E01", HALF),
    query("a", "b", facts=["eq(a, b)"]),
    query("gep(a, x)", "gep_inbounds(a, x)", I64),
    query("gep_inbounds(gep(a, x), 8)", "gep_inbounds(a, add(x, 8))", I64),
]


@pytest.mark.parametrize("true", TRUE)
def test_a_true_query_is_proved(true):
    assert prove(true).proved


@pytest.mark.parametrize("false", FALSE)
def test_a_false_query_is_refuted(false):
    verdict = prove(false)
    assert verdict.refuted
    assert not verdict.proved


def test_a_counterexample_names_the_inputs_and_both_results():
    false = query("add(x, 1)", "add_nsw(x, 1)")
    assert explain(false, prove(false).counterexample, {0: "%x"}) == (
        "with %x = i8 127, the old code gives i8 -128 but the new code gives i8 poison"
    )
    assert not survives(false)


def test_a_counterexample_uses_undef_only_if_it_must():
    assert prove(query("mul(u, 2)", "add(u, u)")).counterexample.inputs == {0: (UNDEF,)}
    assert prove(query("mul(u, 3)", "add(u, u)")).counterexample.inputs[0] != (UNDEF,)


def test_a_counterexample_has_a_cell_for_each_lane():
    example = prove(query("add(x, 1)", "add_nuw(x, 1)", vector(I8, 3))).counterexample
    assert (example.inputs, example.new) == ({0: (255,) * 3}, (POISON,) * 3)


def test_a_variable_is_within_what_is_known_of_it():
    plain = query("both(u, 15)", "u")
    small = plain.nodes[0]._replace(imm=(0,), known=anything(8)._replace(umax=15))
    assert prove(plain).refuted
    assert prove(plain._replace(nodes=(small, *plain.nodes[1:]))).proved


def test_total_values_ignore_poison_and_undef_but_not_provenance():
    assert prove(query("mul(u, 2)", "add_nsw(u, u)"), total=True).proved
    assert prove(query("shl(x, 9)", "1"), total=True).refuted
    assert prove(query("a", "b", facts=["eq(a, b)"]), total=True).refuted


def test_running_out_of_work_decides_nothing():
    hard = query("add(ctpop(x), ctpop(y))", "add(ctpop(either(x, y)), ctpop(both(x, y)))", I64)
    verdict = prove(hard, QUICK)
    assert (verdict.proved, verdict.refuted) == (False, False)
    assert "limit" in verdict.reason


def test_fast_math_rewrites_are_neither_proved_nor_refuted():
    for old, new in (
        ("fadd_reassoc(fadd(x, y), z)", "fadd(x, fadd(y, z))"),
        ("fadd(x, y)", "fadd_afn(x, y)"),
    ):
        verdict = prove(query(old, new, HALF))
        assert (verdict.proved, verdict.refuted) == (False, False)


def test_facts_are_satisfiable_unless_they_contradict():
    for bound, expected in (3, False), (5, True):
        both = query("x", "x", integer(4), facts=["ugt(x, 3)", f"ult(x, {bound})"])
        assert satisfiable(both.nodes, both.facts) is expected
