"""Claims that are true, claims that are false, and what the prover says when it cannot tell."""

import ast

import pytest

from eqcombine.frontend.semantics.dag import MAYBE_POISON, MAYBE_UNDEF, Claim, Dag
from eqcombine.frontend.semantics.known import anything
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.semantics.prove import QUICK, prove, satisfiable
from eqcombine.frontend.semantics.simulate import survives
from eqcombine.frontend.semantics.verdict import explain
from eqcombine.frontend.types import FLOATS, I1, I8, I64, integer, pointer, vector
from eqcombine.frontend.values import POISON, UNDEF

HALF, PTR = FLOATS[16], pointer(64)
DOUBTS = {"u": {MAYBE_UNDEF, MAYBE_POISON}, "v": {MAYBE_UNDEF, MAYBE_POISON}, "p": {MAYBE_POISON}}


def claim(old, new, type_=I8, facts=(), defined=(), ran=(), runs=()):
    """`add_nsw(x, 1)` is an operation with a flag. `u` and `v` may be undef or poison, `p` poison,
    `c` is one bit, `a` and `b` are pointers, and `freeze(u, 2)` is the second freeze of `u`."""
    dag = Dag()

    def row(node):
        if isinstance(node, ast.Name) and node.id in ("undef", "poison"):
            return dag.add(
                "const", type_, (), (UNDEF if node.id == "undef" else POISON,) * len(type_.cells)
            )
        if isinstance(node, ast.Name):
            own = {"c": type_.with_element(I1), "a": PTR, "b": PTR}.get(node.id, type_)
            return dag.add("var", own, (), (ord(node.id), None), frozenset(DOUBTS.get(node.id, ())))
        if not isinstance(node, ast.Call):
            return dag.const(type_, ast.literal_eval(node))
        op, *flags = node.func.id.split("_")
        op = {"both": "and", "either": "or"}.get(op, op)
        if op == "freeze":
            return dag.add(op, type_, (row(node.args[0]),), node.args[-1].value)
        args = tuple(map(row, node.args))
        result = dag.rows[args[op == "select"]].type
        if OPERATIONS[op].form == "compare":
            result = result.with_element(I1)
        flags += ["nusw"] * ("inbounds" in flags)
        return dag.add(op, result, args, (1,) if op == "gep" else None, frozenset(flags))

    groups = [
        tuple(row(ast.parse(text, mode="eval").body) for text in group)
        for group in ((old, new), facts, defined, ran, runs)
    ]
    return Claim(tuple(dag.rows), *groups[0], *groups[1:])


TRUE = [
    claim("sub(add(u, v), v)", "u"),
    claim("add_nsw(u, v)", "add(v, u)"),
    claim("add(u, u)", "mul(u, 2)"),
    claim("mul(p, 2)", "add(p, p)"),
    claim("mul(u, 2)", "add(u, u)", defined=["u"]),
    claim("poison", "undef"),
    claim("undef", "x"),
    claim("add(x, undef)", "7"),
    claim("select(c, x, undef)", "x"),
    claim("freeze(poison, 1)", "x"),
    claim("freeze(u, 1)", "freeze(u, 2)"),
    claim("sub(freeze(u, 1), freeze(u, 1))", "0"),
    claim("select(c, add(u, 1), add(u, 2))", "add(u, select(c, 1, 2))"),
    claim("add(u, select(c, 1, 2))", "select(c, add(u, 1), add(u, 2))"),
    claim("both(u, 7)", "u", facts=["ult(u, 8)"]),
    claim("ne(x, 0)", "eq(x, x)", ran=["udiv(y, x)"]),
    claim("x", "x", runs=["udiv(u, either(y, 1))"]),
    claim("sub(either(u, v), both(u, v))", "xor(u, v)", vector(I8, 4)),
    claim("fadd(fmul(x, y), z)", "fadd(z, fmul(y, x))", HALF),
    claim("fneg(fmul(x, y))", "fmul(fneg(x), y)", HALF),
    claim("fmul(x, 0x3C00)", "x", HALF),
    claim("fadd_nsz(x, 0)", "x", HALF),
    claim("minnum(x, y)", "minnum(y, x)", HALF),
    claim("minnum(x, x)", "x", HALF),
    claim("minnum(0x7C01, 0x3C00)", "0x3C00", HALF),
    claim("minnum(0x7C01, 0x3C00)", "0x7E01", HALF),
    claim("maxnum_nsz(0x8000, 0)", "0x8000", HALF),
    claim("minimum_nnan(x, y)", "minnum_nnan(x, y)", HALF),
    claim("frem(x, fneg(y))", "frem(x, y)", FLOATS[32]),
    claim("gep_inbounds(gep_inbounds(a, 4), 8)", "gep_inbounds(a, 12)", I64),
]
FALSE = [
    claim("add(x, y)", "add_nsw(x, y)"),
    claim("mul(u, 2)", "add(u, u)"),
    claim("sub(shl(u, 2), shl(u, 1))", "add(u, u)"),
    claim("undef", "poison"),
    claim("x", "undef"),
    claim("select(c, p, undef)", "p"),
    claim("either(undef, 1)", "2"),
    claim("freeze(p, 1)", "p"),
    claim("sub(freeze(p, 1), freeze(p, 1))", "sub(freeze(p, 1), freeze(p, 2))"),
    claim("add(freeze(p, 1), 0)", "sub(add(freeze(p, 1), 1), freeze(poison, 2))"),
    claim("select(ult(u, 8), both(u, 7), 0)", "select(ult(u, 8), u, 0)"),
    claim("select(ult(p, 8), x, 0)", "x", facts=["ult(x, 8)"]),
    claim("x", "x", runs=["udiv(x, either(p, 1))"]),
    claim("poison", "x", runs=["sdiv(p, -1)"], facts=["ne(p, -128)"]),
    claim("add(x, y)", "either(x, y)", vector(I8, 4)),
    claim("fadd(x, 0)", "x", HALF),
    claim("x", "fmul(x, 0x3C00)", HALF),
    claim("fadd(x, y)", "fadd_nsz(x, y)", HALF),
    claim("fadd(x, 0x7E00)", "0x7C01", HALF),
    claim("maxnum(0x8000, 0)", "0x8000", HALF),
    claim("minnum(x, y)", "minnum_nsz(x, y)", HALF),
    claim("select(funo(x, x), 0x3C00, minnum(x, 0x3C00))", "minnum(x, 0x3C00)", HALF),
    claim("minnum(minnum(x, y), x)", "minnum(x, y)", HALF),
    claim("minnum(0x7C01, 0x3C00)", "0x7C01", HALF),
    claim("minnum(0x7E01, 0x3C00)", "0x7E01", HALF),
    claim("a", "b", facts=["eq(a, b)"]),
    claim("gep(a, x)", "gep_inbounds(a, x)", I64),
    claim("gep_inbounds(gep(a, x), 8)", "gep_inbounds(a, add(x, 8))", I64),
]


