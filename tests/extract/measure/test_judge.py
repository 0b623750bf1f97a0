"""How much speed a smaller version may give up."""

import pytest

from eqcombine.extract.measure.codegen import Compiled
from eqcombine.extract.measure.judge import Judge
from eqcombine.extract.measure.machine import Machine
from tests.ir import module_of


@pytest.mark.parametrize(
    ("marks", "allowed", "refused"),
    [
        ("", 1000, 1001),
        ("optsize", 1014, 1016),
        ("optsize !prof !0", 1019, 1021),
        ("minsize", 1037, 1038),
        ("minsize !prof !0", 1049, 1051),
    ],
)
def test_guessed_odds_leave_a_margin(marks, allowed, refused):
    def compile(request):
        """The function's machine code has as many instructions as the number that it returns."""
        count = int(request.module.partition("ret i32 ")[2].split()[0])
        return Compiled(checksum=count, listing="  bb.0:\n" + "    NOOP\n" * count)

    module = module_of(
        f'define i32 @f() {marks} {{\nret i32 1000\n}}\n!0 = !{{!"function_entry_count", i64 9}}'
    )
    [text] = module.functions
    judge = Judge(text, module.context, Machine("x86_64-unknown-linux-gnu"), compile, False)
    assert judge.is_fast_enough(judge.measure(text.replace("1000", str(allowed))))
    assert not judge.is_fast_enough(judge.measure(text.replace("1000", str(refused))))
