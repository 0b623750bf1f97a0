"""The worklist: pop an instruction, replace it by the first rule that applies, push its users."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from eqcombine import policy
from eqcombine.egraph.normal_forms import unit_of
from eqcombine.egraph.unit import Class, Saturated
from eqcombine.extract.candidates import is_reusable, selectors
from eqcombine.extract.change import Change
from eqcombine.extract.editor import Changed, Editor
from eqcombine.extract.lowering import Lowerings
from eqcombine.extract.search import Extractor, Selectors
from eqcombine.extract.selection import attempt
from eqcombine.extract.site import Site
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Instruction, current
from eqcombine.frontend.values import Value
from eqcombine.outcome import CYCLE
from eqcombine.passes.manager import Run
from eqcombine.passes.peepholes import fold
from eqcombine.policy import Pass
from eqcombine.worklist.canonical_order import AnyDirection, counting
from eqcombine.worklist.rewriter import ANALYSIS, Rewriter, Step
from eqcombine.worklist.rulebook import rulebook
from eqcombine.worklist.under_facts import rewritten


def worklist_passes(editor: Editor, passes: Mapping[Pass, Run]) -> dict[Pass, Run]:
    """The same passes, but with a worklist wherever they would saturate an e-graph."""
    worklist = _Worklist(editor)

    def windows(editor: Editor, changed: Changed) -> None:
        with counting(editor), suppress(StopIteration):
            work = passes[Pass.WINDOWS](editor, changed)
            assert work
            work.send([rewritten(unit, worklist.book) for unit in next(work)])

    left_out = dict.fromkeys((Pass.LANES, Pass.SUPEROPTIMIZE, Pass.ILP), lambda *_: None)
    return {**passes, **left_out, Pass.SATURATE: worklist.drain, Pass.WINDOWS: windows}


class _Worklist:
    def __init__(self, editor: Editor) -> None:
        options = editor.options
        self.editor, self.numbering = editor, editor.numbering
        self.book = rulebook(options.rules, options.order)
        self.rewriter = Rewriter(self.book, editor.numbering.dag)
        self.is_stopped = False
        self.applied: list[str] = []
        self.limit = policy.WORKLIST_STEPS * len(editor.function.instructions())
        self.states: dict[Value, dict[int, int]] = {}
        """For a value, each node that it was rewritten from, and how many steps came before."""

    def drain(self, editor: Editor, near: Changed) -> None:
        """Rewrite until nothing applies, or until it is found to go in a circle."""
        if self.is_stopped:
            return
        if self.numbering is not editor.numbering:  # The blocks have changed.
            self.numbering = editor.numbering
            self.rewriter = Rewriter(self.book, editor.numbering.dag)
        numbering = self.numbering
        stack = self._stacked(editor.function.instructions() if near is None else near)
        self.rewriter.learn(unit_of(numbering.dag, map(numbering.node, reversed(stack))))
        while stack and not editor.exhausted:
            instruction, _ = stack.popitem()
            if instruction.dead:
                continue
            if reason := self._stop_at(instruction):
                editor.report.status, editor.report.reason = "budget", reason
                self.is_stopped = True
                return
            clock = editor.clock
            with counting(editor):
                changed = self._visit(instruction)
            if changed or fold(editor, instruction):
                for each in self._stacked(editor.changed_since(clock) or ()):
                    stack.pop(each, None)
                    stack[each] = None

    def _stacked(self, instructions: Iterable[Instruction]) -> dict[Instruction, None]:
        """A stack of instructions, from which operands are popped before their users."""
        rank = self.editor.flow.rank
        live = (each for each in instructions if each.pure and each.block in rank)
        return dict.fromkeys(sorted(live, key=lambda i: (rank[i.block], i.position), reverse=True))

    def _stop_at(self, instruction: Instruction) -> str:
        """Why the combiner must stop here: a cycle or its limit on steps. Empty to go on."""
        since = self.states.get(instruction, {}).get(self.numbering.node(instruction))
        if since is not None and self.editor.options.both_ways:
            return CYCLE + ", then ".join(self.applied[since:])
        return "steps" if len(self.applied) > self.limit else ""

    def _visit(self, instruction: Instruction) -> bool:
        editor, node = self.editor, self.numbering.node(instruction)
        site, joins = editor.site(instruction), self._selectors(instruction)
        operands = {self.numbering.node(arg) for arg in instruction.args}
        for step in self.rewriter.steps_within(node, operands, policy.WORKLIST_DEPTH):
            forced = self._is_forced(step, site)
            where = AnyDirection(editor.flow, editor.costs, instruction) if forced else site
            if self._apply(step, where, joins):
                self._record(step, instruction, node)
                return True
        return False

    def _record(self, step: Step, replaced: Instruction, node: int) -> None:
        states, fired = self.states.pop(replaced, {}), self.editor.report.rules
        if self.numbering.node(new := current(replaced)) != node:
            self.states[new] = states | {node: len(self.applied)}
        is_backward = step.rule and step.rule.backward
        self.applied.append(f"{step.name} backwards" if is_backward else step.name)
        if step.name != ANALYSIS:
            fired[step.name] = fired.get(step.name, 0) + 1

    def _is_forced(self, step: Step, site: Site) -> bool:
        """With `--both-ways`, a `<=>` rule fires whenever what it matched has no other use."""
        if not (self.editor.options.both_ways and step.rule and step.rule.statement.arrow == "<=>"):
            return False
        return all(any(value in site.dying for value in self._members(node)) for node in step.inner)

    def _apply(self, step: Step, site: Site, selectors: Selectors) -> bool:
        extractor = Extractor(Lowerings(self._graph(step.result)), self._members, selectors)
        plans = extractor.plans(site, step.result)
        return any(
            attempt(self.editor, Change(site, plan.value, [step.name])) is not None
            for plan in plans
        )

    def _graph(self, root: int) -> Saturated:
        """An e-graph of one term, deep enough for extraction to write it as instructions."""
        graph, dag = Saturated(), self.numbering.dag
        pending = [(root, policy.WORKLIST_DEPTH)]
        for node, reach in pending:
            if node not in graph.enodes and len(graph.enodes) < policy.WORKLIST_TERM_NODES:
                read = self.rewriter.describe(node, graph)
                if node in self.numbering.members:  # Only existing values count as a level.
                    reach -= 1
                pending += [(each, reach) for each in read if reach >= 0]
                if dag.nodes[node].type.is_bool and node != root:
                    pending.append((dag.node(ops.NOT, dag.nodes[node].type, node), 0))
        return graph

    def _members(self, cls: Class) -> list[Value]:
        assert isinstance(cls, int)
        numbering = self.numbering
        return [
            value
            for node in self.rewriter.spellings(cls)
            for value in numbering.members.get(node, ())[-policy.WORKLIST_MEMBERS :]
            if is_reusable(value)
            and not (isinstance(value, Instruction) and value.dead)
            and numbering.node(value) == node
        ]

    def _selectors(self, root: Instruction) -> Selectors:
        """The conditions of the phis that a rule at this instruction could see."""
        near: list[Value] = [root]
        for _ in range(policy.WORKLIST_DEPTH - 1):
            near += [arg for each in near if isinstance(each, Instruction) for arg in each.args]
        phis = (v for v in near if isinstance(v, Instruction) and v.op == ops.PHI)
        return selectors(self.numbering, (phi.block for phi in phis if self.numbering.parts(phi)))