@pytest.mark.parametrize("true", TRUE)
def test_a_true_claim_is_proved(true):
    assert prove(true).proved


@pytest.mark.parametrize("false", FALSE)
def test_a_false_claim_is_refuted(false):
    verdict = prove(false)
    assert verdict.refuted
    assert not verdict.proved


def test_a_counterexample_names_the_inputs_and_both_results():
    false = claim("add(x, 1)", "add_nsw(x, 1)")
    assert explain(false, prove(false).counterexample, {0: "%x"}) == (
        "with %x = i8 127, the old code gives i8 -128 but the new code gives i8 poison"
    )
    assert not survives(false)


def test_a_counterexample_uses_undef_only_if_it_must():
    assert prove(claim("mul(u, 2)", "add(u, u)")).counterexample.inputs == {0: (UNDEF,)}
    assert prove(claim("mul(u, 3)", "add(u, u)")).counterexample.inputs[0] != (UNDEF,)


def test_a_counterexample_has_a_cell_for_each_lane():
    example = prove(claim("add(x, 1)", "add_nuw(x, 1)", vector(I8, 3))).counterexample
    assert (example.inputs, example.new) == ({0: (255,) * 3}, (POISON,) * 3)


def test_a_variable_is_within_what_is_known_of_it():
    plain = claim("both(u, 15)", "u")
    small = plain.rows[0]._replace(imm=(0, anything(8)._replace(umax=15)))
    assert prove(plain).refuted
    assert prove(plain._replace(rows=(small, *plain.rows[1:]))).proved


def test_total_values_ignore_poison_and_undef_but_not_provenance():
    assert prove(claim("mul(u, 2)", "add_nsw(u, u)"), total=True).proved
    assert prove(claim("shl(x, 9)", "1"), total=True).refuted
    assert prove(claim("a", "b", facts=["eq(a, b)"]), total=True).refuted


def test_running_out_of_work_decides_nothing():
    hard = claim("add(ctpop(x), ctpop(y))", "add(ctpop(either(x, y)), ctpop(both(x, y)))", I64)
    verdict = prove(hard, QUICK)
    assert (verdict.proved, verdict.refuted) == (False, False)
    assert "limit" in verdict.reason


def test_fast_math_rewrites_are_neither_proved_nor_refuted():
    for old, new in (
        ("fadd_reassoc(fadd(x, y), z)", "fadd(x, fadd(y, z))"),
        ("fadd(x, y)", "fadd_afn(x, y)"),
    ):
        verdict = prove(claim(old, new, HALF))
        assert (verdict.proved, verdict.refuted) == (False, False)


def test_facts_are_satisfiable_unless_they_contradict():
    for bound, expected in (3, False), (5, True):
        both = claim("x", "x", integer(4), facts=["ugt(x, 3)", f"ult(x, {bound})"])
        assert satisfiable(both.rows, both.facts) is expected
