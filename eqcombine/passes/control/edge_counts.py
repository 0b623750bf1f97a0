"""How often each edge is taken, where the weights tell exactly."""

from fractions import Fraction

from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.attributes import branch_weights
from eqcombine.frontend.ir import Block

_Origin = tuple[Block, Block | None]
"""The join, or the edge of a decision without weights, from which a count was worked out."""

_TRIPS = float(1 << 48)
_RARE = 1 / 256
"""Without weights, an edge that is guessed to be this unlikely is taken never to run."""


class Runs:
    """Two counts can be compared only if they have the same origin. Otherwise, a guess lies
    between them."""

    def __init__(self, flow: Flow) -> None:
        self._flow, self._blocks = flow, flow.runs(_TRIPS)
        self._edges: dict[tuple[Block, Block], tuple[float, _Origin]] = {}
        self._origins: dict[Block, _Origin] = {}
        self._trace(set())
        if guessed := self._guessed_loops():
            self._trace(guessed)

    def _trace(self, guessed_loops: set[Block]) -> None:
        flow = self._flow
        self._edges.clear()
        for block in flow.order:
            entering = [self._edges.get((source, block)) for source in flow.sources[block]]
            origins = {edge[1] for edge in entering if edge and edge[0]}
            is_passed_on = len(origins) == 1 and block not in guessed_loops
            origin = self._origins[block] = origins.pop() if is_passed_on else (block, None)
            is_stated = branch_weights(block.terminator, flow.function.context) is not None
            for target, chance in flow.chances(block).items():
                is_guess = not is_stated and chance < 1 - _RARE
                runs = self._blocks[block] * chance
                self._edges[block, target] = runs, (block, target) if is_guess else origin

    def _guessed_loops(self) -> set[Block]:
        """The loops whose trips are not known exactly, and all around them."""
        flow, guessed = self._flow, set[Block]()
        for (source, header), (runs, origin) in self._edges.items():
            is_exact = flow.dominates(header, source) and origin == self._origins[header]
            loop = header if runs and flow.rank[header] <= flow.rank[source] else None
            while loop and not is_exact and loop not in guessed:
                guessed.add(loop)
                loop = flow.loops.parent.get(loop)
        return guessed

    def take(self, source: Block, first: Block, last: Block) -> Fraction | None:
        """Take the runs of an edge into `first` away from `last`, to which they all went on.
        Returns the share that they had of its runs, if that is known."""
        runs, origin = self._edges[source, first]
        total = self._blocks[last]
        self._blocks[last] -= runs
        if not runs or total <= 0:
            return Fraction()
        return Fraction(min(runs / total, 1)) if origin == self._origins[last] else None
