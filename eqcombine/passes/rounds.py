"""The way through the optimizer, for one function."""

from collections.abc import Generator, Sequence
from typing import Protocol

from eqcombine.egraph.saturation.program import Program
from eqcombine.egraph.unit import Saturated, Unit
from eqcombine.passes.editor import Editor
from eqcombine.passes.function_tier import FunctionTier
from eqcombine.passes.lane_tier import LaneTier
from eqcombine.passes.moves import improve_moves
from eqcombine.passes.tidy import tidy
from eqcombine.passes.window_tier import Shapes, WindowTier

Rounds = Generator[list[Unit], list[Saturated], None]
"""Work that pauses for units to be saturated, so that many functions can share a run of egglog."""


class _Tier(Protocol):
    units: list[Unit]

    def finish(self, graphs: Sequence[Saturated]) -> None: ...


def rounds(editor: Editor, program: Program, shapes: Shapes) -> Rounds:
    """A stage runs only if the function has changed since it last did."""
    effort, due = editor.effort, editor.due
    for number in range(editor.rounds):
        tidy(editor)
        improve_moves(editor)
        if due("function"):
            yield from _saturating(FunctionTier(editor))
        if not effort.light and due("lanes"):
            yield from _saturating(LaneTier(editor))
        if not effort.light and due("windows"):
            if editor.is_thorough:
                tidy(editor)
            yield from _saturating(WindowTier(editor, program, shapes))
        if effort.discovers and number and due("discovery"):  # The rules are cheaper, so go first.
            from eqcombine.passes.discovery import Discovery

            tidy(editor)
            Discovery(editor).run()
    tidy(editor)
    if effort.exact and due("exact"):
        from eqcombine.passes.exact_tier import ExactTier

        yield from _saturating(ExactTier(editor))
        tidy(editor)
    is_unfinished = due("function") or (not effort.light and due("windows"))
    if is_unfinished and editor.report.status == "saturated":
        editor.report.status, editor.report.reason = "budget", "rounds"


def _saturating(tier: _Tier) -> Rounds:
    tier.finish((yield tier.units) if tier.units else [])
