import json

import pytest

import eqcombine
from eqcombine import cli

SATURATED = """
define i{bits} @{name}(i{bits} %a, i{bits} %b, i1 %c) {{
  call void @llvm.assume(i1 %c)
  %n = mul nuw i{bits} %a, %b
  %up = call i{bits} @llvm.uadd.sat(i{bits} %n, i{bits} {step})
  %out = add i{bits} %up, -{step}
  ret i{bits} %out
}}"""
MODULE = (
    SATURATED.format(name="narrow", bits=16, step=9)
    + SATURATED.format(name='"<b>wide"', bits=32, step=70)
    + "define i8 @folded(i8 %x) { %r = sub i8 %x, %x  ret i8 %r }"
)


@pytest.fixture(scope="module", name="found")
def found_fixture():
    return eqcombine.hunt(MODULE, jobs=1)


def test_one_fold_at_two_widths_is_one_finding(found):
    [finding] = found.findings
    assert [place.function for place in finding.places] == ["narrow", '"<b>wide"']
    assert (finding.count, finding.instructions) == (2, 2)


def test_a_finding_keeps_only_what_matters_and_is_true(found):
    code = found.findings[0].code
    assert "umin" in code
    assert not any(word in code for word in ("mul", "assume", "@use", "noundef"))
    source, target = (
        part.replace("@src", "@f").replace("@tgt", "@f") for part in code.split("\n\n")
    )
    assert [each.status for each in eqcombine.verify(source, target).functions] == ["proved"]


def test_its_rule_can_be_passed_back(found, tmp_path):
    found.write(tmp_path)
    result = eqcombine.optimize(MODULE, rules=tmp_path / "found.rules", jobs=0)
    assert result.totals.rules[found.findings[0].rule.partition(":")[0]]


def test_a_second_hunt_replaces_only_the_files_of_the_first(found, tmp_path):
    found.write(tmp_path)
    stale = (tmp_path / found.findings[0].file).rename(tmp_path / "002-old.ll")
    (tmp_path / "003-mine.ll").write_text("; mine")
    found.write(tmp_path)
    assert not stale.exists()
    assert (tmp_path / "003-mine.ll").exists()
    assert json.loads((tmp_path / "index.json").read_text())["findings"][0]["count"] == 2
    assert "<b>wide" not in (tmp_path / "index.html").read_text()


def test_a_bad_input_is_named_and_does_not_stop_the_others(tmp_path, capfd):
    (tmp_path / "bad.ll").write_text("nonsense")
    (tmp_path / "good.ll").write_text(MODULE)
    out = tmp_path / "out"
    assert cli.main(["hunt", str(tmp_path), "-o", str(out), "--llvm", "instcombine", "-j1"]) == 2
    said = capfd.readouterr()
    assert "bad.ll:1:1" in said.err
    assert "Findings after InstCombine: 1," in said.out
    [finding] = out.glob("*.ll")
    assert cli.main(["hunt", str(finding), "-o", str(out)]) == 2
    assert "would replace this input" in capfd.readouterr().err
