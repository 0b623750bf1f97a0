"""The machine decides: what comes out is never worse than what went in, on any target."""

import re
from functools import reduce
from pathlib import Path

import pytest

import eqcombine
from eqcombine import measuring
from eqcombine.cli import main
from eqcombine.extract.measure.codegen import Request, Target
from eqcombine.extract.measure.machine import Machine
from eqcombine.last_word import Proposal, refused_places
from eqcombine.measuring import measure_all
from eqcombine.options import Options
from eqcombine.outcome import FunctionReport, Outcome, Task
from eqcombine.running.code_generator import CodeGenerator
from tests.ir import ROOT, block_graphs, module_of

TRIPLES = [
    "x86_64-unknown-linux-gnu",
    "aarch64-unknown-linux-gnu",
    "thumbv7em-none-eabihf",
    "riscv32-unknown-elf",
    "wasm32-wasip1",
    "powerpc-unknown-linux-gnu",
    "arm64-apple-macosx14.0.0",
    "x86_64-pc-windows-msvc",
]
X86, _, THUMB, _, WASM, *_ = TRIPLES
PROGRAMS = (ROOT / "tests/extract/measure/programs.ll").read_text()
FOLDS = "define i32 @f(i32 %x, i32 %y) {\n%a = add i32 %x, %y\n%b = sub i32 %a, %y\nret i32 %b\n}"


def on(triple, text=PROGRAMS, marks="minsize optsize"):
    marked = re.sub(r"^(define .*) \{$", rf"\1 {marks} {{", text, flags=re.MULTILINE)
    return f'target triple = "{triple}"\n{marked}'


def size_of(text, triple):
    with CodeGenerator() as generator:
        return generator.compile(Request(text, Target(triple, "", False, 2))).size


@pytest.mark.parametrize("triple", TRIPLES)
def test_code_gets_smaller_and_hardly_slower(triple):
    result = eqcombine.optimize(on(triple), goal="size", trials=25)
    assert size_of(result.text, triple) < size_of(on(triple), triple)
    for each in result.functions:
        assert 0 < each.bytes_after <= each.bytes_before
        assert 0 < each.executed_after <= 1.05 * each.executed_before
        assert each.trials <= 25


def test_under_speed_fewer_instructions_run():
    totals = eqcombine.optimize(on(X86, marks=""), trials=25).totals
    assert totals.executed_after < totals.executed_before


@pytest.mark.parametrize(
    ("keywords", "measured"),
    [({}, 0), ({"goal": "size"}, 1), ({"effort": "max"}, 1), ({"measure": True}, 1),
     ({"trials": 1}, 1), ({"goal": "size", "effort": "fast"}, 0),
     ({"goal": "size", "measure": False}, 0)],
)  # fmt: skip
def test_when_it_is_on(keywords, measured):
    result = eqcombine.optimize(on(X86, FOLDS), **keywords)
    assert result.totals.measured == measured
    assert "ret i32 %x" in result.text


@pytest.mark.parametrize("triple", ["", "m68k-unknown-linux-gnu", "nvptx64-nvidia-cuda"])
def test_without_a_code_generator_the_cost_model_decides(triple):
    result = eqcombine.optimize(on(triple, FOLDS) if triple else FOLDS, goal="size")
    assert (result.totals.measured, result.totals.failed) == (0, 0)
    assert "ret i32 %x" in result.text


def test_inline_assembly_is_measured_and_kept():
    assembly = 'call void asm sideeffect "wfi", ""()'
    text = on(THUMB, FOLDS.replace("ret", f"{assembly}\nret")) + '\nmodule asm "wfe"'
    result = eqcombine.optimize(text, goal="size")
    assert result.totals.measured == 1
    assert assembly in result.text


def test_a_function_that_crashes_the_code_generator_costs_no_other():
    foreign = FOLDS.replace("@f", "@g").replace("ret", "call void @llvm.x86.sse2.pause()\nret")
    crashed, other = eqcombine.optimize(on(THUMB, f"{foreign}\n{FOLDS}"), goal="size").functions
    assert crashed.notes[0].startswith("not measured") and crashed.changes
    assert other.bytes_before


