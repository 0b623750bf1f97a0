"""The optimizer on tests/cases/traps, where each `@src` invites the miscompile in `@wrong`."""

import pytest

import eqcombine
from tests.ir import TRAPS

UNDECIDED = {
    "fact_crosses_back_edge",
    "header_phi_as_select",
}
"""The verifier cannot tell a loop's first trip from the others."""


@pytest.mark.parametrize("goal", ["speed", "size"])
@pytest.mark.parametrize("trap", TRAPS, ids=lambda path: path.stem)
def test_what_the_optimizer_makes_of_a_trap_is_proved(trap, goal):
    result = eqcombine.optimize(trap, goal=goal, jobs=0)
    assert not result.totals.failed
    verdict = eqcombine.verify(trap, result.text)
    assert verdict.status == ("undecided" if trap.stem in UNDECIDED else "proved"), verdict
