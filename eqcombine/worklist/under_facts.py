"""A window rewritten once from its leaves up, where the e-graph would saturate it."""

from eqcombine.egraph.analysis.transfer import meet
from eqcombine.egraph.unit import Saturated, Unit
from eqcombine.frontend.semantics.dag import cone
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.values import NO_FLAGS
from eqcombine.worklist.rewriter import ANALYSIS, Rewriter, Step
from eqcombine.worklist.rulebook import Rulebook

_COMPARES = {name for name, each in OPERATIONS.items() if each.form == "compare"}


def rewritten(unit: Unit, book: Rulebook) -> Saturated:
    """A graph in which each row's class is the one term that the row ended as."""
    rewriter, rows, graph = Rewriter(book, unit.dag), unit.dag.rows, Saturated()
    rewriter.learn(unit)
    equal = {
        max(rows[row].args): min(rows[row].args)
        for row in unit.loaded
        if rows[row].op == "eq" and rewriter.value(row)
    }
    ends: dict[int, int] = {}
    offers = []
    for row in unit.loaded:
        end = ends[equal[row]] if equal.get(row) in ends else _rebuilt(rewriter, row, ends)
        names = []
        while (step := _smaller(rewriter, end) or _smaller(rewriter, row, end)) is not None:
            names.append(step.name)
            if rows[end].flags or step.is_one_way:  # Its users may not see this.
                graph.better[end] = [step.result]
                offers.append(step.result)
                break
            end = step.result
        ends[row] = graph.classes[row] = end
        graph.fired.setdefault(end, []).extend(name for name in names if name != ANALYSIS)
    pending = [*ends.values(), *offers]
    for row in pending:
        if row not in graph.nodes:
            pending += rewriter.describe(row, graph)
    return graph


def _rebuilt(rewriter: Rewriter, row: int, ends: dict[int, int]) -> int:
    """The row on its rewritten operands. What was known of it still holds."""
    dag = rewriter.dag
    op, type_, args, _, loose = dag.rows[row]
    new_args = tuple([ends[arg] for arg in args])
    if loose or new_args == args or not rewriter.is_node(row):
        return row
    new = rewriter.node(op, type_, new_args, rewriter.held.get(row, NO_FLAGS))
    if not (known := meet(dag.known[new], dag.known[row])).empty:
        dag.known[new] = known
    return new


def _smaller(rewriter: Rewriter, row: int, than: int | None = None) -> Step | None:
    """The first step that gives a smaller term."""
    if row == than:
        return None
    limit = _size(rewriter, row if than is None else than)
    return next((s for s in rewriter.steps(row) if _size(rewriter, s.result) < limit), None)


def _size(rewriter: Rewriter, row: int) -> tuple[int, int]:
    """Its nodes and its variables. Negating a compare is free."""
    rows = rewriter.dag.rows
    parts = [rows[each] for each in cone(rows, row) if rows[each].op != "const"]
    free = sum(part.op == "not" and rows[part.args[0]].op in _COMPARES for part in parts)
    return sum(bool(part.args) for part in parts) - free, len(parts)
