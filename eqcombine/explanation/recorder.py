"""Writing down each change of one function while the optimizer makes it."""

import re
from collections.abc import Sequence
from dataclasses import replace

from eqcombine.egraph.language.statements import read_rules, shipped_files
from eqcombine.egraph.unit import Saturated
from eqcombine.egraph.value_numbering import Edge, ValueNumbering
from eqcombine.explanation.blocks import Blocks, block_texts, changes_control_flow, differing_blocks
from eqcombine.explanation.drawing import Drawing
from eqcombine.explanation.results import ExplainedChange, Explanation, PricedExpression, Reason
from eqcombine.explanation.snapshot import drawn
from eqcombine.explanation.wording import expression, membership
from eqcombine.extract.change import Change
from eqcombine.extract.cost import Score
from eqcombine.extract.legality.check import Approval, Legality
from eqcombine.extract.listener import Listener
from eqcombine.extract.weights import Odds
from eqcombine.frontend.analysis.flow import ENTRY_FREQUENCY
from eqcombine.frontend.attributes import branch_weights
from eqcombine.frontend.ir import Function, Instruction, Local
from eqcombine.frontend.semantics.known import Known
from eqcombine.frontend.types import UNKNOWN
from eqcombine.frontend.values import Value
from eqcombine.frontend.writer import spell, spell_instruction
from eqcombine.measuring import measure_all
from eqcombine.options import Options
from eqcombine.outcome import Task
from eqcombine.pipeline import optimize_functions
from eqcombine.proving import proved_task

_MAX_RUNNERS_UP = 6
_PLACEHOLDER = re.compile("\0(\\d+)\0")
"""Stands for a new instruction, which gets its name only when the function is written."""


def explain_all(tasks: Sequence[Task], options: Options) -> list[Explanation]:
    """A change's `location` is left as its `!dbg` node, which only the whole module can look up."""
    explanations = []
    for task in tasks:
        task = proved_task(task, options) if options.prove else task
        recorder = _Recorder(options)
        [outcome] = optimize_functions([task], options, recorder)
        changes = recorder.named_changes() if outcome.report.changes else []
        [outcome] = measure_all([task], [outcome], options)
        texts = task.text, outcome.text
        explanations.append(Explanation(outcome.report, *texts, changes, recorder.drawing))
    return explanations


