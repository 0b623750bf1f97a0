"""The programs that sets of moves make of one function."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from eqcombine.extract import runners_up
from eqcombine.extract.measure.moves import BLOCK_MOVES, MOVES
from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.cloning import FunctionCopy
from eqcombine.frontend.context import Context
from eqcombine.frontend.ir import Block, Instruction
from eqcombine.frontend.reader import read_function
from eqcombine.frontend.writer import write_function
from eqcombine.outcome import RunnerUp
from eqcombine.policy import MOVED_INSTRUCTIONS

RULES = "rules"
"""The kind of a site at which the optimizer made changes."""
RUNNER_UP = "runner-up"
KINDS = (RULES, RUNNER_UP, *MOVES)

_SPILLOVER = 0.03
"""Through the registers, a move in a cold block has this much effect on the hottest."""
_FUNCLETS = (ops.CATCHSWITCH, ops.CATCHPAD, ops.CLEANUPPAD)


class Site(NamedTuple):
    kind: str
    place: str
    heat: float
    """About what share of a call's executed instructions one instruction in its block is."""
    extent: int = 0
    """As for a `Move`."""


@dataclass(frozen=True, slots=True)
class Origin:
    """The function that moves are made in, and what the optimizer offers for it."""

    text: str
    """With all of the optimizer's changes."""
    places: Sequence[str] = ()
    """Where it made them."""
    without: Callable[[frozenset[str]], str] | None = None
    """The function without the changes at some of those places."""
    runners_up: Sequence[RunnerUp] = ()


class Variants:
    def __init__(self, origin: Origin, context: Context, kinds: Iterable[str]) -> None:
        self._origin = origin
        self._read = cache(lambda text: read_function(text, context))
        self._optimized = {frozenset[str](), frozenset(origin.places)}
        """The vetoes for which the text is at hand."""
        self._flow = Flow(self._read(origin.text))
        self._heat = _heat(self._flow)
        self._movable = _may_move(self._flow)
        self.sites = {kind: list(self._sites(kind)) for kind in kinds}

    def _sites(self, kind: str) -> Iterator[Site]:
        if kind == RULES:
            usual = 1 / len(self._flow.function.instructions())
            yield from (Site(kind, place, usual) for place in dict.fromkeys(self._origin.places))
        elif self._movable and kind == RUNNER_UP:
            for number, each in enumerate(self._origin.runners_up):
                if isinstance(value := self._flow.function.locals.get(each.value), Instruction):
                    yield Site(kind, str(number), self._heat[value.block])
        elif self._movable:
            for move in MOVES[kind](self._flow):
                yield Site(kind, move.place, self._heat[move.block], move.extent)

    def vetoed(self, sites: Collection[Site]) -> frozenset[str]:
        """The optimizer's places that are not among these sites."""
        return frozenset(self._origin.places) - {each.place for each in sites if each.kind == RULES}

    def must_optimize(self, sites: Collection[Site]) -> bool:
        """Whether making these takes a new run of the optimizer."""
        return self.vetoed(sites) not in self._optimized

    def make(self, sites: Collection[Site]) -> tuple[str, list[str]]:
        """The function with these moves, and the kind of each that was made.

        A move is left out if those before it, or a veto, have taken away its ground.
        """
        origin, vetoed = self._origin, self.vetoed(sites)
        self._optimized.add(vetoed)
        text = origin.without(vetoed) if vetoed and origin.without else origin.text
        if all(site.kind == RULES for site in sites):
            return text, []
        flow, made = Flow(FunctionCopy(self._read(text)).function), []
        if text != origin.text and not _may_move(flow):
            return text, []
        for number, each in enumerate(origin.runners_up if not vetoed else ()):
            if str(number) in _places(sites, RUNNER_UP) and runners_up.apply(each, flow):
                made.append(RUNNER_UP)
        for kind, find in MOVES.items():
            if places := _places(sites, kind):
                if made and made[-1] in BLOCK_MOVES:
                    flow.rebuild()
                for move in find(flow):
                    if move.place in places:
                        move.make()
                        made.append(kind)
        return write_function(flow.function) if made else text, made


def _places(sites: Iterable[Site], kind: str) -> set[str]:
    return {site.place for site in sites if site.kind == kind}


def _heat(flow: Flow) -> dict[Block, float]:
    frequency = flow.frequency
    total = sum(runs * len(block.instructions) for block, runs in frequency.items())
    spilled = _SPILLOVER * max(frequency.values())
    return {block: (runs + spilled) / total for block, runs in frequency.items()}


def _may_move(flow: Flow) -> bool:
    """Funclets, a collector's safepoints and a coroutine's suspensions all restrict where a value
    may live, and in an unreachable block dominance means nothing."""
    function = flow.function
    instructions = function.instructions()
    return (
        len(instructions) <= MOVED_INSTRUCTIONS
        and len(flow.order) == len(function.blocks)
        and ' gc "' not in function.header
        and " presplitcoroutine " not in function.attributes
        and not any(each.op in _FUNCLETS for each in instructions)
    )
