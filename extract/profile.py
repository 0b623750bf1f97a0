"""Carrying `!prof` and `!unpredictable` through the edits of one function."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from eqcombine import policy
from eqcombine.extract.conditions import Conditions
from eqcombine.extract.legality.check import Approval
from eqcombine.extract.paths import run_together
from eqcombine.extract.weights import Evidence, Odds, is_unpredictable
from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.ir import Block, Instruction
from eqcombine.frontend.values import Term, Value


class Profile:
    def __init__(self, flow: Flow, weighed: Callable[[Value, Odds], None]) -> None:
        self._flow, self._weighed = flow, weighed
        self.conditions = Conditions(flow)
        self._remembered: dict[Value, list[Instruction]] = {}
        """The selects and phis that a value replaced without taking their weights. A select that
        becomes a `sext` may later become a select again."""

    def hints(
        self, approvals: Sequence[Approval], blocks: Mapping[Term, Block]
    ) -> dict[Value, dict[str, str]]:
        """The attachments of each new select, given its block. Call this before the edit."""
        changes = [each.change for each in approvals]
        dying = changes[0].site.dying
        selects = [term for term in blocks if term.op == ops.SELECT]
        opened = [value for each in approvals for value in each.opened] if selects else []
        evidence = Evidence(self.conditions, self._with_remembered([*dying, *opened]))
        if not evidence.choices:
            return {}
        kept = {value for each in changes for value in each.site.needed(each.new)}
        marked = evidence.unpredictable(selects, dying.keys() - kept)
        hints: dict[Value, dict[str, str]] = {
            each: {"unpredictable": "!{}"} if each in marked else {} for each in selects
        }
        used: set[Instruction] = set()
        for select in selects:
            if odds := evidence.odds(select.args[0], blocks[select]):
                self._weighed(select, odds)
                hints[select]["prof"] = odds.node()
                used.update(odds.sources)
        unused = [each for each, decision in evidence.choices.items() if decision not in used]
        for change in changes:
            self._remember(change.new, [each for each in unused if each.dead or each in dying])
        return hints

    def replaced(self, old: Value, new: Value) -> None:
        """Pass on what is remembered, from a term or an instruction to what stands for it."""
        self._remember(new, self._remembered.get(old, ()))

    def merge(self, old: Instruction, earlier: Instruction) -> None:
        """Call this before `earlier` replaces an equal instruction. It will run just as it did, so
        the other's weights count only if they are over the same runs."""
        if old.op != ops.SELECT:
            return
        if is_unpredictable(old) and not is_unpredictable(earlier):
            earlier.set_metadata("unpredictable", "!{}")
        if "prof" in old.metadata and run_together(self._flow, earlier.block, old.block):
            odds = Evidence(self.conditions, (earlier, old)).odds(earlier.args[0], earlier.block)
            if odds:
                self._weighed(earlier, odds)
                earlier.set_metadata("prof", odds.node())

    def _remember(self, value: Value, choices: Sequence[Instruction]) -> None:
        if choices and value.args:
            known = dict.fromkeys([*self._remembered.get(value, ()), *choices])
            self._remembered[value] = list(known)[-policy.PROFILE_MEMORY :]

    def _with_remembered(self, values: Iterable[Value]) -> list[Value]:
        return [each for value in values for each in (value, *self._remembered.get(value, ()))]
