"""The discovery stage: a window on every pure value, and on each use that knows more of it."""

from collections.abc import Callable
from functools import cache, lru_cache

from eqcombine.egraph.facts import Fact, Facts
from eqcombine.egraph.superopt.discover import discover
from eqcombine.egraph.superopt.problem import Expr
from eqcombine.extract.change import Change
from eqcombine.extract.cost import Costs
from eqcombine.extract.editor import Changed, Editor
from eqcombine.extract.selection import attempt
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.semantics.known import exactly
from eqcombine.frontend.types import Kind
from eqcombine.frontend.values import Term, Value, constant
from eqcombine.passes.neighbourhood import PRICE_UNIT, Neighbourhood, is_sampled
from eqcombine.passes.windows import may_change

_MAX_OPERATIONS = 3
_MAX_MISSES = 5
"""After so many of the longest searches fail in a row, a pass over a function makes no more."""
_BASE_WORK, _WORK_PER_VALUE = 600, 8
"""A pass over a function may spend this much, and this much more for each value that it meets."""


class Discovery:
    """One pass over one function: over all of it, or else near what has changed."""

    def __init__(self, editor: Editor, changed: Changed) -> None:
        self._editor, self._facts = editor, Facts(editor.numbering)
        self._near = changed
        self._price = _pricer(editor.costs)
        self._work, self._misses = _BASE_WORK, 0

    def run(self) -> None:
        for instruction in self._facts.walk():
            if not instruction.dead and self._is_due(instruction):
                self._visit(instruction)
            if instruction is instruction.block.terminator:
                for phi, index in self._facts.inputs(instruction.block, self._is_due):
                    self._ask(phi, index, self._facts.birth(phi.args[index]))

    def _is_due(self, instruction: Instruction) -> bool:
        return not self._editor.exhausted and (self._near is None or instruction in self._near)

    def _visit(self, user: Instruction) -> None:
        if not user.pure:
            for index in range(len(user.args)):
                if may_change(user, index):
                    self._ask(user, index, self._facts.birth(user.args[index]))
            return
        self._work += _WORK_PER_VALUE
        self._ask(user, None)
        for index in (1, 2) if user.op == ops.SELECT and not user.args[0].type.lanes else ():
            since = self._facts.time
            chosen = Fact(user.args[0], exactly(1, index == 1), defined=False, local=True)
            if not user.dead:
                with self._facts.given([chosen]):
                    self._ask(user, index, since)

    def _ask(self, user: Instruction, index: int | None, since: int = 0) -> None:
        """An operand gets a window only for facts that were learnt from `since` on."""
        old = user if index is None else user.args[index]
        if index is not None and since >= self._facts.time:
            return
        if not (isinstance(old, Instruction) and old.pure and is_sampled(old)):
            return
        site = self._editor.site(user, index)
        if site.anchor is None or not 0 < old.type.bits <= 64 or self._work <= 0:
            return
        if not site.dying and old.type.kind is not Kind.INT:
            return
        near = Neighbourhood(site, site.anchor, self._facts)
        if old not in near.opened or not (near.gather_facts(since) or index is None):
            return
        is_chain = not near.rejoins and len(site.dying) > _MAX_OPERATIONS + 1
        has_siblings = bool(site.dying) and near.gather_siblings()
        if not _is_promising(near, has_siblings):
            return
        operations = min(max(len(site.dying) - 1, _is_costly(near)), _MAX_OPERATIONS)
        if is_chain:  # It reads too many values for a small term, and its parts had their turn.
            operations = 1
        elif self._misses >= _MAX_MISSES:
            operations = min(operations, _MAX_OPERATIONS - 1)
        problem = near.problem(self._price, operations)
        work, term, needed = discover(problem)
        self._work -= work
        if operations == _MAX_OPERATIONS:
            self._misses = 0 if term else self._misses + 1
        if term:
            facts = [near.facts[position] for position in needed]
            new = near.value_of(term, {})
            change = Change(site, new, ["discovered"], facts, near.opened, is_cut=True)
            # The structural checks for poison and undef do not follow values from lane to lane.
            change.conjecture = any(
                node.type is not node.type.cells[0] for node in problem.query.nodes
            )
            attempt(self._editor, change)


def _is_costly(near: Neighbourhood) -> bool:
    site = near.site
    return bool(site.dying) and site.costs.cost(site.old) > site.costs.simple


def _is_promising(near: Neighbourhood, has_siblings: bool) -> bool:
    """Whether it has more to show than one operation on values that nothing relates."""
    old, alone = near.site.old, len(near.site.dying) < 2
    if old.op == ops.GEP and alone:
        return False
    inner = sum(value in near.opened for value in near.cone)
    if alone:
        is_compound = inner > 1 or old.op == ops.PHI
        return bool(near.facts) or near.rejoins or (has_siblings and is_compound)
    return True


@cache
def _pricer(costs: Costs) -> Callable[[Expr], int]:
    """One function for each cost model, so that it can be part of a cache key."""

    @lru_cache(maxsize=1 << 12)
    def price(term: Expr) -> int:
        args = [
            constant(arg.type, arg.imm) if arg.op == ops.CONST else Value(ops.ARGUMENT, arg.type)
            for arg in term.args
        ]
        return costs.cost(Term(term.op, term.type, args, term.imm)) * PRICE_UNIT + 1

    return price
