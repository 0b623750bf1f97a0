"""What the optimizer tells whoever asks to hear of its work."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

from eqcombine.egraph.unit import Saturated
from eqcombine.extract.change import Change
from eqcombine.extract.weights import Odds
from eqcombine.frontend.values import Value

if TYPE_CHECKING:
    from eqcombine.passes.editor import Editor


class Listener(Protocol):
    """It must leave the function as it finds it."""

    def changing(self, editor: Editor, reason: str) -> None:
        """A change is about to be made."""

    def chose(self, change: Change) -> None:
        """That change came out of a search."""

    def weighed(self, select: Value, odds: Odds) -> None:
        """That change gives weights to a select."""

    def extracting(self, editor: Editor) -> None:
        """The function's e-graph is saturated."""

    def extracted(self, graph: Saturated) -> None:
        """Every change that it offered has been tried."""
