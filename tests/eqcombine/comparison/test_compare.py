import json
import shutil
from pathlib import Path

import pytest

import eqcombine
from eqcombine import cli
from eqcombine.comparison import opt_engine, run
from eqcombine.comparison.llvmlite_engine import Output
from eqcombine.comparison.weights import weight_faults
from eqcombine.frontend.analysis.flow import Flow
from tests.ir import EXAMPLES, only_function, weights

ENGINES = ["input", "egraph", "worklist", "instcombine", "full"]
CANCELS = "define i8 @cancels(i8 %x) {\n %a = xor i8 %x, 1\n %b = xor i8 %a, 1\n ret i8 %b\n}\n"


def test_the_command_writes_a_table_json_and_a_page_despite_a_bad_file(tmp_path, capfd):
    bad, data, page = tmp_path / "bad.ll", tmp_path / "out.json", tmp_path / "out.html"
    bad.write_text("nonsense")
    words = [EXAMPLES / "one_use.ll", bad, "--json", data, "--html", page, "-j", 2]
    assert cli.main(["compare", *map(str, words)]) == 2
    out, err = capfd.readouterr()
    assert "bad.ll:1:1" in err and "Largest wins over worklist" in out and "@two_users" in out
    report = json.loads(data.read_text())
    totals, (good, unread) = report["totals"], report["files"]
    assert list(totals["instructions"]) == ENGINES
    assert [totals["instructions"][each] for each in ENGINES[:3]] == [10, 8, 9]
    assert totals["versus"]["worklist"] == {"wins": 1, "ties": 1, "losses": 0}
    assert all(size > 0 for size in totals["text_bytes"].values())
    assert totals["cpu_seconds"]["egraph"] > 0
    assert totals["cost"]["egraph"] < totals["cost"]["input"]
    assert good["totals"] == totals and good["functions"][1]["versus"]["worklist"] == "win"
    assert unread["error"] and not unread["functions"]
    assert "two_users" in page.read_text()


@pytest.mark.parametrize(
    ("triple", "returns"), [("", "retq"), ("aarch64-linux-gnu", "ret"), ("wasm32", "end_function")]
)
def test_each_version_has_its_assembly_for_the_target_of_the_module(triple, returns):
    [function] = eqcombine.compare(f'target triple = "{triple}"\n{CANCELS}', jobs=1).functions
    for measure in function.measures.values():
        first, *_, last = measure.assembly.split()
        assert (first, last) == ("cancels:", returns) and measure.text_bytes


def test_a_report_may_not_replace_an_input(capfd):
    path = str(EXAMPLES / "cycle.ll")
    assert cli.main(["compare", path, "--json", path]) == 2
    assert "would replace an input" in capfd.readouterr().err


def test_a_hang_of_instcombine_is_a_result_and_costs_only_its_function(monkeypatch):
    # The full pipeline would hang as well, and take far longer over it.
    monkeypatch.setattr(run, "full_outputs", lambda modules, *_: (list(map(Output, modules)), []))
    hangs = Path(__file__).with_name("hangs.ll").read_text()
    comparison = eqcombine.compare(hangs + CANCELS, sizes=False)
    stuck, other = (each.measures for each in comparison.functions)
    assert stuck["instcombine"].problem == "hangs" and not stuck["egraph"].problem
    assert stuck["instcombine"].instructions == stuck["input"].instructions
    assert (other["instcombine"].problem, other["instcombine"].instructions) == ("", 1)
    assert "instcombine hangs" in str(comparison)


@pytest.mark.skipif(not (shutil.which("opt-22") or shutil.which("opt")), reason="needs opt")
def test_a_pipeline_of_opt_is_one_more_rival_and_may_delete_functions():
    ir = CANCELS + CANCELS.replace("i8 @cancels", "internal i8 @unused")
    comparison = eqcombine.compare(ir, passes="globaldce", sizes=False)
    assert comparison.totals.instructions["opt:globaldce"] == 3
    assert [each.verdict("opt:globaldce") for each in comparison.functions] == ["win", "loss"]
    assert "Largest losses to opt:globaldce" in str(comparison)
    with pytest.raises(eqcombine.InputError, match="no-such-pass"):
        eqcombine.compare(ir, passes="no-such-pass")


DIAMOND = """define i8 @f(i1 %p, i8 %x) {
  br i1 %p, label %a, label %b
a:
  call void @g(i8 %x)
  br label %end
b:
  call void @g(i8 %x)
  br label %end
end:
  ret i8 0
}
declare void @g(i8)"""


@pytest.mark.parametrize("has_opt", [True, False])
def test_the_full_pipeline_changes_control_flow_and_says_if_it_is_not_exact(has_opt, monkeypatch):
    if not has_opt:
        monkeypatch.setenv("PATH", "")
    elif not shutil.which("opt-22"):
        pytest.skip("needs opt-22")
    comparison = eqcombine.compare(DIAMOND, sizes=False)
    assert [comparison.totals.instructions[each] for each in ("instcombine", "full")] == [6, 2]
    for report in str(comparison), comparison.html(), comparison.json():
        assert ("no opt-22" in report) != has_opt


def test_an_opt_that_never_ends_is_a_hang(tmp_path, monkeypatch):
    program = tmp_path / "opt-22"
    program.write_text("#!/bin/sh\nwhile :; do :; done")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(opt_engine, "_SECONDS", 1)
    with pytest.raises(eqcombine.InputError, match="--passes dce: opt hangs"):
        eqcombine.compare(CANCELS, passes="dce")


def function(body):
    return only_function(f"define i8 @f(i1 %p, i1 %q, i8 %x, i8 %y) {{\n{body}\n}}")


NESTED = f"""%i = select i1 %q, i8 %x, i8 %y{weights(1, 3)}
%r = select i1 %p, i8 %i, i8 %y{weights(4, 1)}\n ret i8 %r"""
MERGED = "%b = and i1 %p, %q\n %r = select i1 %b, i8 %x, i8 %y{}\n ret i8 %r"
BRANCH = "br i1 %p, label %{}, label %{}{}\n a: ret i8 %x\n b: ret i8 %y"


@pytest.mark.parametrize(
    ("before", "after", "lost_and_changed"),
    [
        (NESTED, NESTED, (0, 0)),
        (NESTED, MERGED.format(weights(1, 4)), (0, 0)),
        (NESTED, MERGED.format(weights(4, 1)), (0, 1)),
        (NESTED, MERGED.format(""), (1, 0)),
        (BRANCH.format("a", "b", weights(1, 9)), BRANCH.format("b", "a", weights(18, 2)), (0, 0)),
        (BRANCH.format("a", "b", weights(1, 9)), BRANCH.format("b", "a", weights(1, 9)), (0, 1)),
        (BRANCH.format("a", "b", weights(1, 9)), BRANCH.format("a", "b", ""), (1, 0)),
        (
            BRANCH.format("a", "b", weights(1, 9)),
            "br label %c\n c: " + BRANCH.format(*"ab", ""),
            (1, 0),
        ),
    ],
)
def test_weights_are_held_to_the_odds_of_the_input(before, after, lost_and_changed):
    assert weight_faults(Flow(function(before)), function(after)) == lost_and_changed
