"""The pass manager, which takes one function through its schedule."""

from collections.abc import Callable, Generator, Iterable, Mapping
from functools import partial

from eqcombine.egraph.saturation.program import Program
from eqcombine.egraph.unit import Saturated, Unit
from eqcombine.extract.editor import Changed, Editor
from eqcombine.passes.aggregates import combine_aggregates
from eqcombine.passes.control.restructure import finish_branches, restructure
from eqcombine.passes.gvn import simplify
from eqcombine.passes.lanes import saturate_lanes
from eqcombine.passes.loops import optimize_loops
from eqcombine.passes.memory import optimize_memory
from eqcombine.passes.peepholes import run_peepholes
from eqcombine.passes.saturate import saturate_function
from eqcombine.passes.windows import WindowCache, saturate_windows
from eqcombine.policy import Pass

Saturating = Generator[list[Unit], list[Saturated], None]
"""Work that pauses to have e-graphs saturated, so that many functions can share a run of egglog."""

Run = Callable[[Editor, Changed], Saturating | None]
"""A pass. It is told what has changed since it last ran, and is a generator if it needs egglog."""


def all_passes(rules: Program) -> dict[Pass, Run]:
    """One table serves a batch of functions, which share the windows that they have in common."""
    return {
        Pass.SIMPLIFY: partial(simplify, forwards_loads=False),
        Pass.SIMPLIFY_WITH_LOADS: partial(simplify, forwards_loads=True),
        Pass.LOOPS: optimize_loops,
        Pass.MEMORY: optimize_memory,
        Pass.AGGREGATES: combine_aggregates,
        Pass.CONTROL_FLOW: partial(restructure, threads=True),
        Pass.BLOCKS: partial(restructure, threads=False),
        Pass.FINISH_BRANCHES: finish_branches,
        Pass.SATURATE: saturate_function,
        Pass.PEEPHOLES: run_peepholes,
        Pass.LANES: saturate_lanes,
        Pass.WINDOWS: partial(saturate_windows, rules=rules, cache=WindowCache()),
        Pass.SUPEROPTIMIZE: _superoptimize,
        Pass.ILP: _extract_by_ilp,
    }


def run_schedule(editor: Editor, passes: Mapping[Pass, Run]) -> Saturating:
    """The report says `rounds` if the last round left work for another."""
    schedule, clocks = editor.schedule, dict[Pass, int]()

    def run(names: Iterable[Pass]) -> Saturating:
        for name in names:
            if clocks.get(name) != editor.clock and not editor.exhausted:
                changed = editor.changed_since(clocks[name]) if name in clocks else None
                clocks[name] = editor.clock
                yield from passes[name](editor, changed) or ()

    for names in (*schedule.rounds, schedule.last):
        yield from run(names)
    is_finished = editor.exhausted or clocks[Pass.SATURATE] == editor.clock
    if not is_finished and editor.report.status == "saturated":
        editor.report.status, editor.report.reason = "budget", "rounds"


# Only `--effort max` pays for importing these.


def _superoptimize(editor: Editor, changed: Changed) -> None:
    from eqcombine.passes.superopt.every_value import Superoptimizer

    Superoptimizer(editor, changed).run()


def _extract_by_ilp(editor: Editor, changed: Changed) -> Saturating:
    from eqcombine.passes.ilp import extract_by_ilp

    return extract_by_ilp(editor)
