"""The last tier: the finished function saturated once more, and each region extracted exactly."""

from collections.abc import Sequence

from eqcombine.egraph.normal_forms import unit_of
from eqcombine.egraph.unit import Class, Saturated, Unit
from eqcombine.extract.change import Change
from eqcombine.extract.exact import solve
from eqcombine.extract.lowering import Forms
from eqcombine.extract.regions import Region, is_movable, regions
from eqcombine.extract.terms import terms_in
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.values import Value
from eqcombine.frontend.writer import name_new_instructions
from eqcombine.passes.editor import Editor
from eqcombine.passes.function_tier import is_reusable


class ExactTier:
    def __init__(self, editor: Editor) -> None:
        self.editor = editor
        editor.look("exact")
        self._regions = [
            region
            for block in editor.flow.order
            for region in regions([i for i in block if i.pure and is_movable(i) and not i.pinned])
        ]
        nodes = [editor.numbering.node(each) for region in self._regions for each in region]
        self.units: list[Unit] = [unit_of(editor.numbering.dag, nodes)] if nodes else []

    def finish(self, graphs: Sequence[Saturated]) -> None:
        editor, report = self.editor, self.editor.report
        name_new_instructions(editor.function)
        for graph in graphs:
            nodes, forms = editor.numbering.nodes, Forms(graph)
            classes = {v: graph.classes[node] for v, node in nodes.items() if node in graph.classes}
            members: dict[Class, list[Value]] = {}
            for value in sorted(classes, key=self._order):
                if is_reusable(value) and value.op != ops.EDGE:
                    members.setdefault(classes[value], []).append(value)
            for instructions in self._regions:
                if live := [each for each in instructions if not each.dead]:
                    label = f"{live[0].name} to {live[-1].name}"
                    region = Region(live, classes, members, forms, editor.flow)
                    is_optimal = not graph.contradictory and self._extract(region)
                    (report.optimal_regions if is_optimal else report.open_regions).append(label)

    def _order(self, value: Value) -> tuple[int, float]:
        if isinstance(value, Instruction):
            return self.editor.flow.rank.get(value.block, -1), value.position
        return -1, 0

    def _extract(self, region: Region) -> bool:
        """Returns whether the region is now known to be optimal."""
        editor = self.editor
        model = region.model(editor.costs)
        if model is None:
            return False
        solution = solve(model)
        changes = [
            Change(editor.site(old), new, ["exact-extraction"])
            for old, new in region.replacements(solution)
        ]
        for term in (term for change in changes for term in terms_in(change.new)):
            term.flags |= editor.judge.definedness.proved(term)
        verdicts = editor.settle_all(changes)
        if len(verdicts) < len(changes) or any(each.dropped for each in verdicts):
            return False
        # Last first, and with no flag dropped, each finds the code above it as it was checked.
        editor.commit_all(verdicts[::-1])
        return solution.is_optimal
