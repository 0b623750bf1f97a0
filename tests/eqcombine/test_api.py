"""The public names, with the real optimizer."""

import subprocess
import sys

import pytest
from llvmlite import binding, ir

import eqcombine
from eqcombine import driver
from eqcombine.frontend.llvm import bitcode
from tests.eqcombine import stand_in

IR = """
define i32 @f(i32 %x) {
  %same = add i32 %x, 0
  ret i32 %same
}
define i32 @g(i32 %x) {
  %zero = xor i32 %x, %x
  ret i32 %zero
}
"""


def test_text_bytes_bitcode_and_paths_give_the_same(tmp_path):
    path = tmp_path / "a b.ll"
    path.write_text(IR)
    result = eqcombine.optimize(IR)
    assert (result.totals.instructions_before, result.totals.instructions_after) == (4, 2)
    for source in (IR.encode(), bitcode(IR), path, str(path)):
        assert eqcombine.optimize(source) == result
    assert eqcombine.optimize(result.bitcode()).text == result.text


def test_the_modules_of_llvmlite_are_taken_and_left_as_they_are():
    built, i32 = ir.Module(), ir.IntType(32)
    function = ir.Function(built, ir.FunctionType(i32, [i32, i32]), "f")
    builder = ir.IRBuilder(function.append_basic_block())
    builder.ret(builder.sub(builder.add(*function.args), function.args[1]))
    for module in (built, binding.parse_assembly(str(built))):
        given = str(module)
        assert eqcombine.optimize(module).totals.instructions_after == 1
        assert str(module) == given


def test_a_worker_and_a_cache_give_the_same(tmp_path, monkeypatch):
    here = eqcombine.optimize(IR)
    monkeypatch.setenv("RAYON_NUM_THREADS", "4")
    assert eqcombine.optimize(IR, cache=tmp_path) == here
    check = (
        "import sys, eqcombine; print(eqcombine.optimize(sys.argv[1], cache=sys.argv[2]), end='');"
        "assert 'egglog' not in sys.modules"
    )
    monkeypatch.delenv("RAYON_NUM_THREADS")
    warm = subprocess.check_output([sys.executable, "-c", check, IR, tmp_path], text=True)
    assert warm == here.text


def test_functions_and_changes_can_be_limited():
    assert eqcombine.optimize(IR, functions="g").function("@f").status == "skipped"
    first = eqcombine.optimize(IR, bisect_limit=1).text
    assert "add" not in first
    assert "xor" in first


@pytest.mark.parametrize(
    ("source", "keywords", "message"),
    [
        ("frob", {}, "<input>:1:1: expected top-level entity"),
        ("missing.ll", {}, "missing.ll: cannot read"),
        (IR, {"goal": "beauty"}, "'beauty' is not one of speed, size"),
        (IR, {"jobs": -1}, "cannot be negative"),
        (IR, {"functions": ["h"]}, "no function named h"),
    ],
)
def test_bad_input_raises_one_kind_of_error(source, keywords, message):
    with pytest.raises(eqcombine.InputError, match=message):
        eqcombine.optimize(source, **keywords)


def test_a_false_rule_is_refused_with_its_place(tmp_path):
    rules = tmp_path / "mine.rules"
    rules.write_bytes("# café\r\nwrong: a + b => a\r\n".encode("utf-8-sig"))
    with pytest.raises(eqcombine.InputError, match=r"mine\.rules:2"):
        eqcombine.optimize(IR, rules=rules)


def test_importing_the_package_imports_nothing_else_of_ours():
    check = "import sys, eqcombine; print([name for name in sys.modules if 'eqcombine' in name])"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "['eqcombine']\n"
    assert all(getattr(eqcombine, name) for name in eqcombine.__all__)


def test_a_function_that_a_failure_leaves_behind_gives_a_warning(monkeypatch):
    monkeypatch.setattr(driver, "optimize_group", stand_in.optimize_group)
    module = stand_in.function("f") + stand_in.function("invalid")
    with pytest.warns(eqcombine.FailureWarning, match="@invalid stays as it was: LLVM") as caught:
        result = eqcombine.optimize(module)
    assert [each.filename for each in caught] == [__file__]
    assert [each.status for each in result.functions] == ["saturated", "failed"]
    with pytest.warns(eqcombine.FailureWarning, match="@invalid: egraph fails: LLVM"):
        eqcombine.compare(module, sizes=False)


@pytest.mark.parametrize("threads", ["1", "4"], ids=["here", "in_a_worker"])
def test_modules_beside_a_script_may_have_the_names_of_our_folders(tmp_path, monkeypatch, threads):
    monkeypatch.setenv("RAYON_NUM_THREADS", threads)
    for name in ("extract.py", "egraph.py", "verifier.py", "frontend/__init__.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("raise ImportError('a module of the user')")
    script = tmp_path / "script.py"
    script.write_text("import sys, eqcombine; print(eqcombine.optimize(sys.argv[1]), end='')")
    output = subprocess.check_output([sys.executable, script, IR], cwd=tmp_path, text=True)
    assert "ret i32 %x" in output
    assert "ret i32 0" in output
