"""Every move gives a program that runs as the old one did, and is not made where it would not."""

import ctypes
from itertools import product
from pathlib import Path
from random import Random

import pytest

import eqcombine
from eqcombine.extract.measure.moves import BLOCK_MOVES, MOVES
from eqcombine.extract.measure.variants import Origin, Variants
from eqcombine.frontend.llvm import normalize
from tests.ir import block_graphs, compiled, module_of, weights

PROGRAMS = module_of(Path(__file__).with_name("programs.ll").read_text())
VARIANTS = [Variants(Origin(text), PROGRAMS.context_of(text), MOVES) for text in PROGRAMS.functions]
SITES = [[site for sites in each.sites.values() for site in sites] for each in VARIANTS]
INPUTS = list(product([0, 1, 2, 7, 13, 128, 2**64 - 1], repeat=3))


def program(chosen):
    versions = zip(VARIANTS, SITES, strict=True)
    return PROGRAMS.text([each.make(list(filter(chosen, sites)))[0] for each, sites in versions])


def results(text):
    with compiled(text, ctypes.CFUNCTYPE(*[ctypes.c_uint64] * 4)) as function:
        return [
            list(map(function(name), *zip(*INPUTS, strict=True)))
            for name in ("loops", "checks", "codes", "fields", "states")
        ]


EXPECTED = results(program(lambda site: False))


@pytest.mark.parametrize("kind", MOVES)
def test_moves_of_one_kind_change_the_program_but_not_its_results(kind):
    alone = [program(site.__eq__) for sites in SITES for site in sites if site.kind == kind]
    assert set(map(normalize, alone)) - {normalize(program(lambda site: False))}
    for text in (*alone, program(lambda site: site.kind == kind)):
        assert results(text) == EXPECTED


@pytest.mark.parametrize("seed", range(40))
def test_any_mix_of_moves_keeps_the_results(seed):
    random = Random(seed)
    share = random.random()
    assert results(program(lambda site: random.random() < share)) == EXPECTED


@pytest.mark.parametrize("kind", MOVES)
def test_the_verifier_refutes_no_move(kind):
    old, new = program(lambda site: False), program(lambda site: site.kind == kind)
    assert eqcombine.verify(old, new).status != "refuted"


def test_only_the_block_moves_change_blocks():
    moved = program(lambda site: site.kind not in BLOCK_MOVES)
    assert block_graphs(moved) == block_graphs(program(lambda site: False))


def moved(kind, text):
    """The function after every move of a kind, or None if there is none."""
    module = module_of(text)
    (definition,) = module.functions
    variants = Variants(Origin(definition), module.context, [kind])
    sites = variants.sites.get(kind)
    return normalize(module.text([variants.make(sites)[0]])) if sites else None


def diamond(before="", then="", otherwise="", test="icmp eq i32 %x, 7", header="", prof=""):
    return f"""
declare void @use(...)
define void @f(i32 %x, i32 %y, ptr %p, float %r) {header} {{
entry:
  {before}
  %c = {test}
  br i1 %c, label %then, label %else{prof}
then:
  {then}
  ret void
else:
  {otherwise}
  ret void
}}"""


def using(type_):
    return f"call void (...) @use({type_} %v)"


@pytest.mark.parametrize(
    ("value", "allowed"),
    [("xor i32 %y, 3", True), ("udiv i32 3, %y", False), ("load i32, ptr %p", False),
     ("call noundef i32 @llvm.abs.i32(i32 %y, i1 true)", False)],
)  # fmt: skip
def test_what_may_trap_is_not_hoisted(value, allowed):
    assert bool(moved("hoist", diamond(then=f"%v = {value}\n{using('i32')}"))) == allowed


@pytest.mark.parametrize(
    ("value", "type_", "allowed"),
    [("xor i32 %y, 3", "i32", True), ("freeze i32 %y", "i32", False),
     ("fadd fast float %r, 1.0", "float", False), ("load i32, ptr %p", "i32", False)],
)  # fmt: skip
def test_what_may_differ_each_time_is_neither_repeated_nor_sunk(value, type_, allowed):
    use = using(type_)
    assert bool(moved("recompute", diamond(f"%v = {value}", use, use))) == allowed
    assert bool(moved("sink", diamond(f"%v = {value}", use))) == allowed


@pytest.mark.parametrize(
    ("between", "allowed"),
    [("%w = load i32, ptr %p", True), ("store i32 0, ptr %p", False),
     ("call void (...) @use()", False), ("%w = load atomic i32, ptr %p acquire, align 4", False)],
)  # fmt: skip
def test_a_load_passes_no_effect(between, allowed):
    text = diamond(then=f"%v = load i32, ptr %p\n{between}\n{using('i32')}")
    assert bool(moved("delay", text)) == allowed


def test_a_tested_value_stands_for_its_constant_only_where_they_are_equal():
    store = "store i32 7, ptr %p"
    then, otherwise = moved("reuse-tested-value", diamond("", store, store)).split("else:")
    assert "store i32 %x" in then
    assert "store i32 7" in otherwise


def test_a_pointer_never_stands_for_null():
    text = diamond(then="store ptr null, ptr %p", test="icmp eq ptr %p, null")
    assert moved("reuse-tested-value", text) is None


def test_a_step_that_gains_a_reader_loses_its_flags():
    text = program(lambda site: site.kind == "shift-exit-test")
    assert "%after = add i64 %j, 1" in text
    assert "icmp eq i64 %after, 11" in text


def test_weights_follow_an_inverted_branch():
    text = moved("invert-branch", diamond(prof=weights(1, 99)))
    assert "icmp ne i32 %x, 7" in text
    assert "label %else, label %then" in text
    assert '!"branch_weights", i32 99, i32 1' in text


@pytest.mark.parametrize("header", ['gc "statepoint-example"', "presplitcoroutine"])
def test_values_stay_put_where_their_place_has_a_meaning(header):
    assert moved("sink", diamond("%v = xor i32 %y, 3", using("i32"), header=header)) is None


def test_a_switch_with_weights_is_not_split():
    (text,) = (each for each in PROGRAMS.functions if "@fields(" in each)
    text = f"@large = external global i64\ndeclare i64 @mix(ptr, i64)\n{text}"
    assert moved("split-switch", text)
    assert not moved("split-switch", text.replace("\n  ]", f"\n  ]{weights(*range(1, 8))}"))


@pytest.mark.parametrize(("attribute", "allowed"), [("nounwind", True), ("returns_twice", False)])
def test_no_variable_is_spilled_where_a_call_returns_twice(attribute, allowed):
    text = PROGRAMS.functions[-1].replace("  %odd =", f"  call void @jump() {attribute}\n  %odd =")
    assert bool(moved("spill-variables", f"declare void @jump()\n{text}")) == allowed


@pytest.mark.parametrize(("type_", "allowed"), [("<4 x i32>", True), ("<vscale x 4 x i32>", False)])
def test_no_variable_without_a_fixed_size_is_spilled(type_, allowed):
    lines, values = ["b0:"], ["%x"] * 12
    for block in range(1, 6):
        phis = [f"%p{block}.{each}" for each in range(12)]
        lines += [f"br label %b{block}", f"b{block}:"]
        for phi, value in zip(phis, values, strict=True):
            lines.append(f"{phi} = phi {type_} [ {value}, %b{block - 1} ]")
        values = phis
    text = "\n".join([f"define {type_} @f({type_} %x) {{", *lines, f"ret {type_} {values[0]} }}"])
    assert bool(moved("spill-variables", text)) == allowed
