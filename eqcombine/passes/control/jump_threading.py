"""Acting on a prediction: edges that are never taken go, and jumps are threaded."""

from fractions import Fraction
from itertools import pairwise

from eqcombine.extract.editor import Editor
from eqcombine.frontend import cfg
from eqcombine.frontend.cloning import clone_block
from eqcombine.frontend.ir import Block
from eqcombine.passes.control.decisions import Decision, is_decision
from eqcombine.passes.control.edge_counts import Runs
from eqcombine.passes.control.prediction import Path, Prediction, Route
from eqcombine.passes.control.selects import unfold

_DENOMINATOR = 1 << 12
"""A count is rounded to a fraction this simple, which rids a whole number of rounding errors."""


def _simplify_decisions(editor: Editor, prediction: Prediction) -> None:
    for block, live in prediction.live_cases.items():
        if editor.admit(block.terminator, "dead-edge"):
            decision = Decision.of(editor.function, block)
            decision.drop(decision.targets.keys() - set(live))
            decision.write(editor.function)
    for block, (condition, targets) in prediction.conditions.items():
        if editor.admit(block.terminator, "branch-on-select"):
            decision = Decision.of(editor.function, block)
            decision.branch_on(condition, *targets)
            decision.write(editor.function)


def thread_jumps(editor: Editor, prediction: Prediction) -> bool:
    """Returns whether it made new paths, on which another prediction may find more.

    Later decisions go first, so that each edit finds the edges above it as they were predicted.
    Edges with the same path and target share one copy."""
    rank = editor.flow.rank
    changing = {*prediction.live_cases, *prediction.conditions}
    routes = [each for each in prediction.routes if each.path[-1] not in changing]
    routes.sort(key=lambda route: (-rank[route.path[-1]], len(route.path)))
    groups: dict[tuple[Path, Block], list[Route]] = {}
    for route in routes:
        groups.setdefault((route.path, route.target), []).append(route)
    is_weighted = any("prof" in route.path[-1].terminator.metadata for route in routes)
    runs = Runs(editor.flow) if is_weighted else None
    _simplify_decisions(editor, prediction)
    changes = editor.report.changes
    for group in groups.values():
        if group := list(filter(_still_exists, group)):
            _thread(editor, group, runs)
    for select in prediction.deciding_selects:
        if not select.dead and editor.admit(select, "select-to-branch"):
            unfold(editor.function, select, select.args[0])
    return editor.report.changes != changes


def _still_exists(route: Route) -> bool:
    blocks = (route.source, *route.path, route.target)
    return is_decision(route.path[-1]) and all(b in a.edges for a, b in pairwise(blocks))


def _thread(editor: Editor, routes: list[Route], runs: Runs | None) -> None:
    function, path, target = editor.function, routes[0].path, routes[0].target
    if not editor.admit(path[-1].terminator, "jump-threading"):
        return
    if runs:
        _take_counts(editor, routes, runs)
    last = cfg.split_predecessors(function, path[0], [route.source for route in routes])
    for block in path:
        last = clone_block(function, block, last, target if block is path[-1] else None)


def _take_counts(editor: Editor, routes: list[Route], runs: Runs) -> None:
    """The decision no longer counts the runs that go round it. If their number is not known, only
    a programmer's hint still stands."""
    last = routes[0].path[-1]
    decision = Decision.of(editor.function, last)
    for route in routes:
        share = runs.take(route.source, route.path[0], last)
        if share is None and not decision.expected:
            decision.counts = {}
        had = decision.count(route.cases)
        if share and had and not decision.expected:
            gone = (share * decision.count(decision.targets)).limit_denominator(_DENOMINATOR)
            for case in route.cases:
                decision.counts[case] *= max(1 - gone / had, Fraction())
    weights = decision.weights(*([case] for case in decision.targets))
    last.terminator.set_metadata("prof", weights.node() if weights else None)
