"""The hooks through which `explain` and `hunt` watch the optimizer's changes."""

from eqcombine.egraph.unit import Saturated
from eqcombine.extract.legality.check import Approval, Legality
from eqcombine.extract.weights import Odds
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.values import Value


class Listener:
    """It overrides what it wants to hear, and must leave the function as it finds it. `Legality`
    leads to the function and its analyses."""

    def changing(self, legality: Legality, place: Instruction, reason: str) -> None:
        """A change is about to be made at an instruction."""

    def chose(self, approval: Approval) -> None:
        """That change was a candidate that passed the legality check."""

    def weighed(self, select: Value, odds: Odds) -> None:
        """That change gives weights to a select."""

    def extracting(self, legality: Legality) -> None:
        """The function's e-graph is saturated."""

    def extracted(self, graph: Saturated) -> None:
        """Every candidate that it offered has been tried."""

    def finished(self) -> None:
        """The last change is made. Writing the function may yet rename values and blocks."""
