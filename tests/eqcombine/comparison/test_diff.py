import random
import re

from eqcombine.comparison import alignment
from eqcombine.comparison.diff import differences
from eqcombine.comparison.listing import assembly_listing, ir_listing
from eqcombine.comparison.matching import Version, renaming


def version(body, definitions=None):
    lines = (line if line.endswith(":") else f"  {line}" for line in body.split("\n"))
    code = "\n".join(["define i8 @f(i1 %0, i8 %1) {", *lines, "}"])
    return Version(ir_listing(code, definitions or {}, profiled=bool(definitions)))


def changed(left, right):
    """Each row of the diff, with [] around what is marked."""

    def shown(pieces):
        marked = (f"[{piece}]" if n % 2 else piece for n, piece in enumerate(pieces or ()))
        return "".join(marked).strip()

    return [tuple(map(shown, row)) for each in differences(left, right) for row in each.rows]


SELECT = "%3 = add i8 %1, 1\n%4 = mul i8 %1, 3\n%5 = select i1 %0, i8 {}\nret i8 %5"


def test_swapped_arms_are_a_difference():
    left, right = version(SELECT.format("%3, i8 %4")), version(SELECT.format("%4, i8 %3"))
    [(old, new)] = changed(left, right)
    assert re.sub(r"[][]", "", new) == "%5 = select i1 %0, i8 %4, i8 %3"
    assert "[" in old and "[" in new


def test_arms_that_swapped_only_their_numbers_are_a_difference_too():
    body = "%3 = mul i8 %1, 3\n%4 = add i8 %1, 1\n%5 = select i1 %0, i8 %3, i8 %4\nret i8 %5"
    rows = changed(version(SELECT.format("%3, i8 %4")), version(body))
    assert any("select" in new for _, new in rows)


def test_new_numbers_for_values_and_blocks_are_no_difference():
    body = "br label %{0}\n{0}:\n%{1} = phi i8 [ %1, %2 ], [ %{2}, %{0} ]\n%{2} = add i8 %{1}, 1\nbr label %{0}"  # noqa: E501
    left = version("%3 = xor i8 %1, 1\n" + body.format(4, 5, 6))
    assert changed(left, version(body.format(3, 4, 5))) == [("%3 = xor i8 %1, 1", "")]


def test_the_users_of_a_value_that_was_rewritten_are_no_difference():
    left = version("%3 = add i8 %1, 0\n%4 = mul i8 %3, 2\nret i8 %4")
    assert changed(left, version("%3 = shl i8 %1, 1\nret i8 %3")) == [
        ("%3 = add i8 %1, 0", ""),
        ("%4 = [mul] i8 [%3], [2]", "%4 = [shl] i8 [%1], [1]"),
    ]


def test_a_semicolon_in_quotes_begins_no_comment():
    left, right = (version(f'call void @"a;{end}"(i8 %1) ; {end}') for end in "bc")
    assert changed(left, right) == [('call void @"a;[b]"(i8 %1)', 'call void @"a;[c]"(i8 %1)')]
    assert not changed(version("ret i8 %1 ; one"), version("ret i8 %1, !dbg !7"))


def test_metadata_counts_by_what_it_says():
    def load(node, inner):
        return version(f"%3 = load i8, ptr @g, !tbaa {node}", {node: "!{!9}", "!9": inner})

    assert not changed(load("!1", '!{!"int"}'), load("!2", '!{!"int"}'))
    assert changed(load("!1", '!{!"int"}'), load("!1", '!{!"char"}'))


def test_weights_are_odds_and_their_loss_is_said():
    def select(counts):
        node = f'!{{!"branch_weights", i32 {counts[0]}, i32 {counts[1]}}}' if counts else "!{}"
        return version("%3 = select i1 %0, i8 1, i8 2" + ", !prof !1" * bool(counts), {"!1": node})

    assert not changed(select((95, 5)), select((190, 10)))
    [(old, new)] = changed(select((95, 5)), select(()))
    assert old.endswith("[\todds 19 : 1]") and new.endswith("[\tno weights]")


def test_each_target_of_a_switch_has_its_share():
    weights = {"!1": '!{!"branch_weights", i32 1, i32 7}'}
    texts = version("switch i8 %1, label %3 [\n  i8 0, label %4\n], !prof !1", weights).texts
    assert [text.partition("\t")[2] for text in texts[1:4]] == [
        "12.5% of runs",
        "87.5% of runs",
        "",
    ]


def test_labels_of_assembly_are_matched_too():
    code = "\tje\t.LBB0_{0}\n\tnegl\t%eax\n.LBB0_{0}:\n\tretq"
    assert not differences(*(Version(assembly_listing(code.format(n))) for n in (1, 2)))


def test_the_differences_turn_the_left_into_the_right(monkeypatch):
    monkeypatch.setattr(alignment, "_MAX_CELLS", 100)
    chance = random.Random(1)

    def any_version():
        lines = (
            f"%{n} = {chance.choice(['add', 'sub'])} i8 %{chance.randrange(n)}, %{n - 1}"
            for n in range(2, chance.randrange(3, 30))
        )
        return version("\n".join(lines))

    for _ in range(200):
        left, right = any_version(), any_version()
        names, rest, made = renaming(left, right), iter(left.texts), []
        for unchanged, rows in differences(left, right):
            made += [next(rest) for _ in range(unchanged)]
            assert all("".join(old) == next(rest) for old, _ in rows if old)
            made += ["".join(new) for _, new in rows if new]
        assert [*made, *rest] == [line.text(names) for line in right.lines]
        assert len(set(names.values())) == len(names)
