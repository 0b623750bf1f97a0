"""`eqcombine verify` and `eqcombine.verify`."""

import json

import pytest

import eqcombine
from eqcombine.frontend.llvm import bitcode
from tests.ir import TRAPS, definitions, module_of

NOT_MODELLED = {"denormal_mode", "220904"}
"""They need a denormal mode and `memcpy`."""


def function(name, body):
    return f"define i8 @{name}(i8 %x) {{\n  %r = {body}\n  ret i8 %r\n}}\n"


DOUBLE, SHIFT, FLAGGED = "mul i8 %x, 2", "shl i8 %x, 1", "shl nsw i8 %x, 1"
TARGET_SPECIFIC = "call i8 @llvm.fptosi.sat.i8.f32(float 1.0)"


@pytest.mark.parametrize("path", TRAPS, ids=lambda path: path.stem)
def test_a_trap_is_refuted_and_its_source_refines_itself(path):
    module = module_of(path.read_text())
    texts = definitions(module)
    src = module.text([text * (name != "wrong") for name, text in texts.items()])
    wrong = module.text([text * (name != "src") for name, text in texts.items()])
    verdict = eqcombine.verify(src, wrong.replace("@wrong(", "@src("))
    assert verdict.status == ("undecided" if path.stem in NOT_MODELLED else "refuted")
    assert eqcombine.verify(src, src).status == "proved"


@pytest.mark.parametrize(("body", "status"), [(SHIFT, 0), (FLAGGED, 1), (TARGET_SPECIFIC, 3)])
def test_the_exit_status_is_the_verdict(shell, body, status):
    shell.write("a.ll", function("f", DOUBLE))
    shell.write("b.ll", function("f", body))
    assert shell("verify a.ll b.ll") == status


def test_a_refutation_gives_the_inputs_and_both_results(shell):
    shell.write("a.ll", function("f", "add i8 %x, 1"), function("g", DOUBLE))
    shell.write("b.ll", function("g", SHIFT), function("f", "add nsw i8 %x, 1"))
    assert shell("verify a.ll b.ll") == 1
    assert shell.out.splitlines() == [
        "@f: refuted: with %x = i8 127, the source returns i8 -128 "
        "but the target returns i8 poison",
        "1 proved, 1 refuted, 0 undecided",
    ]
    assert shell("verify a.ll b.ll --function g") == 0


@pytest.mark.parametrize(
    ("target", "options", "cause"),
    [
        ("define nonsense", "", "b.ll:1:"),
        (function("g", SHIFT), "", "a.ll: no function named g"),
        (function("f", SHIFT), "--function h", "b.ll: no function named h"),
        ("", "", "b.ll: no function is defined"),
    ],
)
def test_bad_input_gets_one_error(shell, target, options, cause):
    shell.write("a.ll", function("f", DOUBLE))
    shell.write("b.ll", target)
    assert shell(f"verify a.ll b.ll {options}") == 2
    assert cause in shell.err
    assert not shell.out


def test_a_module_may_be_text_bitcode_or_a_path(tmp_path):
    path = tmp_path / "a.ll"
    path.write_text(function("f", DOUBLE))
    result = eqcombine.verify(path, bitcode(function("f", SHIFT)))
    assert result.functions == [eqcombine.FunctionVerdict("f", "proved")]


def test_a_negative_number_of_jobs_is_refused():
    with pytest.raises(eqcombine.InputError, match="jobs cannot be negative"):
        eqcombine.verify(function("f", DOUBLE), function("f", SHIFT), jobs=-1)


def test_another_signature_is_undecided():
    result = eqcombine.verify(function("f", DOUBLE), "define void @f() {\n  ret void\n}")
    assert result.status == "undecided"
    assert "signatures" in result.functions[0].reason


def test_an_optimizer_whose_flag_check_is_broken_is_caught(monkeypatch):
    source = """
    define i8 @f(i8 noundef %x, i8 noundef %y) {
      %same = icmp eq i8 %x, %y
      %join = or disjoint i8 %x, %y
      %r = select i1 %same, i8 %x, i8 %join
      ret i8 %r
    }"""
    assert eqcombine.verify(source, eqcombine.optimize(source, jobs=0).text).status == "proved"
    monkeypatch.setattr("eqcombine.extract.legality.check.new_poison", lambda *_: ([], False))
    monkeypatch.setattr("eqcombine.extract.legality.check.plausible", lambda *_: True)
    assert eqcombine.verify(source, eqcombine.optimize(source, jobs=0).text).status == "refuted"


def test_one_file_pairs_each_tgt_with_its_src(shell):
    pairs = {"src": DOUBLE, "tgt": SHIFT, "src_flag": DOUBLE, "tgt_flag": FLAGGED}
    shell.write("a.ll", *(function(*each) for each in pairs.items()))
    assert shell("verify a.ll --json -") == 1
    verdicts = [(each["name"], each["status"]) for each in json.loads(shell.out)["functions"]]
    assert verdicts == [("tgt", "proved"), ("tgt_flag", "refuted")]
    assert shell.err.endswith("1 proved, 1 refuted, 0 undecided\n")
    assert shell("verify a.ll a.ll") == 0
    assert "compared with itself" in shell.err


@pytest.mark.parametrize(
    ("names", "cause"),
    [(["f"], "no @tgt"), (["tgt"], "no function named src"), (["src", "tgt", "src2"], "no @tgt2")],
)
def test_one_file_must_have_whole_pairs(shell, names, cause):
    shell.write("a.ll", *(function(name, DOUBLE) for name in names))
    assert shell("verify a.ll") == 2
    assert cause in shell.err


def test_an_attribute_that_cannot_be_proved_is_named():
    code = (
        "declare void @g(ptr)\ndefine void @f(ptr %p) {{\n  call void @g(ptr {}%p)\n  ret void\n}}"
    )
    verdict = eqcombine.verify(code.format(""), code.format("dereferenceable(4) ")).functions[0]
    assert verdict.status == "undecided"
    assert "nonnull" in verdict.reason or "dereferenceable" in verdict.reason


def test_prove_keeps_the_changes_that_it_can_prove():
    source = """
    define float @f(float %x, i8 %n, ptr %p) {
      %a = fadd fast float %x, 1.0
      %b = fadd fast float %a, 2.0
      %same = add i8 %n, 0
      store i8 %same, ptr %p
      ret float %b
    }"""
    assert eqcombine.optimize(source, jobs=0).text.count("fadd") == 1
    result = eqcombine.optimize(source, prove=True, jobs=0)
    assert result.text.count("fadd") == 2
    assert "add i8" not in result.text
    assert result.totals.unproved
    assert eqcombine.verify(source, result.text).status == "proved"
