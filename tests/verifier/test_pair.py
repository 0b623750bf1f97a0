"""Each file of `pairs/` holds `@NAME` and variants of it, named for what they are."""

import re
from pathlib import Path

import pytest

from eqcombine.verifier.pair import Pair
from tests.ir import definitions, module_of

ALLOWED = {
    "right": {"proved"},
    "wrong": {"refuted"},
    "valid": {"proved", "undecided"},
    "unsafe": {"refuted", "undecided"},
    "unproved": {"undecided"},
}


def variants():
    for path in sorted((Path(__file__).parent / "pairs").glob("*.ll")):
        module = module_of(path.read_text())
        texts = definitions(module)
        for name, text in texts.items():
            if match := re.fullmatch(r"(\w+)\.([a-z]+)\w*", name):
                renamed = text.replace(f"@{name}(", f"@{match[1]}(", 1)
                yield pytest.param(module, texts[match[1]], renamed, match[2], id=name)


@pytest.mark.parametrize(("module", "src", "tgt", "kind"), list(variants()))
def test_a_variant_gets_the_verdict_that_its_name_gives(module, src, tgt, kind):
    status, reason = Pair(module, module).decide(src, tgt)
    assert status in ALLOWED[kind], reason
    assert bool(reason) == (status != "proved")


def decide(src, tgt):
    old, new = module_of(src), module_of(tgt)
    return Pair(old, new).decide(old.functions[0], new.functions[0])


READS = """
@g = constant i8 {}
define i8 @f() {{
  %v = load i8, ptr @g
  ret i8 %v
}}"""


def test_the_same_text_is_not_proved_if_a_global_differs():
    assert decide(READS.format(1), READS.format(2)) == (
        "undecided",
        "the modules declare @g differently",
    )


CALLS = """
declare void @other() {}
declare void @use()
define void @f() {{
  call void @use() {}
  ret void
}}"""


def test_attributes_are_compared_by_content_and_not_by_number():
    assert decide(CALLS.format("", "cold"), CALLS.format("nounwind", "cold"))[0] == "proved"
    assert decide(CALLS.format("", "cold"), CALLS.format("", "nounwind"))[0] == "undecided"


JUMPS = """
@table = constant [2 x ptr] [ptr blockaddress(@f, %{0}), ptr blockaddress(@f, %{1})]
define i8 @f(i1 %c) {{
  %first = load ptr, ptr @table
  %to = select i1 %c, ptr %first, ptr blockaddress(@f, %{1})
  indirectbr ptr %to, [label %{2}, label %{3}]
{2}:
  ret i8 1
{3}:
  ret i8 2
}}"""


def test_the_address_of_a_block_goes_by_the_block_and_not_by_its_label():
    assert decide(JUMPS.format(*"abab"), JUMPS.format(*"baba"))[0] == "proved"
    assert decide(JUMPS.format(*"abab"), JUMPS.format(*"abba"))[0] == "undecided"


ADDRESS = """
@g = external global i8{}
define ptr @f() {{
  ret ptr @g
}}"""


def test_a_global_may_not_gain_metadata():
    promised = ADDRESS.format(", !absolute_symbol !{i64 0, i64 256}")
    assert decide(ADDRESS.format(""), promised)[0] == "undecided"
