"""What the optimizer hands to the search for better machine code."""

import eqcombine
from eqcombine.extract.runners_up import apply
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.llvm import normalize
from eqcombine.frontend.module import Module
from eqcombine.frontend.reader import read_function
from eqcombine.frontend.writer import write_function
from eqcombine.options import Options
from eqcombine.outcome import Task
from eqcombine.pipeline import optimize_functions

MODULE = Module(
    normalize("""define i32 @f(i32 noundef %x, i32 noundef %y, ptr %p) {
      %a = xor i32 %x, 0
      store i32 %a, ptr %p
      %b = or i32 %y, 0
      %sum = add i32 %x, 7
      store volatile i32 %sum, ptr %p
      %r = shl i32 %x, 3
      store volatile i32 %b, ptr %p
      %c = icmp ugt i32 %x, %y
      %z = zext i1 %c to i32
      store volatile i32 %z, ptr %p
      ret i32 %r
    }""")
)


def outcome(options=None, **task):
    [result] = optimize_functions(
        [Task(*MODULE.functions, MODULE.context, **task)], options or Options()
    )
    return result


def test_a_veto_drops_one_change_and_keeps_the_others():
    first, *_ = outcome().places
    text = outcome(vetoed=frozenset([first])).text
    assert "%a = xor" in text
    assert "%b = or" not in text


def test_runners_up_come_only_on_request_and_each_refines_the_result():
    assert not outcome().runners_up
    result = outcome(Options(trials=1))
    assert result.runners_up
    for runner_up in result.runners_up:
        function = read_function(result.text, MODULE.context)
        assert apply(runner_up, Flow(function))
        variant = write_function(function)
        assert variant != result.text
        assert eqcombine.verify(result.text, variant).status == "proved"