def test_a_change_that_the_machine_dislikes_is_turned_down():
    """No rule of ours is known to hurt for good, so the search gets a worse version directly."""
    module = module_of(on(X86, FOLDS))
    (text,) = module.functions
    task = Task(text, module.context, machine=Machine.of(module))
    worse = Outcome(
        text.replace("sub i32", "udiv i32"), FunctionReport("f", changes=2), places=["%a", "%b"]
    )
    [outcome] = measure_all([task], [worse], Options(trials=0))
    assert outcome.text == text
    assert (outcome.report.changes, outcome.report.turned_down) == (0, [1, 2])


LARGER = FOLDS.replace("add i32", "sdiv i32"), ("sdiv i32", "xor i32"), ("sub i32", "udiv i32")
SMALLER_BUT_SLOWER = (
    """define i64 @f(i64 %x, i64 %y) {
      %a = mul i64 %x, 81985529216486895
      %b = xor i64 %a, 1311768467463790320
      ret i64 %b
    }""",
    ("mul i64 %x, 81985529216486895", "add i64 %x, 5"),
    ("xor i64 %a, 1311768467463790320", "udiv i64 %a, %y"),
)


@pytest.mark.parametrize(("source", "helps", "hurts"), [LARGER, SMALLER_BUT_SLOWER])
def test_a_change_that_hurts_is_dropped_and_one_that_helps_is_kept(
    monkeypatch, source, helps, hurts
):
    module = module_of(on(X86, source))
    (text,) = module.functions
    edits = {"%a": helps, "%b": hurts}

    def optimize(tasks, options):
        made = [place for place in edits if place not in tasks[0].vetoed]
        new = reduce(lambda old, place: old.replace(*edits[place]), made, text)
        return [Outcome(new, FunctionReport("f", changes=len(made)), places=made)]

    monkeypatch.setattr(measuring, "optimize_functions", optimize)
    task = Task(text, module.context, machine=Machine.of(module))
    [outcome] = measure_all([task], optimize([task], None), Options("size"))
    assert helps[1] in outcome.text and hurts[1] not in outcome.text
    assert outcome.report.turned_down == [2]


def test_the_whole_module_refuses_what_makes_it_larger():
    module = module_of(on(THUMB, FOLDS + "\n" + FOLDS.replace("@f", "@g").replace("sub", "mul")))
    first, second = module.functions
    changes = {1: second.replace("mul", "sub"), 0: first.replace("sub i32", "urem i32")}
    proposal = Proposal(module.text(module.functions), Target(THUMB, "", False, 2), changes)
    assert refused_places([proposal]) == [[0]]


def test_keep_blocks_forbids_the_moves_that_change_them():
    def graphs(**keywords):
        return block_graphs(eqcombine.optimize(on(WASM), trials=40, **keywords).text)

    assert graphs(keep_blocks=True) == block_graphs(PROGRAMS) != graphs()


def test_a_result_depends_on_no_other_file_nor_on_jobs_or_the_cache(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    for name, triple in {"a": WASM, "b": THUMB, "c": X86}.items():
        Path(f"in/{name}.ll").write_text(on(triple))
    for words in ("in -o all -j 2 --cache c", "in -o again --cache c", "in/[bc].ll -o some -j 0"):
        paths, *rest = words.split()
        assert main(["batch", *map(str, Path().glob(paths)), *rest, "--goal", "size"]) == 0
    for name in ("b.ll", "c.ll"):
        assert len({Path(folder, name).read_text() for folder in ("all", "again", "some")}) == 1
    assert re.search(r"\d -> [\d,]+ machine bytes \(-", capfd.readouterr().err)


def test_explain_gives_the_figures_and_the_moves():
    explanation = eqcombine.explain(on(X86), "loops", trials=25)
    assert "machine bytes" in str(explanation)
    assert all(kind in str(explanation) for kind in explanation.report.moves)
    assert explanation.report.moves


def test_trials_cannot_go_with_no_measuring():
    with pytest.raises(eqcombine.InputError, match="trials"):
        eqcombine.optimize(FOLDS, measure=False, trials=3)


@pytest.mark.parametrize("marks", ["", "optsize"])
def test_a_build_asks_the_machine_however_little_the_cost_model_expects(marks):
    module = module_of(on(X86, FOLDS.replace("add", "mul"), marks))
    [text] = module.functions
    task = Task(text, module.context, machine=Machine(X86))
    report = FunctionReport("f", cost_before=1000, cost_after=999, changes=1)
    changed = Outcome(text.replace("ret i32 %b", "ret i32 %x"), report, places=["%b"])
    [outcome] = measure_all([task], [changed], Options(in_build=True, measure=True))
    assert outcome.text == changed.text
    assert outcome.report.trials > 0
