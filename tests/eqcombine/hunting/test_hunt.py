import json
import re
from pathlib import Path

import pytest

import eqcombine
from eqcombine import cli
from eqcombine.hunting.fold import Fold
from tests.ir import module_of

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


def is_proved(code):
    return [each.status for each in eqcombine.verify(code).functions] == ["proved"]


@pytest.fixture(scope="module", name="found")
def found_fixture():
    return eqcombine.hunt(MODULE, jobs=1)


def test_one_fold_at_two_widths_is_one_finding(found):
    [finding] = found.findings
    assert [place.function for place in finding.places] == ["narrow", '"<b>wide"']
    assert (finding.count, finding.instructions) == (2, 2)


def test_near_duplicates_are_one_finding_that_keeps_their_code():
    function = """define i64 @{}(ptr %p, i64 %n) {{
      %end = getelementptr i8, ptr %p, i64 %n
      %address = ptrtoint ptr %end to i64
      %from = add i64 %n, {}
      %distance = sub i64 %from, %address
      ret i64 %distance
    }}\n"""
    [finding] = eqcombine.hunt(function.format("f", 0) + function.format("g", 7), jobs=1).findings
    [variant] = finding.variants
    assert finding.count == 2 and ("add" in variant) != ("add" in finding.code)


def test_a_finding_keeps_only_what_matters_and_is_true(found):
    code = found.findings[0].code
    assert "umin" in code
    assert not any(word in code for word in ("mul", "assume", "@use", "noundef"))
    assert is_proved(code)


def test_a_finding_has_its_saving_on_five_targets_with_its_own_first(found):
    [finding] = found.findings
    assert list(finding.machine) == ["x86-64", "AArch64", "Thumb-2", "RISC-V", "WebAssembly"]
    src, tgt = (finding.assembly[side].count("\n\t") for side in ("src", "tgt"))
    assert finding.machine["x86-64"].instructions == src - tgt > 0
    [for_arm] = eqcombine.hunt(f'target triple = "aarch64-linux-gnu"\n{MODULE}', jobs=1).findings
    assert next(iter(for_arm.machine)) == "AArch64" and "w0" in for_arm.assembly["tgt"]


def test_a_fold_that_changes_no_machine_code_is_left_out_unless_nothing_is_measured(tmp_path):
    source = Path(__file__).with_name("same_code.ll")
    measured = eqcombine.hunt(source, jobs=1)
    assert (measured.findings, measured.no_machine_gain) == ([], 1)
    assert cli.main(["hunt", str(source), "-o", str(tmp_path), "--no-measure", "-j1"]) == 0
    [finding] = json.loads((tmp_path / "index.json").read_text())["findings"]
    assert finding["gain"] > 0 and not finding["machine"]


def test_an_opened_finding_shows_it_all_and_copies_a_report(found, browser):
    [finding] = found.findings
    browser.show(found.html())
    assert browser.fits
    browser.follow(finding.name)
    assert browser.texts("#rule") == [finding.rule] and browser.fits
    assert [place.split(" in ")[1] for place in browser.texts("#places li")] == [
        "narrow",
        "<b>wide",
    ]
    for module in browser.texts("#src, #tgt, #gives"):
        assert len(module_of(module).functions) == 1
    browser.click("#copy")
    browser.until(lambda: "Copied" in browser.texts("#copy")[0])
    report = browser.paste()
    parts = [finding.code, finding.llvm_gives, *finding.assembly.values(), "| AArch64 |"]
    assert all(part.strip() in report for part in parts)


def test_a_finding_without_a_rule_says_why(browser):
    found = eqcombine.hunt(
        """define i1 @f(i64 %x, i32 %y) {
          %big = icmp ugt i64 %x, 4294967295
          %low = trunc i64 %x to i32
          %less = icmp ult i32 %y, %low
          %either = or i1 %big, %less
          ret i1 %either
        }""",
        jobs=1,
    )
    browser.show(found.html())
    browser.follow("001")
    assert "depends on its widths" in browser.texts("#rule")[0]


def test_a_rule_that_gains_only_by_reusing_a_value_says_so():
    [finding] = eqcombine.hunt(
        """declare void @use(i64)
        define i64 @f(i64 noundef %a, i64 noundef %b, i64 noundef %c) {
          %difference = sub i64 %b, %c
          call void @use(i64 %difference)
          %sum = add i64 %a, %b
          %out = sub i64 %sum, %c
          ret i64 %out
        }""",
        jobs=1,
    ).findings
    assert re.search(r"  if exists\(\w - \w\)$", finding.rule)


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
    assert "InstCombine misses 1 optimization at 2 places" in said.out
    [finding] = out.glob("*.ll")
    assert cli.main(["hunt", str(finding), "-o", str(out)]) == 2
    assert "would replace this input" in capfd.readouterr().err


BLOCKS_AND_MEMORY = """
declare void @log(i32)
declare void @fill(ptr)
define i32 @branches(i8 %letter, ptr %text, i32 %noise) {
  %product = mul i32 %noise, %noise
  call void @log(i32 %product)
  switch i8 %letter, label %other [ i8 90, label %upper  i8 122, label %lower ]
upper:
  %one = load i8, ptr %text
  %ends = icmp eq i8 %one, 0
  br i1 %ends, label %done, label %other
lower:
  %two = load i8, ptr %text
  %also.ends = icmp eq i8 %two, 0
  br i1 %also.ends, label %done, label %other
other:
  call void @fill(ptr %text)
  br label %done
done:
  ret i32 %product
}
define void @stores(ptr %to, ptr %from, i32 %noise) {
  %state = alloca [1000 x i8], align 8
  call void @log(i32 %noise)
  call void @llvm.memset.p0.i64(ptr %state, i8 0, i64 1000, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 16, i1 false)
  %first = getelementptr i8, ptr %state, i64 136
  store i32 0, ptr %first, align 8
  %second = getelementptr i8, ptr %state, i64 140
  store i32 0, ptr %second, align 4
  %third = getelementptr i8, ptr %state, i64 300
  store i32 0, ptr %third, align 4
  %fourth = getelementptr i8, ptr %state, i64 500
  store i32 0, ptr %fourth, align 4
  call void @fill(ptr %state)
  ret void
}"""


@pytest.fixture(scope="module", name="in_blocks")
def in_blocks_fixture():
    return eqcombine.hunt(BLOCKS_AND_MEMORY, jobs=1)


def test_the_page_ranks_by_machine_code_and_opens_a_change_to_blocks(in_blocks, browser):
    browser.show(in_blocks.html())
    assert browser.texts("#list thead tr:last-child th")[-5:] == list(in_blocks.findings[0].machine)
    saved = list(map(int, browser.texts("#list td:nth-child(3)")))
    assert saved == sorted(saved, reverse=True) and saved[0] > saved[-1]
    browser.follow(next(each.name for each in in_blocks.findings if "switch" in each.code))
    assert "switch" in browser.texts("#src")[0] and "switch" not in browser.texts("#tgt")[0]
    assert "blocks or memory" in browser.texts("#rule")[0]


def test_changes_to_control_flow_and_memory_are_reduced_and_proved(in_blocks):
    findings = in_blocks.findings
    by_function = {each.places[0].function: each for each in findings if "bb0" in each.code}
    branches, stores = (Fold.read(by_function[name].code) for name in ("branches", "stores"))
    assert "mul" not in branches.src and "switch" in branches.src and "switch" not in branches.tgt
    assert "store" in stores.src and "store" not in stores.tgt and "i32 noundef" not in stores.src
    for finding in by_function.values():
        assert is_proved(finding.code) and "blocks or memory" in finding.why_no_rule
