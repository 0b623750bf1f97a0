"""The programs that sets of moves make of one function."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from eqcombine.extract.measure.moves import BLOCK_MOVES, MOVES
from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.cloning import FunctionCopy
from eqcombine.frontend.context import Context
from eqcombine.frontend.ir import Block, Function
from eqcombine.frontend.reader import read_function
from eqcombine.frontend.writer import write_function

MAX_INSTRUCTIONS = 10_000
"""Some moves rebuild the analyses, so making them all takes quadratic time."""

_SPILLOVER = 0.03
"""Through the registers, a move in a cold block has this much effect on the hottest."""
_FUNCLETS = (ops.CATCHSWITCH, ops.CATCHPAD, ops.CLEANUPPAD)


class Site(NamedTuple):
    kind: str
    place: str
    heat: float
    """About what share of a call's executed instructions one instruction in its block is."""


class Variants:
    def __init__(self, text: str, context: Context, kinds: Iterable[str]) -> None:
        self._function = read_function(text, context)
        flow = Flow(self._function)
        heat = _heat(flow)
        self.sites = {
            kind: [Site(kind, move.place, heat[move.block]) for move in MOVES[kind](flow)]
            for kind in (kinds if _may_move(self._function, flow) else ())
        }

    def text(self, sites: Collection[Site]) -> str:
        """A move is left out if those before it have taken away its ground."""
        function = FunctionCopy(self._function).function
        flow, stale = Flow(function), False
        for kind, find in MOVES.items():
            if places := {site.place for site in sites if site.kind == kind}:
                if stale:
                    flow.rebuild()
                for move in find(flow):
                    if move.place in places:
                        move.make()
                stale = kind in BLOCK_MOVES
        return write_function(function)


def _heat(flow: Flow) -> dict[Block, float]:
    frequency = flow.frequency
    total = sum(runs * len(block.instructions) for block, runs in frequency.items())
    spilled = _SPILLOVER * max(frequency.values())
    return {block: (runs + spilled) / total for block, runs in frequency.items()}


def _may_move(function: Function, flow: Flow) -> bool:
    """Funclets, a collector's safepoints and a coroutine's suspensions all restrict where a value
    may live, and in an unreachable block dominance means nothing."""
    instructions = function.instructions()
    return (
        len(instructions) <= MAX_INSTRUCTIONS
        and len(flow.order) == len(function.blocks)
        and ' gc "' not in function.header
        and " presplitcoroutine " not in function.attributes
        and not any(each.op in _FUNCLETS for each in instructions)
    )
