"""Levels of effort, which bound a query. Every obligation is tried at the lowest level first."""

from typing import NamedTuple


class Effort(NamedTuple):
    own_depth: int
    """How deep a query follows what only one function computes."""
    shared_depth: int
    """How deep it follows what both compute."""
    nodes: int
    rounds: int
    """How often to gather the facts about the nodes so far, which brings in more nodes."""
    facts: int
    """How many well-defined values each round may add."""
    steps: int
    """The solver's limit on a small query."""
    weight: int
    """The largest circuit that is worth building."""


EFFORTS = (
    Effort(0, 0, 0, 0, 0, 0, 0),  # Structure alone, without the solver.
    Effort(5, 0, 30, 0, 0, 10_000, 20_000),
    Effort(5, 1, 40, 1, 10, 20_000, 20_000),
    Effort(9, 3, 80, 2, 20, 35_000, 25_000),
    Effort(16, 8, 160, 3, 32, 80_000, 25_000),
)
WITH_FACTS = 2
"""The first effort that uses the path condition."""
MAX_EFFORT = len(EFFORTS) - 1
