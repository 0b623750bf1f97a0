from eqcombine.frontend.llvm import normalize
from eqcombine.hunting.excerpt import Selection, can_keep, excerpt
from eqcombine.hunting.region import region_around
from tests.ir import only_function

LOOP = """
@total = global i32 0
declare i32 @next(ptr)
define i32 @f(ptr %p, i32 %n) {
start:
  %slot = alloca { i32, i64 }
  br label %head
head:
  %i = phi i32 [ 0, %start ], [ %j, %latch ]
  %c = call i32 @next(ptr nonnull %slot)
  switch i32 %c, label %latch [ i32 1, label %one  i32 2, label %two  i32 3, label %out ]
one:
  store i32 %i, ptr @total
  br label %two
two:
  %v = phi i32 [ 5, %one ], [ %i, %head ]
  store volatile i32 %v, ptr %p
  br label %latch
latch:
  %j = add i32 %i, 1
  %more = icmp ult i32 %j, %n
  br i1 %more, label %head, label %out
out:
  ret i32 %i
}"""


def test_the_region_around_any_instruction_is_valid_and_names_nothing_of_its_module():
    function = only_function(LOOP)
    for place in function.instructions():
        text = normalize(region_around(function, place).text)
        assert "@total" not in text and "@next" not in text


def test_an_excerpt_stays_valid_whichever_two_parts_are_left_out():
    function = only_function(LOOP)
    kept = set(filter(can_keep, function.instructions()))
    parts = [*kept, *((block, target) for block in function.blocks for target in block.edges)]
    texts = {
        excerpt(function, Selection(function.blocks[0], kept, {one, other})).text
        for one in parts
        for other in parts
    }
    assert len(texts) > 50 and all(map(normalize, texts))


def test_a_switch_without_its_default_edge_takes_a_case_for_it():
    function = only_function(LOOP)
    start, head, one, two, latch, _ = function.blocks
    kept = set(filter(can_keep, function.instructions()))
    text = excerpt(function, Selection(start, kept, {(head, latch), (one, two)})).text
    assert "label %bb2 [\n    i32 2, label %bb3\n    i32 3," in text
