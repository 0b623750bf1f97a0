"""What each `--effort` spends."""

from dataclasses import dataclass

from egraph.saturation.saturator import Budget


@dataclass(frozen=True, slots=True)
class Effort:
    rounds: int
    budget: Budget
    """For each saturation."""
    patience: int = 0
    """From its second round on, a function goes on only while at least one in this many of its
    instructions changes. Later rounds of a large function find little, at much the same price."""
    thorough: int = 1 << 30
    """In a function with more pure instructions, what the first extraction makes is not loaded
    again. Its e-graph has mostly seen it."""
    light: bool = False
    """Only the function tier, with the small rules and the linear form, and no tie is broken."""
    discovers: bool = False
    exact: bool = False
    """Whether small regions are extracted exactly at the end."""


EFFORTS = {
    "fast": Effort(1, Budget(3, 8), light=True),
    "normal": Effort(4, Budget(6, 12), patience=12, thorough=40),
    "max": Effort(8, Budget(10, 30, 2000), discovers=True, exact=True),
}
