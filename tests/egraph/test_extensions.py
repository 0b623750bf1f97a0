import pytest

import eqcombine


@pytest.mark.parametrize(("amount", "reuses"), [(32, True), (31, False)])
def test_a_pair_of_shifts_extends_the_part_that_exists(amount, reuses):
    module = f"""
    declare void @use(i32)
    define i64 @f(i64 %x) {{
      %low = trunc i64 %x to i32
      call void @use(i32 %low)
      %up = shl i64 %x, {amount}
      %down = ashr i64 %up, {amount}
      ret i64 %down
    }}"""
    assert ("sext i32 %low" in eqcombine.optimize(module, jobs=0).text) == reuses