class _Recorder(Listener):
    """It takes the function's text whenever a change begins, and compares it with the last."""

    def __init__(self, options: Options) -> None:
        self._rules = {
            each.name: Reason(each.name, each.text, each.place)
            for file in (*shipped_files(), *options.rules)
            for each in read_rules(*file)
        }
        self.drawing: Drawing | None = () if options.engine == "egraph" else None
        self._numbering: ValueNumbering
        self._changes: list[ExplainedChange] = []
        self._lines: dict[Instruction, str] = {}
        self._blocks: Blocks = {}
        self._numbers: dict[Instruction, int] = {}
        self._loaded: dict[Value, int] = {}

    def changing(self, legality: Legality, place: Instruction, reason: str) -> None:
        self._numbering = legality.numbering
        self._close_change()
        names = reason.split(", ")
        self._changes.append(ExplainedChange([self._rules.get(n, Reason(n)) for n in names]))

    def chose(self, approval: Approval) -> None:
        change = approval.change
        entry, site = self._changes[-1], change.site
        entry.location = site.source.location
        entry.old = self._priced(site.old, site.total, change)
        entry.new = self._priced(change.new, site.score(change.new), change)
        entry.rivals = [self._priced(*each, change) for each in change.runners_up[:_MAX_RUNNERS_UP]]
        entry.facts = [self._fact(fact.value, fact.known) for fact in change.facts]

    def weighed(self, select: Value, odds: Odds) -> None:
        context, sources = self._numbering.flow.function.context, []
        for source in odds.sources:
            stated = branch_weights(source, context)
            what = self._name(source) if source.pure else f"the branch in {source.block.name}"
            counts = ":".join(map(str, stated.counts if stated else ()))
            sources.append(f"{what} ({counts} on {self._name(source.args[0])})")
        condition = expression(select.args[0], self._name, ())
        origin = "{}:{} on {}, from {}".format(*odds.weights(), condition, " and ".join(sources))
        self._changes[-1].weights.append(f"{origin}, which disagree" if odds.disputed else origin)

    def extracting(self, legality: Legality) -> None:
        self._numbering = legality.numbering
        self._loaded = self._loaded or dict(self._numbering.nodes)

    def extracted(self, graph: Saturated) -> None:
        self.drawing = self.drawing or drawn(graph, self._numbering, self._loaded, self._label)

    def finished(self) -> None:
        if self._changes:
            self._close_change()

    def named_changes(self) -> list[ExplainedChange]:
        """The changes with names in place of placeholders. The function must have been written."""
        final = [each.name or f"%tmp{number}" for each, number in self._numbers.items()]

        def named(text: str) -> str:
            return _PLACEHOLDER.sub(lambda match: final[int(match[1])], text)

        def renamed(priced: PricedExpression) -> PricedExpression:
            return replace(priced, expression=named(priced.expression))

        for each in self._changes:
            lines = each.removed, each.added, each.blocks_before, each.blocks_after
            for texts in (*lines, each.facts, each.weights):
                texts[:] = map(named, texts)
            each.old, each.new = each.old and renamed(each.old), each.new and renamed(each.new)
            each.rivals = list(map(renamed, each.rivals))
        return self._changes

    def _close_change(self) -> None:
        """Take the function's text anew, and enter what differs in the last change."""
        function = self._numbering.flow.function
        before, blocks_before = self._lines, self._blocks
        self._lines = after = self._spelled(function)
        self._blocks = blocks_after = block_texts(function, after)
        if not self._changes:
            return
        entry = self._changes[-1]
        old = [each for each, line in before.items() if after.get(each) != line]
        entry.removed = [before[each] for each in old]
        entry.added = [line for each, line in after.items() if before.get(each) != line]
        entry.location = entry.location or next((x.location for x in old if x.location), "")
        if changes_control_flow(blocks_before, blocks_after):
            entry.blocks_before = list(differing_blocks(blocks_before, blocks_after))
            entry.blocks_after = list(differing_blocks(blocks_after, blocks_before))

    def _spelled(self, function: Function) -> dict[Instruction, str]:
        """The text of each instruction. New ones bear their placeholders only meanwhile."""
        live = function.instructions()
        names = {each: each.name for each in live if each.is_new and each.type is not UNKNOWN}
        for each in names:
            each.name = self._name(each)
        # A new instruction that nothing reads yet belongs to the change that is about to use it.
        lines = {
            each: spell_instruction(each).strip()
            for each in live
            if each not in names or not each.unused or each in self._lines
        }
        for each, name in names.items():
            each.name = name
        return lines

    def _name(self, value: Value) -> str:
        """A placeholder for a new instruction, and the name or the text of any other value."""
        if not isinstance(value, Instruction) or value.type is UNKNOWN:
            return self._label(value)
        if value in self._numbers or not value.name:
            return f"\0{self._numbers.setdefault(value, len(self._numbers))}\0"
        return self._label(value)

    def _label(self, value: Value) -> str:
        if isinstance(value, Edge):
            return f"edge into {value.block.name}"
        if isinstance(value, Local):
            return value.name or "%new"
        return spell(value)

    def _fact(self, value: Value, known: Known) -> str:
        fact = membership(expression(value, self._name, ()), known)
        if isinstance(value, Instruction) and value.pure:
            fact += f", where it is {expression(value, self._name, [value])}"
        return fact

    def _priced(self, value: Value, packed: int, change: Change) -> PricedExpression:
        costs, score = change.site.costs, Score.of(packed)
        unit = costs.simple * (ENTRY_FREQUENCY if costs.weighted else 1)
        spelled = expression(value, self._name, change.site.dying)
        return PricedExpression(spelled, round(score.cost / unit, 3), score.instructions)
