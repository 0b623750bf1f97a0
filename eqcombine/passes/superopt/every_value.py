"""The pass of `--effort max` that superoptimizes each pure value, and each use with more facts."""

from eqcombine import policy
from eqcombine.egraph.facts import Fact, Facts
from eqcombine.egraph.slice import Slice
from eqcombine.egraph.superopt.cegis import synthesize
from eqcombine.extract.change import Change
from eqcombine.extract.editor import Changed, Editor
from eqcombine.extract.selection import attempt
from eqcombine.extract.site import Site
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.semantics.known import exactly
from eqcombine.frontend.types import Kind
from eqcombine.passes.superopt.problems import problem_at, value_of
from eqcombine.passes.superopt.slicing import Slicer, can_simulate
from eqcombine.passes.windows import may_change


class Superoptimizer:
    """One walk over a function: over all of it, or else near what has changed."""

    def __init__(self, editor: Editor, changed: Changed) -> None:
        self._editor, self._facts = editor, Facts(editor.numbering)
        self._changed = changed
        self._work_left, self._failures = policy.SUPEROPT_WORK, 0

    def run(self) -> None:
        for instruction in self._facts.walk():
            if not instruction.dead and self._is_due(instruction):
                self._visit(instruction)
            if instruction is instruction.block.terminator:
                for phi, index in self._facts.inputs(instruction.block, self._is_due):
                    self._improve(phi, index, self._facts.birth(phi.args[index]))

    def _is_due(self, instruction: Instruction) -> bool:
        has_changed = self._changed is None or instruction in self._changed
        return has_changed and not self._editor.exhausted

    def _visit(self, user: Instruction) -> None:
        if not user.pure:
            for index in range(len(user.args)):
                if may_change(user, index):
                    self._improve(user, index, self._facts.birth(user.args[index]))
            return
        self._work_left += policy.SUPEROPT_WORK_PER_VALUE
        self._improve(user, None)
        for index in (1, 2) if user.op == ops.SELECT and not user.args[0].type.lanes else ():
            since = self._facts.time
            chosen = Fact(user.args[0], exactly(1, index == 1), defined=False, local=True)
            if not user.dead:
                with self._facts.given([chosen]):
                    self._improve(user, index, since)

    def _improve(self, user: Instruction, index: int | None, since: int = 0) -> None:
        """Search for an instruction, or for one of its operands. An operand is worth that only if
        a fact about it dates from `since` or later."""
        old = user if index is None else user.args[index]
        if self._work_left <= 0 or (index is not None and since >= self._facts.time):
            return
        if not (isinstance(old, Instruction) and old.pure and can_simulate(old)):
            return
        site = self._editor.site(user, index)
        if site.anchor is None or not 0 < old.type.bits <= 64:
            return
        if not site.dying and old.type.kind is not Kind.INT:
            return
        slicer = Slicer(site, site.anchor, self._facts)
        if old not in slicer.interior or not (slicer.find_facts(since) or index is None):
            return
        is_compound = len(slicer.interior) > 1 or old.op == ops.PHI
        has_siblings = bool(site.dying) and slicer.add_siblings()
        # One operation on values that nothing relates has no cheaper form.
        is_related = slicer.facts or not slicer.is_tree or (has_siblings and is_compound)
        if len(site.dying) > 1 or (is_related and old.op != ops.GEP):
            slicer.add_facts()
            self._search(slicer, Slice(self._editor.numbering, slicer.interior, site.anchor))

    def _search(self, slicer: Slicer, slice_: Slice) -> None:
        site, operations = slicer.site, self._operations(slicer.site, slicer.is_tree)
        problem, members = problem_at(site, slice_, slicer.facts, slicer.members(), operations)
        work, term, needed = synthesize(problem)
        self._work_left -= work
        if operations == policy.SUPEROPT_OPERATIONS:
            self._failures = 0 if term else self._failures + 1
        if term:
            facts = [slicer.facts[position] for position in needed]
            new = value_of(term, members)
            change = Change(site, new, ["discovered"], facts, slicer.interior, is_cut=True)
            # The structural checks for poison and undef do not follow values from lane to lane.
            change.conjecture = any(n.type is not n.type.cells[0] for n in problem.query.nodes)
            attempt(self._editor, change)

    def _operations(self, site: Site, is_tree: bool) -> int:
        """The size of the largest term that is worth looking for."""
        most = policy.SUPEROPT_OPERATIONS
        if is_tree and len(site.dying) > most + 1:
            return 1  # It reads too many values for a small term, and its parts had their turn.
        if self._failures >= policy.SUPEROPT_FAILURES:
            most -= 1
        is_costly = bool(site.dying) and site.costs.cost(site.old) > site.costs.simple
        return min(max(len(site.dying) - 1, is_costly), most)
