"""What each `--effort` spends."""

from dataclasses import dataclass

from eqcombine.egraph.saturation.saturator import Budget


@dataclass(frozen=True, slots=True)
class Effort:
    rounds: int
    budget: Budget
    """For each saturation."""
    work: int = 1 << 40
    """A function gets as many rounds as its instructions go into this, and at least one. Later
    rounds of a large function find little, at much the same price."""
    light: bool = False
    """Only the function tier, with the small rules and the linear form, and no tie is broken."""
    discovers: bool = False
    exact: bool = False
    """Whether small regions are extracted exactly at the end."""

    def rounds_for(self, instructions: int) -> int:
        return min(self.rounds, max(1, self.work // instructions))


EFFORTS = {
    "fast": Effort(1, Budget(2, 6), light=True),
    "normal": Effort(4, Budget(6, 12, work=240, least=2), work=160),
    "max": Effort(8, Budget(10, 30, 2000, work=400, least=4), discovers=True, exact=True),
}
