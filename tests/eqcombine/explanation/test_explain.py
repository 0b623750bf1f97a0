import itertools
import os
from xml.etree import ElementTree

import pytest

import eqcombine
from eqcombine import cli
from tests.ir import EXAMPLES, module_of

WEIGHTED = """
define i8 @f(i1 %"p<&\\22", i1 %q, i8 %u, i8 %v) !dbg !3 {
  %inner = select i1 %q, i8 %u, i8 %v, !prof !{!"branch_weights", i32 25, i32 75}
  %out = select i1 %"p<&\\22", i8 %inner, i8 %v, !prof !{!"branch_weights", i32 80, i32 20}, !dbg !4
  ret i8 %out
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1)
!1 = !DIFile(filename: "pick.c", directory: "src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, unit: !0, spFlags: DISPFlagDefinition)
!4 = !DILocation(line: 12, column: 5, scope: !3)
"""
GUARDED = """
define i8 @f(i8 %x) {
  %small = icmp ult i8 %x, 16
  br i1 %small, label %then, label %else
then:
  %high = lshr i8 %x, 4
  ret i8 %high
else:
  ret i8 1
}"""


def test_a_change_shows_its_code_rules_costs_weights_and_source_line():
    [change] = eqcombine.explain(WEIGHTED).changes
    assert [line.split()[0] for line in change.removed] == ["%inner", "%out"]
    assert [line.split()[0] for line in change.added] == ["%eq", "%out"]
    assert any("=>" in each.text and ".rules:" in each.place for each in change.reasons)
    assert change.new.cost < change.old.cost
    assert all(part in change.weights[-1] for part in ("1:4", "%out (80:20", "%inner (25:75"))
    assert change.location == "pick.c:12:5"


@pytest.mark.parametrize("engine", ["egraph", "worklist"])
def test_a_change_names_the_fact_that_it_needs(engine):
    [change] = eqcombine.explain(GUARDED, engine=engine).changes
    assert change.facts == ["%small is true, where it is ult(%x, 16)"]
    assert change.added == ["ret i8 0"]


def test_a_change_to_control_flow_shows_its_blocks_before_and_after():
    stores = "".join(f"  store volatile i8 {n}, ptr %q\n" for n in range(6))
    explanation = eqcombine.explain(f"""define void @f(i1 %p, ptr %q) {{
start:
{stores}  br i1 %p, label %empty, label %work
empty:
  br label %end
work:
  store volatile i8 9, ptr %q
  br label %end
end:
  ret void
}}""")
    change = explanation.changes[0]
    start = ["start:", "  store volatile i8 0, ptr %q, align 1", "  ; 4 instructions"]
    assert change.blocks_before[:3] == change.blocks_after[:3] == start
    assert change.blocks_before[4:] == [
        "  br i1 %p, label %empty, label %work",
        "empty:",
        "  br label %end",
    ]
    assert change.blocks_after[4:] == ["  br i1 %p, label %end, label %work"]
    assert "  before\n    start:" in str(explanation)


def test_the_runners_up_come_with_their_costs():
    changes = eqcombine.explain(EXAMPLES / "order.ll").changes
    lost = [(rival.cost, change.new.cost) for change in changes for rival in change.rivals]
    assert lost and all(theirs >= chosen for theirs, chosen in lost)


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.ll")), ids=lambda path: path.stem)
def test_it_explains_exactly_what_optimize_does(path):
    result = eqcombine.optimize(path)
    report, text = result.functions[-1], module_of(result.text).functions[-1]
    explanation = eqcombine.explain(path, report.name)
    assert explanation.report == report and len(explanation.changes) == report.changes
    lines = {line.strip() for line in explanation.before.splitlines()}
    for change in explanation.changes:
        lines = lines - set(change.removed) | set(change.added)
    assert lines == {line.strip() for line in explanation.after.splitlines()}
    assert explanation.after.count("\n") == text.count("\n")


def test_drawings_mark_the_extracted_nodes_and_keep_names_as_text(tmp_path, capfd):
    source, dot, svg = (tmp_path / name for name in ("in.ll", "out.dot", "out.svg"))
    source.write_text(WEIGHTED)
    assert cli.main(["explain", str(source), "--dot", str(dot), "--svg", str(svg)]) == 0
    assert "change 1 at pick.c:12:5" in capfd.readouterr().out
    parts = list(ElementTree.parse(svg).getroot())
    kinds = [
        (label.text, box.get("class"))
        for box, label in itertools.pairwise(parts)
        if box.tag.endswith("rect")
    ]
    assert {('%"p<&\\22"', "extracted"), ("select", "extracted"), ("select", "plain")} <= set(kinds)
    assert r'label="%\"p<&amp;\\22\""' in dot.read_text()
    assert eqcombine.explain(WEIGHTED, order=7).svg() == svg.read_text()


def test_what_cannot_be_explained_gets_a_clear_error():
    path = EXAMPLES / "one_use.ll"
    with pytest.raises(
        eqcombine.InputError, match="name one of its functions: one_user, two_users"
    ):
        eqcombine.explain(path)
    with pytest.raises(eqcombine.InputError, match="did you mean one_user"):
        eqcombine.explain(path, "one_usr")
    with pytest.raises(eqcombine.InputError, match="no e-graph"):
        eqcombine.explain(path, "one_user", engine="worklist").svg()


def test_a_rule_file_whose_name_is_not_unicode_is_named_with_escapes(tmp_path, capfd):
    source, rules = tmp_path / "in.ll", tmp_path / os.fsdecode(b"caf\xe9.rules")
    rules.write_text("odd-square: (x | 1) * (x | 1) & 7 => 1  if width(x) > 2")
    source.write_text(
        "define i8 @f(i8 %x) { %a = or i8 %x, 1  %b = mul i8 %a, %a  %c = and i8 %b, 7  ret i8 %c }"
    )
    assert cli.main(["explain", str(source), "--rules", str(rules), "-j0"]) == 0
    assert r"caf\xe9.rules:1" in capfd.readouterr().out
