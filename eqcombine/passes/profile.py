"""Carrying `!prof` and `!unpredictable` through the edits of one function."""

from collections.abc import Callable, Iterable, Sequence

from eqcombine.extract.conditions import Conditions
from eqcombine.extract.legality.check import Settled
from eqcombine.extract.paths import run_together
from eqcombine.extract.placement import homes
from eqcombine.extract.terms import terms_in
from eqcombine.extract.weights import Evidence, Odds, is_unpredictable
from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.values import Value

_MAX_REMEMBERED = 8


class Profile:
    def __init__(self, flow: Flow, weighed: Callable[[Value, Odds], None]) -> None:
        self._flow, self._weighed = flow, weighed
        self.conditions = Conditions(flow)
        self._remembered: dict[Value, list[Instruction]] = {}
        """The selects and phis that a value replaced without taking their weights. A select that
        becomes a `sext` may later become a select again."""

    def hints(self, settled: Settled) -> dict[Value, dict[str, str]]:
        """The attachments of each select of a change. Call this before the change is made."""
        new, site = settled.change.new, settled.change.site
        assert site.anchor
        selects = [term for term in terms_in(new) if term.op == ops.SELECT]
        old = self._with_remembered([*site.dying, *settled.opened] if selects else site.dying)
        evidence = Evidence(self.conditions, old)
        if not evidence.choices:
            return {}
        blocks = homes(new, site.anchor.block, self._flow)
        kept = site.bill(new)
        marked = evidence.unpredictable(selects, site.dying.keys() - kept.keys())
        hints: dict[Value, dict[str, str]] = {
            select: {"unpredictable": "!{}"} if select in marked else {} for select in selects
        }
        used: set[Instruction] = set()
        for select in selects:
            if odds := evidence.odds(select.args[0], blocks[select]):
                self._weighed(select, odds)
                hints[select]["prof"] = odds.node()
                used.update(odds.sources)
        unused = [each for each, decision in evidence.choices.items() if decision not in used]
        self._remember(new, [each for each in unused if each.dead or each in site.dying])
        return hints

    def replaced(self, old: Value, new: Value) -> None:
        """Pass on what is remembered, from a term or an instruction to what stands for it."""
        self._remember(new, self._remembered.get(old, ()))

    def merge(self, old: Instruction, twin: Instruction) -> None:
        """Call this before `twin` replaces an equal instruction. It will run just as it did, so
        the other's weights count only if they are over the same runs."""
        if old.op != ops.SELECT:
            return
        if is_unpredictable(old) and not is_unpredictable(twin):
            twin.set_metadata("unpredictable", "!{}")
        if "prof" in old.metadata and run_together(self._flow, twin.block, old.block):
            odds = Evidence(self.conditions, (twin, old)).odds(twin.args[0], twin.block)
            if odds:
                self._weighed(twin, odds)
                twin.set_metadata("prof", odds.node())

    def _remember(self, value: Value, choices: Sequence[Instruction]) -> None:
        if choices and value.args:
            known = dict.fromkeys([*self._remembered.get(value, ()), *choices])
            self._remembered[value] = list(known)[-_MAX_REMEMBERED:]

    def _with_remembered(self, values: Iterable[Value]) -> list[Value]:
        return [each for value in values for each in (value, *self._remembered.get(value, ()))]
