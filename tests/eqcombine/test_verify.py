"""`eqcombine verify` and `eqcombine.verify`."""

import pytest

import eqcombine
from eqcombine.frontend.llvm import bitcode
from tests.ir import (
    TRAPS,
    definitions,
    module_of,
)

NOT_MODELLED = {"denormal_mode", "220904", "92274"}
"""They need a denormal mode, `memcpy` and `free`."""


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
