from pytest import approx

from eqcombine.extract.measure.executed import estimate


def block(number, edges, *instructions):
    odds = ", ".join(f"%bb.{to}(0x{int(chance * 2**31):08x})" for to, chance in edges.items())
    lines = [f"successors: {odds}"] * bool(edges) + ["liveins: $eax", *instructions]
    return f"  bb.{number} (%ir-block.{number}):\n" + "".join(f"    {line}\n" for line in lines)


ADD = "renamable $eax = nsw ADD32rr killed renamable $eax(tied-def 0), $ecx, implicit-def $eflags"
LOOP = (
    block(0, {1: 1}, ADD)
    + block(1, {1: 7 / 8, 2: 1 / 8}, ADD, "JCC_1 %bb.1, 5")
    + block(2, {}, "RET64")
)


def test_a_loop_counts_once_for_each_trip():
    assert estimate(LOOP, profiled=False).likely == approx(1 + 2 * 8 + 1)


def test_the_cautious_estimate_takes_loops_to_be_short_unless_there_is_a_profile():
    assert 4 < estimate(LOOP, profiled=False).cautious < 9
    assert estimate(LOOP, profiled=True).cautious == approx(18)


def test_a_closing_jump_runs_only_when_the_branch_before_it_is_not_taken():
    listing = block(0, {1: 3 / 4, 2: 1 / 4}, "JCC_1 %bb.1, 5", "JMP_1 %bb.2")
    assert estimate(listing + block(1, {}) + block(2, {}), False).likely == approx(1.25)


def test_odds_that_llvm_guessed_from_a_compare_count_as_even():
    listing = block(0, {1: 3 / 8, 2: 5 / 8}) + block(1, {}, ADD) + block(2, {})
    assert estimate(listing, False).likely == approx(0.5)


def test_directives_are_free_and_divisions_and_library_calls_are_dear():
    def cost(instruction):
        return estimate(block(0, {}, instruction), False).likely

    assert cost("frame-setup CFI_INSTRUCTION def_cfa_offset 16") == 0
    assert cost("CALL64pcrel32 &memcpy, <regmask>") > cost("DIV32r $ecx") > cost(ADD) == 1


def test_a_loop_that_leaves_by_a_predicated_return_ends():
    assert estimate(block(0, {0: 1}, "tBX_RET 0, $cpsr", "t2B %bb.0, 14"), False).likely < 100
